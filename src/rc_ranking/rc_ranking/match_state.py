"""Holds what every rule knows of a board, and estimates what one more meeting would tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Protocol

import numpy as np

from rc_ranking.arrays import Floats, Ints, difference_variance, laplacian, tally
from rc_ranking.meetings import Meetings, meeting_weight
from rc_ranking.models.estimate import Estimate
from rc_ranking.models.methods import fit
from rc_ranking.results import Results

RULES = ('order-aware', 'paper', 'uniform')
DEFAULT_RULE = RULES[0]
UNIFORM_SHARE = 0.1
PLACEMENT_TRIALS = 5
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


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise ValueError(f'unknown rule {rule!r}: choose from {", ".join(RULES)}')


@dataclass(frozen=True, eq=False)
class Pool:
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
    ) -> 'Pool':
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


def order_gain(state: MatchState, pending: Floats, settling: float) -> Floats:
    """Estimate how far one more meeting of each pair lowers the number of misordered pairs.

    `settling` says how fast a gap, in standard errors, makes an order count as settled.
    """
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
