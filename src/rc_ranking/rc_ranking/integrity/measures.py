"""Measures each side of a trial in three ways, and finds what a linear model leaves unexplained.

They cost milliseconds and need no ranking method, so every method counts the same trials.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints, laplacian, tally
from rc_ranking.meetings import Meetings
from rc_ranking.results import Results

MeasureName = Literal['wins', 'lead', 'score']
_SESSION_TRIALS = 12
_SWEEPS = 8
_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Measure:
    """Holds one reading of each side, split into the linear model's part and the rest."""

    name: MeasureName
    rows: Ints
    """The trial of each side that has this reading, in order."""
    policy: Ints
    sides: Ints
    """How many sides of its trial have this reading."""
    value: Floats
    expected: Floats
    """From the policies' strength, and for a score from the rated difficulty. About 0 in all."""
    residual: Floats

    def of_trial(self, values: Floats) -> Floats:
        """Give each side its trial's mean."""
        return _trial_sums(self.rows, values) / self.sides

    def of_others(self, values: Floats) -> Floats:
        """Give each side the mean of its trial's other sides, or 0 if it ran alone."""
        return _mean_of_others(self.rows, values, self.sides)


def measures(results: Results) -> list[Measure]:
    scores = scores_of(results)
    if np.isnan(scores).all():
        return [wins(results)]
    if np.isnan(scores[:, 1]).all():
        return [*([wins(results)] if (results.sizes > 1).any() else []), level(results, scores)]
    return [wins(results), lead(results, scores), level(results, scores)]


def scores_of(results: Results) -> Floats:
    """Return progress, or else success."""
    progress = results.progresses()
    return np.where(np.isnan(progress), results.successes(), progress)


def wins(results: Results) -> Measure:
    """Measure the share of its trial's other sides that each side beat, with a tie as half."""
    share = shares_won(results)
    read = ~np.isnan(share)
    return _contrast('wins', results, read, share[read], 0.5)


def shares_won(results: Results) -> Floats:
    """Return the share of its meetings that each side won, or NaN if it had none."""
    meetings, shape = Meetings.of(results), results.policy.codes.shape
    cells = meetings.rows[:, None], meetings.sides
    won = np.column_stack([meetings.outcome, 1 - meetings.outcome]).ravel()
    met = tally(*cells, shape)
    shares: Floats = tally(*cells, shape, won) / np.where(met > 0, met, np.nan)
    return shares


def lead(results: Results, scores: Floats) -> Measure:
    """Measure each side's score less the mean of its trial's other sides."""
    read = ~np.isnan(scores) & (results.sizes > 1)[:, None]
    rows = np.nonzero(read)[0]
    others = _mean_of_others(rows, scores[read], results.sizes[rows])
    return _contrast('lead', results, read, scores[read] - others, 0.0)


def level(results: Results, scores: Floats) -> Measure:
    """Set a score beside the site's others of that time, as severity differs and drifts."""
    read = ~np.isnan(scores)
    rows = np.flatnonzero(read[:, 0])
    sides, policy, residual = results.sizes[rows], results.policy.codes[read], scores[read]
    session = _sessions(
        results.site.codes[rows], results.organisation.codes[rows], results.time[rows]
    )
    rating = np.nan_to_num(results.difficulty[rows]).astype(np.int64)
    factors = session.repeat(sides), rating.repeat(sides), policy
    sizes = [np.bincount(factor).clip(1) for factor in factors]
    effects = [np.zeros(len(size)) for size in sizes]
    for _ in range(_SWEEPS):
        for factor, size, effect in zip(factors, sizes, effects, strict=True):
            step = np.bincount(factor, residual) / size
            effect += step
            residual = residual - step[factor]
    expected = effects[1][factors[1]] + effects[2][factors[2]]
    return Measure(
        'score', rows.repeat(sides), policy, sides.repeat(sides), scores[read], expected, residual
    )


def _contrast(
    name: MeasureName, results: Results, read: Bools, values: Floats, even: float
) -> Measure:
    """Explain each value, less its value between equals, as own strength less the others'."""
    rows, policy, count = np.nonzero(read)[0], results.policy.codes[read], len(results.policies)
    sides, meetings = results.sizes[rows], Meetings.of(results)
    weight = read[meetings.rows, 0] / (results.sizes[meetings.rows] - 1)
    met = tally(meetings.policy[:, 0], meetings.policy[:, 1], (count, count), weight)
    totals = np.bincount(policy, values - even, count)
    strength = np.linalg.solve(laplacian(met + met.T) + _RIDGE * np.eye(count), totals)[policy]
    expected = strength - _mean_of_others(rows, strength, sides)
    return Measure(name, rows, policy, sides, values, expected, values - even - expected)


def _trial_sums(rows: Ints, values: Floats) -> Floats:
    return np.bincount(rows, values).astype(float)[rows]


def _mean_of_others(rows: Ints, values: Floats, sides: Ints) -> Floats:
    others: Floats = (_trial_sums(rows, values) - values) / (sides - 1).clip(1)
    return others


def _sessions(site: Ints, organisation: Ints, time: Floats) -> Ints:
    """Number the trials by runs of about a dozen in a row at one site."""
    key = (organisation + 1) * (site.max() + 2) + site + 1
    order = np.lexsort((time, key))
    _, starts, sizes = np.unique(key[order], return_index=True, return_counts=True)
    start, size = starts.repeat(sizes), sizes.repeat(sizes)
    session: Ints = np.empty_like(order)
    sessions_at_site = (size + _SESSION_TRIALS - 1) // _SESSION_TRIALS
    place_at_site = np.arange(len(key)) - start
    session[order] = start + place_at_site * sessions_at_site // size
    return session
