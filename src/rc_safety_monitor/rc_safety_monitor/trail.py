"""The last stretch of the arm's measured path: the one way back that is known to be clear."""

from collections import deque

import numpy as np

from rc_core.embodiment import Embodiment, Vector

SPACING = 0.02
LENGTH = 0.25


class Trail:
    """Distances are in radians, on whichever arm joint moved most."""

    def __init__(self, embodiment: Embodiment) -> None:
        self._arm = embodiment.mask('arm')
        self._poses: deque[Vector] = deque(maxlen=round(LENGTH / SPACING) + 2)

    def __bool__(self) -> bool:
        return len(self._poses) > 1

    def extend(self, measured: Vector) -> None:
        if not self._poses or self._distance(measured, self._poses[-1]) >= SPACING:
            self._poses.append(measured)

    def clear(self) -> None:
        self._poses.clear()

    def way_back(self, start: Vector) -> list[Vector]:
        """At most LENGTH long. Only arm joints move along it."""
        path, left = [start], LENGTH
        for pose in reversed(self._poses):
            leg = np.where(self._arm, pose - path[-1], 0.0)
            distance = self._distance(pose, path[-1])
            if distance >= left:
                return [*path, path[-1] + leg * left / distance]
            path.append(path[-1] + leg)
            left -= distance
        return path

    def _distance(self, a: Vector, b: Vector) -> float:
        return float(np.max(np.abs(a - b) * self._arm))
