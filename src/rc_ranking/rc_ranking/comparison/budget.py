"""Predicts how many trials the test needs for two policies of known success rates."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.comparison.betting import one_task_wealth, tallied_wealth
from rc_ranking.comparison.forecast import MOST_TRIALS
from rc_ranking.comparison.question import Question, is_settled
from rc_ranking.errors import ResultsError

POWER = 0.8
_PAIRED_RUNS, _UNPAIRED_RUNS = 6000, 2000
_GROWTH = 0.02
"""To save time, a long run is looked at only when it has grown by this share."""
_SCORES = np.array([0.0, 1.0])


@dataclass(frozen=True)
class Budget:
    """Holds numbers of trials of each policy. None stands for more than MOST_TRIALS."""

    trials: int | None
    """By which the test has a verdict with the chance POWER."""
    median: int | None


def budget(question: Question, first: float, second: float, *, paired: bool = True) -> Budget:
    """Simulate the test on independent outcomes, looking after each trial.

    The policies share each scene, or if not `paired`, only one task.
    """
    if len(question.policies) != 2:
        raise ResultsError('a budget is for a question about two policies')
    if not (0 <= first <= 1 and 0 <= second <= 1):
        raise ResultsError(f'a success rate is from 0 to 1, not {first:g} and {second:g}')
    chances = np.outer([1 - first, first], [1 - second, second]).ravel()
    runs = _PAIRED_RUNS if paired else _UNPAIRED_RUNS
    rng, counts = np.random.default_rng(0), np.zeros((runs, 2, 2), dtype=np.int64)
    evidence = _paired_evidence if paired else _unpaired_evidence
    trials, median = 0, None
    while trials < MOST_TRIALS:
        step = min(max(1, int(trials * _GROWTH)), MOST_TRIALS - trials)
        trials += step
        counts += rng.multinomial(step, chances, len(counts)).reshape(-1, 2, 2)
        counts = counts[~is_settled(question, cache(partial(evidence, counts)))]
        settled = 1 - len(counts) / runs
        if median is None and settled >= 0.5:
            median = trials
        if settled >= POWER:
            return Budget(trials, median)
    return Budget(None, median)


def _paired_evidence(counts: Ints, null: float) -> Floats:
    """`counts[run, x, y]` is how often the first policy scored x and the second y."""
    leads, counts = np.subtract.outer(_SCORES, _SCORES).ravel(), counts.reshape(-1, 4)
    return _square(tallied_wealth(leads, counts, null), tallied_wealth(-leads, counts, null))


def _unpaired_evidence(counts: Ints, null: float) -> Floats:
    first, second = counts.sum(axis=2), counts.sum(axis=1)
    # Many runs have the same two totals, and each is costly.
    key = first[:, 1] * (MOST_TRIALS + 1) + second[:, 1]
    _, distinct, like = np.unique(key, return_index=True, return_inverse=True)
    ways = (first[distinct], second[distinct]), (second[distinct], first[distinct])
    return _square(*(one_task_wealth(_SCORES, *way, null)[like] for way in ways))


def _square(ahead: Floats, behind: Floats) -> Floats:
    evidence = np.zeros((len(ahead), 2, 2))
    evidence[:, 0, 1], evidence[:, 1, 0] = ahead, behind
    return evidence
