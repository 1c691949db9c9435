"""Finds the posterior's mode and curvature, by Newton's method."""

from dataclasses import dataclass, replace

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.models.dcr.blocks import Block, pack
from rc_ranking.models.dcr.levels import UNSCORED
from rc_ranking.models.dcr.likelihood import Likelihood, evaluate
from rc_ranking.models.dcr.observations import Observations
from rc_ranking.models.dcr.priors import SITE_SCALE_MEAN, Prior, build_prior

_SITE_SCALES = np.geomspace(0.01, 4, 120)
_WARM_START_PAIRS = 20_000
_WIDE_TAU = 2.5
_USUAL_STEPS, _MOST_STEPS = 15, 200
# Newton's decrement is the squared distance to the mode, in posterior standard deviations.
_NEAR, _ARRIVED = 4.0, 0.01
_NEGLIGIBLE_STEP = 2e-3
_MOST_SHRINKING = -0.6


@dataclass(frozen=True, eq=False)
class Point:
    """Holds the likelihood at one value of the free parameters, with derivatives in them."""

    free: Floats
    likelihood: Likelihood
    jacobian: Floats
    slope: Floats
    information: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """Joins the observations and the prior, and evaluates the likelihood."""

    seen: Observations
    prior: Prior
    blocks: list[Block]

    @classmethod
    def of(cls, seen: Observations, prior: Prior) -> 'Model':
        return cls(seen, prior, pack(seen, prior.effects))

    def at(self, free: Floats) -> Point:
        prior, values = self.prior, self.prior.transformed(free)
        likelihood = evaluate(self.seen, self.blocks, prior.effects, prior.to_effects @ values)
        jacobian = prior.to_effects * np.where(prior.positive, values, 1)
        slope = likelihood.gradient @ jacobian
        information = jacobian.T @ likelihood.information @ jacobian
        information -= np.diag(slope * prior.positive)
        return Point(free, likelihood, jacobian, slope, information)


@dataclass(frozen=True, eq=False)
class Mode:
    """Holds the posterior's mode, and its covariance there."""

    model: Model
    free: Floats
    free_covariance: Floats
    site_scale: float
    near: Point
    """Where the curvature was taken: one last, tiny step from the mode."""

    @property
    def effects(self) -> Floats:
        return self.model.prior.to_effects @ self.model.prior.transformed(self.free)

    @property
    def covariance(self) -> Floats:
        """Return the effects' covariance."""
        return self.near.jacobian @ self.free_covariance @ self.near.jacobian.T


def find_mode(seen: Observations) -> Mode:
    prior = build_prior(seen)
    free, site_scale = prior.start, SITE_SCALE_MEAN
    if len(seen.level) > 2 * _WARM_START_PAIRS:
        # Most of Newton's steps are spent far from the mode, where a sample serves as well.
        start, _ = _climb(Model.of(_thinned(seen), prior), free, site_scale)
        free, site_scale = start.free, start.site_scale
    mode, arrived = _climb(Model.of(seen, prior), free, site_scale)
    if arrived and mode.effects[prior.effects.tau] < _WIDE_TAU:
        return mode
    # Where tasks vary widely the usual nodes are too rough, and the steps may never settle.
    blocks = [replace(block, fine=True) for block in mode.model.blocks]
    mode, arrived = _climb(Model(seen, prior, blocks), mode.free, mode.site_scale, _MOST_STEPS)
    if not arrived:
        raise ArithmeticError(f'the DCR fit did not converge in {_MOST_STEPS} steps')
    return mode


def _thinned(seen: Observations) -> Observations:
    """Keep whole tasks at random, but single pairs of the very large ones."""
    pairs = len(seen.level)
    task_size = np.bincount(seen.task + 1)[seen.task + 1]
    whole = (seen.task >= 0) & (task_size < _WARM_START_PAIRS / 100)
    by_task, by_pair = np.random.default_rng(0).random((2, pairs))
    kept = np.where(whole, by_task[seen.task], by_pair) < _WARM_START_PAIRS / pairs
    level = np.where(kept[:, None], seen.level, UNSCORED)
    return replace(seen, level=level, tie_wins=seen.tie_wins * kept.mean())


def _climb(
    model: Model, free: Floats, site_scale: float, steps: int = _USUAL_STEPS
) -> tuple[Mode, bool]:
    """Take Newton's steps. Return where they ended, and whether that is the mode."""
    prior, point = model.prior, model.at(free)
    sites = np.arange(len(free))[prior.sites]
    precision = np.linalg.inv(prior.covariance)
    precision[sites, sites] = site_scale**-2

    def height(at: Point) -> float:
        offset = at.free - prior.mean
        return at.likelihood.value - float(offset @ precision @ offset) / 2

    def newton() -> tuple[Floats, Floats, float]:
        covariance = _inverse(point.information + precision)
        gradient = point.slope - precision @ (point.free - prior.mean)
        step = covariance @ gradient
        return covariance, step, float(gradient @ step)

    rescalings = 3 if len(sites) else 0
    for taken in range(steps):
        covariance, step, decrement = newton()
        if rescalings and (decrement < _NEAR or np.abs(step).max() < 0.3):
            # With tau and the gaps held, the likelihood is concave in the severities. With them
            # free it need not be, and the scale can then run away on a thin board.
            linear = ~prior.positive
            held = _inverse((point.information + precision)[np.ix_(linear, linear)])
            gradient = point.slope - precision @ (point.free - prior.mean)
            severity = point.free[sites] + held[sites] @ gradient[linear]
            site_scale = _site_scale(severity, held[prior.sites, prior.sites], site_scale)
            precision[sites, sites] = site_scale**-2
            rescalings -= 1
            covariance, step, decrement = newton()
        # On degenerate data the curvature is rough and the last steps crawl, so ask for less.
        if decrement < _ARRIVED * (1 + taken // 10) ** 2 or np.abs(step).max() < _NEGLIGIBLE_STEP:
            return Mode(model, point.free + step, covariance, site_scale, point), True

        power = np.zeros(len(step))
        if decrement > _NEAR:
            step, power = _far_step(point, prior, precision)
        step /= max(1, np.abs(step[prior.positive]).max(), np.abs(step).max() / 4)
        # The slack allows for quadrature nodes that move with the parameters.
        floor = height(point) - 1e-6 * abs(height(point)) - 1e-3
        ahead = model.at(point.free + _box_cox_step(step, power))
        while height(ahead) < floor:
            step /= 2
            ahead = model.at(point.free + _box_cox_step(step, power))
        point = ahead
    return Mode(model, point.free, newton()[0], site_scale, point), False


def _far_step(point: Point, prior: Prior, precision: Floats) -> tuple[Floats, Floats]:
    """Return a step, and the Box-Cox power of the scale on which each parameter takes it.

    The likelihood is nearly quadratic in a positive parameter, and the prior in its logarithm,
    along which Newton's method crawls. So the power is the data's share of the curvature.
    """
    information = point.information + np.diag(point.slope * prior.positive)
    gradient = point.slope - precision @ (point.free - prior.mean)
    from_data = np.diag(information).clip(0) * prior.positive
    power = from_data / (from_data + np.diag(precision))
    return _inverse(information + precision) @ gradient, power


def _box_cox_step(step: Floats, power: Floats) -> Floats:
    growth = np.log1p((power * step).clip(_MOST_SHRINKING))
    bent: Floats = np.divide(growth, power, out=step.copy(), where=power > 0)
    return bent


def _inverse(curvature: Floats) -> Floats:
    """Invert the curvature, or away from the mode a like one that bends downwards everywhere."""
    try:
        np.linalg.cholesky(curvature)
        return np.linalg.inv(curvature)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(curvature)
        inverse: Floats = (vectors / np.maximum(np.abs(values), 0.1)) @ vectors.T
        return inverse


def _site_scale(mean: Floats, covariance: Floats, assumed: float) -> float:
    """Return the root mean square of the sites' scale, with their severities integrated out.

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
