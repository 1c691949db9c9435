"""Is one policy better than another, and may we stop?"""

import math
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.betting import LogWealth, lower_bound, paired_wealth, unpaired_wealth
from rc_ranking.errors import ResultsError
from rc_ranking.labels import Labels
from rc_ranking.results import KINDS, Results, Rollouts

MEASURES = ('progress', 'success', 'preference')
FALSE_WINNERS = 0.05
THRESHOLD = 2 / FALSE_WINNERS
"""Each policy gets half the allowance."""


@dataclass(frozen=True)
class Comparison:
    policies: tuple[str, str]
    better: str | None
    """If there is one, the lab may stop."""
    measure: str
    trials: int
    """For each policy."""
    means: tuple[float, float] | None
    low: float
    """A 95% confidence sequence for the first policy's lead: valid at every look."""
    high: float
    evidence: float
    """The e-value for the policy that is ahead. THRESHOLD names a winner."""
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Contest:
    measure: str
    scores: Floats
    """Shape (trials, 2)."""
    wealth: tuple[LogWealth, LogWealth]
    notes: list[str]


def compare(
    trials: Results | Rollouts,
    first: str,
    second: str,
    *,
    measure: str | None = None,
    embodiment: str | None = None,
) -> Comparison:
    """Test two policies' mean scores. It may be run after every trial.

    `measure` defaults to the first of MEASURES that every trial has. Choose it before looking.
    """
    if measure not in (None, *MEASURES):
        raise ResultsError(f'unknown measure {measure!r}: choose from {", ".join(MEASURES)}')
    a, b = (_code(trials.policy, name, 'policy') for name in (first, second))
    if a == b:
        raise ResultsError('name two different policies')
    wanted = np.ones(len(trials.success), dtype=bool)
    if embodiment is not None:
        wanted = trials.embodiment.codes == _code(trials.embodiment, embodiment, 'embodiment')
    if isinstance(trials, Results):
        contest = _head_to_head(trials, a, b, wanted, measure)
    else:
        contest = _same_tasks(trials, a, b, wanted, measure)

    names = (trials.policy.names[a], trials.policy.names[b])
    if not len(contest.scores):
        return Comparison(names, None, contest.measure, 0, None, -1, 1, 1, tuple(contest.notes))
    log_evidence = [wealth(0) for wealth in contest.wealth]
    leader, needed = int(np.argmax(log_evidence)), math.log(THRESHOLD)
    low, reverse = (lower_bound(wealth, needed) for wealth in contest.wealth)
    mean_a, mean_b = contest.scores.mean(axis=0).tolist()
    return Comparison(
        policies=names,
        better=names[leader] if log_evidence[leader] >= needed else None,
        measure=contest.measure,
        trials=len(contest.scores),
        means=(mean_a, mean_b),
        low=round(low, 4),
        high=round(-reverse, 4),
        evidence=math.exp(min(log_evidence[leader], 700)),
        notes=tuple(contest.notes),
    )


def _head_to_head(results: Results, a: int, b: int, wanted: Bools, measure: str | None) -> _Contest:
    sides = results.policy.codes
    met = wanted & np.isin(sides, (a, b)).all(axis=1) & (results.kind != KINDS.index('practice'))
    notes = []
    if met.any():
        kind = results.kind[met].min()
        if others := int((met & (results.kind != kind)).sum()):
            notes.append(f'Only {KINDS[kind]} pairs count; {others} of other kinds are left out.')
        elif KINDS[kind] != 'real':
            notes.append(f'These are {KINDS[kind]} trials.')
        met &= results.kind == kind
    else:
        notes.append('These two have not met. `colosseum rank` compares them through others.')
    outcome = results.outcomes()[met]
    progress = results.progresses()[met]
    measure, scores = _choose(
        measure,
        progress=progress * (np.nan if np.isnan(results.progress).all() else 1),
        success=results.successes()[met],
        preference=np.column_stack([outcome, 1 - outcome]),
    )
    scores = np.where(sides[met, :1] == a, scores, scores[:, ::-1])
    lead = scores[:, 0] - scores[:, 1]
    if not lead.any() and (outcome != 0.5).any():
        notes.append(f'Every pair ties on {measure}, though not on preference.')
    notes += _pooled(results.embodiment, met)
    return _Contest(measure, scores, (paired_wealth(lead), paired_wealth(-lead)), notes)


def _same_tasks(rollouts: Rollouts, a: int, b: int, wanted: Bools, measure: str | None) -> _Contest:
    policy = rollouts.policy.codes
    wanted = wanted & np.isin(policy, (a, b))
    task = (rollouts.embodiment.codes + 1) * len(rollouts.task.names) + rollouts.task.codes
    rows = np.flatnonzero(wanted)
    rows = rows[np.argsort(task[rows], kind='stable')]
    matched = []
    for of_task in np.split(rows, np.flatnonzero(np.diff(task[rows])) + 1):
        ours, theirs = of_task[policy[of_task] == a], of_task[policy[of_task] == b]
        matched.append(np.column_stack([ours[: len(theirs)], theirs[: len(ours)]]))
    used = np.concatenate(matched)
    measure, scores = _choose(
        measure, progress=rollouts.progress[used], success=rollouts.success[used]
    )
    tasks = np.split(scores, np.cumsum([len(pairs) for pairs in matched])[:-1])
    notes = _pooled(rollouts.embodiment, np.isin(np.arange(len(policy)), used))
    if spare := len(rows) - used.size:
        notes.append(
            f'Rollouts count once the other policy has as many on that task ({spare} wait).'
        )
    for_a = unpaired_wealth([(task[:, 0], task[:, 1]) for task in tasks])
    for_b = unpaired_wealth([(task[:, 1], task[:, 0]) for task in tasks])
    return _Contest(measure, scores, (for_a, for_b), notes)


def _choose(measure: str | None, **scores: Floats) -> tuple[str, Floats]:
    complete = [name for name, values in scores.items() if not np.isnan(values).any()]
    measure = measure or complete[0]
    if measure not in complete:
        raise ResultsError(f'not every trial has {measure}: compare on {" or ".join(complete)}')
    return measure, scores[measure]


def _pooled(embodiment: Labels, used: Bools) -> list[str]:
    names = embodiment.take(np.flatnonzero(used)).names
    note = f'This is the mean over {", ".join(names)}; the order may differ on each.'
    return [note] if len(names) > 1 else []


def _code(labels: Labels, name: str, what: str) -> int:
    code = labels.find(name)
    if code is None:
        known = ', '.join(labels.names[:20]) or 'none'
        raise ResultsError(f'there is no {what} {name!r} in these results, which have: {known}')
    return code
