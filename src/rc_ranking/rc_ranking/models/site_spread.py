"""Estimates the error that remains when a policy is better at some sites than at others.

More pairs from the same sites do not average this out. Its variance is estimated by moments
from the sites' score residuals, pooled over policies, which is steadier with few or unequal
sites than a cluster sandwich for each policy.
"""

import numpy as np

from rc_ranking.arrays import Floats


def site_covariance(score: Floats, information: Floats, covariance: Floats) -> Floats | None:
    """Return the covariance to add, or None where the sites agree as well as chance allows.

    `score` and `information` are the log-likelihood's slope and curvature in each policy's
    ability (columns), from each site's pairs (rows).
    """
    if len(score) < 2:
        return None
    # A site's general severity is no disagreement, so only contrasts within a site count.
    share = information / (information.sum(axis=1, keepdims=True) + 1e-12)
    residual = score - share * score.sum(axis=1, keepdims=True)
    total = np.diag(information.sum(axis=0)) - information.T @ share
    inverse = np.linalg.pinv(total, 1e-9, hermitian=True)
    common = inverse @ residual.sum(axis=0)
    residual -= information * (common - (share @ common)[:, None])

    # A site's information is diagonal less rank one, so its powers need no matrix product.
    square, cube = np.zeros((2, *total.shape))
    for own, part in zip(information, share, strict=True):
        power = np.diag(own) - np.outer(own, part)
        for powers in (square, cube):
            power = own[:, None] * (power - part @ power)
            powers += power
    expected = np.trace(total) - np.trace(inverse @ square)
    slope = np.trace(square - 2 * inverse @ cube + inverse @ square @ inverse @ square)
    # Less one standard error, so that chance alone seldom widens an interval, and never by much.
    surplus = (residual**2).sum() - expected - np.sqrt(2 * max(slope, 0))
    if slope < 1e-6 or surplus <= 0:
        return None
    extra: Floats = surplus / slope * covariance @ square @ covariance
    return extra
