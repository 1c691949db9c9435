"""Picks how many policies run on the next scene, and which."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats, difference_variance, laplacian
from rc_ranking.match_state import (
    DEFAULT_RULE,
    PLACEMENT_TRIALS,
    UNIFORM_SHARE,
    MatchState,
    Pool,
    Random,
    check_rule,
    order_gain,
)
from rc_ranking.matchmaking import draw_pair
from rc_ranking.trials import MOST_SIDES

_TRIALS_BEFORE_LEFT_OUT = 35
"""In pairs' worth, or some 20 large scenes. With fewer, the prior pulls an outlier's rating in."""
# A scene is a longer commitment than a pair, so it looks further ahead. Tuned by simulation.
_SETTLING_FOR_SIDES, _SETTLING_FOR_SIZE = 1.0, 0.35


@dataclass(frozen=True)
class Costs:
    """Holds an operator's time in seconds. The defaults are RoboArena's medians."""

    scene: float = 280.0
    """To set up a new scene."""
    rollout: float = 80.0
    """To reset it, run one policy and score that."""

    def __post_init__(self) -> None:
        if not (0 <= self.scene < math.inf and 0 < self.rollout < math.inf):
            raise ValueError('a scene must cost 0 seconds or more, and a rollout more than 0')

    def seconds(self, sides: int) -> float:
        """Return the time for one trial of so many sides."""
        return self.scene + self.rollout * sides


DEFAULT_COSTS = Costs()


def draw_scene(
    state: MatchState,
    eligible: Sequence[str],
    open_trials: Sequence[Sequence[str]],
    rng: Random,
    rule: str = DEFAULT_RULE,
    *,
    most: int = MOST_SIDES,
    costs: Costs = DEFAULT_COSTS,
    required: Sequence[str] = (),
    favoured: Mapping[str, float] | None = None,
) -> tuple[str, ...]:
    """Draw from two to `most` of the eligible policies for one scene, in random order.

    `open_trials` are the policies of each assignment that `state` has not seen, finished or not.
    The `required` policies are always drawn. `favoured` gives some policies a chance each, at most
    1 in all, of being required too. Their opponents are drawn at random, so that no team can pick
    its own. With a `most` of two and neither of these, this is `draw_pair`.
    """
    names, wanted = list(dict.fromkeys(eligible)), list(dict.fromkeys(required))
    telling, size = _sizes(state, names, rule, most, costs)
    size = max(size, len(wanted))
    if len(wanted) > most or not {*wanted, *(favoured or ())} <= set(names):
        raise ValueError(f'at most {most} policies can be required, and each must be eligible')
    if favoured and (lucky := _draw_favoured(favoured, rng)) and len(wanted) < size:
        wanted = list(dict.fromkeys([*wanted, lucky]))
    if size == most == 2 and not wanted:
        return draw_pair(state, names, open_trials, rng, rule)

    # The shuffle also breaks the ties between equal policies.
    names = _shuffled(names, rng)
    if wanted:
        drawn = list(dict.fromkeys([*wanted, *names]))[:size]
    elif rule == 'paper':
        return draw_pair(state, names, open_trials, rng, rule)
    else:
        pool = Pool.of(state, names, open_trials)
        fewest_first = np.argsort(pool.trials, kind='stable')
        new = fewest_first[pool.trials[fewest_first] < PLACEMENT_TRIALS].tolist()
        if rng.random() < UNIFORM_SHARE:
            chosen = list(dict.fromkeys([*new, *range(len(names))]))[:size]
        elif rule == 'uniform':
            chosen = fewest_first[:size].tolist()
        else:
            gain = order_gain(state, pool.pending, _SETTLING_FOR_SIDES)[pool.among]
            chosen = _best_first(gain, new[:size], telling)
            thin = fewest_first[pool.trials[fewest_first] < _TRIALS_BEFORE_LEFT_OUT].tolist()
            chosen = _best_first(gain, list(dict.fromkeys([*chosen, *thin]))[:size], size)
        drawn = [names[index] for index in chosen]
    return tuple(_shuffled(drawn, rng))


def scene_size(
    state: MatchState,
    eligible: Sequence[str],
    rule: str = DEFAULT_RULE,
    *,
    most: int = MOST_SIDES,
    costs: Costs = DEFAULT_COSTS,
) -> int:
    """Return the number of sides that tells most about the order in an operator's minute.

    The operator sees this number, so it is settled before anyone is drawn. It reads only the gaps
    between the ratings and their typical error, so no one policy's lack of trials shrinks a scene.
    """
    return _sizes(state, eligible, rule, most, costs)[1]


def _sizes(
    state: MatchState, eligible: Sequence[str], rule: str, most: int, costs: Costs
) -> tuple[int, int]:
    """Return the sides that the order needs, and those with the ones too new to be left out."""
    check_rule(rule)
    if not 2 <= most <= MOST_SIDES:
        raise ValueError(f'the most sides of a scene must be from 2 to {MOST_SIDES}, not {most}')
    names = set(eligible)
    if len(names) < 2:
        raise ValueError('a trial needs two eligible policies')
    most = 2 if rule == 'paper' else min(most, len(names))
    rated = [index for index, name in enumerate(state.policies) if name in names]
    if rule == 'uniform' or most == 2 or len(rated) < 2:
        return most, most
    ability, variance = state.ability[rated], 2 * np.median(np.diag(state.covariance)[rated])
    settled = _SETTLING_FOR_SIZE * (ability[:, None] - ability) ** 2 / max(variance, 1e-12)
    np.fill_diagonal(settled, np.inf)
    gain = difference_variance(laplacian(np.exp(settled.min() - settled)))
    order = _best_first(gain, [], min(most, len(rated)))

    def gain_per_second(size: int) -> float:
        meetings = gain[np.ix_(order[:size], order[:size])]
        return float(meetings.sum() / size / costs.seconds(size))

    best = max(range(2, len(order) + 1), key=gain_per_second)
    telling = min(most, best + len(names) - len(rated))
    thin = np.delete(state.meetings.sum(axis=1)[rated], order[:best]) < _TRIALS_BEFORE_LEFT_OUT
    return telling, min(most, telling + int(thin.sum()))


def _best_first(gain: Floats, start: list[int], size: int) -> list[int]:
    """Add, one at a time, the policy whose meetings with those so far gain most."""
    others = np.where(np.eye(len(gain), dtype=bool), -np.inf, gain)
    chosen = list(start) or [int(others.max(axis=1).argmax())]
    while len(chosen) < size:
        chosen.append(int(others[chosen].sum(axis=0).argmax()))
    return chosen


def _draw_favoured(chances: Mapping[str, float], rng: Random) -> str | None:
    if not (min(chances.values()) >= 0 and sum(chances.values()) <= 1 + 1e-9):
        raise ValueError('the chances of the favoured policies must add up to between 0 and 1')
    place = int(np.searchsorted(np.cumsum(list(chances.values())), rng.random(), side='right'))
    return [*chances, None][place]


def _shuffled(names: Iterable[str], rng: Random) -> list[str]:
    return sorted(names, key=lambda _: rng.random())
