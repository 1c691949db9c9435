"""The posterior's mode and curvature, by Newton's method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rc_ranking.arrays import Floats
from rc_ranking.dcr.blocks import Block, pack
from rc_ranking.dcr.likelihood import Likelihood, evaluate
from rc_ranking.dcr.observations import UNSCORED, Observations
from rc_ranking.dcr.priors import SITE_SCALE_MEAN, Prior, build_prior

_SITE_SCALES = np.geomspace(0.01, 4, 120)
_WARM_START_PAIRS = 20_000
_MOST_STEPS = 100
# Newton's decrement is the squared distance to the mode, in posterior standard deviations.
_NEAR, _ARRIVED = 4.0, 0.01


@dataclass(frozen=True, eq=False)
class Mode:
    seen: Observations
    prior: Prior
    blocks: list[Block]
    free: Floats
    site_scale: float
    likelihood: Likelihood
    covariance: Floats
    """Of the effects."""

    @property
    def effects(self) -> Floats:
        return self.prior.to_effects @ self.prior.transformed(self.free)


def find_mode(seen: Observations) -> Mode:
    prior = build_prior(seen)
    pairs = np.arange(len(seen.level))
    free, site_scale = prior.mean, SITE_SCALE_MEAN
    if len(pairs) > 2 * _WARM_START_PAIRS:
        # Most of Newton's steps are spent far from the mode, where a sample serves as well.
        draw = np.random.default_rng(0).random(2 * len(pairs))
        kept = draw[np.where(seen.task < 0, len(pairs) + pairs, seen.task)]
        if np.bincount(seen.task + 1)[1:].max(initial=0) > _WARM_START_PAIRS / 100:
            kept = draw[pairs]  # few, large tasks: sample within them
        sample = kept < _WARM_START_PAIRS / len(pairs)
        level = np.where(sample[:, None], seen.level, UNSCORED)
        thinned = replace(seen, level=level, tie_wins=seen.tie_wins * sample.mean())
        start = _climb(thinned, prior, pack(thinned, prior.effects, pairs), free, site_scale)
        free, site_scale = start.free, start.site_scale
    return _climb(seen, prior, pack(seen, prior.effects, pairs), free, site_scale)


def _climb(
    seen: Observations, prior: Prior, blocks: list[Block], free: Floats, site_scale: float
) -> Mode:
    def likelihood_at(point: Floats) -> Likelihood:
        return evaluate(seen, blocks, prior.effects, prior.to_effects @ prior.transformed(point))

    def log_prior(point: Floats) -> float:
        return float(-0.5 * (point - prior.mean) @ precision @ (point - prior.mean))

    precision = np.linalg.inv(prior.covariance)
    sites = np.arange(len(free))[prior.sites]
    precision[sites, sites] = site_scale**-2
    rescalings = 3 if len(sites) else 0
    likelihood = likelihood_at(free)
    for _ in range(_MOST_STEPS):
        jacobian = prior.to_effects * np.where(prior.positive, prior.transformed(free), 1)
        slope = likelihood.gradient @ jacobian
        information = jacobian.T @ likelihood.information @ jacobian
        information -= np.diag(slope * prior.positive)

        for may_rescale in (rescalings > 0, False):
            factor = _factor(information + precision)
            gradient = slope - precision @ (free - prior.mean)
            step = cho_solve(factor, gradient)
            decrement = float(gradient @ step)
            if not may_rescale or (np.abs(step).max() > 0.3 and decrement > _NEAR):
                break
            spread = cho_solve(factor, np.eye(len(free))[:, sites])[sites]
            site_scale = _site_scale((free + step)[sites], spread, site_scale)
            precision[sites, sites] = site_scale**-2
            rescalings -= 1
        if decrement < _ARRIVED or np.abs(step).max() < 2e-3:
            covariance = jacobian @ cho_solve(factor, jacobian.T)
            return Mode(seen, prior, blocks, free + step, site_scale, likelihood, covariance)

        step /= max(1, np.abs(step[prior.positive]).max(), np.abs(step).max() / 4)
        height = likelihood.value + log_prior(free)
        # The slack allows for quadrature nodes that move with the parameters.
        slack = 1e-6 * abs(height) + 1e-3
        while (likelihood := likelihood_at(free + step)).value + log_prior(
            free + step
        ) < height - slack:
            step /= 2
        free = free + step
    raise ArithmeticError(f'the DCR fit did not converge in {_MOST_STEPS} steps')


def _factor(curvature: Floats) -> tuple[Floats, bool]:
    """Cholesky's factor; away from the mode, of the nearest matrix that curves downwards."""
    try:
        return cho_factor(curvature)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(curvature)
        return cho_factor((vectors * np.maximum(np.abs(values), 0.1)) @ vectors.T)


def _site_scale(mean: Floats, covariance: Floats, assumed: float) -> float:
    """The root mean square of the sites' scale, with their severities integrated out.

    A joint mode would put the scale at zero. `mean` and `covariance` are the severities'
    posterior under the `assumed` scale.
    """
    variances, vectors = np.linalg.eigh(covariance)
    pull = (mean @ vectors) / variances
    information = (1 / variances - assumed**-2).clip(0)
    scales = _SITE_SCALES[:, None] ** 2
    shrink = 1 + scales * information
    evidence = 0.5 * (pull**2 * scales / shrink - np.log(shrink)).sum(axis=1)
    log_weight = evidence - _SITE_SCALES / SITE_SCALE_MEAN + np.log(_SITE_SCALES)
    weight = np.exp(log_weight - log_weight.max())
    return float(np.sqrt(weight @ _SITE_SCALES**2 / weight.sum()))
