"""Estimates how hard each task turned out to be."""

from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Ints
from rc_ranking.errors import ResultsError
from rc_ranking.integrity.outliers import rows_of, screen
from rc_ranking.models.estimate import CENTRE, POINTS_PER_LOGIT
from rc_ranking.models.methods import DCR_METHODS, DEFAULT_METHOD, usable_method
from rc_ranking.results import Results


@dataclass(frozen=True)
class TaskDifficulty:
    """Holds one task's estimated difficulty, beside the operator's rating."""

    task: str | None
    instruction: str | None
    first_pair: int
    """Among the board's pairs, from 1."""
    pairs: int
    rated: int | None
    """The operators' rating; of several, the median."""
    difficulty: float
    """The rating of a policy that would succeed half the time, with its 95% interval."""
    low: float
    high: float


def task_difficulties(results: Results, method: str = DEFAULT_METHOD) -> list[TaskDifficulty]:
    """List one board's scored tasks, hardest first, without the pairs that it sets aside."""
    from rc_ranking.models.dcr.observations import UNRATED, task_ratings
    from rc_ranking.models.dcr.tasks import difficulty_by_pair

    if usable_method(results, method) not in DCR_METHODS:
        raise ResultsError(
            'task difficulty needs dcr or dcr-graded, and progress or success scores'
        )
    _, outliers = screen(results)
    counted = np.flatnonzero(~rows_of(outliers, results))
    results = results.take(counted)
    task = _task_numbers(results)
    mean, deviation = difficulty_by_pair(results, method == 'dcr-graded', task)
    scored = np.flatnonzero(~np.isnan(mean))
    _, first, pairs = np.unique(task[scored], return_index=True, return_counts=True)
    rows = scored[first]
    logits = mean[rows, None] + deviation[rows, None] * [0, -1.96, 1.96]
    points = (CENTRE + POINTS_PER_LOGIT * logits).round(1).tolist()
    rated = task_ratings(results)[0]
    tasks = [
        TaskDifficulty(
            results.task.name(results.task.codes[row]),
            results.instruction.name(results.instruction.codes[row]),
            int(counted[row]) + 1,
            count,
            None if rated[row] == UNRATED else int(rated[row]) + 1,
            *interval,
        )
        for row, count, interval in zip(rows.tolist(), pairs.tolist(), points, strict=True)
    ]
    return sorted(tasks, key=lambda task: (-task.difficulty, task.first_pair))


def _task_numbers(results: Results) -> Ints:
    """Number the trials by task. Without a name, those of one site, wording and rating share one.

    The fit still gives each of those its own difficulty, since each had a scene of its own.
    """
    name, words = results.task.codes, results.instruction.codes
    alone = np.where(words < 0, np.arange(len(results)), -1)
    rating = np.nan_to_num(results.difficulty).astype(np.int64)
    unnamed = np.column_stack([alone, words, results.site.codes, rating]) * (name < 0)[:, None]
    _, numbers = np.unique(np.column_stack([name, unnamed]), axis=0, return_inverse=True)
    return numbers.ravel()
