"""Defines array types, and the few numerical helpers that several models share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Scalar = TypeVar('Scalar', bound=np.generic)


def sigmoid(logit: Floats) -> Floats:
    result: Floats = 0.5 + 0.5 * np.tanh(0.5 * logit)
    return result


def softplus(logit: Floats) -> Floats:
    """Compute log(1 + exp(logit)), several times faster than `np.logaddexp`."""
    result: Floats = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
    return result


def tally(
    rows: Ints, columns: Ints, shape: tuple[int, ...], weights: Floats | None = None
) -> Floats:
    """Sum the weights, or count the entries, of each (row, column) in a table."""
    flat = np.bincount((rows * shape[1] + columns).ravel(), weights, shape[0] * shape[1])
    return flat.reshape(shape).astype(float)


def spread_out(values: NDArray[Scalar], present: Bools, blank: float) -> NDArray[Scalar]:
    """Put the values, in order, into the marked cells of a table that is otherwise blank."""
    table = np.full(present.shape, blank, dtype=values.dtype)
    table[present] = values
    return table


def laplacian(weights: Floats) -> Floats:
    """Return the quadratic form of the sum over pairs of weight x squared difference."""
    result: Floats = np.diag(weights.sum(axis=1)) - weights
    return result


def difference_variance(covariance: Floats) -> Floats:
    """Return the variance of each entry minus each other entry."""
    own = np.diag(covariance)
    result: Floats = own[:, None] + own - 2 * covariance
    return result


def zero_sum_basis(size: int) -> Floats:
    """Return orthonormal columns that span the vectors which sum to zero."""
    row, column = np.ogrid[:size, 1:size]
    contrasts = (row < column) - column * (row == column)
    result: Floats = contrasts / np.sqrt(column * (column + 1))
    return result
