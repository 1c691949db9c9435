"""Scores each policy on the fine-tune track's tasks, and averages over a robot's tasks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.errors import ResultsError
from rc_ranking.fine_tune.bounded_mean import bounded_mean
from rc_ranking.labels import name_key
from rc_ranking.results import CardRollouts, refuse
from rc_ranking.trials import KINDS, Kind

MOST_CELLS = 20_000
"""Policies times tasks, on one robot."""


@dataclass(frozen=True)
class Scores:
    """Holds means from 0 to 1, with 95% intervals. Progress is None if any rollout lacks it."""

    embodiment: str | None
    kind: Kind
    policy: str
    trials: int
    safety_stops: int
    progress: float | None
    progress_low: float | None
    progress_high: float | None
    success: float | None
    success_low: float | None
    success_high: float | None


@dataclass(frozen=True)
class Reach:
    """Marks a corner of a reachability curve: the share of trials with at least this progress."""

    progress: float
    share: float


@dataclass(frozen=True)
class ConditionScore:
    """Counts trials for one condition.

    Those stopped for safety are left out: their conditions are not scored.
    """

    number: int
    condition: str | None
    trials: int
    missed: int
    first_missed: int
    """Every condition listed before it was met, and this one was not."""


@dataclass(frozen=True)
class TaskScore(Scores):
    """Holds one policy's scores on one task."""

    task: str
    card_version: str | None
    superseded: bool
    reachability: tuple[Reach, ...]
    """Rising in progress, up to 1. The area under its steps is the progress score."""
    conditions: tuple[ConditionScore, ...]

    def reached(self, progress: float) -> float | None:
        return next((r.share for r in self.reachability if r.progress >= progress), None)


@dataclass(frozen=True)
class EmbodimentScore(Scores):
    """Holds one policy's means over a robot's tasks.

    Every task weighs the same. A policy with missing tasks has no means.
    """

    tasks: int
    missing: tuple[str, ...]


def score_board(
    rollouts: CardRollouts, rows: Ints
) -> tuple[list[TaskScore], list[EmbodimentScore]]:
    """Score the rows of one embodiment and kind. Policies come best first, in both lists."""
    policies, tasks = rollouts.policy.take(rows).names, rollouts.task.take(rows).names
    progress = rollouts.progresses()
    due = _tasks_due(rollouts, rows)
    if len(policies) * max(len(tasks), len(due)) > MOST_CELLS:
        raise ResultsError(f'policies times tasks on one robot pass the limit of {MOST_CELLS:,}')
    by_task: list[TaskScore] = []
    means = []
    for of_policy in groups(rows, rollouts.policy.codes):
        cells = list(groups(of_policy, rollouts.task.codes))
        scores = [_task_score(rollouts, progress, cell) for cell in cells]
        counted = {s.task: cell for s, cell in zip(scores, cells, strict=True) if not s.superseded}
        missing = tuple(task for task in due if task not in counted)
        sizes = np.array([len(cell) for cell in counted.values()], dtype=np.int64)
        used = np.concatenate([rows[:0], *counted.values()])
        weights = None if missing or not counted else np.repeat(1 / sizes, sizes)
        fields = _scores(rollouts, progress, of_policy[0], used, weights)
        means.append(EmbodimentScore(**fields, tasks=len(counted), missing=missing))
        by_task += scores
    means.sort(key=lambda m: (m.success is None, -(m.progress or 0), -(m.success or 0)))
    place = {mean.policy: index for index, mean in enumerate(means)}
    return sorted(by_task, key=lambda s: (name_key(s.task), place[s.policy])), means


def groups(rows: Ints, codes: Ints) -> Iterator[Ints]:
    """Yield the rows that share a code, by rising code."""
    ordered = rows[np.argsort(codes[rows], kind='stable')]
    yield from filter(len, np.split(ordered, np.flatnonzero(np.diff(codes[ordered])) + 1))


def _tasks_due(rollouts: CardRollouts, rows: Ints) -> list[str]:
    """List one version of each card that anyone has run, and the cards that are still to be run."""
    current: dict[str, list[str]] = defaultdict(list)
    for of_task in groups(rows, rollouts.task.codes):
        old, first = rollouts.superseded[of_task], of_task[0]
        if old.any() != old.all():
            usual = old.mean() > 0.5
            odd = np.isin(np.arange(len(rollouts.kind)), of_task[old != usual])
            refuse(odd, rollouts.place, 'superseded differs from other rows of this card version')
        if not old.any():
            card = rollouts.card.names[rollouts.card.codes[first]]
            current[name_key(card)].append(rollouts.task.names[rollouts.task.codes[first]])
    for versions in current.values():
        if len(versions) > 1:
            raise ResultsError(
                f'{" and ".join(versions[:5])} are versions of one card, and only one can count '
                'in the means: add a column superseded, with yes in the rows of the others'
            )
    planned = {n for names in rollouts.campaign_cards.take(rows).names for n in names.split()}
    not_run = {name for name in planned if name_key(name) not in current}
    return sorted(not_run.union(*current.values()))


def _task_score(rollouts: CardRollouts, progress: Floats, rows: Ints) -> TaskScore:
    first = rows[0]
    return TaskScore(
        **_scores(rollouts, progress, first, rows, np.ones(len(rows))),
        task=rollouts.task.names[rollouts.task.codes[first]],
        card_version=rollouts.version.name(rollouts.version.codes[first]),
        superseded=bool(rollouts.superseded[first]),
        reachability=_reachability(progress[rows]),
        conditions=tuple(_conditions(rollouts, rows)),
    )


def _scores(
    rollouts: CardRollouts, progress: Floats, example: int, rows: Ints, weights: Floats | None
) -> dict[str, Any]:
    fields: dict[str, Any] = {
        'embodiment': rollouts.embodiment.name(rollouts.embodiment.codes[example]),
        'kind': KINDS[rollouts.kind[example]],
        'policy': rollouts.policy.names[rollouts.policy.codes[example]],
        'trials': len(rows),
        'safety_stops': int(rollouts.stopped[rows].sum()),
    }
    for name, scores in (('progress', progress[rows]), ('success', rollouts.success[rows])):
        keys = name, f'{name}_low', f'{name}_high'
        if weights is None or np.isnan(scores).any():
            fields |= dict.fromkeys(keys)
        else:
            fields |= zip(keys, bounded_mean(scores, weights), strict=True)
    return fields


def _reachability(progress: Floats) -> tuple[Reach, ...]:
    if np.isnan(progress).any():
        return ()
    levels = np.union1d(progress[progress > 0], [1])
    shares = (len(progress) - np.searchsorted(np.sort(progress), levels)) / len(progress)
    return tuple(map(Reach, levels.tolist(), shares.tolist()))


def _conditions(rollouts: CardRollouts, rows: Ints) -> Iterator[ConditionScore]:
    scored = ~rollouts.stopped[rows]
    met = rollouts.met[rows]
    missed = met[scored] == 0
    first = missed & (missed.cumsum(axis=1) == 1)
    for index in np.flatnonzero(~np.isnan(met).all(axis=0)).tolist():
        yield ConditionScore(
            number=index + 1,
            condition=rollouts.condition.name(rollouts.condition.codes[rows, index].max()),
            trials=int((~np.isnan(met[scored, index])).sum()),
            missed=int(missed[:, index].sum()),
            first_missed=int(first[:, index].sum()),
        )
