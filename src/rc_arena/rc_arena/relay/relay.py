"""Tracks the rollouts that are running: at most one for each ticket."""

import asyncio
import logging

from rc_arena.errors import describe
from rc_arena.ledger.rollouts import add_record
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.records import Cause, Draw, NoteRecord, RolloutRecord
from rc_arena.relay.session import Rollout
from rc_arena.relay.slots import SlotRegistry
from rc_arena.settings import ArenaSettings
from rc_core.proto.v1.site_pb2 import FromSite
from rc_core.records import SIDES, Attempt, Closure, Report, Side, Verdict

_log = logging.getLogger('rc_arena')


class Relay:
    """Opens and ends rollouts, and records each in the ledger."""

    def __init__(self, settings: ArenaSettings, writer: LedgerWriter, slots: SlotRegistry) -> None:
        self.running: dict[tuple[str, Side], Rollout] = {}
        self._settings = settings
        self._writer = writer
        self._slots = slots
        self._closed = False

    def open(self, opening: FromSite.Open, draw: Draw, side: Side) -> Rollout:
        rollout = Rollout(opening, draw, side, self._slots, self._settings, self._record)
        if earlier := self.running.get((draw.assignment.id, side)):
            earlier.end(Cause.REPLACED)
        self.running[draw.assignment.id, side] = rollout
        if self._closed:
            rollout.end(Cause.SHUTDOWN)
        return rollout

    def end_reported(self, report: Report) -> None:
        """Free the slot of a rollout that is over, even if its stream has not been found dead."""
        for side in SIDES:
            rollout = self.running.get((report.assignment_id, side))
            if rollout and _is_over(rollout, report):
                rollout.end(Cause.SITE_CLOSED)

    def close(self) -> None:
        """Call before the policies' streams are cut, or they would be blamed for it."""
        self._closed = True
        for rollout in list(self.running.values()):
            rollout.end(Cause.SHUTDOWN)

    def _record(self, record: RolloutRecord | NoteRecord) -> None:
        if isinstance(record, RolloutRecord):
            del self.running[record.assignment_id, record.side]
        self._writer.run(lambda ledger: add_record(ledger, record)).add_done_callback(_log_failure)


def _is_over(rollout: Rollout, report: Report) -> bool:
    if isinstance(report, Attempt) and report.side == rollout.side:
        return report.id == rollout.id or report.ending.verdict is not Verdict.RERUN
    return isinstance(report, Closure)


def _log_failure(write: asyncio.Future[None]) -> None:
    if error := write.exception():
        _log.error("Cannot write a rollout's record to the ledger: %s", describe(error))
