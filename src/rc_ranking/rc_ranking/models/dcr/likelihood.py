"""Computes the log-likelihood of the effects, with each task's difficulty integrated out."""

from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats, Ints, laplacian, sigmoid, softplus, tally
from rc_ranking.models.dcr.blocks import Block
from rc_ranking.models.dcr.observations import Observations
from rc_ranking.models.dcr.priors import Effects

LOGIT_GRID = np.linspace(-16, 16, 257)
_PAIR_RULE, _ADAPTIVE_RULE = map(np.polynomial.hermite_e.hermegauss, (15, 9))
_FINE_RULE = np.linspace(-5, 5, 101), np.exp(-(np.linspace(-5, 5, 101) ** 2) / 2)


@dataclass(eq=False)
class Likelihood:
    """Holds the log-likelihood and its derivatives."""

    value: float
    gradient: Floats
    information: Floats
    """Minus the Hessian."""
    step_information: Floats
    """The rows of `information` for ability, without the preferences' part."""
    site_score: Floats
    """Sites by policies: the gradient in ability, and below, its curvature at known tasks."""
    site_information: Floats
    exposure: Floats
    """Policies by LOGIT_GRID: how many steps were tried at each logit."""


@dataclass(frozen=True, eq=False)
class TaskPosterior:
    """Holds each task's standardised difficulty z, on quadrature nodes."""

    nodes: Floats
    weight: Floats
    log_likelihood: Floats
    step_nodes: Floats
    logit: Floats
    chance: Floats


def evaluate(seen: Observations, blocks: list[Block], at: Effects, effects: Floats) -> Likelihood:
    policies, sites = len(seen.group), at.site.stop - at.site.start
    total = Likelihood(
        value=0.0,
        gradient=np.zeros(at.size),
        information=np.zeros((at.size, at.size)),
        step_information=np.zeros((policies, at.size)),
        site_score=np.zeros((sites, policies)),
        site_information=np.zeros((sites, policies)),
        exposure=np.zeros((policies, len(LOGIT_GRID))),
    )
    for block in blocks:
        _add_steps(total, block, at, effects)
    total.step_information += total.information[at.ability]
    _add_gaps(total, *seen.between_cuts, at, effects)
    _add_preferences(total, seen.tie_wins, at, effects)
    return total


def task_posterior(block: Block, at: Effects, effects: Floats) -> TaskPosterior:
    tau, base = float(effects[at.tau]), block.logits(effects)
    usual = _PAIR_RULE if block.owner is None else _ADAPTIVE_RULE
    standard, weights = _FINE_RULE if block.fine else usual
    log_weight = np.log(weights / weights.sum())
    nodes = step_nodes = standard[None, :]
    if block.owner is not None:
        centre, width = _peaks(block, block.owner, base, tau)
        nodes = centre[:, None] + width[:, None] * standard
        log_weight = log_weight + np.log(width)[:, None] + (standard**2 - nodes**2) / 2
        step_nodes = nodes[block.owner]
    logit = base[:, None] - tau * step_nodes
    normaliser = softplus(logit)
    joint = block.members @ (block.passed[:, None] * logit - normaliser) + log_weight
    peak = joint.max(axis=1, keepdims=True)
    weight = np.exp(joint - peak)
    mass = weight @ np.ones(len(standard))
    weight /= mass[:, None]
    chance = np.exp(logit - normaliser)
    return TaskPosterior(nodes, weight, peak[:, 0] + np.log(mass), step_nodes, logit, chance)


def _peaks(block: Block, owner: Ints, base: Floats, tau: float) -> tuple[Floats, Floats]:
    """Find the mode and width of each repeated task's z, which fixed nodes would step over."""
    centre = np.zeros(len(block.copies))
    high = tau * (block.members @ np.ones(len(base))) + 1
    low = -high
    for _ in range(60):
        chance = sigmoid(base - tau * centre[owner])
        slope = tau * (block.members @ (chance - block.passed)) - centre
        curvature = 1 + tau**2 * (block.members @ (chance * (1 - chance)))
        if (slope**2 / curvature).max() < 1e-6:
            break
        low, high = np.where(slope > 0, centre, low), np.where(slope > 0, high, centre)
        newton = centre + np.clip(slope / curvature, -2 / tau, 2 / tau)
        centre = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
    return centre, curvature**-0.5


def _dot(left: Floats, right: Floats) -> Floats:
    """Take dot products row by row; `right` may be one row for all."""
    result: Floats = left @ right[0] if len(right) == 1 else np.einsum('ij,ij->i', left, right)
    return result


def _add_steps(total: Likelihood, block: Block, at: Effects, effects: Floats) -> None:
    task = task_posterior(block, at, effects)
    used, nodes = block.used, task.step_nodes
    tried = block.members.T @ (task.weight * block.copies[:, None])
    residual = block.passed[:, None] - task.chance
    score = _dot(tried, residual)
    total.value += float(block.copies @ task.log_likelihood)
    total.gradient[used] += block.by_effect(score)
    total.gradient[at.tau] -= _dot(tried * residual, nodes).sum()

    # Louis's identity: the information if z were known, less the variance of the score over z.
    spread = tried * task.chance * (1 - task.chance)
    curvature = spread @ np.ones(spread.shape[1])
    products = np.outer(curvature, np.outer(block.signs, block.signs)).ravel()
    columns = block.columns
    information = tally(columns[:, :, None], columns[:, None, :], (len(used),) * 2, products)
    with_tau = -block.by_effect(_dot(spread, nodes))
    tau_score = -task.nodes * (block.members @ residual)
    tau_score -= _dot(task.weight, tau_score)[:, None]
    total.information[at.tau, at.tau] += _dot(spread, nodes**2).sum()
    total.information[at.tau, at.tau] -= block.copies @ _dot(task.weight, tau_score**2)
    member_residual = residual.take(block.members.indices, axis=0)
    for projector in _projectors(task, 8 if block.fine else 2):
        projector *= np.sqrt(block.copies)[:, None]
        part = block.by_task_and_effect(_dot(member_residual, block.for_members(projector)))
        information -= part.T @ part
        with_tau -= _dot(tau_score, projector) @ part
    total.information[np.ix_(used, used)] += information
    total.information[at.tau, used] += with_tau
    total.information[used, at.tau] += with_tau

    shape = (len(total.site_score), len(total.exposure))
    total.site_score += tally(block.site, block.policy, shape, score)
    total.site_information += tally(block.site, block.policy, shape, curvature)
    place = (task.logit - LOGIT_GRID[0]) / (LOGIT_GRID[1] - LOGIT_GRID[0]) + 0.5
    cell = place.clip(0, len(LOGIT_GRID) - 1).astype(np.int64)
    total.exposure += tally(block.policy[:, None], cell, (shape[1], len(LOGIT_GRID)), tried.ravel())


def _projectors(task: TaskPosterior, degree: int) -> list[Floats]:
    """Return weights for a function's parts along each task's orthonormal polynomials in z.

    Scores are so smooth in z that the first few hold nearly all their variance, which spares one
    matrix product for every node.
    """
    weight, polynomials = task.weight, [np.ones_like(task.weight)]
    for _ in range(degree):
        higher = polynomials[-1] * task.nodes
        for lower in polynomials[-2:]:
            higher -= lower * _dot(weight * lower, higher)[:, None]
        polynomials.append(higher / np.sqrt(_dot(weight * higher, higher) + 1e-12)[:, None])
    return [weight * polynomial for polynomial in polynomials[1:]]


def _add_gaps(
    total: Likelihood, to_gaps: Floats, between: Floats, at: Effects, effects: Floats
) -> None:
    gap = to_gaps @ effects[at.cut]
    slope = 1 / np.expm1(gap)
    total.value += float(between @ np.log(-np.expm1(-gap)))
    total.gradient[at.cut] += (between * slope) @ to_gaps
    total.information[at.cut, at.cut] += (to_gaps.T * between * slope * (1 + slope)) @ to_gaps


def _add_preferences(total: Likelihood, wins: Floats, at: Effects, effects: Floats) -> None:
    gamma = effects[at.gamma]
    lead = effects[at.ability, None] - effects[at.ability]
    chance = sigmoid(gamma * lead)
    residual = wins * (1 - chance)
    spread = residual * chance
    total.value -= float((wins * softplus(-gamma * lead)).sum())
    total.gradient[at.ability] += gamma * (residual - residual.T).sum(axis=1)
    total.gradient[at.gamma] += (residual * lead).sum()
    mixed = gamma * spread * lead - residual
    total.information[at.ability, at.ability] += gamma**2 * laplacian(spread + spread.T)
    total.information[at.ability, at.gamma] += (mixed - mixed.T).sum(axis=1)
    total.information[at.gamma, at.ability] += (mixed - mixed.T).sum(axis=1)
    total.information[at.gamma, at.gamma] += (spread * lead**2).sum()
