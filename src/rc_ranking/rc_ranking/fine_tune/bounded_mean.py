"""Computes a 95% interval for a mean of scores from 0 to 1, even few or equal ones.

It is Gaffke's (2005) bound: the Bayesian bootstrap of the scores and of one more, the worst
possible for the lower end and the best for the upper. A beta distribution with the same range,
mean and variance stands in for the bootstrap. For successes and failures of equal weight that is
exact, and gives the Clopper-Pearson interval.
"""

import numpy as np

from rc_ranking.arrays import Floats

_TAIL = 0.025


def bounded_mean(scores: Floats, weights: Floats) -> tuple[float, float, float]:
    """Return the weighted mean, and the two ends of its interval."""
    # Rounded, so that equal records tie whatever the order of their rows.
    mean = round(float(np.average(scores, weights=weights)), 12)
    low, high = 1 - _upper_bound(1 - scores, weights), _upper_bound(scores, weights)
    return mean, min(mean, round(low, 6)), max(mean, round(high, 6))


def _upper_bound(scores: Floats, weights: Floats) -> float:
    from scipy.special import betaincinv

    least = float(scores.min())
    if least == 1:
        return 1.0
    scaled = np.append((scores - least) / (1 - least), 1)
    shares = np.append(weights, weights.max()) / (weights.sum() + weights.max())
    mean = shares @ scaled
    variance = shares**2 @ (scaled - mean) ** 2 / (1 + shares @ shares)
    size = mean * (1 - mean) / variance - 1
    return least + (1 - least) * float(betaincinv(size * mean, size * (1 - mean), 1 - _TAIL))
