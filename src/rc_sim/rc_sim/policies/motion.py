"""Plans joint-space moves that keep to an embodiment's limits."""

import math

import numpy as np

from rc_core.embodiment import Embodiment, Vector


class Path:
    """Collects straight moves from rest to rest, with a row for each control step."""

    def __init__(self, embodiment: Embodiment, start: Vector, pace: float) -> None:
        """`pace` is the share of the speed and acceleration limits that moves use."""
        self._rate = rate = embodiment.control_rate
        full_step = np.minimum(embodiment.vector('max_step'), embodiment.vector('max_speed') / rate)
        self._max_step = pace * full_step
        self._max_change = pace * embodiment.vector('max_acceleration') / rate**2
        self._range = embodiment.vector('lower'), embodiment.vector('upper')
        self._lag = float(np.mean(embodiment.response.lag)) if embodiment.response else 0.0
        self._rows = [start.clip(*self._range)]

    def move(self, pose: Vector) -> None:
        start = self._rows[-1]
        way = pose.clip(*self._range) - start
        # Half a cosine wave peaks at pi / 2 times its mean speed.
        for_speed = np.max(abs(way) / self._max_step) * np.pi / 2
        for_acceleration = np.sqrt(np.max(abs(way) / self._max_change) / 2) * np.pi
        steps = math.ceil(max(for_speed, for_acceleration))
        shares = (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:])) / 2
        self._rows.extend(start + np.outer(shares, way))
        # A move that turns straight back would double the acceleration.
        self._rows.append(self._rows[-1])

    def wait(self, seconds: float) -> None:
        self._rows.extend([self._rows[-1]] * round(seconds * self._rate))

    def settle(self) -> None:
        """Wait for an arm that responds softly, and so trails its targets."""
        self.wait(2 * self._lag)

    def take(self) -> Vector:
        """The steps added since the last call."""
        steps, self._rows = self._rows[1:], self._rows[-1:]
        return np.array(steps)
