"""Decides from the relay's own records what a ticket may still run, and keeps those records."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from rc_arena.errors import ConflictError, describe
from rc_arena.ledger.rollouts import add_record, read_records
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.records import Draw, NoteRecord, RolloutRecord
from rc_arena.relay.interface import Ticket
from rc_core.records import MAX_RERUNS, MAX_WAITS, Side, Verdict

# Of one side. Each opening adds a record, which every later one reads on the ledger's one thread.
MAX_OPENINGS = 2 * MAX_WAITS

_log = logging.getLogger('rc_arena')


class Tickets:
    """Serves the relay. `find` returns the open trial and the side that a ticket is for."""

    def __init__(
        self, writer: LedgerWriter, find: Callable[[str, str | None], tuple[Draw, Side]]
    ) -> None:
        self._writer = writer
        self._find = find
        self._unwritten: list[RolloutRecord] = []

    async def look_up(self, ticket: str, owner: str | None) -> Ticket:
        trial = self._find(ticket, owner)[0].assignment.id
        records = await self._writer.run(partial(read_records, assignment_id=trial))
        # Meanwhile a rollout may have ended, or the trial itself.
        records += [record for record in self._unwritten if record.assignment_id == trial]
        return _checked_ticket(*self._find(ticket, owner), records)

    def record(self, record: RolloutRecord | NoteRecord) -> None:
        if isinstance(record, RolloutRecord):
            self._unwritten.append(record)
        write = self._writer.run(partial(add_record, record=record))
        write.add_done_callback(partial(self._written, record))

    def _written(self, record: RolloutRecord | NoteRecord, write: asyncio.Future[None]) -> None:
        if isinstance(record, RolloutRecord):
            self._unwritten.remove(record)
        if error := write.exception():
            _log.error("Cannot write a rollout's record to the ledger: %s", describe(error))


def _checked_ticket(draw: Draw, side: Side, records: list[RolloutRecord]) -> Ticket:
    assignment = draw.assignment
    if assignment.standing(side):
        raise ConflictError(f'side {side} is finished, and cannot be run again')
    own = [record for record in records if record.side == side]
    if len(own) >= MAX_OPENINGS:
        raise ConflictError(f'side {side} was opened {MAX_OPENINGS} times, so the trial is void')
    endings = [record.ending for record in own if record.ending]
    result = next((ending for ending in endings if ending.verdict is not Verdict.RERUN), None)
    runs = sum(record.calls > 0 for record in own)
    if assignment.reruns(side) >= MAX_RERUNS or (runs >= MAX_RERUNS and not result):
        raise ConflictError(f'side {side} was cut short {MAX_RERUNS} times, so the trial is void')
    # An arena that was killed has no record, so the site's word counts too.
    reported = any(attempt.calls for attempt in assignment.attempts if attempt.side == side)
    return Ticket(
        draw,
        side,
        result=result,
        saw_task=reported or any(record.load_seconds is not None for record in own),
        robot=next((record.robot for record in records if record.calls), ''),
    )
