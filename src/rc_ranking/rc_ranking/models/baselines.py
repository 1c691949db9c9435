"""Fits the simpler rankings: Bradley-Terry-Davidson, Elo and mean progress."""

import math
from itertools import groupby
from operator import itemgetter

import numpy as np

from rc_ranking.arrays import Floats, laplacian, tally
from rc_ranking.meetings import Meetings
from rc_ranking.models import confounds
from rc_ranking.models.estimate import POINTS_PER_LOGIT, Estimate
from rc_ranking.models.site_spread import site_covariance
from rc_ranking.results import Results

ABILITY_SPREAD = 2.0
_TIE_SPREAD = 3.0
_ELO_STEP = 32 / POINTS_PER_LOGIT


def fit_btd(results: Results, spread: float = ABILITY_SPREAD) -> Estimate:
    """Fit Davidson's model: win, loss and tie have odds exp(d/2) : exp(-d/2) : nu."""
    count = len(results.policies)
    meetings = Meetings.of(results)
    (a, b), outcome, weight = meetings.policy.T, meetings.outcome, meetings.weight
    met, lead_scored = meetings.table(count), meetings.table(count, outcome - 0.5)
    ties = float(weight[outcome == 0.5].sum())
    precision = np.append(np.full(count, spread**-2), _TIE_SPREAD**-2)

    def moments(point: Floats) -> tuple[float, Floats, Floats]:
        """Return the log posterior, and for each pair the expected lead and the chance of a tie."""
        lead = point[:count, None] - point[:count]
        total = 2 * np.cosh(lead / 2) + np.exp(point[-1])
        height = (lead_scored * lead - met * np.log(total)).sum() + ties * point[-1]
        height -= precision @ point**2 / 2
        return float(height), np.sinh(lead / 2) / total, np.exp(point[-1]) / total

    point = np.zeros(count + 1)
    while True:  # the posterior is log-concave, so Newton's method with halving converges
        height, expected, tie = moments(point)
        residual = lead_scored - met * expected
        variance = (1 - tie) / 4 - expected**2
        gradient = np.append((residual - residual.T).sum(axis=1), ties - (met * tie).sum())
        gradient -= precision * point
        information = np.diag(precision)
        information[:count, :count] += laplacian((met + met.T) * variance)
        mixed = -((met + met.T) * expected * tie).sum(axis=1)
        information[:count, -1] = information[-1, :count] = mixed
        information[-1, -1] += (met * tie * (1 - tie)).sum()
        step = np.linalg.solve(information, gradient)
        if gradient @ step < 1e-8:
            break
        step /= max(1, np.abs(step).max() / 2)
        while moments(point + step)[0] < height - 1e-6:
            step /= 2
        point = point + step

    covariance = _centred(np.linalg.inv(information)[:count, :count])
    site = confounds.sites(results)[meetings.rows, None]
    shape = (int(site.max()) + 1, count)
    surprise = np.outer(weight * (outcome - 0.5 - expected[a, b]), [1, -1])
    # With P policies, the Laplacian's diagonal understates a contrast's information by 1 - 1/P.
    curvature = (weight * variance[a, b]).repeat(2) * count / (count - 1)
    return Estimate(
        results.policies,
        point[:count] - point[:count].mean(),
        covariance,
        confounds.connected_groups(results),
        site_covariance=site_covariance(
            tally(site, meetings.policy, shape, surprise.ravel()),
            tally(site, meetings.policy, shape, curvature),
            covariance,
        ),
    )


def fit_elo(results: Results) -> Estimate:
    """Update the ratings in turn, with K = 32, in order of date and then of row."""
    meetings, count = Meetings.of(results), len(results.policies)
    order = np.argsort(results.time[meetings.rows], kind='stable')
    columns = meetings.rows, *meetings.policy.T, meetings.outcome, meetings.weight
    games = zip(*(column[order].tolist() for column in columns), strict=True)
    score = [0.0] * count
    for _, of_trial in groupby(games, key=itemgetter(0)):
        # All of a trial's meetings start from the same ratings, so its order of sides is no matter.
        changes = [
            (a, b, weight * _ELO_STEP * (outcome - 1 / (1 + math.exp(score[b] - score[a]))))
            for _, a, b, outcome, weight in of_trial
        ]
        for a, b, change in changes:
            score[a] += change
            score[b] -= change
    played = np.bincount(meetings.policy.ravel(), meetings.weight.repeat(2), count)
    # Linearised, each game forgets K/4 of the error so far and adds noise that never dies out.
    unlearnt = (1 - _ELO_STEP / 4) ** (2 * played)
    variance = unlearnt + (1 - unlearnt) * _ELO_STEP / 2
    groups = confounds.connected_groups(results)
    return Estimate(results.policies, np.array(score), _centred(np.diag(variance)), groups)


def fit_progress(results: Results) -> Estimate:
    """Take each policy's mean progress, whatever its tasks and opponents were."""
    present = results.present
    score = results.progresses()[present]
    if np.isnan(score).any():
        score = results.successes()[present]
    policy, trials = results.policy.codes[present], results.trials()
    mean = np.bincount(policy, score) / trials
    # One imagined 0 and one imagined 1 keep a short run of equal scores from looking certain.
    padded = (trials * mean + 1) / (trials + 2)
    variance = (np.bincount(policy, score**2) + 1) / (trials + 2) - padded**2
    groups = confounds.connected_groups(results, through_tasks=results.sizes == 1)
    return Estimate(results.policies, mean, np.diag(variance / trials), groups)


def _centred(covariance: Floats) -> Floats:
    centring = np.eye(len(covariance)) - 1 / len(covariance)
    centred: Floats = centring @ covariance @ centring
    return centred
