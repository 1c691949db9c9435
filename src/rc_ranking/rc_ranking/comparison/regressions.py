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
_ERRORS = 1.645
"""Standard errors by which a drop that is not sure must exceed 0: one-sided, about 5% each."""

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
        least = max(LEAST_DROP, _ERRORS * math.sqrt(seen.variance / seen.trials))
        if sure or (seen.trials > 1 and round(seen.mean, 9) >= least):
            drops[key] = Drop(seen.mean, seen.trials, paired, sure)
    return drops


def _lead(backed: Floats, rival: Floats, paired: bool) -> Lead:
    if paired:
        return paired_lead(np.subtract(*at_worst(backed, rival)))
    return unpaired_lead([(backed, rival)])
