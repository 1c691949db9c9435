"""Finds the tasks on which one policy is worse than another, and says which of those are sure."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.comparison.leads import Lead, paired_lead, unpaired_lead
from rc_ranking.comparison.question import FALSE_WINNERS
from rc_ranking.comparison.reruns import at_worst

LEAST_DROP = 0.1
"""A smaller drop in mean score is pointed out only if it is sure."""

Key = TypeVar('Key', bound=Hashable)


class TaskScores(NamedTuple):
    """Holds one policy's rollouts on one task."""

    scenes: Ints
    scores: Floats
    rerun: Bools


@dataclass(frozen=True)
class Drop:
    """Says by how much a policy's mean score on a task is below its reference's."""

    size: float
    trials: int
    """The scenes that the two shared. If they shared none, the fewer rollouts."""
    paired: bool
    sure: bool


def find_drops(comparisons: Mapping[Key, tuple[TaskScores, TaskScores]]) -> dict[Key, Drop]:
    """Test each policy against its reference, and return the drops that are sure or suspect.

    A sure drop has won the bet of `compare`, with the 5% shared out among all the comparisons. So
    the chance that any sure drop is false is at most 5%, however often the trials are looked at.
    """
    log_threshold = math.log(max(len(comparisons), 1) / FALSE_WINNERS)
    drops = {}
    for key, (ours, theirs) in comparisons.items():
        _, own_rows, their_rows = np.intersect1d(ours.scenes, theirs.scenes, return_indices=True)
        if paired := bool(len(own_rows)):
            ours = TaskScores._make(column[own_rows] for column in ours)
            theirs = TaskScores._make(column[their_rows] for column in theirs)
        if theirs.scores.mean() <= ours.scores.mean():
            continue
        seen = _lead(theirs.scores, ours.scores, paired)
        backed, rival = (np.where(each.rerun, np.nan, each.scores) for each in (theirs, ours))
        sure = _lead(backed, rival, paired).wealth(0) >= log_threshold
        if sure or _is_suspect(seen):
            drops[key] = Drop(seen.mean, seen.trials, paired, sure)
    return drops


def _is_suspect(drop: Lead) -> bool:
    """Apply a one-sided t-test at 5%. With a task's few trials, the normal's bound is too low."""
    from scipy.special import stdtrit

    if drop.trials < 2:
        return False
    errors = float(stdtrit(drop.trials - 1, 1 - FALSE_WINNERS))
    return round(drop.mean, 9) >= max(LEAST_DROP, errors * math.sqrt(drop.variance / drop.trials))


def _lead(backed: Floats, rival: Floats, paired: bool) -> Lead:
    if paired:
        return paired_lead(np.subtract(*at_worst(backed, rival)))
    return unpaired_lead([(backed, rival)])
