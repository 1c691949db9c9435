"""Defines the DCR models' parameters and priors, for the fast fit and for NUTS alike.

The free vector has a normal prior. Its `positive` entries are exponentiated, and one matrix
then maps it to the effects that the likelihood reads.
"""

from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Bools, Floats, zero_sum_basis
from rc_ranking.models.dcr.observations import RATINGS, UNRATED, Observations

SITE_SCALE_MEAN = 0.25
"""The mean of the exponential prior on the standard deviation of the sites' severity."""
_SMALLEST_STEP = 0.05


@dataclass(frozen=True)
class Effects:
    """Says where each effect lies. Logit = ability - difficulty - pool - site + cut - tau x z."""

    ability: slice
    difficulty: slice
    pool: slice
    site: slice
    cut: slice
    tau: int
    gamma: int

    @property
    def size(self) -> int:
        return self.gamma + 1


@dataclass(frozen=True, eq=False)
class Prior:
    """Holds the prior of the free parameters, and maps them to the effects."""

    mean: Floats
    covariance: Floats
    """The block `sites` is still to be scaled by the sites' variance."""
    positive: Bools
    to_effects: Floats
    sites: slice
    effects: Effects
    start: Floats
    """A rough guess from the data, which saves Newton's method a few steps."""

    def transformed(self, free: Floats) -> Floats:
        return np.where(self.positive, np.exp(free * self.positive), free)


@dataclass(frozen=True, eq=False)
class _Term:
    """Holds free parameters, and the columns by which they enter one block of the effects."""

    effect: slice
    columns: Floats
    spread: float | Floats
    """A standard deviation for all, or a covariance."""
    median: Floats | float | None = None
    """Given for log-normal parameters."""
    guess: Floats | float | None = None


def build_prior(seen: Observations) -> Prior:
    policies, cuts = len(seen.group), len(seen.cuts)
    pools, sites = int(seen.pool.max()) + 1, int(seen.site.max()) + 1
    edges = np.cumsum([0, policies, RATINGS + 1, pools, sites, cuts]).tolist()
    ability, difficulty, pool, site, cut = map(slice, edges[:-1], edges[1:])
    at = Effects(ability, difficulty, pool, site, cut, tau=cut.stop, gamma=cut.stop + 1)

    climb = np.tri(RATINGS, RATINGS - 1, -1)
    centred_climb = np.vstack([climb - climb.mean(axis=0), np.zeros(RATINGS - 1)])
    unrated = np.eye(RATINGS + 1)[:, [UNRATED]]
    gap_median, gap_covariance = _cut_gaps(seen.cuts)
    at_level = np.bincount(seen.level[seen.level >= 0], minlength=cuts + 1)
    at_least = np.cumsum(at_level[::-1] + 1)
    reached = 1.2 * np.log(at_least[:-1] / (at_least[-1] - at_least[:-1]))[::-1]
    one = np.ones((1, 1))
    terms = [
        _Term(site, zero_sum_basis(sites), 1.0),
        _Term(site, seen.site_mix if seen.site_mix.any() else np.zeros((sites, 0)), 1.0),
        _Term(ability, zero_sum_basis(policies), 1.0),
        _Term(difficulty, np.ones((RATINGS + 1, 1)), 3.0, guess=-reached[-1]),
        _Term(difficulty, centred_climb, 0.75, median=0.5),
        _Term(difficulty, unrated * (seen.rating != UNRATED).any(), 1.0),
        _Term(pool, zero_sum_basis(pools), 1.0),
        _Term(pool, seen.pool_mix if seen.pool_mix.any() else np.zeros((pools, 0)), 1.0),
        _Term(
            cut,
            np.tri(cuts - 1, cuts).T,
            gap_covariance,
            median=gap_median,
            guess=np.log(-np.diff(reached)),
        ),
        _Term(slice(at.tau, at.tau + 1), one, 0.5, median=1.0),
        _Term(slice(at.gamma, at.size), one, 0.75, median=0.5),
    ]

    edges = np.cumsum([0, *(term.columns.shape[1] for term in terms)]).tolist()
    size = edges[-1]
    mean, start, positive = np.zeros(size), np.zeros(size), np.zeros(size, dtype=bool)
    covariance, to_effects = np.eye(size), np.zeros((at.size, size))
    for term, free in zip(terms, map(slice, edges[:-1], edges[1:]), strict=True):
        to_effects[term.effect, free] = term.columns
        if isinstance(term.spread, float):
            covariance[free, free] *= term.spread**2
        else:
            covariance[free, free] = term.spread
        if term.median is not None:
            mean[free], positive[free] = np.log(term.median), True
        start[free] = mean[free] if term.guess is None else term.guess
    return Prior(mean, covariance, positive, to_effects, slice(0, sites - 1), at, start)


def _cut_gaps(cuts: Floats) -> tuple[Floats, Floats]:
    """Return the median of the gaps between cuts, and the covariance of their logarithms.

    Cuts lie near w1 u + w2 u^2, with u = 1 - progress and w ~ LogNormal(log 2, 1), taken to
    first order in log w. Each gap may also leave that curve, because real scores heap at round
    numbers.
    """
    left = 1 - cuts
    linear = 2 * np.maximum(left[:-1] - left[1:], _SMALLEST_STEP)
    parts = np.column_stack([linear, linear * (left[:-1] + left[1:])])
    median = parts.sum(axis=1)
    share = parts / median[:, None]
    return median, share @ share.T + 0.5**2 * np.eye(len(median))
