"""Plots what a policy asked of each joint, what the safety layer sent, and what was measured."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rc_arena.summary.plots import Axis, points_of
from rc_core.playback.steps import Steps

MOST_JOINTS = 8
_LEAST_RANGE = 0.1  # or a joint at rest would show its noise, enlarged


@dataclass(frozen=True)
class JointPlot:
    """Holds one joint's three lines, as points in a square of 100 by 100."""

    joint: str
    low: float
    high: float
    asked: str
    sent: str
    measured: str


@dataclass(frozen=True)
class JointPlots:
    """Holds the plots of one rollout, which run from 0 to `seconds` on its video's clock."""

    seconds: float
    joints: tuple[JointPlot, ...]
    other_joints: int


def plot_joints(rollouts: Mapping[str, Steps]) -> dict[str, JointPlots]:
    """Plot a scene's rollouts on the same axes. Of many joints, take those that moved most."""
    if not rollouts:
        return {}
    ranges: dict[str, tuple[float, float]] = {}
    for steps in rollouts.values():
        values = np.vstack([steps.asked, steps.sent, steps.measured])
        for joint, low, high in zip(steps.joint_names, values.min(0), values.max(0), strict=True):
            known = ranges.get(joint, (low, high))
            ranges[joint] = float(min(low, known[0])), float(max(high, known[1]))
    shown = sorted(ranges, key=lambda joint: ranges[joint][0] - ranges[joint][1])[:MOST_JOINTS]
    time = Axis(0, max(0.1, *(float(steps.seconds.max()) for steps in rollouts.values())), ())

    def plot(steps: Steps, column: int) -> JointPlot:
        low, high = ranges[joint := steps.joint_names[column]]
        room = max(0, _LEAST_RANGE - (high - low)) / 2
        y = Axis(low - room, high + room, ())
        lines = (
            points_of(np.column_stack([steps.seconds, line[:, column]]).tolist(), time, y)
            for line in (steps.asked, steps.sent, steps.measured)
        )
        return JointPlot(joint, y.low, y.high, *lines)

    plots = {}
    for rollout, steps in rollouts.items():
        joints = tuple(plot(steps, n) for n, name in enumerate(steps.joint_names) if name in shown)
        plots[rollout] = JointPlots(time.high, joints, len(steps.joint_names) - len(joints))
    return plots
