"""Tells a motor that pushes from one that carries a load, for the monitor and the driver."""

import numpy as np
from numpy.typing import NDArray

from rc_core.embodiment import Embodiment, Vector

Mask = NDArray[np.bool_]

# A push is taken back over this many seconds, so that a load shows itself before it has sunk far.
RELIEF_TIME = 0.4
# Radians: no joint rests further from its command in free air, by sag and stiction together.
SLACK = 0.09
# Radians: a joint that goes back by less may only be taking up its play.
_PLAY = 0.03


def gives_way(lead: Vector, given: Vector, retreat: Vector) -> Mask:
    """Which joints go back with their commands, and so push against nothing that stays put.

    Such a joint carries a load, or its reading is offset. Its command led by `lead`, and has been
    taken back by `given`. The joint has gone back by `retreat`. All are in radians.
    """
    return retreat > np.maximum(given / 2, np.minimum(lead / 4, _PLAY))


def beyond(values: Vector, lower: Vector, upper: Vector) -> Vector:
    """How far each value lies above its range, or (negative) below it."""
    return values - np.clip(values, lower, upper)


def between(values: Vector, one_end: Vector | float, other_end: Vector) -> Vector:
    """Each value, clipped to the range between its two ends."""
    return np.clip(values, np.minimum(one_end, other_end), np.maximum(one_end, other_end))


def joint_list(embodiment: Embodiment, joints: Mask) -> str:
    return ', '.join(embodiment.joint_names[index] for index in np.flatnonzero(joints))
