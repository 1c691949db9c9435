"""An organiser's changes to completed pairs. Each is a new row, with a reason."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from rc_arena.ledger import Ledger
from rc_arena.results import excluded_ids
from rc_arena.schema import writing
from rc_core.errors import UserError
from rc_core.models import Line, Model, parse
from rc_core.records import Outcome, Score, Side


class _Amendment(Model):
    assignment_id: str
    action: str
    reason: Line


def set_excluded(path: Path, pair: str, excluded: bool, reason: str) -> str:
    """Exclude a pair from every ranking, or restore it. Returns its full id."""
    with _amending(path, pair, 'exclude' if excluded else 'restore', reason) as (ledger, amendment):
        if (amendment.assignment_id in excluded_ids(ledger.db)) == excluded:
            raise UserError(f'pair {pair} is {"already" if excluded else "not"} excluded')
        ledger.append('amendments', amendment.model_dump())
    return amendment.assignment_id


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
