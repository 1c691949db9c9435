"""Defines what every method hands back: a score for each policy, and how sure it is."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rc_ranking.arrays import Floats, Ints

POINTS_PER_LOGIT = 400 / float(np.log(10))
CENTRE = 1500.0
_DRAWS = 8000


@dataclass(frozen=True)
class Convergence:
    """Says how well NUTS mixed, over every parameter but the single tasks'."""

    r_hat: float
    effective_draws: float
    divergences: int

    @property
    def converged(self) -> bool:
        return self.r_hat <= 1.01 and self.effective_draws >= 400 and not self.divergences


@dataclass(frozen=True, eq=False)
class Estimate:
    """Holds scores in logits (for `progress`, from 0 to 1), in the order of `policies`."""

    policies: tuple[str, ...]
    mean: Floats
    covariance: Floats
    group: Ints
    """Policies that no chain of results connects are in different groups."""
    draws: Floats | None = None
    """Posterior draws, a row each, where the posterior is not taken as normal."""
    site_covariance: Floats | None = None
    """Error beyond `covariance`, because a policy's skill differs from site to site."""
    scale_variance: float = 0.0
    """Of a factor on all scores together."""
    convergence: Convergence | None = None
    notes: tuple[str, ...] = ()

    def samples(self) -> Floats:
        """Draw plausible scores, a row each, with every source of error."""
        extra = self.scale_variance * np.outer(self.mean, self.mean)
        if self.site_covariance is not None:
            extra += self.site_covariance
        if self.draws is None:
            return self.mean + normal_draws(self.covariance + extra)
        if not extra.any():
            return self.draws
        # A linear map keeps the draws' skew and gives them exactly the wider covariance.
        whitening = np.linalg.pinv(_matrix_root(self.covariance), 1e-5)
        stretch = _matrix_root(self.covariance + extra) @ whitening
        widened: Floats = self.mean + (self.draws - self.mean) @ stretch.T
        return widened


def normal_draws(covariance: Floats) -> Floats:
    """Return the same centred draws every time, with exactly this covariance."""
    return _standard_draws(len(covariance)) @ _matrix_root(covariance)


def _matrix_root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    return root


@lru_cache(maxsize=4)
def _standard_draws(size: int) -> Floats:
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, size))
    half = half @ np.linalg.inv(_matrix_root(half.T @ half / len(half)))
    return np.concatenate([half, -half])
