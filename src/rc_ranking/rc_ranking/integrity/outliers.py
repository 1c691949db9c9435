"""Finds an organisation's, or a site's, trials of one policy that are far out of line."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints, tally
from rc_ranking.errors import ResultsError
from rc_ranking.integrity.measures import Measure, MeasureName, measures
from rc_ranking.meetings import meeting_weight
from rc_ranking.models.methods import check_size
from rc_ranking.results import Results

LEVEL = 0.05
"""The chance that one test, over everything that it looks at, raises any false alarm."""
FEWEST_PAIRS = 5
_FEWEST_SOURCES = 3
_MOST_SOURCES = 2000
_HONEST_SPREAD = 0.15
"""How far honest sources differ on a policy, in deviations of one pair: some 0.3 logits."""
_PRIOR_PAIRS = 10
_TILTS = np.geomspace(1e-4, 10, 120)
_CLEAR_SHARE = 0.8
_WORDING = {
    'wins': ('it wins', '.0%'),
    'lead': ('its mean lead is', '+.2f'),
    'score': ('its mean score is', '.2f'),
}


@dataclass(frozen=True)
class Outlier:
    """Describes one source's trials of one policy, which are far out of line."""

    source: str
    """The organisation or site."""
    policy: str
    pairs: int
    """The trials, of any size."""
    measure: MeasureName
    observed: float
    expected: float
    """From the other sources' results."""
    p_value: float
    """Multiplied by the number of tests."""

    @property
    def evidence(self) -> str:
        what, style = _WORDING[self.measure]
        return f'{what} {self.observed:{style}} there, where others suggest {self.expected:{style}}'


def screen(
    results: Results, by: Literal['organisation', 'site'] = 'organisation'
) -> tuple[Results, tuple[Outlier, ...]]:
    """Return one board's trials without those that are out of line, and which those were."""
    count = len(getattr(results, by).names)
    if count > _MOST_SOURCES:
        raise ResultsError(f'{count} {by}s on one board; the limit is {_MOST_SOURCES}')
    found: list[Outlier] = []
    while outliers := _clearest_outliers(results, by):
        results = results.take(np.flatnonzero(~rows_of(outliers, results, by)))
        found += outliers
    return results, tuple(found)


def rows_of(outliers: Iterable[Outlier], results: Results, by: str = 'organisation') -> Bools:
    source, rows = getattr(results, by), np.zeros(len(results), dtype=bool)
    for outlier in outliers:
        involved = (results.policy.codes == results.policy.find(outlier.policy)).any(axis=1)
        rows |= involved & (source.codes == source.find(outlier.source))
    return rows


@dataclass(frozen=True, eq=False)
class _Cells:
    """Holds one measure by source (rows) and policy. Residuals are in deviations of one side."""

    measure: Measure
    unit: float
    honest_spread: float
    pairs: Floats
    tested: Bools
    """Whether these trials are worth FEWEST_PAIRS pairs, as three large scenes are."""
    observed: Floats
    residual: Floats
    noise: Floats
    """The deviation that this source and this policy show apart from each other, from 1 up."""
    cumulants: dict[float, Floats]
    """The residuals' cumulant generating function at _TILTS, for each tail."""

    @classmethod
    def of(cls, measure: Measure, source: Ints, shape: tuple[int, int]) -> '_Cells':
        def summed(values: Floats | None) -> Floats:
            return tally(source[measure.rows], measure.policy, shape, values)

        unit = max(float(measure.residual.std()), 1e-3)
        residual = measure.residual / unit
        pairs, total, squares = summed(None), summed(residual), summed(residual**2)

        # The source's trials without the policy, and the policy's trials at other sources.
        of_source = summed(residual**2 / measure.sides).sum(axis=1, keepdims=True)
        of_source = of_source - summed(measure.of_trial(residual**2))
        rest = summed(1 / measure.sides).sum(axis=1, keepdims=True) - pairs
        others = _without_own(pairs)
        of_policy = _without_own(squares) - _without_own(total) ** 2 / others.clip(1)
        variance = _at_least_pooled(of_source, rest) * _at_least_pooled(of_policy, others)

        counts, edges = np.histogram(residual, 200)
        values = (edges[1:] + edges[:-1])[counts > 0] / 2
        shares = counts[counts > 0] / counts.sum()
        tilted = np.outer(_TILTS, values - shares @ values)
        # Against more opponents a contrast is less noisy, so the same spread is more deviations.
        against_pairs = 1.0
        if measure.name != 'score':
            against_pairs = float(np.mean(measure.sides / (measure.sides - 1))) / 2
        worth = np.maximum(1, (measure.sides - 1) * meeting_weight(measure.sides))
        return cls(
            measure,
            unit,
            _HONEST_SPREAD / math.sqrt(against_pairs),
            pairs,
            tested=summed(worth) > FEWEST_PAIRS - 1e-9,
            observed=summed(measure.value) / pairs.clip(1),
            residual=total / pairs.clip(1),
            noise=np.sqrt(variance),
            cumulants={
                sign: np.logaddexp.reduce(sign * tilted + np.log(shares), axis=1)
                for sign in (-1.0, 1.0)
            },
        )

    def beyond(self, limit: float) -> Iterator[tuple[float, int, int, float]]:
        """Yield z, source, policy and gap of each cell past the limit, whoever is left out."""
        # However many pairs a source has, it is one witness among the others.
        weight = self.pairs / (1 + self.pairs * self.honest_spread**2)
        others_weight, others_sum = _without_own(weight), _without_own(weight * self.residual)
        gap = self.residual - others_sum / others_weight.clip(1e-9)
        suspect: Bools = np.abs(gap) / self.noise * np.sqrt(weight) > limit
        suspect &= self.tested
        suspect[0] = False  # pairs without a source
        for source, policy in np.argwhere(suspect).tolist():
            cell = source, policy
            # Leaving out each other source in turn means that none can frame this one.
            others = np.flatnonzero(self.pairs[:, policy])
            others = others[others != source]
            left = others_weight[cell] - weight[others, policy]
            if len(others) < _FEWEST_SOURCES - 1 or left.min() < FEWEST_PAIRS:
                continue
            said = others_sum[cell] - (weight * self.residual)[others, policy]
            sign = float(np.sign(gap[cell]))
            gaps = sign * (self.residual[cell] - said / left) / self.noise[cell]
            z = self._z(gaps, self.pairs[cell], self.honest_spread**2 + 1 / left, sign).min()
            if z > limit:
                yield float(z), source, policy, float(gap[cell] * self.unit)

    def _z(self, gap: Floats, pairs: float, variance: Floats, sign: float) -> Floats:
        """Take the kinder of the normal tail and Chernoff's bound, since scores are skewed."""
        tilt = pairs * _TILTS
        rate = np.outer(gap, tilt) - pairs * self.cumulants[sign] - np.outer(variance, tilt**2) / 2
        bound = np.sqrt(2 * rate.max(axis=1).clip(0))
        z: Floats = np.minimum(gap / np.sqrt(1 / pairs + variance), bound)
        return z


def _clearest_outliers(results: Results, by: str) -> list[Outlier]:
    """Find the outliers that no clearer one explains: a favour also wrongs each opponent."""
    source = getattr(results, by)
    if len(source.names) < _FEWEST_SOURCES:
        return []
    check_size(results)
    shape = len(source.names) + 1, len(results.policies)
    tables = [_Cells.of(m, source.codes + 1, shape) for m in measures(results)]
    tested_cells = sum(int(cells.tested.sum()) for cells in tables)
    tests = 2 * max(1, tested_cells)  # each has two tails
    limit = -NormalDist().inv_cdf(LEVEL / tests)
    passed = [(*found, cells) for cells in tables for found in cells.beyond(limit)]
    # Between two policies, favouring one is wronging the other.
    passed.sort(key=lambda found: (-round(found[0], 6), -found[3]))
    outliers, sources, policies = [], set(), set()
    for z, row, policy, gap, cells in passed:
        if row not in sources and policy not in policies and z > passed[0][0] * _CLEAR_SHARE:
            observed = float(cells.observed[row, policy])
            least = -1 if cells.measure.name == 'lead' else 0
            outliers.append(
                Outlier(
                    source=source.names[row - 1],
                    policy=results.policies[policy],
                    pairs=int((source.codes[results.rows_with(policy)] == row - 1).sum()),
                    measure=cells.measure.name,
                    observed=round(observed, 4),
                    expected=round(float(np.clip(observed - gap, least, 1)), 4),
                    p_value=float(f'{tests * math.erfc(z / math.sqrt(2)) / 2:.2g}'),
                )
            )
        sources.add(row)
        policies.add(policy)
    return outliers


def _without_own(cells: Floats) -> Floats:
    others: Floats = cells.sum(axis=0) - cells
    return others


def _at_least_pooled(squares: Floats, pairs: Floats) -> Floats:
    return np.maximum(1, (squares + _PRIOR_PAIRS) / (pairs + _PRIOR_PAIRS))
