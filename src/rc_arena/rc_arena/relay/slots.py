"""Tracks the policies that are connected, and their slots."""

import asyncio
from collections import Counter, deque

from rc_arena.errors import ConflictError
from rc_arena.records import Entry, Offer, PolicyKey
from rc_arena.relay.broadcast import Broadcast
from rc_arena.relay.interface import Listener, NoteTaker, OfflineError, Ticket
from rc_arena.relay.outages import Outages
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.records import MAX_RERUNS

# A slot that takes longer to acknowledge the end of an episode is not drawn until it has.
# Without any grace, demand would flicker after every rollout.
END_GRACE = 2.0
# One site's failures may be about that site, such as its cameras or its calibration.
SITES_TO_WITHDRAW_EVERYWHERE = 2


class SlotChanges(Broadcast):
    """Announces changes of the slots, and of the supply of policies separately.

    Slots come free many times a second, which changes no site's demand.
    """

    def __init__(self) -> None:
        super().__init__()
        self.supply = Broadcast()  # every change but that

    def announce(self) -> None:
        super().announce()
        self.supply.announce()

    def announce_vacancy(self) -> None:
        super().announce()


class Slot:
    """Tracks one stream of a bridge: free, in an episode, or waiting to hear that it ended."""

    def __init__(self, offer: Offer, changes: SlotChanges) -> None:
        self.replicas = [Replica(self, index, entry) for index, entry in enumerate(offer.entries)]
        self.outbox: asyncio.Queue[ToPolicy] = asyncio.Queue()
        self.free = True
        self.stuck = False  # not drawn
        self.hung = False  # not even waited for, any longer than a policy that is offline
        self._changes = changes
        self._listener: Listener | None = None
        self._take_note: NoteTaker | None = None
        self._timers: list[asyncio.TimerHandle] = []  # until the end is acknowledged

    def take(self, listener: Listener, take_note: NoteTaker) -> None:
        self.free = False
        self._listener, self._take_note = listener, take_note

    def end_episode(self, end: ToPolicy.End, *, patience: float) -> None:
        """End the episode. The policy may rightly stay busy with it for `patience` seconds."""
        self._listener = None
        self.outbox.put_nowait(ToPolicy(end=end))
        later = asyncio.get_running_loop().call_later
        self._timers = [later(END_GRACE, self._mark_stuck), later(patience, self._mark_hung)]
        if not patience:
            self._mark_hung()

    def receive(self, message: FromPolicy | None) -> None:
        if message is not None and message.HasField('note'):
            # Also after `end`: a call that was cut short has still used its tokens.
            if self._take_note:
                self._take_note(message.note)
        elif self._listener:
            self._listener(message)
        elif self._timers and message is not None and message.HasField('ended'):
            while self._timers:
                self._timers.pop().cancel()
            announce = self._changes.announce if self.stuck else self._changes.announce_vacancy
            self._take_note, self.free, self.stuck, self.hung = None, True, False, False
            announce()

    def _mark_hung(self) -> None:
        self.hung = True
        self._mark_stuck()

    def _mark_stuck(self) -> None:
        self.stuck = True
        self._changes.announce()


class Replica:
    """Tracks one entry on one slot, and how it has fared there."""

    def __init__(self, slot: Slot, index: int, entry: Entry) -> None:
        self.slot, self.index, self.entry = slot, index, entry
        # A few, so that a cold disk is remembered, and a first download is not for ever.
        self.load_seconds = deque([entry.load_seconds], maxlen=3)
        self.failures: Counter[str] = Counter()  # in a row and before a trial, by site

    def withdrawn(self, site: str | None) -> bool:
        sites = [name for name, count in self.failures.items() if count >= MAX_RERUNS]
        return site in sites or len(sites) >= SITES_TO_WITHDRAW_EVERYWHERE


class SlotLease:
    """Holds a replica's slot for one site's episode, and notes how the replica fares."""

    def __init__(self, replica: Replica, site: str, changes: SlotChanges) -> None:
        self.entry, self.index = replica.entry, replica.index
        self._replica, self._site, self._changes = replica, site, changes

    def send(self, message: ToPolicy) -> None:
        self._replica.slot.outbox.put_nowait(message)

    def warmed_up(self, seconds: float) -> None:
        if self._replica.failures.pop(self._site, 0):
            self._changes.announce()
        if self.entry.load_seconds:
            self._replica.load_seconds.append(seconds)

    def release(self, fault: str, *, failed_to_start: bool, patience: float) -> None:
        if failed_to_start:
            self._replica.failures[self._site] += 1
            self._changes.announce()
        withdrawn = failed_to_start and self._replica.withdrawn(self._site)
        end = ToPolicy.End(fault=fault, withdrawn=withdrawn)
        self._replica.slot.end_episode(end, patience=patience)


class SlotRegistry:
    """Tells which policies are online, and leases their slots."""

    def __init__(self) -> None:
        self.changes = SlotChanges()
        self.outages = Outages()
        self._replicas: dict[PolicyKey, list[Replica]] = {}

    def join(self, offer: Offer) -> Slot:
        for entry in offer.entries:
            if any(_needs(replica.entry) != _needs(entry) for replica in self.replicas(entry.key)):
                raise ConflictError(
                    'an offered name is connected already, and needs other cameras or image sizes'
                )
        slot = Slot(offer, self.changes)
        for replica in slot.replicas:
            self._replicas.setdefault(replica.entry.key, []).append(replica)
        self.changes.announce()
        return slot

    def leave(self, slot: Slot) -> None:
        for replica in slot.replicas:
            self._replicas[replica.entry.key].remove(replica)
            if not self._replicas[replica.entry.key]:
                del self._replicas[replica.entry.key]
        slot.receive(None)
        self.changes.announce()

    def replicas(self, policy: PolicyKey) -> list[Replica]:
        return self._replicas.get(policy, [])

    async def lease(
        self, ticket: Ticket, listener: Listener, take_note: NoteTaker, offline_wait: float
    ) -> SlotLease:
        policy, site = ticket.policy, ticket.draw.site.name
        while True:
            try:
                async with asyncio.timeout(offline_wait):
                    while all(replica.slot.hung for replica in self.replicas(policy)):
                        await self.changes.wait()
            except TimeoutError:
                raise OfflineError from None
            if replica := self._free_replica(policy, site):
                replica.slot.take(listener, take_note)
                return SlotLease(replica, site, self.changes)
            await self.changes.wait()

    def _free_replica(self, policy: PolicyKey, site: str) -> Replica | None:
        """Prefer a replica that has not failed this site, even if it has yet to come free."""
        usable = [replica for replica in self.replicas(policy) if not replica.slot.stuck]
        fewest = min((replica.failures[site] for replica in usable), default=0)
        # Newest first: after a reconnection the older stream may be dead, and not yet known so.
        best = (s for s in reversed(usable) if s.slot.free and s.failures[site] == fewest)
        return next(best, None)

    def load_seconds(self, policy: PolicyKey) -> float:
        return max(max(replica.load_seconds) for replica in self.replicas(policy))

    def online(self, site: str | None = None) -> list[Entry]:
        """Return the policies that can be drawn, even if they are busy with another site."""
        return [
            replicas[0].entry
            for replicas in self._replicas.values()
            if not all(replica.slot.stuck or replica.withdrawn(site) for replica in replicas)
        ]

    def embodiments(self) -> set[str]:
        return {embodiment for embodiment, _ in self._replicas}


def _needs(entry: Entry) -> object:
    return set(entry.cameras), entry.image_size
