"""Lays out each policy's score on each task, and marks the regressions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rc_arena.summary.runs import Run
from rc_ranking.arrays import Floats
from rc_ranking.comparison.regressions import TaskScores, find_drops

MOST_TASKS = 60


@dataclass(frozen=True)
class Cell:
    """Holds one policy's mean score on one task."""

    score: float
    rollouts: int
    successes: int | None
    mark: str | None  # 'sure' or 'possible', for a regression


@dataclass(frozen=True)
class TaskRow:
    """Holds a task's cells, in the order of the policies. One that did not run it has None."""

    task: str
    cells: tuple[Cell | None, ...]


@dataclass(frozen=True)
class Regression:
    """Says that a policy is worse than another on one task. The numbers are those of `Drop`."""

    task: str
    policy: str
    reference: str
    size: float
    trials: int
    paired: bool
    sure: bool


@dataclass(frozen=True)
class TaskTable:
    """Holds the tasks with the most rollouts, those with a regression first."""

    rows: tuple[TaskRow, ...]
    regressions: tuple[Regression, ...]
    comparisons: int
    other_tasks: int


def task_table(
    runs: Sequence[Run],
    scores: Floats,
    names: Mapping[str, str],
    pairs: Sequence[tuple[str, str]],
) -> TaskTable | None:
    """Return the table, if any task is named. `pairs` has each policy with its reference."""
    rows_of: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(~np.isnan(scores)).tolist():
        if task := runs[row].task:
            rows_of[task][runs[row].policy].append(row)
    if not rows_of:
        return None
    tasks = sorted(rows_of, key=lambda task: -sum(map(len, rows_of[task].values())))[:MOST_TASKS]
    scenes = np.unique([run.trial for run in runs], return_inverse=True)[1]
    rerun = np.array([run.rerun for run in runs])

    def scores_of(task: str, policy: str) -> TaskScores:
        rows = rows_of[task][policy]
        return TaskScores(scenes[rows], scores[rows], rerun[rows])

    comparisons = {
        (task, policy, reference): (scores_of(task, policy), scores_of(task, reference))
        for task in tasks
        for policy, reference in pairs
        if policy in rows_of[task] and reference in rows_of[task]
    }
    regressions = [
        Regression(task, names[policy], names[reference], **vars(drop))
        for (task, policy, reference), drop in find_drops(comparisons).items()
    ]
    regressions.sort(key=lambda each: (not each.sure, -each.size))
    marks = {(r.task, r.policy): 'sure' if r.sure else 'possible' for r in reversed(regressions)}

    def cell(task: str, policy: str) -> Cell | None:
        if not (rows := rows_of[task].get(policy)):
            return None
        outcomes = [runs[row].success for row in rows]
        successes = None if None in outcomes else outcomes.count(True)
        mark = marks.get((task, names[policy]))
        return Cell(float(scores[rows].mean()), len(rows), successes, mark)

    in_order = dict.fromkeys(
        [*(each.task for each in regressions), *sorted(tasks, key=str.casefold)]
    )
    return TaskTable(
        tuple(TaskRow(task, tuple(cell(task, policy) for policy in names)) for task in in_order),
        tuple(regressions),
        len(comparisons),
        len(rows_of) - len(tasks),
    )
