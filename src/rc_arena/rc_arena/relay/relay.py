"""Tracks the rollouts that are running: at most one for each ticket."""

from rc_arena.records import Cause, NoteRecord, RolloutRecord
from rc_arena.relay.interface import Slots, Trials
from rc_arena.relay.session import RelaySession
from rc_arena.settings import ArenaSettings
from rc_core.proto.v1.site_pb2 import FromSite
from rc_core.records import SIDES, Attempt, Closure, Report, Side, Verdict


class Relay:
    """Opens and ends rollouts."""

    def __init__(self, settings: ArenaSettings, trials: Trials, slots: Slots) -> None:
        self.running: dict[tuple[str, Side], RelaySession] = {}
        self._settings = settings
        self._trials = trials
        self._slots = slots
        self._closed = False

    async def open(self, opening: FromSite.Open, owner: str | None) -> RelaySession:
        """Open a rollout in place of any that runs on its ticket."""
        while True:
            ticket = await self._trials.look_up(opening.ticket, owner)
            place = ticket.draw.assignment.id, ticket.side
            if place not in self.running:
                break
            # Its record may change what the ticket allows.
            self.running[place].end(Cause.REPLACED)
        session = RelaySession(opening, ticket, self._slots, self._settings, self._record)
        self.running[place] = session
        if self._closed:
            session.end(Cause.SHUTDOWN)
        return session

    def end_reported(self, report: Report) -> None:
        """Free the slot of a rollout that is over, even if its stream has not been found dead."""
        for side in SIDES:
            session = self.running.get((report.assignment_id, side))
            if session and _is_over(session, report):
                session.end(Cause.SITE_CLOSED)

    def close(self) -> None:
        """End every rollout. If the policies' streams were cut first, they would be blamed."""
        self._closed = True
        for session in list(self.running.values()):
            session.end(Cause.SHUTDOWN)

    def _record(self, record: RolloutRecord | NoteRecord) -> None:
        if isinstance(record, RolloutRecord):
            del self.running[record.assignment_id, record.side]
        self._trials.record(record)


def _is_over(session: RelaySession, report: Report) -> bool:
    if isinstance(report, Attempt) and report.side == session.side:
        return report.id == session.id or report.ending.verdict is not Verdict.RERUN
    return isinstance(report, Closure)
