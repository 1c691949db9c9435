"""Tells from motors' temperatures which joints are too hot."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rc_embodiment_drivers.backends.median_filter import MedianFilter

COOLING = 10.0  # degrees Celsius below its limit, at which a hot sensor has cooled


class OverheatWatch:
    """Counts a joint as too hot from when any sensor reaches its limit until all have cooled.

    Temperatures and limits are in degrees Celsius, with a row for each joint and a column for each
    of its sensors. One row of limits stands for every joint.
    """

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._filter = MedianFilter()
        self._hot = np.zeros((len(joints), 1), dtype=bool)
        self.overheated: tuple[str, ...] = ()

    def add(self, temperatures: ArrayLike, limits: ArrayLike) -> None:
        self._filter.add(np.array(temperatures, dtype=np.float64))
        if self._filter.value is None:
            return
        excess = self._filter.value - np.asarray(limits)
        self._hot = np.where(self._hot, excess > -COOLING, excess >= 0)
        self.overheated = tuple(self._joints[i] for i in np.flatnonzero(self._hot.any(axis=1)))
