"""Turns scores into ordered levels: the least progress seen, some above it, then success."""

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.results import Results

UNSCORED = -1
_FREE_LEVELS = 6
_COUNTED_LEVELS = 12
"""Enough for every share of up to six conditions to have its own."""
# Rounding makes 1/3 and 33.333% one value.
_DIGITS = 4


def find_levels(results: Results, graded: bool) -> tuple[Ints, Ints, Floats]:
    """Return each rollout's level and ceiling, and the least progress of each level above 0.

    A score of zero says more when a task has many conditions. With two, the policy got less than
    half-way. With five, less than a fifth. So a rollout's ceiling is the level below the next
    that its own task could have shown.
    """
    success = results.successes()
    progress = results.progresses() if graded else np.where(np.isnan(success), np.nan, 0)
    partial = (success == 0) & ~np.isnan(progress)
    count = np.nan_to_num(results.condition_count * graded)[partial.nonzero()[0]]
    score = progress[partial].round(_DIGITS)

    # The last condition is a step of its own only if some rollout met it and still failed.
    last = int((score[count > 0] == 1).any())
    shares = {k: (np.arange(k + last) / k).round(_DIGITS) for k in np.unique(count[count > 0])}
    starts = _level_starts(score, np.concatenate([[], *shares.values()]))
    top = len(starts) + 1

    reached = np.searchsorted(starts, score, side='right')
    beyond = reached + 1
    for k, possible in shares.items():
        shown = np.append(np.searchsorted(starts, possible, side='right'), top)
        beyond[count == k] = shown[np.searchsorted(shown, reached[count == k], side='right')]
    level = np.where(np.isnan(success), UNSCORED, np.where(success == 1, top, 0))
    ceiling = np.where(success == 0, top - 1, level)
    level[partial], ceiling[partial] = reached, beyond - 1
    return level, ceiling, np.append(starts, 1.0)


def _level_starts(scores: Floats, shares: Floats) -> Floats:
    """Start a level at each score seen or possible; if many, make levels of about equal size."""
    possible = shares[shares > scores.min(initial=1)]
    values, counts = np.unique(np.append(possible, scores), return_counts=True)
    values, counts = values[1:], counts[1:]
    most = _COUNTED_LEVELS if len(shares) else _FREE_LEVELS
    starts: Floats = values
    if len(values) > most:
        middle = (np.cumsum(counts) - counts / 2) / counts.sum()
        starts = values[np.unique((middle * most).astype(int), return_index=True)[1]]
    return starts
