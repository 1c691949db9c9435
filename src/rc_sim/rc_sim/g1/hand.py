"""Uses a Dex3 hand as a pincer: the thumb against both fingers. The figures are body.xml's."""

import math

import numpy as np

from rc_core.embodiment import Vector

_KNUCKLES = (0.0547, 0.0239)  # from the thumb's to the fingers': along the palm, and behind it
# Leaning this far from the palm's normal brings all three tips level.
_LEAN = math.atan2(_KNUCKLES[1], _KNUCKLES[0])
_FIRST_LINK = 0.0458
_THICKNESS = 0.011
_JOINTS = ('index_0', 'index_1', 'middle_0', 'middle_1', 'thumb_0', 'thumb_1', 'thumb_2')


class Dex3:
    """Poses the hand.

    Its opening is the angle by which the first links splay, with parallel tips.
    """

    def __init__(self, side: str) -> None:
        self.joints = tuple(f'{side}_{name}' for name in _JOINTS)
        self._sign = 1 if side == 'right' else -1

    def opening(self, width: float) -> float:
        splay = (width + _THICKNESS - math.hypot(*_KNUCKLES)) / _FIRST_LINK / 2
        return max(-_LEAN, math.asin(min(1.0, splay)))  # a knuckle bends to a right angle at most

    def pose(self, opening: float) -> Vector:
        curl = max(0.0, opening)  # a tip cannot bend backward
        finger = (math.pi / 2 - _LEAN - opening, curl)
        return np.multiply(self._sign, [*finger, *finger, 0, opening - _LEAN, -curl])

    def measure(self, positions: Vector) -> float:
        index, _, middle, _, _, thumb, _ = self._sign * positions
        return float(math.pi / 2 - max(index, middle) + thumb) / 2
