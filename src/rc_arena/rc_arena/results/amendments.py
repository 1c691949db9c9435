"""Records an organiser's changes to completed pairs. Each is a new row, with a reason."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from sqlite_utils import Database

from rc_arena.ledger.schema import writing
from rc_arena.ledger.store import Ledger
from rc_arena.results.pairs import excluded_ids
from rc_core.errors import UserError
from rc_core.models import Line, Model, parse, unknown
from rc_core.records import Outcome, Score, Side

Source = Literal['site', 'organisation']
# Starts the reason of each row, so that restoring a site leaves single exclusions standing.
_WHOLESALE = 'With all of the '


class _Reasoned(Model):
    action: str
    reason: Line


class _Amendment(_Reasoned):
    assignment_id: str


def set_excluded(path: Path, pair: str, excluded: bool, reason: str) -> str:
    """Exclude a pair from every ranking, or restore it. Returns its full id."""
    with _amending(path, pair, 'exclude' if excluded else 'restore', reason) as (ledger, amendment):
        if (amendment.assignment_id in excluded_ids(ledger.db)) == excluded:
            raise UserError(f'pair {pair} is {"already" if excluded else "not"} excluded')
        ledger.append('amendments', amendment.model_dump())
    return amendment.assignment_id


def set_all_excluded(
    path: Path, source: Source, name: str, excluded: bool, reason: str
) -> tuple[int, int]:
    """Exclude every completed trial of a site or an organisation, or undo that.

    Returns how many changed, and how many stay excluded for reasons of their own.
    """
    change = parse(_Reasoned, {'action': 'exclude' if excluded else 'restore', 'reason': reason})
    with writing(path) as db, Ledger(db).transaction():
        rows = db.execute(
            f"select id from states where {source} = ? and state = 'complete' order by seq", [name]
        )
        trials = [trial for (trial,) in rows if name]
        if not trials:
            raise UserError(_why_none(db, source, name))
        out = excluded_ids(db)
        reasons = db.execute(
            "select assignment_id, reason from amendments where action = 'exclude' order by seq"
        )
        newest = dict(reasons.fetchall())
        single = {t for t in trials if t in out and not newest[t].startswith(_WHOLESALE)}
        changed = [t for t in trials if (t in out) != excluded and t not in single]
        if not changed:
            raise UserError(
                f'every result of {name} is excluded already'
                if excluded
                else f'the {source} {name} is not excluded: restore single pairs by their ids'
            )
        # One statement gives all rows one time, so that no past board shows half of the change.
        db.execute(
            """insert into amendments (assignment_id, action, reason)
            select value, ?, ? from json_each(?)""",
            [change.action, f'{_WHOLESALE}{source} {name}: {change.reason}', json.dumps(changed)],
        )
    return len(changed), len(single)


def _why_none(db: Database, source: Source, name: str) -> str:
    rows = db.execute(f"select distinct {source} from assignments where {source} != ''")
    known = sorted(known for (known,) in rows)
    if known and name not in known:
        return unknown(source, name, known)
    return f'no completed trial is from the {source} {name!r}'


def correct(
    path: Path,
    pair: str,
    side: Side,
    *,
    progress: float | None = None,
    met: Collection[int] | None = None,
    success: bool,
    reason: str,
) -> str:
    """Replace one side's score, under the rules that held for the operator. Returns the pair's id.

    A task with conditions takes the numbers of those that were `met`, from 1; any other `progress`.
    """
    with _amending(path, pair, 'correct', reason) as (ledger, amendment):
        assignment = ledger.draw(amendment.assignment_id).assignment
        numbers = range(1, len(assignment.task.conditions) + 1)
        if not numbers and (progress is None or met is not None):
            raise UserError('this task has no conditions: give --progress, and not --met')
        if numbers:
            if met is None or progress is not None or not set(met) <= set(numbers):
                listed = '; '.join(f'{n}: {assignment.task.conditions[n - 1]!r}' for n in numbers)
                raise UserError(f"give --met, and not --progress, from this task's {listed}")
            progress = len(set(met)) / len(numbers)
        fields = {'assignment_id': assignment.id, 'side': side, 'success': success}
        ticked = [number in (met or ()) for number in numbers]
        score = parse(Score, fields | {'progress': progress, 'conditions_met': ticked})
        assignment.model_copy(update={'scores': ()}).check(score)
        ledger.append('amendments', amendment.model_dump() | score.model_dump(exclude={'revision'}))
    return amendment.assignment_id


@contextmanager
def _amending(
    path: Path, pair: str, action: str, reason: str
) -> Iterator[tuple[Ledger, _Amendment]]:
    with writing(path) as db:
        ledger = Ledger(db)
        fields = {'assignment_id': _find(ledger, pair), 'action': action, 'reason': reason}
        yield ledger, parse(_Amendment, fields)


def _find(ledger: Ledger, prefix: str) -> str:
    pair_id = ledger.find(prefix)
    closure = ledger.closure(pair_id)
    if closure is None or closure.outcome is not Outcome.COMPLETE:
        state = closure.outcome.value if closure else 'still open'
        raise UserError(f'pair {prefix} is {state}, so it is in no ranking')
    return pair_id
