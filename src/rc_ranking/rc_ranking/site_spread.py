"""The error that remains when a policy is better at some sites than at others.

More pairs from the same sites do not average this out. Its variance is estimated by moments
from the sites' score residuals, pooled over policies, which is steadier with few or unequal
sites than a cluster sandwich for each policy.
"""

import numpy as np

from rc_ranking.arrays import Floats


def site_covariance(score: Floats, information: Floats, covariance: Floats) -> Floats | None:
    """Covariance to add, or None where the sites agree as well as chance allows.

    `score` and `information` are the log-likelihood's slope and curvature in each policy's
    ability (columns), from each site's pairs (rows).
    """
    if len(score) < 2:
        return None
    # A site's general severity is no disagreement, so only contrasts within a site count.
    share = information / (information.sum(axis=1, keepdims=True) + 1e-12)
    residual = score - share * score.sum(axis=1, keepdims=True)
    within = information[:, :, None] * (np.eye(len(covariance)) - share[:, None, :])
    inverse = np.linalg.pinv(within.sum(axis=0), 1e-9, hermitian=True)
    residual -= within @ (inverse @ residual.sum(axis=0))

    squares = within @ within
    square = squares.sum(axis=0)
    cube = np.tensordot(squares, within, axes=([0, 2], [0, 1]))
    expected = np.trace(within.sum(axis=0)) - np.trace(inverse @ square)
    slope = np.trace(square - 2 * inverse @ cube + inverse @ square @ inverse @ square)
    # Less one standard error, so that chance alone seldom widens an interval, and never by much.
    surplus = (residual**2).sum() - expected - np.sqrt(2 * max(slope, 0))
    if slope < 1e-6 or surplus <= 0:
        return None
    extra: Floats = surplus / slope * covariance @ square @ covariance
    return extra
