"""Models the ways in which a robot may carry out a path of commands."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rc_core.embodiment import Vector

# After its commands have ended, the slowest joint is looked at with these shares of its way left.
_WAY_LEFT = np.array([0.7, 0.45, 0.25, 0.1])


class Route(NamedTuple):
    """Holds some poses of the robot from now on, a row for each."""

    poses: Vector
    steps: Vector  # the control steps that have passed by then
    path: Vector  # how far the commands have gone by then
    shares: Vector  # of that way, which each joint has gone


@dataclass(frozen=True)
class PromptCourse:
    """Models a robot in which each joint follows its commands at once, or not at all."""

    start: Vector
    follows: Vector  # 1 or 0 for each joint
    allowance: Vector  # m that are added to each pair's distance, before it is judged

    def route(self, path: Vector) -> Route:
        shares = self.follows[None].repeat(len(path), axis=0)
        return Route(self.start + shares * path, np.arange(float(len(path))), path, shares)


@dataclass(frozen=True)
class LaggingCourse:
    """Models joints that each close a fixed share of their lead a step, from where they are."""

    measured: Vector
    settled: Vector  # not the command, since the lead of a sagging or blocked joint never closes
    lags: Vector  # in control steps
    allowance: Vector

    def route(self, path: Vector) -> Route:
        left = self.lags / (1 + self.lags)  # of a lead, after one step
        # Rounded up to whole steps, so a short lag needs fewer poses.
        afterwards = np.unique(np.ceil(np.log(_WAY_LEFT) / np.log(left.max())))
        steps = np.concatenate([np.arange(len(path)), len(path) - 1 + afterwards])

        # The lead that the path adds to each joint's present one.
        added = np.zeros((len(steps), len(left)))
        for index in range(1, len(path)):
            added[index] = left * (added[index - 1] + path[index] - path[index - 1])
        added[len(path) :] = added[len(path) - 1] * left ** afterwards[:, None]
        path = path[np.minimum(np.arange(len(steps)), len(path) - 1)]

        fading = left ** steps[:, None]
        poses = self.settled + path - added - fading * (self.settled - self.measured)
        shares = 1 - np.divide(added, path, out=fading, where=path != 0)
        return Route(poses, steps, path, shares)


Course = PromptCourse | LaggingCourse
