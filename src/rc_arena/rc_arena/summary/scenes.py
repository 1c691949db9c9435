"""Picks the scenes on which the policies differ most."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rc_arena.summary.runs import Run
from rc_ranking.arrays import Floats

MOST_SCENES = 3


@dataclass(frozen=True)
class SceneSide:
    """Holds one policy's rollout on a scene."""

    policy: str
    side: str | None
    rollout: str | None  # its id, if it has a recording
    progress: float | None
    success: bool | None
    missed: tuple[str, ...]  # conditions
    ending: str | None
    seconds: float | None
    steps: int
    clamped_steps: int


@dataclass(frozen=True)
class DifferingScene:
    """Holds a scene's best rollout and its worst, and the rest of its sides."""

    trial: str
    task: str | None
    feedback: str
    sides: tuple[SceneSide, SceneSide]
    others: tuple[SceneSide, ...]


class _Gap(NamedTuple):
    """Holds the gap between two rollouts of a scene, which are given by their rows."""

    size: float
    recorded: int
    best: int
    worst: int


def differing_scenes(
    runs: Sequence[Run], scores: Floats, names: Mapping[str, str], compared: Collection[str]
) -> tuple[DifferingScene, ...]:
    """Return the widest gap of all, and then the widest between the two `compared` policies."""
    rows_of, values = defaultdict(list), scores.tolist()
    for row in np.flatnonzero(~np.isnan(scores)).tolist():
        rows_of[runs[row].trial].append(row)

    def gap(rows: list[int]) -> _Gap:
        best = max(rows, key=lambda row: (values[row], runs[row].policy in compared))
        worst = min(rows, key=lambda row: (values[row], runs[row].policy not in compared))
        recorded = bool(runs[best].recording) + bool(runs[worst].recording)
        return _Gap(round(values[best] - values[worst], 6), recorded, best, worst)

    between = ([row for row in rows if runs[row].policy in compared] for rows in rows_of.values())
    widest = [each for rows in rows_of.values() if (each := gap(rows)).size]
    of_compared = [each for rows in between if rows and (each := gap(rows)).size]
    chosen: list[_Gap] = []
    for pool in (widest, *[of_compared] * (MOST_SCENES - 1)):
        taken = {runs[each.best].trial for each in chosen}
        gaps = [each for each in pool if runs[each.best].trial not in taken]
        if gaps := gaps or [each for each in widest if runs[each.best].trial not in taken]:
            chosen.append(_most_telling(gaps, chosen, runs))

    def scene(each: _Gap) -> DifferingScene:
        best, worst = runs[each.best], runs[each.worst]
        others = (runs[row] for row in rows_of[best.trial] if row not in (each.best, each.worst))
        sides = _side(best, names), _side(worst, names)
        rest = tuple(_side(run, names) for run in others)
        return DifferingScene(best.trial, best.task, best.feedback, sides, rest)

    return tuple(map(scene, chosen))


def _most_telling(gaps: Sequence[_Gap], chosen: Sequence[_Gap], runs: Sequence[Run]) -> _Gap:
    """Pick the next scene. Three that tell the same story would teach little.

    So the last one has another winner if any has, and equal gaps go to a new task or winner.
    """
    stories = {(runs[each.best].policy, runs[each.best].task) for each in chosen}
    winners = {policy for policy, _ in stories}
    one_sided = len(chosen) == MOST_SCENES - 1 and len(winners) == 1

    def merit(gap: _Gap) -> tuple[bool, float, int, bool]:
        best = runs[gap.best]
        upset = one_sided and best.policy not in winners
        return upset, gap.size, gap.recorded, (best.policy, best.task) not in stories

    return max(gaps, key=merit)


def _side(run: Run, names: Mapping[str, str]) -> SceneSide:
    ticks = zip(run.conditions, run.conditions_met, strict=False)
    return SceneSide(
        policy=names[run.policy],
        side=run.side,
        rollout=run.recording and run.rollout,
        progress=run.progress,
        success=run.success,
        missed=tuple(condition for condition, met in ticks if not met),
        ending=run.ending,
        seconds=run.seconds,
        steps=run.steps,
        clamped_steps=run.clamped_steps,
    )
