"""Results as the DCR models see them: a level for each rollout, and each pair's setting."""

from dataclasses import dataclass

import numpy as np

from rc_ranking import confounds
from rc_ranking.arrays import Floats, Ints, tally
from rc_ranking.results import Results

RATINGS = 10
UNRATED = RATINGS
UNSCORED = -2
UNGRADED_FAILURE = -1
_PARTIAL_LEVELS = 6


@dataclass(frozen=True, eq=False)
class Observations:
    policy: Ints
    """Shape (pairs, 2), like `level`."""
    level: Ints
    """From 0 up to `len(cuts)`, a success; or UNSCORED, or UNGRADED_FAILURE."""
    cuts: Floats
    """The least progress of each level above 0."""
    tie_wins: Floats
    """How often the row's policy was preferred to the column's, with equal scores."""
    task: Ints
    """-1 for a pair that is its own task."""
    rating: Ints
    """The task's rated difficulty from 0, or UNRATED."""
    pool: Ints
    site: Ints
    site_mix: Floats
    group: Ints
    notes: tuple[str, ...]

    def steps(self, level: Ints) -> tuple[Ints, Ints]:
        """The cut that each rollout passed and the cut that it missed; -1 where there is none."""
        top = len(self.cuts)
        passed = np.where(level > 0, level - 1, -1)
        missed = np.where((level >= 0) & (level < top), level, -1)
        return passed, np.where(level == UNGRADED_FAILURE, top - 1, missed)

    def between_cuts(self) -> Ints:
        """How many rollouts ended between each cut and the next."""
        return np.bincount(self.level[self.level >= 0], minlength=len(self.cuts) + 1)[1:-1]


def observe(results: Results, graded: bool) -> Observations:
    success = results.successes()
    progress = results.progresses() if graded else np.where(np.isnan(success), np.nan, 0)
    level, cuts = _levels(progress, success)
    scored = level[:, 0] != UNSCORED
    used = scored | np.isin(results.preference, (0, 1)) if graded else scored
    group = confounds.connected_groups(results, used, through_tasks=scored)
    site = confounds.sites(results)
    rating, notes = _task_ratings(results)
    count = len(results.policies)
    return Observations(
        policy=results.policy.codes,
        level=level,
        cuts=cuts,
        tie_wins=_tie_wins(results, level) if graded else np.zeros((count, count)),
        task=results.task.codes,
        rating=rating,
        pool=confounds.pools(results, group),
        site=site,
        site_mix=confounds.site_mix(results, site) if site.any() else np.zeros((1, count)),
        group=group,
        notes=notes,
    )


def _levels(progress: Floats, success: Floats) -> tuple[Ints, Floats]:
    """The least progress seen, then up to six levels of about equal size, then success."""
    partial = (success == 0) & ~np.isnan(progress)
    # Rounding makes 1/3 and 33.333% one value.
    values, which, counts = np.unique(
        progress[partial].round(4), return_inverse=True, return_counts=True
    )
    starts = np.arange(1, len(values))
    if len(starts) > _PARTIAL_LEVELS:
        middle = (np.cumsum(counts[1:]) - counts[1:] / 2) / counts[1:].sum()
        starts = 1 + np.unique((middle * _PARTIAL_LEVELS).astype(int), return_index=True)[1]
    level = np.where(np.isnan(success), UNSCORED, UNGRADED_FAILURE if len(starts) else 0)
    level[partial] = np.searchsorted(starts, which, side='right')
    level[success == 1] = len(starts) + 1
    return level, np.append(values[starts], 1.0)


def _tie_wins(results: Results, level: Ints) -> Floats:
    """Elsewhere a preference repeats what the scores said, and would count the evidence twice."""
    progress = np.nan_to_num(results.progresses())
    tied = (level[:, 0] == level[:, 1]) & (progress[:, 0] == progress[:, 1])
    sides = results.policy.codes
    won = np.concatenate(
        [sides[tied & (results.preference == 1)], sides[tied & (results.preference == 0), ::-1]]
    )
    return tally(won[:, 0], won[:, 1], (len(results.policies),) * 2)


def _task_ratings(results: Results) -> tuple[Ints, tuple[str, ...]]:
    """Each pair's rating; the pairs of a named task all take the median of theirs."""
    rating = np.nan_to_num(results.difficulty - 1, nan=UNRATED).astype(np.int64)
    task = results.task.codes
    named = task >= 0
    if not named.any():
        return rating, ()
    votes = tally(task[named], rating[named], (len(results.task.names), RATINGS + 1))[:, :RATINGS]
    total = votes.sum(axis=1)
    median = (votes.cumsum(axis=1) >= total[:, None] / 2).argmax(axis=1)
    rating[named] = np.where(total > 0, median, UNRATED)[task[named]]
    disputed = np.flatnonzero((votes > 0).sum(axis=1) > 1)
    if not len(disputed):
        return rating, ()
    given = np.where(votes > 0, np.arange(RATINGS), median[:, None])
    example = np.ptp(given, axis=1).argmax()
    rated = np.where(task == example, results.difficulty, np.nan)
    least, most = (
        f'{rated[row]:g} at {results.place(int(row))}'
        for row in (np.nanargmin(rated), np.nanargmax(rated))
    )
    return rating, (
        f'Tasks rated with more than one difficulty take their median ({len(disputed)} in all, '
        f'such as {results.task.names[example]!r}: {least}, {most}).',
    )
