"""Picks the two policies that meet next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from rc_ranking.arrays import Bools, Floats, difference_variance, laplacian
from rc_ranking.meetings import Meetings
from rc_ranking.models.estimate import Estimate
from rc_ranking.models.methods import fit
from rc_ranking.results import Results

RULES = ('order-aware', 'paper', 'uniform')
DEFAULT_RULE = RULES[0]
_UNIFORM_SHARE = 0.1
_PLACEMENT_TRIALS = 5
_ROLLOUT_INFORMATION = 0.2
"""About what one graded rollout tells of an ability, in 1 / logit^2."""


class Random(Protocol):
    """Gives random numbers from 0 to 1, as `random.Random` and NumPy's `Generator` both do."""

    def random(self) -> float: ...


def _empty_table() -> Floats:
    return np.zeros((0, 0))


@dataclass(frozen=True, eq=False)
class MatchState:
    """Holds what the rules know of one board. The default knows nothing."""

    policies: tuple[str, ...] = ()
    meetings: Floats = field(default_factory=_empty_table)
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


def draw_pair(
    state: MatchState,
    eligible: Sequence[str],
    open_pairs: Sequence[tuple[str, str]],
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
    open_pairs: Sequence[tuple[str, str]],
    rule: str = DEFAULT_RULE,
    allowed: Bools | None = None,
) -> Floats:
    """Return the chance of each ordered pair of eligible policies, among those `allowed`."""
    if rule not in RULES:
        raise ValueError(f'unknown rule {rule!r}: choose from {", ".join(RULES)}')
    everyone = dict.fromkeys([*state.policies, *eligible])
    index = {name: position for position, name in enumerate(everyone)}
    count, known = len(index), len(state.policies)
    pending = np.zeros((count, count))
    for a, b in open_pairs:
        for side, other in ((a, b), (b, a)):
            if side in index:  # against a policy unknown here, it still counts as a trial
                pending[index[side], index.get(other, index[side])] += 1
    chosen = np.array([index[name] for name in eligible])
    among = np.ix_(chosen, chosen)
    meetings = pending.copy()
    meetings[:known, :known] += state.meetings
    trials = meetings.sum(axis=1)[chosen]
    meetings = meetings[among]
    possible = ~np.eye(len(chosen), dtype=bool) if allowed is None else allowed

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
    cost = meetings if rule == 'uniform' else -_order_gain(state, pending)[among]
    best = _normalised(_lowest_among(cost, possible))
    return (1 - _UNIFORM_SHARE) * best + _UNIFORM_SHARE * _normalised(possible)


def _order_gain(state: MatchState, pending: Floats) -> Floats:
    """Estimate how far one more meeting of each pair lowers the number of misordered pairs."""
    count, known = len(pending), len(state.policies)
    ability, covariance = np.zeros(count), np.eye(count)
    ability[:known], covariance[:known, :known] = state.ability, state.covariance
    if pending.any():
        coming = _ROLLOUT_INFORMATION * pending.sum(axis=1)
        information = np.diag(coming) - np.outer(coming, coming) / coming.sum()
        covariance = np.linalg.solve(np.eye(count) + covariance @ information, covariance)
    # The chance that two policies are still misordered once their gap's variance has fallen
    # by a quarter has this slope in the variance that is left.
    variance = difference_variance(covariance) + np.eye(count)
    stake = np.exp(-2 * (ability[:, None] - ability) ** 2 / variance) / variance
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
