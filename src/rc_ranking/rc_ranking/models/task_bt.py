"""Fits RoboArena's task-aware Bradley-Terry model (Atreya et al., 2025), by EM.

A trial falls in one of 100 latent task buckets t, where policy p solves the task with chance
q = sigmoid(theta_p + psi_pt - tau_t). A win has weight q_a (1 - q_b), and a tie a constant times
the geometric mean of a win's and a loss's. The optional term takes progress as N(q, 0.3^2).
The updates are derived from this likelihood.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from rc_ranking.arrays import Floats, sigmoid, softplus, tally
from rc_ranking.meetings import Meetings
from rc_ranking.models.baselines import fit_btd
from rc_ranking.models.estimate import Estimate
from rc_ranking.results import Results

_BUCKETS = 100
_ITERATIONS = 60
_PENALTY = 0.01
_STEP_DECAY = 0.99
_PROGRESS_NOISE = 0.3
_RESAMPLES = 30
_MOST_RESAMPLED = 1000
_ROWS_AT_ONCE = 4000


def fit_task_bt(results: Results, progress_term: bool = False) -> Estimate:
    features, copies = _features(results, progress_term)
    mean = _abilities(features, copies, np.random.default_rng(0))
    # Reweighting a handful of pairs shows no spread, so plain Bradley-Terry sets a floor. It
    # also stands in where there are too many distinct pairs to fit again and again.
    plain = fit_btd(results, spread=_PENALTY**-0.5)
    if len(copies) > _MOST_RESAMPLED:
        return replace(plain, mean=mean)
    rng = np.random.default_rng(1)
    resampled = [_abilities(features, rng.gamma(copies), rng) for _ in range(_RESAMPLES)]
    excess, axes = np.linalg.eigh(np.cov(np.transpose(resampled)) - plain.covariance)
    above_floor = (axes * excess.clip(0)) @ axes.T
    return replace(plain, mean=mean, covariance=plain.covariance + above_floor)


def _features(results: Results, progress_term: bool) -> tuple[csr_matrix, Floats]:
    """List distinct trials, as each policy's weights on log q, log(1 - q), q and -q^2 / 2."""
    count, codes, meetings = len(results.policies), results.policy.codes, Meetings.of(results)
    shares = meetings.weight[:, None] * np.column_stack([meetings.outcome, 1 - meetings.outcome])
    won, lost = (
        tally(meetings.rows[:, None], meetings.sides, codes.shape, part.ravel())
        for part in (shares, shares[:, ::-1])
    )
    progress = results.progresses().round(2) if progress_term else np.full(codes.shape, -1)
    sides = np.stack([codes, won, lost, np.nan_to_num(progress, nan=-1)], axis=2)
    sides = np.take_along_axis(sides, codes.argsort(axis=1)[..., None], 1)[results.sizes > 1]
    distinct, copies = np.unique(sides, axis=0, return_counts=True)
    policy, won, lost, made = distinct.transpose(2, 0, 1)
    precision = (made >= 0) / _PROGRESS_NOISE**2
    values = np.stack([won, lost, precision * made, precision], axis=1)
    # A side that is absent has no weights, so it may be put down to any policy.
    columns = policy[:, None, :].clip(0).astype(int) + count * np.arange(4)[:, None]
    starts = values[0].size * np.arange(len(copies) + 1)
    features = csr_matrix((values.ravel(), columns.ravel(), starts), (len(copies), 4 * count))
    features.eliminate_zeros()
    return features, copies.astype(float)


def _abilities(features: csr_matrix, copies: Floats, rng: np.random.Generator) -> Floats:
    count = features.shape[1] // 4
    parts = [
        (features[start : start + _ROWS_AT_ONCE], copies[start : start + _ROWS_AT_ONCE])
        for start in range(0, len(copies), _ROWS_AT_ONCE)
    ]
    ability, offset = np.zeros((count, 1)), np.zeros((count, _BUCKETS))
    hardness, share = rng.normal(0, 0.1, (1, _BUCKETS)), np.full(_BUCKETS, 1 / _BUCKETS)
    for iteration in range(_ITERATIONS):
        logit = ability + offset - hardness
        chance = sigmoid(logit)
        basis = np.vstack([-softplus(-logit), -softplus(logit), chance, -(chance**2) / 2])
        totals = np.zeros((4 * count, _BUCKETS))
        for rows, weight in parts:
            belief = np.exp(rows @ basis) * share
            belief *= (weight / belief.sum(axis=1))[:, None]
            totals += rows.T @ belief
        won, lost, made, precision = totals.reshape(4, count, _BUCKETS)
        share = (won + lost).sum(axis=0) / (won + lost).sum()

        limit = _STEP_DECAY**iteration
        for value, axis, sign in ((ability, 1, 1), (offset, (), 1), (hardness, 0, -1)):
            chance = sigmoid(ability + offset - hardness)
            spread = chance * (1 - chance)
            slope = won - (won + lost) * chance + (made - precision * chance) * spread
            curvature = (won + lost) * spread + precision * spread**2
            gradient = sign * slope.sum(axis, keepdims=True) - _PENALTY * value
            step = gradient / (curvature.sum(axis, keepdims=True) + _PENALTY)
            value += step.clip(-limit, limit)
        # Centre the offsets and abilities without changing any logit.
        ability += (offset @ share)[:, None]
        offset -= (offset @ share)[:, None]
        hardness -= ability.mean()
        ability -= ability.mean()
    return ability[:, 0]
