"""Draws abilities from the posterior, with the skew that Laplace's approximation drops.

A policy that seldom or never succeeds has a likelihood that is steep above and flat below. For
each policy, the shift in its steps' logits is one direction in the posterior. Along it the
exact logistic likelihood replaces its quadratic, and normal draws move to the matching
quantiles. The cost does not grow with the number of pairs.

On thin boards the mean is then refined for the skew of every other parameter too (Tierney and
Kadane, 1986), which costs one evaluation of the likelihood for each policy.
"""

import numpy as np
from scipy.special import ndtri

from rc_ranking.arrays import Floats, sigmoid, softplus
from rc_ranking.models.dcr.laplace import Mode
from rc_ranking.models.dcr.likelihood import LOGIT_GRID
from rc_ranking.models.estimate import normal_draws

_SCORES = np.linspace(-8, 8, 129)
_THIN = 0.3
"""Below this error in logits, the refined mean differs by a few points at most."""
_MOST_WORK = 150_000


def ability_draws(mode: Mode) -> Floats:
    draws = _skewed_draws(mode)
    count, centre = draws.shape[1], draws.mean(axis=0)
    work = count * sum(len(block.copies) for block in mode.model.blocks)
    if draws.std(axis=0).max() < _THIN or work > _MOST_WORK:
        return draws
    mean = mode.effects[:count] + _mean_less_mode(mode, count)
    # Most of the move stretches the scale, and the errors stretch with it.
    variance = draws.var(axis=0).mean()
    stretch = (mean @ centre + variance) / (centre @ centre + variance)
    corrected: Floats = mean + (draws - centre) * max(1, stretch)
    return corrected


def _mean_less_mode(mode: Mode, count: int) -> Floats:
    """Approximate it as minus half the slope of log det(curvature) along each ability's line."""
    near, covariance, shifts = mode.near, mode.free_covariance, []
    for row in near.jacobian[:count]:
        step = 0.02 / np.sqrt(row @ covariance @ row)
        beside = mode.model.at(near.free + step * covariance @ row)
        shifts.append(-0.5 * (covariance * (beside.information - near.information)).sum() / step)
    centred: Floats = np.array(shifts) - np.mean(shifts)
    return centred


def _skewed_draws(mode: Mode) -> Floats:
    at, likelihood = mode.model.prior.effects, mode.near.likelihood
    count = len(likelihood.exposure)
    curvature = likelihood.site_information.sum(axis=0) + 1e-9
    shift = likelihood.step_information / curvature[:, None]
    both = np.vstack([np.eye(count, at.size), shift])
    joint = both @ mode.covariance @ both.T
    width = np.sqrt(np.diag(joint)[count:].clip(1e-12))
    scale = np.concatenate([np.ones(count), width])
    joint /= scale[:, None] * scale

    normal = normal_draws(joint)
    moved = np.empty((len(normal), count))
    for policy in range(count):
        scores, shifts, mean = _quantile_map(likelihood.exposure[policy], width[policy])
        move = np.interp(normal[:, count + policy], scores, shifts) - normal[:, count + policy]
        moved[:, policy] = move - move.mean() + mean  # so that equal records get equal ratings
    draws: Floats = mode.effects[at.ability] + normal[:, :count] + moved @ joint[count:, :count]
    return draws


def _quantile_map(exposure: Floats, width: float) -> tuple[Floats, Floats, float]:
    """Return normal scores, the standardised shifts at the same quantiles, and the shifts' mean."""
    used = exposure > 1e-9
    logit, shift = LOGIT_GRID[used], width * _SCORES[:, None]
    chance = sigmoid(logit)
    quadratic = softplus(logit) + shift * chance + shift**2 * chance * (1 - chance) / 2
    curvature = width**2 * exposure[used] @ (chance * (1 - chance))
    log_density = (quadratic - softplus(logit + shift)) @ exposure[used]
    log_density -= max(1, curvature) * _SCORES**2 / 2
    density = np.exp(log_density - log_density.max())
    density /= density.sum()
    quantile = np.cumsum(density) - density / 2
    return ndtri(quantile.clip(1e-15, 1 - 1e-15)), _SCORES, float(density @ _SCORES)
