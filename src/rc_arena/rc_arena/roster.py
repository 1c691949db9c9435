"""The policies that are connected, and their slots."""

import asyncio
import math
from collections.abc import Callable
from typing import NamedTuple

from rc_arena.changes import Changes
from rc_arena.errors import ConflictError
from rc_arena.records import Offer
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.records import Site

# A slot that takes longer to acknowledge the end of an episode is not drawn until it has.
# Without any grace, demand would flicker after every rollout.
END_GRACE = 2.0

# Gets each message of the policy, and None when its stream is lost.
Listener = Callable[[FromPolicy | None], None]


class Demand(NamedTuple):
    embodiment: str
    simulated: bool
    pairs: int


class Slot:
    """One stream of a policy: free, in an episode, or waiting to hear that the episode ended."""

    def __init__(self, offer: Offer, changes: Changes) -> None:
        self.offer = offer
        self.outbox: asyncio.Queue[ToPolicy] = asyncio.Queue()
        self.free = True
        self.stuck = False
        self._changes = changes
        self._listener: Listener | None = None
        self._grace: asyncio.TimerHandle | None = None

    def take(self, listener: Listener) -> None:
        self.free = False
        self._listener = listener

    def end_episode(self, fault: str, *, hung: bool) -> None:
        self._listener = None
        self.outbox.put_nowait(ToPolicy(end=ToPolicy.End(fault=fault)))
        self._grace = asyncio.get_running_loop().call_later(END_GRACE, self._mark_stuck)
        if hung:
            self._mark_stuck()

    def receive(self, message: FromPolicy | None) -> None:
        if self._listener:
            self._listener(message)
        elif self._grace and message is not None and message.HasField('ended'):
            self._grace.cancel()
            self._grace, self.free, self.stuck = None, True, False
            self._changes.announce()

    def _mark_stuck(self) -> None:
        self.stuck = True
        self._changes.announce()


class Roster:
    def __init__(self) -> None:
        self.changes = Changes()
        self._slots: dict[tuple[str, str], list[Slot]] = {}

    def join(self, offer: Offer) -> Slot:
        replicas = self._slots.setdefault((offer.embodiment, offer.name), [])
        if replicas and set(replicas[0].offer.cameras) != set(offer.cameras):
            raise ConflictError('a policy of this name is connected, and needs other cameras')
        replicas.append(Slot(offer, self.changes))
        self.changes.announce()
        return replicas[-1]

    def leave(self, slot: Slot) -> None:
        key = slot.offer.embodiment, slot.offer.name
        self._slots[key].remove(slot)
        if not self._slots[key]:
            del self._slots[key]
        slot.receive(None)
        self.changes.announce()

    def slots(self, embodiment: str, name: str) -> list[Slot]:
        return self._slots.get((embodiment, name), [])

    def online(self) -> list[Offer]:
        """The policies that can be drawn. One that is busy with another site's rollout can."""
        return [slots[0].offer for slots in self._slots.values() if not all(s.stuck for s in slots)]

    def eligible(self, site: Site) -> list[Offer]:
        return [
            offer
            for offer in self._online_for(site.embodiment, site.simulated)
            if set(offer.cameras) <= set(site.cameras)
        ]

    def demand(self) -> list[Demand]:
        """For a site that has every camera."""
        return [
            Demand(
                embodiment, simulated, math.comb(len(self._online_for(embodiment, simulated)), 2)
            )
            for embodiment in sorted({embodiment for embodiment, _ in self._slots})
            for simulated in (False, True)
        ]

    def _online_for(self, embodiment: str, simulated: bool) -> list[Offer]:
        return [
            offer
            for offer in self.online()
            if offer.embodiment == embodiment and (simulated or not offer.scripted)
        ]
