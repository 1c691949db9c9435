"""Decides whether one policy is better than another, and whether the trials may stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.comparison.betting import LogWealth, lower_bound, paired_wealth, unpaired_wealth
from rc_ranking.comparison.reruns import at_worst, first_tries, rerun_note
from rc_ranking.errors import ResultsError
from rc_ranking.integrity.outliers import rows_of, screen
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import KINDS, Kind, Pair, Results, Rollouts, refuse

MEASURES = ('progress', 'success', 'preference')
FALSE_WINNERS = 0.05
THRESHOLD = 2 / FALSE_WINNERS
"""Each policy gets half the allowance."""


@dataclass(frozen=True)
class Comparison:
    """Holds the verdict on two policies, and its evidence."""

    policies: tuple[str, str]
    better: str | None
    """If there is one, the lab may stop."""
    kind: Kind
    """Of the trials that count."""
    measure: str
    trials: int
    """For each policy. On a task with unequal counts, the fewer."""
    means: tuple[float, float] | None
    low: float
    """A 95% confidence sequence for the first policy's lead: valid at every look."""
    high: float
    evidence: float
    """The e-value for the policy that is ahead. THRESHOLD names a winner."""
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Contest:
    """Holds two policies' totals on one measure, and the evidence for each one's lead."""

    measure: str
    trials: int
    totals: Floats
    """Each policy's mean score, times `trials`."""
    wealth: tuple[LogWealth, LogWealth]
    notes: list[str]


def compare(
    trials: Results | Rollouts,
    first: str,
    second: str,
    *,
    measure: str | None = None,
    embodiment: str | None = None,
    dropped: Sequence[Pair] = (),
) -> Comparison:
    """Test two policies' mean scores. It may be run after every trial.

    `measure` defaults to the first of MEASURES that any trial has. Choose it before looking.
    `dropped` has the pairs that were given up after a side had started.
    """
    if measure not in (None, *MEASURES):
        raise ResultsError(f'unknown measure {measure!r}: choose from {", ".join(MEASURES)}')
    a, b = (_code(trials.policy, name, 'policy') for name in (first, second))
    if a == b:
        raise ResultsError('name two different policies')
    wanted = np.ones(len(trials.success), dtype=bool)
    if embodiment is not None:
        wanted = trials.embodiment.codes == _code(trials.embodiment, embodiment, 'embodiment')
    names = (trials.policy.names[a], trials.policy.names[b])
    kind, rows, notes = _of_one_kind(trials, a, b, wanted)
    if isinstance(trials, Results):
        aside = _set_aside(trials, rows)
        if aside.any():
            notes.append(f'{aside.sum()} of their pairs are set aside; `colosseum rank` says why.')
        if not len(rows):
            notes.append('These two have not met. `colosseum rank` compares them through others.')
        theirs = [pair for pair in dropped if _is_between(pair, names, kind, embodiment)]
        contest = _head_to_head(trials, (a, b), rows[~aside], measure, theirs)
    else:
        contest = _same_tasks(trials, (a, b), rows, measure)
    notes += [*contest.notes, *trials.notes]

    if not contest.trials:
        return Comparison(names, None, kind, contest.measure, 0, None, -1, 1, 1, tuple(notes))
    log_evidence = [wealth(0) for wealth in contest.wealth]
    leader, needed = int(np.argmax(log_evidence)), math.log(THRESHOLD)
    low, reverse = (lower_bound(wealth, needed) for wealth in contest.wealth)
    mean_a, mean_b = (contest.totals / contest.trials).tolist()
    return Comparison(
        policies=names,
        better=names[leader] if log_evidence[leader] >= needed else None,
        kind=kind,
        measure=contest.measure,
        trials=contest.trials,
        means=(mean_a, mean_b),
        low=round(low, 4),
        high=round(-reverse, 4),
        evidence=math.exp(min(log_evidence[leader], 700)),
        notes=tuple(notes),
    )


def _of_one_kind(
    trials: Results | Rollouts, a: int, b: int, wanted: Bools
) -> tuple[Kind, Ints, list[str]]:
    """The rows that count. Once both policies have real trials, no other kind decides."""
    sides = trials.policy.codes.reshape(len(wanted), -1)
    wanted = wanted & (trials.kind != KINDS.index('practice'))
    theirs = wanted & np.isin(sides, (a, b)).all(axis=1)
    kinds_of_a = trials.kind[wanted & (sides == a).any(axis=1)]
    kinds_of_b = trials.kind[wanted & (sides == b).any(axis=1)]
    common = np.intersect1d(kinds_of_a, kinds_of_b).tolist()
    real = KINDS.index('real')
    usable = [code for code in common if code == real or code in trials.kind[theirs]]
    index = min(usable, default=real)
    kind: Kind = KINDS[index]
    notes = [] if kind == 'real' else [f'These are {kind} trials.']
    if others := int((theirs & (trials.kind != index)).sum()):
        notes.append(f'Only {kind} trials count; {others} rows of other kinds are left out.')
    return kind, np.flatnonzero(theirs & (trials.kind == index)), notes


def _set_aside(results: Results, wanted: Ints) -> Bools:
    """Tell which of these rows their boards do not count. No other board is looked at."""
    aside = np.zeros(len(results), dtype=bool)
    for rows in results.board_rows():
        if np.isin(wanted, rows).any():
            part = results.take(rows)
            aside[rows] = rows_of(screen(part)[1], part)
    return aside[wanted]


def _is_between(pair: Pair, names: tuple[str, str], kind: Kind, embodiment: str | None) -> bool:
    same_robot = embodiment is None or name_key(embodiment) == name_key(pair.embodiment or '')
    return {pair.policy_a, pair.policy_b} == set(names) and pair.kind == kind and same_robot


def _head_to_head(
    results: Results,
    policies: tuple[int, int],
    rows: Ints,
    measure: str | None,
    dropped: Sequence[Pair],
) -> _Contest:
    names = [results.policy.names[code] for code in policies]
    preference = results.preference
    measure, scores = _choose(
        results,
        rows,
        measure,
        progress=results.progresses(),
        success=results.successes(),
        preference=preference,
    )
    in_order = results.policy.codes[rows, :1] == policies[0]
    scores = np.where(in_order, scores[rows], scores[rows, ::-1])
    rerun = np.where(in_order, results.rerun[rows], results.rerun[rows, ::-1]) == 1
    notes = _scope(results, rows)
    if (scores[:, 0] == scores[:, 1]).all() and np.isin(preference[rows], (0, 1)).any():
        notes.append(f'Every pair ties on {measure}, though not on preference.')
    notes += rerun_note(names, rerun.sum(axis=0).tolist(), len(dropped))

    first, second = first_tries(scores, rerun, dropped, names[0], measure).T
    wealth = (
        paired_wealth(np.subtract(*at_worst(first, second))),
        paired_wealth(np.subtract(*at_worst(second, first))),
    )
    return _Contest(measure, len(rows), scores.sum(axis=0), wealth, notes)


def _same_tasks(
    rollouts: Rollouts, policies: tuple[int, int], rows: Ints, measure: str | None
) -> _Contest:
    names = [rollouts.policy.names[code] for code in policies]
    first = rollouts.policy.codes == policies[0]
    task = (rollouts.embodiment.codes + 1) * len(rollouts.task.names) + rollouts.task.codes
    shared = np.intersect1d(task[rows[first[rows]]], task[rows[~first[rows]]])
    used = rows[np.isin(task[rows], shared)]
    used = used[np.argsort(task[used], kind='stable')]
    measure, scores = _choose(
        rollouts, used, measure, progress=rollouts.progresses(), success=rollouts.success
    )
    # For each task, the rows of the first policy and those of the second.
    tasks = [
        (of_task[first[of_task]], of_task[~first[of_task]])
        for of_task in np.split(used, np.flatnonzero(np.diff(task[used])) + 1)
        if len(of_task)
    ]
    weights = np.array([min(map(len, sides)) for sides in tasks])
    means = np.array([[scores[side].mean() for side in sides] for sides in tasks])
    count = int(weights.sum())
    notes = _scope(rollouts, used, waiting=len(rows) - 2 * count)
    reruns = [int(rollouts.rerun[used[own[used]]].sum()) for own in (first, ~first)]
    notes += rerun_note(names, reruns, dropped=0)

    known = np.where(rollouts.rerun, np.nan, scores)
    wealth = (
        unpaired_wealth([at_worst(known[ours], known[theirs]) for ours, theirs in tasks]),
        unpaired_wealth([at_worst(known[theirs], known[ours]) for ours, theirs in tasks]),
    )
    return _Contest(measure, count, weights @ means, wealth, notes)


def _choose(
    trials: Results | Rollouts, rows: Ints, measure: str | None, **scores: Floats
) -> tuple[str, Floats]:
    """The measure and its scores. A gap is refused, as another measure may have another winner."""
    if not len(rows):
        return measure or MEASURES[0], scores['success']
    # A success implies full progress, which does not mean that progress was scored.
    recorded = scores | {'progress': trials.progress}
    present = [name for name, values in recorded.items() if not np.isnan(values[rows]).all()]
    measure = measure or present[0]
    if measure not in present:
        raise ResultsError(f'these trials have no {measure}: compare on {" or ".join(present)}')
    complete = [name for name in present if not np.isnan(scores[name][rows]).any()]
    lacking = np.zeros(len(trials.kind), dtype=bool)
    lacking[rows] = np.isnan(scores[measure][rows]).reshape(len(rows), -1).any(axis=1)
    others = f', or compare on {" or ".join(complete)}' if complete else ''
    refuse(lacking, trials.place, f'{measure} is missing: fill it in{others}')
    return measure, scores[measure]


def _scope(trials: Results | Rollouts, used: Ints, waiting: int = 0) -> list[str]:
    """What the verdict is about."""
    notes = []
    if len(names := trials.embodiment.take(used).names) > 1:
        notes.append(f'This is the mean over {", ".join(names)}; the order may differ on each.')
    if waiting:
        notes.append(
            f'{waiting} rollouts wait for the other policy to have as many on their task. Until '
            'then they count for less, and not at all on a task that it has not run.'
        )
    tasks = len(trials.task.take(used).names)
    if tasks > 1 or (tasks and waiting):
        notes.append(
            f'This holds only for the tasks that both have run so far ({tasks}), each weighted by '
            'its trials. Others may reverse it, so take the tasks in turn.'
        )
    return notes


def _code(labels: Labels, name: str, what: str) -> int:
    code = labels.find(name)
    if code is None:
        known = ', '.join(labels.names[:20]) or 'none'
        raise ResultsError(f'there is no {what} {name!r} in these results, which have: {known}')
    return code
