"""Gathers anytime-valid evidence about a difference in mean score, by betting.

A gambler who bets on one policy, in a game that is fair when the two are equal, multiplies their
stake by 1 / a with a chance of at most a, however long they play (Ville's inequality). Wealth is
averaged over fixed bets, so the order of the rows makes no difference to it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rc_ranking.arrays import Floats, Ints

_BETS = (np.arange(20) + 0.5) / 20
_CENTRES = (np.arange(15) + 0.5) / 15
_MEANS = np.linspace(0, 1, 401)
_PRICES = np.geomspace(0.003, 4, 60)
_MATCHED_SHARE = 0.75

LogWealth = Callable[[float], float]
"""From betting that the difference is above a given value. It falls as that value rises."""


def paired_wealth(difference: Floats) -> LogWealth:
    """For differences from -1 to 1, one a scene."""
    values, counts = np.unique(difference, return_counts=True)
    return lambda null: float(tallied_wealth(values, counts, null))


def tallied_wealth(values: Floats, counts: Ints, null: float) -> Floats:
    """For differences that took each of `values` as often as the last axis of `counts` says."""
    return _wealth(values - null, counts, largest_stake(null))


def largest_stake(null: float | Floats) -> Floats:
    """Return a stake that no difference can lose more than all of."""
    stake: Floats = 1 / (1 + np.abs(null))
    return stake


def rate_wealth(scores: Floats) -> LogWealth:
    """For one policy's scores from 0 to 1. The bet is that their mean is above the given value."""
    values, counts = np.unique(scores, return_counts=True)
    return lambda null: float(_wealth(values - null, counts, 1 / null)) if null > 0 else np.inf


def _wealth(gains: Floats, counts: Ints, stake: float | Floats) -> Floats:
    return _log_mean(counts @ np.log1p(gains[:, None] * _BETS * stake))


def projected_wealth(gain: Floats, variance: Floats, trials: Floats, stake: Floats) -> Floats:
    """Approximate the log wealth after `trials` gains of this mean and variance.

    It is the best bet's, times the share of the bets that do about as well. No verdict rests on it.
    """
    square = variance + gain**2
    bet = np.clip(gain / square, 0, stake * _BETS[-1])
    share = np.sqrt(2 * np.pi / (trials * square)) / stake
    result: Floats = trials * (bet * gain - bet**2 * square / 2) + np.log(np.minimum(share, 1))
    return result


def unpaired_wealth(tasks: Sequence[tuple[Floats, Floats]]) -> LogWealth:
    """For each task's scores from 0 to 1. A task weighs as much as the fewer rollouts on it.

    Matched rollouts tell most when the counts are about equal. Which ones came first is unknown,
    so the bettor is given the worst that they can have been. The rest of the stake is on all
    rollouts, which tell more when the counts are far apart.
    """
    worst = [(np.sort(a)[: len(b)], np.sort(b)[::-1][: len(a)]) for a, b in tasks]
    matched, whole = _matched_wealth(worst), _whole_wealth(tasks)
    shares = np.log([_MATCHED_SHARE, 1 - _MATCHED_SHARE])
    return lambda null: float(np.logaddexp(shares[0] + matched(null), shares[1] + whole(null)))


def _whole_wealth(tasks: Sequence[tuple[Floats, Floats]]) -> LogWealth:
    """Bet on each policy's mean on each task, and keep the least wealth that the null allows.

    At the true means the product of these bets is fair, whoever ran when. Every price on the
    difference bounds its least value from below (Lagrange duality), as does all rounding here.
    """
    weights = [min(map(len, task)) for task in tasks]
    least = np.zeros(len(_PRICES))
    for weight, (first, second) in zip(weights, tasks, strict=True):
        for scores in (first, 1 - second):
            values, counts = np.unique(np.floor(scores * 100 + 1e-9) / 100, return_counts=True)
            above = values - _MEANS[1:, None, None]
            wealth = _log_mean(np.log1p(_BETS[:, None] * above) @ counts)
            least += (wealth + weight * _PRICES[:, None] * _MEANS[:-1]).min(axis=1)
    cost = sum(weights) * _PRICES
    return lambda null: float((least - cost * (1 + null)).max())


def _matched_wealth(tasks: Sequence[tuple[Floats, Floats]]) -> LogWealth:
    """For equally many rollouts of both policies in each task.

    One bet is that the first scores above a centre, and one that the second scores below it.
    With equal means, what one is expected to win the other loses, whatever the centre.
    """
    tallies = [[np.unique(scores, return_counts=True) for scores in task] for task in tasks]

    def log_wealth(null: float) -> float:
        by_task = np.array([_centred_bets(*first, *second, null) for first, second in tallies])
        # Half the stake assumes that the tasks are alike, and half seeks a centre for each.
        alike, apart = _log_mean(by_task.sum(axis=0)), _log_mean(by_task).sum(axis=0)
        return float(_log_mean(np.concatenate([alike, apart])))

    return log_wealth


def one_task_wealth(values: Floats, first: Ints, second: Ints, null: float) -> Floats:
    """Return the matched part of `unpaired_wealth`, for equally many tallied scores on one task."""
    bets = _centred_bets(values, first, values, second, null)
    wealth: Floats = np.log(_MATCHED_SHARE) + _log_mean(_log_mean(bets))
    return wealth


def _centred_bets(
    first: Floats, first_counts: Ints, second: Floats, second_counts: Ints, null: float
) -> Floats:
    """Return the log wealth at [..., bet, centre]."""
    stake = _BETS[:, None, None] / (1 + abs(null) / 2)
    above = np.log1p(stake * (first - null / 2 - _CENTRES[:, None]))
    below = np.log1p(stake * (_CENTRES[:, None] - second - null / 2))
    wealth: Floats = np.tensordot(first_counts, above, (-1, -1))
    return wealth + np.tensordot(second_counts, below, (-1, -1))


def lower_bound(log_wealth: LogWealth, log_threshold: float) -> float:
    """The least difference that the evidence has not ruled out."""
    low, high = -1.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if log_wealth(middle) >= log_threshold else (low, middle)
    return low


def _log_mean(logs: Floats) -> Floats:
    peak = logs.max(axis=-1)
    result: Floats = peak + np.log(np.exp(logs - peak[..., None]).mean(axis=-1))
    return result
