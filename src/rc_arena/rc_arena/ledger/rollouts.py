"""Enters the relay's records, and reads each side's rollouts as the site and the relay saw them."""

from collections import defaultdict
from dataclasses import asdict, fields
from typing import NamedTuple

from rc_arena.ledger.sites import LOST
from rc_arena.ledger.store import Ledger, Row
from rc_arena.records import Cause, NoteRecord, RolloutRecord
from rc_core.records import Ending, Verdict

RELAY_TABLES = {RolloutRecord: 'rollouts', NoteRecord: 'notes'}

SideKey = tuple[str, str]  # a trial's id, and one of its sides

_NAMED_NOTES = """notes cross join named_sides using (assignment_id, side)
    cross join closures using (assignment_id)"""
# Of a row of `attempts`: somebody may have seen how it was going.
_STARTED = "(steps or calls or limits != '[]' or ending not in ('site_fault', 'arena_fault'))"
# Of a row of `states`, named `trial`.
DROPPED_AFTER_A_START = f"""(trial.state not in ('open', 'complete') or {LOST}) and (
    exists (select 1 from attempts where assignment_id = trial.id and {_STARTED})
    or exists (select 1 from rollouts where assignment_id = trial.id and calls))"""


class ReportedRollout(NamedTuple):
    """Holds a rollout as its site reported it, with the ending that counts."""

    id: str
    ending: str
    steps: int


class RelayedRollout(NamedTuple):
    """Holds a rollout as the relay saw it."""

    id: str
    cause: Cause
    calls: int
    median_latency: float | None
    max_latency: float | None
    ending: str | None


class Rollouts(NamedTuple):
    """Holds the rollouts of every side, oldest first."""

    reported: dict[SideKey, list[ReportedRollout]]
    relayed: dict[SideKey, list[RelayedRollout]]


def add_record(ledger: Ledger, record: RolloutRecord | NoteRecord) -> None:
    ledger.append(RELAY_TABLES[type(record)], asdict(record))


def read_records(ledger: Ledger, assignment_id: str) -> list[RolloutRecord]:
    """Return the relay's records of one trial, oldest first. They are not to be shown."""
    records = []
    for row in ledger.rows('rollouts', assignment_id=assignment_id):
        stored = {field.name: row[field.name] for field in fields(RolloutRecord)}
        typed: Row = {
            'cause': Cause(row['cause']),
            'ending': row['ending'] and Ending(row['ending']),
            'moved': bool(row['moved']),
            'robot': row['robot'] or '',
        }
        records.append(RolloutRecord(**stored | typed))
    return records


def read_rerun_sides(ledger: Ledger) -> set[SideKey]:
    """Return the sides whose first try was started and cut short, by anybody's word.

    On a card, that try may have been a dropped trial of the same checkpoint and block.
    """
    rows = ledger.execute(
        f"""select assignment_id, side from attempts
        where {_STARTED} and id in (
            select id from counted_attempts where ending in (select value from json_each(:reruns)))
        union
        select assignment_id, side from rollouts where calls
        group by assignment_id, side having count(*) > 1
        union
        select later.id, own.side from campaigns
        cross join states trial on trial.campaign = campaigns.name
        cross join sides dropped on dropped.assignment_id = trial.id
        cross join assignments later on later.seq > trial.seq
            and (later.campaign, later.card_version, later.block, later.simulated)
                = (trial.campaign, trial.card_version, trial.block, trial.simulated)
        cross join sides own on own.assignment_id = later.id and own.policy = dropped.policy
        where {DROPPED_AFTER_A_START} and (
            exists (select 1 from attempts
                where (assignment_id, side) = (trial.id, dropped.side) and {_STARTED})
            or exists (select 1 from rollouts
                where (assignment_id, side) = (trial.id, dropped.side) and calls))""",
        reruns=Verdict.RERUN.endings,
    )
    return set(rows)


def read_dropped_after_a_start(ledger: Ledger) -> set[str]:
    """Return the ids of the trials that were dropped or lost when a rollout had been seen."""
    rows = ledger.execute(f'select id from states trial where {DROPPED_AFTER_A_START}')
    return {trial for (trial,) in rows}


def read_rollouts(ledger: Ledger) -> Rollouts:
    rollouts = Rollouts(defaultdict(list), defaultdict(list))
    for trial, side, rollout, ending, steps in ledger.execute(
        'select assignment_id, side, id, ending, steps from counted_attempts order by seq'
    ):
        rollouts.reported[trial, side].append(ReportedRollout(rollout, ending, steps))
    for trial, side, rollout, cause, calls, median, longest, ending in ledger.execute(
        """select assignment_id, side, rollout_id, cause, calls, median_latency, max_latency, ending
        from rollouts order by seq"""
    ):
        relayed = RelayedRollout(rollout, Cause(cause), calls, median, longest, ending)
        rollouts.relayed[trial, side].append(relayed)
    return rollouts


def read_seconds(ledger: Ledger) -> dict[SideKey, float]:
    """Return each finished side's seconds of motion. A v1 trial does not tell its control rate."""
    rows = ledger.execute(
        """select assignment_id, side, round(steps * timeout / timeout_steps, 3)
        from counted_attempts run cross join assignments trial on trial.id = assignment_id
        where timeout and ending not in (select value from json_each(:reruns))
        order by run.seq desc""",
        reruns=Verdict.RERUN.endings,
    )
    return {(trial, side): seconds for trial, side, seconds in rows}


def read_unsafe_card_sides(ledger: Ledger) -> set[SideKey]:
    """Return the sides on cards that had a safety stop."""
    rows = ledger.execute(
        """select trial.id, side from assignments trial
        cross join counted_attempts run on run.assignment_id = trial.id
        where card_version is not null and ending in (select value from json_each(:unsafe))""",
        unsafe=Verdict.ZERO.endings,
    )
    return set(rows)


def read_notes(ledger: Ledger, trial: str) -> list[Row] | None:
    """Return a closed trial's transcript, or None while its policies may not be named."""
    if not ledger.value(
        'select 1 from closures join named_sides using (assignment_id) where assignment_id = :id',
        id=trial,
    ):
        return None
    return ledger.query(
        f"""select side, policy, rollout_id, call, input_tokens, output_tokens, text
        from {_NAMED_NOTES} where assignment_id = :id order by notes.seq""",
        id=trial,
    )


def count_tokens(ledger: Ledger) -> list[Row]:
    """Add up each agent's tokens, over the closed trials in which it may be named."""
    return ledger.query(f"""
        select policy, embodiment, count(distinct rollout_id) as rollouts,
            sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens
        from {_NAMED_NOTES} cross join assignments on id = assignment_id
        group by embodiment, policy order by embodiment, policy""")
