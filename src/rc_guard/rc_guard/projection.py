"""Finds the nearest point within bounds that meets some linear inequalities, or nearly does."""

import numpy as np
from scipy.optimize import nnls

from rc_core.embodiment import Vector

# Steps are about this long, and the solver's tolerances suit numbers near one.
_UNIT = 0.01
# Missing an inequality by this much costs as much as a unit of distance, so there is an answer.
_SOFTNESS = 0.03


def project(
    point: Vector, metric: Vector, rows: Vector, least: Vector, bounds: tuple[Vector, Vector]
) -> Vector:
    """The x that is nearest to `point`, by `metric`, with rows @ x >= least.

    This is Lawson and Hanson's reduction of least-distance programming to non-negative least
    squares. The caller must check the answer, which is only sure to lie within the bounds.
    """
    each = np.eye(len(point))
    misses = _SOFTNESS * np.eye(len(rows), len(rows) + 2 * len(point))
    rows = np.concatenate([rows, each, -each])
    least = np.concatenate([least, bounds[0], -bounds[1]])
    unwhiten = np.linalg.inv(np.linalg.cholesky(metric)).T
    system = np.concatenate([(rows @ unwhiten).T, misses, [(least - rows @ point) / _UNIT]])
    last = np.zeros(len(system))
    last[-1] = 1
    try:
        residual = system @ nnls(system, last)[0] - last
    except (RuntimeError, np.linalg.LinAlgError):  # it did not converge
        return np.clip(point, *bounds)
    nearest: Vector = point + _UNIT * unwhiten @ residual[: len(point)] / max(-residual[-1], 1e-12)
    return np.clip(nearest, *bounds)
