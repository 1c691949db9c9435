"""Array types, and the few numerical helpers that several models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def sigmoid(logit: Floats) -> Floats:
    result: Floats = 0.5 + 0.5 * np.tanh(0.5 * logit)
    return result


def softplus(logit: Floats) -> Floats:
    """log(1 + exp(logit)); several times faster than `np.logaddexp`."""
    result: Floats = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
    return result


def tally(
    rows: Ints, columns: Ints, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """A table of the summed weights, or the counts, of each (row, column)."""
    flat = np.bincount((rows * shape[1] + columns).ravel(), weights, shape[0] * shape[1])
    return flat.reshape(shape).astype(float)


def laplacian(weights: Floats) -> Floats:
    """The quadratic form of the sum over pairs of weight x squared difference."""
    result: Floats = np.diag(weights.sum(axis=1)) - weights
    return result


def difference_variance(covariance: Floats) -> Floats:
    """The variance of each entry minus each other entry."""
    own = np.diag(covariance)
    result: Floats = own[:, None] + own - 2 * covariance
    return result


def zero_sum_basis(size: int) -> Floats:
    """Orthonormal columns that span the vectors which sum to zero."""
    row, column = np.ogrid[:size, 1:size]
    result: Floats = ((row < column) - column * (row == column)) / np.sqrt(column * (column + 1))
    return result
