"""Picks the policies that meet next: a pair, or the sides of a scene."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Protocol

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints, difference_variance, laplacian, tally
from rc_ranking.meetings import Meetings, meeting_weight
from rc_ranking.models.estimate import Estimate
from rc_ranking.models.methods import fit
from rc_ranking.results import MOST_SIDES, Results

RULES = ('order-aware', 'paper', 'uniform')
DEFAULT_RULE = RULES[0]
_UNIFORM_SHARE = 0.1
_PLACEMENT_TRIALS = 5
_TRIALS_BEFORE_LEFT_OUT = 35
"""In pairs' worth, or some 20 large scenes. With fewer, the prior pulls an outlier's rating in."""
_ROLLOUT_INFORMATION = 0.2
"""About what one graded rollout tells of an ability, in 1 / logit^2."""
# How fast a gap in standard errors makes two policies' order count as settled. A scene is a
# longer commitment than a pair, so it looks further ahead. The last two were tuned by simulation.
_SETTLING_FOR_PAIRS, _SETTLING_FOR_SIDES, _SETTLING_FOR_SIZE = 2.0, 1.0, 0.35


class Random(Protocol):
    """Gives random numbers from 0 to 1, as `random.Random` and NumPy's `Generator` both do."""

    def random(self) -> float: ...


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


def _empty_table() -> Floats:
    return np.zeros((0, 0))


@dataclass(frozen=True, eq=False)
class MatchState:
    """Holds what the rules know of one board. The default knows nothing."""

    policies: tuple[str, ...] = ()
    meetings: Floats = field(default_factory=_empty_table)
    """How many pairs each two policies' meetings are worth."""
    outcome_variance: Floats = field(default_factory=_empty_table)
    """Of one meeting's outcome, with a win as 1 and a tie as 0.5."""
    ability: Floats = field(default_factory=lambda: np.zeros(0))
    covariance: Floats = field(default_factory=_empty_table)

    @classmethod
    def from_results(cls, results: Results, estimate: Estimate | None = None) -> 'MatchState':
        """Summarise one board's trials, with their fit in logits (`Board.estimate`) if at hand."""
        if not len(results):
            return cls()
        estimate = estimate or fit(results)
        if estimate.policies != results.policies:
            raise ValueError('the estimate is of other policies than the results')
        meetings, count = Meetings.of(results), len(results.policies)
        lead = meetings.outcome - 0.5
        met, total, squares = (meetings.table(count, values) for values in (1.0, lead, lead**2))
        # One imagined win and one imagined loss keep a short streak from closing a pair.
        padded = met + met.T + 2
        variance = (squares + squares.T + 0.5) / padded - ((total - total.T) / padded) ** 2
        return cls(results.policies, met + met.T, variance, estimate.mean, estimate.covariance)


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
        pool = _Pool.of(state, names, open_trials)
        fewest_first = np.argsort(pool.trials, kind='stable')
        new = fewest_first[pool.trials[fewest_first] < _PLACEMENT_TRIALS].tolist()
        if rng.random() < _UNIFORM_SHARE:
            chosen = list(dict.fromkeys([*new, *range(len(names))]))[:size]
        elif rule == 'uniform':
            chosen = fewest_first[:size].tolist()
        else:
            gain = _order_gain(state, pool.pending, _SETTLING_FOR_SIDES)[pool.among]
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
    _check_rule(rule)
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


def draw_pair(
    state: MatchState,
    eligible: Sequence[str],
    open_pairs: Sequence[Sequence[str]],
    rng: Random,
    rule: str = DEFAULT_RULE,
) -> tuple[str, str]:
    """Draw two of the eligible policies, in random order.

    `open_pairs` are assignments that `state` has not seen, finished or not.
    """
    names = list(dict.fromkeys(eligible))
    if len(names) < 2:
        raise ValueError('a pair needs two eligible policies')
    chances = pair_chances(state, names, open_pairs, rule)
    a, b = draw_cell(chances, rng)
    return names[a], names[b]


def draw_cell(chances: Floats, rng: Random) -> tuple[int, int]:
    cumulative = chances.ravel().cumsum()
    cell = int(np.searchsorted(cumulative, rng.random() * cumulative[-1], side='right'))
    return divmod(cell, len(chances))


def pair_chances(
    state: MatchState,
    eligible: Sequence[str],
    open_pairs: Sequence[Sequence[str]],
    rule: str = DEFAULT_RULE,
    allowed: Bools | None = None,
) -> Floats:
    """Return the chance of each ordered pair of eligible policies, among those `allowed`."""
    _check_rule(rule)
    pool = _Pool.of(state, eligible, open_pairs)
    pending, among, meetings, trials = pool.pending, pool.among, pool.meetings, pool.trials
    count, known = len(pending), len(state.policies)
    possible = ~np.eye(len(eligible), dtype=bool) if allowed is None else allowed

    # A newcomer is placed first, against opponents it has met least.
    fewest = np.minimum(trials[:, None], trials)
    if fewest[possible].min() < _PLACEMENT_TRIALS:
        with_newcomer = _lowest_among(fewest, possible)
        least_met = _lowest_among(meetings, with_newcomer)
        return _normalised(_lowest_among(trials[:, None] + trials, least_met))
    if rule == 'paper':
        if not meetings[possible].all():  # its weight for an unseen pair is infinite
            return _normalised(_lowest_among(meetings, possible))
        variance = np.full((count, count), 0.25)
        variance[:known, :known] = state.outcome_variance
        seen = meetings.clip(1)
        narrowing = seen**-0.5 - (seen + 1) ** -0.5
        return _normalised(possible * np.sqrt(variance[among]) * narrowing)
    cost = (
        meetings if rule == 'uniform' else -_order_gain(state, pending, _SETTLING_FOR_PAIRS)[among]
    )
    best = _normalised(_lowest_among(cost, possible))
    return (1 - _UNIFORM_SHARE) * best + _UNIFORM_SHARE * _normalised(possible)


def _check_rule(rule: str) -> None:
    if rule not in RULES:
        raise ValueError(f'unknown rule {rule!r}: choose from {", ".join(RULES)}')


@dataclass(frozen=True, eq=False)
class _Pool:
    """Holds how often the eligible policies have met, with the trials that are open."""

    pending: Floats
    """The open meetings among the state's policies, followed by eligible ones that it lacks."""
    among: tuple[Ints, ...]
    """Picks the eligible policies' rows and columns from a table like `pending`."""
    meetings: Floats
    trials: Floats

    @classmethod
    def of(
        cls, state: MatchState, eligible: Sequence[str], open_trials: Sequence[Sequence[str]]
    ) -> '_Pool':
        everyone = dict.fromkeys([*state.policies, *eligible])
        index = {name: position for position, name in enumerate(everyone)}
        count, known = len(index), len(state.policies)
        # Against a policy that is unknown here, a side has still had a trial.
        cells = [
            (index[side], index.get(other, index[side]), len(trial))
            for trial in open_trials
            for side, other in permutations(trial, 2)
            if side in index
        ]
        side, other, sides = np.array(cells, dtype=np.int64).reshape(-1, 3).T
        pending = tally(side, other, (count, count), meeting_weight(sides))
        meetings = pending.copy()
        meetings[:known, :known] += state.meetings
        chosen = np.array([index[name] for name in eligible])
        among = np.ix_(chosen, chosen)
        return cls(pending, among, meetings[among], meetings.sum(axis=1)[chosen])


def _order_gain(state: MatchState, pending: Floats, settling: float) -> Floats:
    """Estimate how far one more meeting of each pair lowers the number of misordered pairs."""
    count, known = len(pending), len(state.policies)
    ability, covariance = np.zeros(count), np.eye(count)
    ability[:known], covariance[:known, :known] = state.ability, state.covariance
    if pending.any():
        coming = _ROLLOUT_INFORMATION * pending.sum(axis=1)
        information = np.diag(coming) - np.outer(coming, coming) / coming.sum()
        covariance = np.linalg.solve(np.eye(count) + covariance @ information, covariance)
    # The chance that two policies are still misordered once their gap's variance has fallen
    # by a share of 1 / (2 x settling) has this slope in the variance that is left.
    variance = difference_variance(covariance) + np.eye(count)
    stake = np.exp(-settling * (ability[:, None] - ability) ** 2 / variance) / variance
    relief = difference_variance(covariance @ laplacian(stake) @ covariance)
    gain: Floats = relief / (2 / _ROLLOUT_INFORMATION + variance)
    return (gain + gain.T) / 2


def _lowest_among(cost: Floats, possible: Bools) -> Bools:
    least = cost[possible].min()
    result: Bools = possible & (cost <= least + 1e-9 * abs(least))
    return result


def _normalised(weights: Floats | Bools) -> Floats:
    result: Floats = weights / weights.sum()
    return result
