"""Measures each side of a pair in three ways, and finds what a linear model leaves unexplained.

They cost milliseconds and need no ranking method, so every method counts the same pairs.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rc_ranking.arrays import Floats, Ints, laplacian, tally
from rc_ranking.results import Results

MeasureName = Literal['wins', 'lead', 'score']
_SESSION_PAIRS = 12
_SWEEPS = 8
_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Measure:
    """Holds one reading of each side, split into the linear model's part and the rest."""

    name: MeasureName
    rows: Ints
    """The pairs that have this reading. The other columns have shape (rows, 2)."""
    value: Floats
    expected: Floats
    """From the policies' strength, and for a score from the rated difficulty. About 0 in all."""
    residual: Floats


def measures(results: Results) -> list[Measure]:
    scores = scores_of(results)
    if np.isnan(scores).all():
        return [wins(results)]
    return [wins(results), lead(results, scores), level(results, scores)]


def scores_of(results: Results) -> Floats:
    """Return progress, or else success."""
    progress = results.progresses()
    return np.where(np.isnan(progress), results.successes(), progress)


def wins(results: Results) -> Measure:
    outcome = results.outcomes()
    return _contrast('wins', results, np.column_stack([outcome, 1 - outcome]))


def lead(results: Results, scores: Floats) -> Measure:
    return _contrast('lead', results, scores - scores[:, ::-1])


def level(results: Results, scores: Floats) -> Measure:
    """Set a score beside the site's others of that time, as severity differs and drifts."""
    rows = np.flatnonzero(~np.isnan(scores[:, 0]))
    residual = scores[rows].ravel()
    session = _sessions(
        results.site.codes[rows], results.organisation.codes[rows], results.time[rows]
    )
    rating = np.nan_to_num(results.difficulty[rows]).astype(np.int64)
    factors = session.repeat(2), rating.repeat(2), results.policy.codes[rows].ravel()
    sizes = [np.bincount(factor).clip(1) for factor in factors]
    effects = [np.zeros(len(size)) for size in sizes]
    for _ in range(_SWEEPS):
        for factor, size, effect in zip(factors, sizes, effects, strict=True):
            step = np.bincount(factor, residual) / size
            effect += step
            residual = residual - step[factor]
    expected = effects[1][factors[1]] + effects[2][factors[2]]
    return Measure('score', rows, scores[rows], expected.reshape(-1, 2), residual.reshape(-1, 2))


def _contrast(name: MeasureName, results: Results, values: Floats) -> Measure:
    rows = np.flatnonzero(~np.isnan(values[:, 0]))
    sides, count = results.policy.codes[rows], len(results.policies)
    centred = values[rows] - values[rows].mean(axis=1, keepdims=True)
    met = tally(sides, sides[:, ::-1], (count, count))
    totals = np.bincount(sides.ravel(), centred.ravel(), count)
    strength = np.linalg.solve(laplacian(met) + _RIDGE * np.eye(count), totals)
    expected = strength[sides] - strength[sides[:, ::-1]]
    return Measure(name, rows, values[rows], expected, centred - expected)


def _sessions(site: Ints, organisation: Ints, time: Floats) -> Ints:
    """Number the pairs by runs of about a dozen in a row at one site."""
    key = (organisation + 1) * (site.max() + 2) + site + 1
    order = np.lexsort((time, key))
    _, starts, sizes = np.unique(key[order], return_index=True, return_counts=True)
    start, size = starts.repeat(sizes), sizes.repeat(sizes)
    session: Ints = np.empty_like(order)
    sessions_at_site = (size + _SESSION_PAIRS - 1) // _SESSION_PAIRS
    place_at_site = np.arange(len(key)) - start
    session[order] = start + place_at_site * sessions_at_site // size
    return session
