"""Works out where braking takes each joint."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector


class Braking:
    """Predicts a stop: after one step, each joint slows by itself, as hard as the robot allows."""

    def __init__(self, robot: Embodiment) -> None:
        change = robot.vector('max_acceleration') / robot.control_rate**2
        # A base's joints are velocities, which drop to zero at once.
        self._change = np.where(robot.mask('base'), 1e9, change)

    def after(self, step: Vector) -> Vector:
        """The step that follows this one."""
        following: Vector = step - step.clip(-self._change, self._change)
        return following

    def lasts(self, step: Vector) -> Vector:
        """For how many steps each joint moves, this one included."""
        steps: Vector = np.ceil(np.abs(step) / self._change)
        return steps

    def gone(self, step: Vector, steps: Vector) -> Vector:
        """How far each joint has gone after so many steps, a row for each count."""
        moving = np.minimum(steps[:, None], self.lasts(step))
        gone: Vector = moving * (step - np.sign(step) * self._change * (moving - 1) / 2)
        return gone

    def path(self, step: Vector) -> Vector:
        """How far each joint has gone before this step, after it, and after each that follows."""
        return self.gone(step, np.arange(max(self.lasts(step).max(), 1.0) + 1))


def stoppable(ahead: Vector, change: Vector, horizon: int) -> Vector:
    """The largest forward step from which braking by `change` a step passes no target seen by then.

    `ahead` has a row for each step of the horizon, or one for all. This solves `Braking.gone`
    for its step.
    """
    room = np.maximum.accumulate(np.maximum(ahead, 0))
    steps = np.arange(1, horizon + 1)[:, None]
    largest: Vector = (room / steps + change * (steps - 1) / 2).min(axis=0)
    return largest
