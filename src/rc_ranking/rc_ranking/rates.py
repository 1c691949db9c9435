"""Computes each policy's success rate and mean progress as they were scored, with no model."""

from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.bounded_mean import bounded_mean
from rc_ranking.results import Results


@dataclass(frozen=True)
class Rates:
    """Holds means from 0 to 1, with 95% intervals. Progress is None if any rollout lacks it."""

    success: float
    success_low: float
    success_high: float
    progress: float | None = None
    progress_low: float | None = None
    progress_high: float | None = None

    @classmethod
    def of(cls, success: Floats, progress: Floats | None) -> 'Rates':
        """Sum up one policy's rollouts, of which there must be at least one."""
        weights = np.ones(len(success))
        if progress is None or np.isnan(progress).any():
            return cls(*bounded_mean(success, weights))
        return cls(*bounded_mean(success, weights), *bounded_mean(progress, weights))


def rates(results: Results) -> dict[str, Rates]:
    """Return the rates of each policy that has a scored rollout."""
    success, progress = results.successes(), results.progresses()
    scored = np.where(np.isnan(success), -1, results.policy.codes)
    found = {}
    for code, policy in enumerate(results.policies):
        own = scored == code
        if own.any():
            # A success implies full progress, which does not mean that progress was scored.
            has_progress = not np.isnan(results.progress[own]).all()
            found[policy] = Rates.of(success[own], progress[own] if has_progress else None)
    return found
