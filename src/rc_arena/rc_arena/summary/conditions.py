"""Finds the condition at which each policy fails: the first one that a rollout missed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rc_arena.summary.runs import Run, grouped

MOST_TASKS = 12


@dataclass(frozen=True)
class ConditionCell:
    """Counts one policy's rollouts that met a condition, and those that first failed at it."""

    rollouts: int
    met: int
    failed_here: int
    worst: bool  # it failed here more often than at any other condition of this task


@dataclass(frozen=True)
class ConditionRow:
    """Holds a condition's cells, in the order of the policies."""

    condition: str
    cells: tuple[ConditionCell | None, ...]


@dataclass(frozen=True)
class TaskConditions:
    """Holds a task's conditions, in their order."""

    task: str | None
    rows: tuple[ConditionRow, ...]


@dataclass(frozen=True)
class Stumble:
    """Names the condition at which a policy fails most often, over all tasks."""

    policy: str
    condition: str
    count: int
    failures: int  # its rollouts that missed any condition


@dataclass(frozen=True)
class Conditions:
    """Holds the conditions of the tasks with the most failures."""

    stumbles: tuple[Stumble, ...]
    tasks: tuple[TaskConditions, ...]
    other_tasks: int


def conditions_of(runs: Sequence[Run], names: Mapping[str, str]) -> Conditions | None:
    ticked = [r for r in runs if r.conditions and len(r.conditions) == len(r.conditions_met)]
    if not ticked:
        return None
    by_policy = grouped(ticked, lambda run: run.policy)
    stumbles = []
    for policy, name in names.items():
        missed = ((run, _first_missed(run)) for run in by_policy.get(policy, ()))
        counts = Counter(run.conditions[index] for run, index in missed if index is not None)
        stumbles += [Stumble(name, *most, counts.total()) for most in counts.most_common(1)]
    by_task = list(grouped(ticked, lambda run: (run.task, run.conditions)).values())
    by_task.sort(key=lambda own: -sum(not all(run.conditions_met) for run in own))
    tasks = tuple(_of_task(own, list(names)) for own in by_task[:MOST_TASKS])
    return Conditions(tuple(stumbles), tasks, len(by_task) - len(tasks))


def _first_missed(run: Run) -> int | None:
    return None if all(run.conditions_met) else run.conditions_met.index(False)


def _of_task(runs: Sequence[Run], policies: Sequence[str]) -> TaskConditions:
    by_policy = grouped(runs, lambda run: run.policy)

    def cell(policy: str, index: int) -> ConditionCell | None:
        if not (own := by_policy.get(policy)):
            return None
        failed = Counter(_first_missed(run) for run in own if not all(run.conditions_met))
        worst = all(failed[index] > failed[other] for other in {*failed, None} - {index})
        met = sum(run.conditions_met[index] for run in own)
        return ConditionCell(len(own), met, failed[index], worst)

    rows = (
        ConditionRow(condition, tuple(cell(policy, index) for policy in policies))
        for index, condition in enumerate(runs[0].conditions)
    )
    return TaskConditions(runs[0].task, tuple(rows))
