"""Lists who met whom in each trial, with weights that count each rollout once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rc_ranking.arrays import Floats, Ints, tally
from rc_ranking.results import Results


@dataclass(frozen=True, eq=False)
class Meetings:
    """Holds each two sides of a trial whose outcome is known, in the order of the trials."""

    rows: Ints
    sides: Ints
    """Shape (meetings, 2), like `policy`."""
    policy: Ints
    outcome: Floats
    """1 if the first side won, 0 if it lost, 0.5 for a tie."""
    weight: Floats
    """See `meeting_weight`."""

    @classmethod
    def of(cls, results: Results) -> 'Meetings':
        couples = np.array(list(combinations(range(results.policy.codes.shape[1]), 2)))
        outcomes = results.outcomes(*couples.T)
        rows, couple = np.nonzero(~np.isnan(outcomes))
        sides = couples[couple]
        policy = results.policy.codes[rows[:, None], sides]
        return cls(rows, sides, policy, outcomes[rows, couple], meeting_weight(results.sizes[rows]))

    def table(self, policies: int, values: Floats | float = 1.0) -> Floats:
        """Sum the weighted values by the first side's policy (rows) and the second's."""
        first, second = self.policy.T
        return tally(first, second, (policies, policies), self.weight * values)


def meeting_weight(sides: Ints) -> Floats:
    """Return how many independent pairs one meeting is worth, in a trial of so many sides.

    With k sides each rollout is in k - 1 meetings. A weight of 2 / k gives them together the
    information of k independent scores less their mean, which is what the trial holds.
    """
    weight: Floats = 2 / sides
    return weight
