"""Prepares results for the DCR models: a level for each rollout, and each trial's setting."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rc_ranking.arrays import Floats, Ints, tally
from rc_ranking.meetings import meeting_weight
from rc_ranking.models import confounds
from rc_ranking.models.dcr.levels import UNSCORED, find_levels
from rc_ranking.results import Results

RATINGS = 10
UNRATED = RATINGS


@dataclass(frozen=True, eq=False)
class Observations:
    """Holds the prepared results, in arrays."""

    policy: Ints
    """Shape (trials, sides), like `level` and `ceiling`. A side that is absent is UNSCORED."""
    level: Ints
    """The level that a rollout reached, from 0 up to `len(cuts)`, a success; or UNSCORED."""
    ceiling: Ints
    """The highest level that its score does not rule out."""
    cuts: Floats
    """The least progress of each level above 0."""
    tie_wins: Floats
    """How often the row's policy was preferred to the column's, with equal scores."""
    task: Ints
    """-1 for a trial that is its own task."""
    rating: Ints
    """The task's rated difficulty from 0, or UNRATED."""
    pool: Ints
    pool_mix: Floats
    site: Ints
    site_mix: Floats
    group: Ints
    notes: tuple[str, ...]

    @cached_property
    def rollouts(self) -> Ints:
        """Count each trial's scored rollouts."""
        return np.asarray((self.level != UNSCORED).sum(axis=1))

    def steps(self) -> tuple[Ints, Ints]:
        """Return the cut that each rollout passed and the one that it missed, or -1 for none."""
        missed = (self.level != UNSCORED) & (self.ceiling < len(self.cuts))
        return np.maximum(self.level - 1, -1), np.where(missed, self.ceiling, -1)

    @cached_property
    def between_cuts(self) -> tuple[Floats, Floats]:
        """Return rows that turn the cuts into each gap that rollouts ended in, and how many did."""
        passed, missed = self.steps()
        both, cuts = (passed >= 0) & (missed >= 0), np.eye(len(self.cuts))
        count = tally(passed[both], missed[both], (len(cuts), len(cuts)))
        lower, upper = np.nonzero(count)
        return cuts[lower] - cuts[upper], count[lower, upper]


def observe(results: Results, graded: bool) -> Observations:
    level, ceiling, cuts = find_levels(results, graded)
    scored = level[:, 0] != UNSCORED
    has_winner = (results.preference == 1).any(axis=1)
    used = (scored | has_winner) if graded else scored
    group = confounds.connected_groups(results, used, through_tasks=scored)
    pool, site = confounds.pools(results, group), confounds.sites(results)
    rating, notes = task_ratings(results)
    count = len(results.policies)
    return Observations(
        policy=results.policy.codes,
        level=level,
        ceiling=ceiling,
        cuts=cuts,
        tie_wins=_tie_wins(results, level, ceiling) if graded else np.zeros((count, count)),
        task=results.task.codes,
        rating=rating,
        pool=pool,
        pool_mix=confounds.policy_mix(results, pool),
        site=site,
        site_mix=confounds.policy_mix(results, site),
        group=group,
        notes=notes,
    )


def _tie_wins(results: Results, level: Ints, ceiling: Ints) -> Floats:
    """Count preferences between equal scores. Any other repeats what the scores said.

    A side that is preferred among m equal ones beats each of the others with a weight of 2 / m,
    which has the slope and the curvature of one choice among m (Luce's model).
    """
    rows, winner = np.nonzero(results.preference == 1)
    beaten = results.preference[rows] == 0
    for score in (level, ceiling, np.nan_to_num(results.progresses())):
        beaten &= score[rows] == score[rows, winner, None]
    choice, loser = np.nonzero(beaten)
    weight = meeting_weight(1 + beaten.sum(axis=1))[choice]
    sides, shape = results.policy.codes[rows], (len(results.policies),) * 2
    return tally(sides[choice, winner[choice]], sides[choice, loser], shape, weight)


def task_ratings(results: Results) -> tuple[Ints, tuple[str, ...]]:
    """Return each trial's rating; the trials of a named task all take the median of theirs."""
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
