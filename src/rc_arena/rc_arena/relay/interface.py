"""Defines all that the relay needs of the arena: look up a ticket, lease a slot, record a rollout.

Tickets and records are plain data, so that these calls could cross between processes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from rc_arena.records import Draw, Entry, NoteRecord, PolicyKey, RolloutRecord
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.records import Ending, Side

# Gets each message of the policy, and None when its stream is lost.
Listener = Callable[[FromPolicy | None], None]
NoteTaker = Callable[[FromPolicy.Note], None]


@dataclass(frozen=True)
class Ticket:
    """Says which side a site may run, and what earlier rollouts have settled."""

    draw: Draw
    side: Side
    result: Ending | None  # with which the relay has already ended this side
    saw_task: bool  # the policy was shown the task in an earlier rollout
    robot: str  # the digest of the robot that the trial first ran on, if it has run

    @property
    def policy(self) -> PolicyKey:
        return self.draw.site.embodiment, self.draw.policy(self.side)


class Trials(Protocol):
    """Looks up tickets, and keeps the relay's records."""

    async def look_up(self, ticket: str, owner: str | None) -> Ticket:
        """Raise a UserError if the ticket may not run. The answer reflects every earlier record.

        `owner` is the site that the caller's token serves, or None in a single lab.
        """

    def record(self, record: RolloutRecord | NoteRecord) -> None: ...


class Lease(Protocol):
    """Holds one slot of a policy for one episode."""

    entry: Entry
    index: int  # of the entry, in the slot's offer

    def send(self, message: ToPolicy) -> None: ...

    def warmed_up(self, seconds: float) -> None:
        """Note that loading and the warm-up have succeeded, and how long they took."""

    def release(self, fault: str, *, failed_to_start: bool, patience: float) -> None:
        """End the episode. The policy may rightly stay busy with it for `patience` seconds."""


class OfflineError(Exception):
    """Says that no slot of a policy is connected and answering."""


class Slots(Protocol):
    """Leases the slots of connected policies."""

    async def lease(
        self, ticket: Ticket, listener: Listener, take_note: NoteTaker, offline_wait: float
    ) -> Lease:
        """Wait for a free slot. Raise OfflineError after `offline_wait` seconds without any."""
