"""Turns scores into the evidence for each policy's lead over each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.comparison.betting import LogWealth, paired_wealth, rate_wealth, unpaired_wealth
from rc_ranking.comparison.question import Evidence
from rc_ranking.comparison.reruns import at_worst

_PRIOR_VARIANCE = 0.25
"""Counts as one more trial, so that a few equal scores do not pass for certainty."""


@dataclass(frozen=True)
class Lead:
    """Holds the evidence that one policy leads another, with each unknown score at its worst."""

    wealth: LogWealth
    trials: int
    mean: float
    variance: float
    """Of one trial. Like the mean, it serves forecasts and never a verdict."""


Leads = Mapping[tuple[int, int], Lead]
"""For every two of a question's policies, by their places in it, both ways round."""


def paired_lead(difference: Floats) -> Lead:
    return Lead(paired_wealth(difference), len(difference), *_moments(difference))


def unpaired_lead(tasks: Sequence[tuple[Floats, Floats]]) -> Lead:
    """For each task's scores of the two policies, with NaN for one that is unknown."""
    if not tasks:
        return paired_lead(np.zeros(0))
    tasks = [at_worst(*task) for task in tasks]
    weights = [min(map(len, task)) for task in tasks]
    mean = np.average([ours.mean() - theirs.mean() for ours, theirs in tasks], weights=weights)
    variance = np.average([sum(_moments(side)[1] for side in task) for task in tasks], 0, weights)
    return Lead(unpaired_wealth(tasks), sum(weights), float(mean), float(variance))


def rate_leads(least: Floats, most: Floats) -> Leads:
    """For one policy whose scores lie between these bounds, against a policy that scores 0."""
    shortfall = rate_wealth(1 - most)
    return {
        (0, 1): Lead(rate_wealth(least), len(least), *_moments(least)),
        (1, 0): Lead(lambda null: shortfall(1 + null), len(most), *_moments(-most)),
    }


def score_bounds(scores: Floats, drawn: Bools) -> tuple[Floats, Floats]:
    """Return the least and the most that each score can be, with NaN for a policy not drawn."""
    least, most = at_worst(scores, scores)
    return np.where(drawn, least, np.nan), np.where(drawn, most, np.nan)


def scene_leads(least: Floats, most: Floats) -> Leads:
    """For bounds on the scores, of shape (scenes, policies), with NaN where one was not drawn."""
    drawn = ~np.isnan(least)
    if least.shape[1] == 1:
        return rate_leads(least[drawn], most[drawn])
    return {
        (i, j): paired_lead((least[:, i] - most[:, j])[drawn[:, i] & drawn[:, j]])
        for i, j in permutations(range(least.shape[1]), 2)
    }


def evidence_of(leads: Leads) -> Evidence:
    return cache(lambda null: table({pair: lead.wealth(null) for pair, lead in leads.items()}))


def table(cells: Mapping[tuple[int, int], float]) -> Floats:
    """Lay out a figure of each lead as a square, with zeros on the diagonal."""
    count = max(cells)[0] + 1
    square = np.zeros((count, count))
    for pair, value in cells.items():
        square[pair] = value
    return square


def _moments(values: Floats) -> tuple[float, float]:
    mean = float(values.mean()) if len(values) else 0.0
    return mean, float(((values - mean) ** 2).sum() + _PRIOR_VARIANCE) / (len(values) + 1)
