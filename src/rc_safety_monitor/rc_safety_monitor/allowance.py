"""Keeps count of the motion that a rollout's steps have paid for, since waiting costs no step."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector


class Allowance:
    """Chases the targets as fast as the limits allow, and moves only when a step is spent."""

    def __init__(self, embodiment: Embodiment, start: Vector) -> None:
        period = 1 / embodiment.control_rate
        speed_limit = embodiment.vector('max_speed') * period
        self._max_step = np.minimum(embodiment.vector('max_step'), speed_limit)
        self._max_change = embodiment.vector('max_acceleration') * period**2
        self._max_lead = embodiment.vector('max_lead')
        self._reached = start
        self._step = np.zeros_like(start)

    def spend_step(self, target: Vector, command: Vector) -> None:
        way = target - self._reached
        fastest = np.maximum(self._step * np.sign(way), 0) + self._max_change
        most = np.minimum(fastest, self._max_step)
        self._step = way.clip(-most, most)
        # An arm that is held up saves no motion for later.
        self._reached = (self._reached + self._step).clip(
            command - self._max_lead, command + self._max_lead
        )

    def nearest_to(self, target: Vector, resting_pose: Vector) -> Vector:
        """Return how far toward a target an arm may go that could brake by `resting_pose`."""
        ends = np.sort([self._reached, resting_pose], axis=0)
        nearest: Vector = target.clip(*ends)
        return nearest
