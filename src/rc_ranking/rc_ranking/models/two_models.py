"""Compares `dcr-graded` with `dcr`: how long its logits are, and whether they measure the same.

If both models hold, the graded mean is the plain mean plus news that is independent of it, whose
covariance is the difference of theirs. That gives a regression for the scale, and Hausman's test.
"""

from dataclasses import dataclass, replace

import numpy as np

from rc_ranking.arrays import zero_sum_basis
from rc_ranking.models.estimate import Estimate

_SCALE_SPREAD = 0.1
_SCALE_RANGE = (2 / 3, 3 / 2)
_LEAST_NEWS = 0.15
"""Where progress adds next to nothing, the difference of covariances is all approximation."""


@dataclass(frozen=True)
class Anchor:
    """Holds the factor that puts graded abilities on the scale of success.

    Tasks differ in what a given progress means, which flattens the graded logits by some percent.
    That leaves the order alone, but would bias the ratings however many pairs there were.
    """

    scale: float = 1.0
    variance: float = 0.0
    p_value: float = 1.0
    """Of the hypothesis that the two models measure one ability."""

    def applied(self, graded: Estimate) -> Estimate:
        site, draws = graded.site_covariance, graded.draws
        return replace(
            graded,
            mean=self.scale * graded.mean,
            covariance=self.scale**2 * graded.covariance,
            draws=None if draws is None else self.scale * draws,
            site_covariance=None if site is None else self.scale**2 * site,
            scale_variance=graded.scale_variance + self.variance / self.scale**2,
        )


def find_anchor(graded: Estimate, plain: Estimate) -> Anchor:
    from scipy.special import chdtrc

    if np.allclose(graded.mean, plain.mean) and np.allclose(graded.covariance, plain.covariance):
        return Anchor()
    basis = zero_sum_basis(len(graded.mean))
    prior = np.eye(basis.shape[1])
    # In these axes the plain mean's variance, over all arenas that the prior allows, is diagonal.
    values, vectors = np.linalg.eigh(prior - basis.T @ plain.covariance @ basis)
    axes, learnt = basis @ vectors, values.clip(0.02, 1 - 1e-9)
    news, vectors = np.linalg.eigh(axes.T @ (plain.covariance - graded.covariance) @ axes)
    least = _LEAST_NEWS * (1 - learnt) @ vectors**2
    news_precision = (vectors / np.maximum(news, least)) @ vectors.T

    precision = np.diag(1 / learnt) + news_precision
    expected = np.linalg.solve(precision, news_precision @ axes.T @ graded.mean)
    surprise = axes.T @ plain.mean - expected
    information, pull = expected @ precision @ expected, expected @ precision @ surprise
    # Misfit that no scale explains makes success a poorer guide to the scale.
    explained = pull**2 / (information + 1e-12)
    misfit = surprise @ precision @ surprise - explained
    trust = 1 / max(1, misfit / (2 * len(prior)))
    variance = 1 / (trust * information + _SCALE_SPREAD**-2)
    scale = np.clip(1 + variance * trust * pull, *_SCALE_RANGE)
    statistic = max(0, misfit + explained / (1 + information * _SCALE_SPREAD**2))
    return Anchor(float(scale), float(variance), float(chdtrc(len(prior), statistic)))
