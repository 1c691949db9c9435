"""Remembers the arm's last measured poses, the one way back that is known to be clear."""

from collections import deque

import numpy as np

from rc_core.embodiment import Embodiment, Vector

SPACING = 0.02
LENGTH = 0.25
# An arm that is further than this from the trail's end was moved by something else.
STRAYED = 0.06


class Trail:
    """Keeps the poses. Distances are in radians, on whichever arm joint moved most."""

    def __init__(self, embodiment: Embodiment) -> None:
        self._arm = embodiment.mask('arm')
        self._poses: deque[Vector] = deque(maxlen=2 * round(LENGTH / SPACING))

    def leads_back_from(self, pose: Vector) -> bool:
        return len(self._poses) > 1 and self._distance(pose, self._poses[-1]) <= STRAYED

    def extend(self, measured: Vector) -> None:
        self._erase_retraced(measured)
        if not self._poses or self._distance(measured, self._poses[-1]) >= SPACING:
            self._poses.append(measured)

    def clear(self) -> None:
        self._poses.clear()

    def way_back(self, start: Vector) -> list[Vector]:
        """Return a path of at most LENGTH, along which only arm joints move."""
        self._erase_retraced(start)
        path, left = [start], LENGTH
        for pose in reversed(self._poses):
            leg = np.where(self._arm, pose - path[-1], 0.0)
            distance = self._distance(pose, path[-1])
            if distance >= left:
                return [*path, path[-1] + leg * left / distance]
            path.append(path[-1] + leg)
            left -= distance
        return path

    def _erase_retraced(self, pose: Vector) -> None:
        """Drop the poses that the arm has sprung back from, or it would back off into them."""
        poses = self._poses
        while len(poses) > 1:
            moved = (pose - poses[-1]) * self._arm
            backward = poses[-2] - poses[-1]
            if not np.dot(moved, backward) > 0:
                return
            poses.pop()

    def _distance(self, a: Vector, b: Vector) -> float:
        return float(np.max(np.abs(a - b) * self._arm))
