"""Records an organiser's changes to closed trials. Each is a new row, with a reason.

A trial can be excluded alone, with its site and with its organisation. It counts again only when
each of those exclusions is restored.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from rc_arena.ledger import amendments
from rc_arena.ledger.amendments import Scope, Source
from rc_arena.ledger.store import Ledger, writing
from rc_arena.ledger.trials import find_trial, read_closure, read_draw
from rc_arena.records import checked_reason
from rc_core.errors import UserError
from rc_core.models import parse, unknown
from rc_core.records import Outcome, Score, Side


class Amended(NamedTuple):
    """Says which trial was amended, and which other exclusions still cover it."""

    trial: str  # its whole id
    excluded_with: tuple[Source, ...]  # the wider exclusions that stand against it


def set_excluded(path: Path, pair: str, excluded: bool, reason: str) -> Amended:
    """Exclude one trial from every ranking and comparison, or restore it.

    Restoring lifts the trial's own exclusion. If it has none, the trial is made an exception to
    the exclusion of its site or its organisation.
    """
    with writing(path) as ledger, ledger.transaction():
        trial, reason = find_trial(ledger, pair), checked_reason(reason)
        if not amendments.is_evidence(ledger, trial):
            raise _in_no_ranking(ledger, trial, pair)
        standing = amendments.read_exclusions(ledger).get(trial, {})
        if excluded and 'trial' in standing:
            raise UserError(f'pair {pair} is already excluded')
        if not (excluded or standing):
            raise UserError(f'pair {pair} is not excluded')
        changed: list[Scope] = ['trial'] if excluded or 'trial' in standing else list(standing)
        for scope in changed:
            amendments.add_exclusions(ledger, [trial], scope, excluded, reason)
    wider = tuple(scope for scope in standing if scope != 'trial' and scope not in changed)
    return Amended(trial, wider)


def set_all_excluded(
    path: Path, source: Source, name: str, excluded: bool, reason: str
) -> tuple[int, int]:
    """Exclude every trial of a site or an organisation that counts anywhere, or undo that.

    Returns how many left the results or came back, and how many are excluded for other reasons.
    """
    reason = f'With all of the {source} {name}: {checked_reason(reason)}'
    with writing(path) as ledger, ledger.transaction():
        trials = amendments.read_evidence_from(ledger, source, name) if name else []
        if not trials:
            raise UserError(_why_none(ledger, source, name))
        exclusions = amendments.read_exclusions(ledger)
        scopes = {trial: set(exclusions.get(trial, ())) for trial in trials}
        due = [trial for trial in trials if (source in scopes[trial]) != excluded]
        if not due:
            raise UserError(
                f'every result of {name} is excluded already'
                if excluded
                else f'the {source} {name} is not excluded: restore single pairs by their ids'
            )
        amendments.add_exclusions(ledger, due, source, excluded, reason)
    otherwise = {trial for trial in trials if scopes[trial] - {source}}
    return len(set(due) - otherwise), len(otherwise)


def _why_none(ledger: Ledger, source: Source, name: str) -> str:
    known = amendments.read_source_names(ledger, source)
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
    """Replace one side's score, under the rules that held for the operator. Returns the trial's id.

    A task with conditions takes the numbers of those that were `met`, from 1; any other `progress`.
    """
    with writing(path) as ledger:
        assignment = read_draw(ledger, _find_completed(ledger, pair)).assignment
        reason = checked_reason(reason)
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
        amendments.add_correction(ledger, score, reason)
    return assignment.id


def _find_completed(ledger: Ledger, prefix: str) -> str:
    trial = find_trial(ledger, prefix)
    closure = read_closure(ledger, trial)
    if closure is None or closure.outcome is not Outcome.COMPLETE:
        raise _in_no_ranking(ledger, trial, prefix)
    return trial


def _in_no_ranking(ledger: Ledger, trial: str, prefix: str) -> UserError:
    closure = read_closure(ledger, trial)
    state = closure.outcome.value if closure else 'still open'
    return UserError(f'pair {prefix} is {state}, so it is in no ranking')
