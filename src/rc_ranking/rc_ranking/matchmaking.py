"""Picks the two policies that meet next."""

from collections.abc import Sequence

import numpy as np

from rc_ranking.arrays import Bools, Floats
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

_SETTLING = 2.0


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
    check_rule(rule)
    pool = Pool.of(state, eligible, open_pairs)
    pending, among, meetings, trials = pool.pending, pool.among, pool.meetings, pool.trials
    count, known = len(pending), len(state.policies)
    possible = ~np.eye(len(eligible), dtype=bool) if allowed is None else allowed

    # A newcomer is placed first, against opponents it has met least.
    fewest = np.minimum(trials[:, None], trials)
    if fewest[possible].min() < PLACEMENT_TRIALS:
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
    cost = meetings if rule == 'uniform' else -order_gain(state, pending, _SETTLING)[among]
    best = _normalised(_lowest_among(cost, possible))
    return (1 - UNIFORM_SHARE) * best + UNIFORM_SHARE * _normalised(possible)


def _lowest_among(cost: Floats, possible: Bools) -> Bools:
    least = cost[possible].min()
    result: Bools = possible & (cost <= least + 1e-9 * abs(least))
    return result


def _normalised(weights: Floats | Bools) -> Floats:
    result: Floats = weights / weights.sum()
    return result
