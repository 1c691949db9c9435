"""Takes the median of a sensor's latest readings, which a stray wrong reading cannot move."""

from collections import deque

import numpy as np

from rc_core.embodiment import Vector

WINDOW = 5  # readings, of which any two may be wrong


class MedianFilter:
    """Filters each element of an array by itself. One thread adds, and any may take the value."""

    def __init__(self) -> None:
        self._readings: deque[Vector] = deque(maxlen=WINDOW)
        self.value: Vector | None = None  # None until the window is full

    def add(self, reading: Vector) -> None:
        if not np.isfinite(reading).all():
            return
        self._readings.append(reading)
        if len(self._readings) == WINDOW:
            # Several times faster than np.median.
            self.value = np.sort(self._readings, axis=0)[WINDOW // 2]

    def clear(self) -> None:
        self._readings.clear()
        self.value = None
