"""Defines a rollout as a summary reads it, with as much as its ledger or its file tells."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from rc_ranking import KINDS, CardRollouts, Kind, Results
from rc_ranking.arrays import Floats

Key = TypeVar('Key', bound=Hashable)


class Run(NamedTuple):
    """Holds one scored rollout. From `conditions` on, the fields are those of `ScoredRollout`."""

    trial: str  # its id, or its place in a file. Rollouts that share it ran on one scene
    policy: str
    task: str | None
    embodiment: str | None
    kind: Kind
    progress: float | None
    success: bool | None
    preference: float | None = None
    conditions: tuple[str, ...] = ()
    conditions_met: tuple[bool, ...] = ()
    seconds: float | None = None
    rerun: bool = False
    ending: str | None = None
    side: str | None = None
    rollout: str | None = None
    waiting: float | None = None
    latency: float | None = None
    steps: int = 0
    clamped_steps: int = 0
    clamps: Mapping[str, int] = MappingProxyType({})
    feedback: str = ''
    recording: str | None = None


def grouped(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return dict(groups)


def runs_of(trials: Results | CardRollouts) -> list[Run]:
    """List the rollouts of a results file, in its order."""
    if isinstance(trials, Results):
        alone, rows = trials.alone(), np.nonzero(trials.present)[0].tolist()
        tasks = [
            trials.task.name(task) or trials.instruction.name(instruction)
            for task, instruction in zip(trials.task.codes, trials.instruction.codes, strict=True)
        ]
        preferences = _known(trials.preference[trials.present])
    else:
        alone, rows = trials, list(range(len(trials.kind)))
        named = trials.task.names != ('all',)  # which stands in for a missing column
        tasks = [trials.task.name(task) if named else None for task in trials.task.codes]
        preferences = [None] * len(rows)
    # A success implies full progress, which does not mean that progress was scored.
    progress = _known(alone.progress if np.isnan(alone.progress).all() else alone.progresses())
    success, seconds = _known(alone.success), _known(alone.seconds)
    places = [trials.place(row) for row in range(len(tasks))]
    runs = [
        Run(
            trial=places[row],
            policy=alone.policy.names[alone.policy.codes[index]],
            task=tasks[row],
            embodiment=alone.embodiment.name(alone.embodiment.codes[index]),
            kind=KINDS[alone.kind[index]],
            progress=progress[index],
            success=None if success[index] is None else bool(success[index]),
            preference=preferences[index],
            seconds=seconds[index],
            rerun=bool(alone.rerun[index]),
            ending='safety_stop' if alone.stopped[index] else None,
        )
        for index, row in enumerate(rows)
    ]
    if isinstance(trials, Results) or not trials.met.size:
        return runs
    return [_with_conditions(run, trials, row) for row, run in enumerate(runs)]


def _with_conditions(run: Run, trials: CardRollouts, row: int) -> Run:
    ticked = np.flatnonzero(~np.isnan(trials.met[row])).tolist()
    wordings = (trials.condition.name(trials.condition.codes[row, index]) for index in ticked)
    return run._replace(
        conditions=tuple(
            wording or f'Condition {index + 1}'
            for index, wording in zip(ticked, wordings, strict=True)
        ),
        conditions_met=tuple(bool(trials.met[row, index]) for index in ticked),
    )


def _known(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
