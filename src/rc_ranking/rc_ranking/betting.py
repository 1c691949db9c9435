"""Anytime-valid evidence about a difference in mean score, by betting.

A gambler who bets on one policy, in a game that is fair when the two are equal, multiplies their
stake by 1 / a with a chance of at most a, however long they play (Ville's inequality). Wealth is
averaged over fixed bets, so the order of the rows makes no difference to it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rc_ranking.arrays import Floats

_BETS = (np.arange(20) + 0.5) / 20
_CENTRES = (np.arange(15) + 0.5) / 15

LogWealth = Callable[[float], float]
"""From betting that the difference is above a given value. It falls as that value rises."""


def paired_wealth(difference: Floats) -> LogWealth:
    """For differences from -1 to 1, one a pair."""
    values, counts = np.unique(difference, return_counts=True)

    def log_wealth(null: float) -> float:
        stake = _BETS[:, None] / (1 + abs(null))
        return float(_log_mean(np.log1p(stake * (values - null)) @ counts))

    return log_wealth


def unpaired_wealth(tasks: Sequence[tuple[Floats, Floats]]) -> LogWealth:
    """For scores from 0 to 1, with equally many rollouts of both policies in each task.

    One bet is that the first scores above a centre, and one that the second scores below it.
    With equal means, what one is expected to win the other loses, whatever the centre.
    """
    tallies = [[np.unique(scores, return_counts=True) for scores in task] for task in tasks]

    def log_wealth(null: float) -> float:
        stake = _BETS[:, None, None] / (1 + abs(null) / 2)
        by_task = np.array(
            [
                np.log1p(stake * (first - null / 2 - _CENTRES[:, None])) @ first_counts
                + np.log1p(stake * (_CENTRES[:, None] - second - null / 2)) @ second_counts
                for (first, first_counts), (second, second_counts) in tallies
            ]
        )
        # Half the stake assumes that the tasks are alike, and half seeks a centre for each.
        alike, apart = _log_mean(by_task.sum(axis=0)), _log_mean(by_task).sum(axis=0)
        return float(_log_mean(np.concatenate([alike, apart])))

    return log_wealth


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
