"""Makes an `Arm` of any chain of hinges, and a hand that closes evenly from both sides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from rc_core.embodiment import Vector
from rc_sim.chain import Chain


class Hand(Protocol):
    """Converts between a width, the hand's own measure of opening, and its joints' positions."""

    @property
    def joints(self) -> tuple[str, ...]: ...

    def opening(self, width: float) -> float: ...

    def pose(self, opening: float) -> Vector: ...

    def measure(self, positions: Vector) -> float:
        """The opening that its joints' positions amount to."""


@dataclass(frozen=True)
class ParallelGripper:
    """Models a hand with one joint, whose opening is a share of its stroke."""

    joints: tuple[str]
    stroke: float  # m

    def opening(self, width: float) -> float:
        return min(1.0, width / self.stroke)

    def pose(self, opening: float) -> Vector:
        return np.array([opening])

    def measure(self, positions: Vector) -> float:
        return float(positions[0])


class ChainArm:
    """Solves an arm's poses numerically, from its MJCF."""

    def __init__(
        self,
        model: Path,
        site: str,
        ready: Mapping[str, float],
        hand: Hand,
        pivot: tuple[float, float] = (0, 0),
        mount: tuple[str, tuple[float, float]] = ('', (0, 0)),
    ) -> None:
        """The fingers meet at `site`: they close along its x axis, and point along its z axis.

        `ready` has the arm's joints in order, holding the hand over the table ahead of `pivot`.
        `mount` is the prefix, and the x and y, with which a station attaches this model.
        """
        prefix, place = mount
        self._chain = Chain(model, site, list(ready))
        self._ready = np.array(list(ready.values()))
        self._hand = hand
        self._origin = np.append(place, 0)
        self.joints = tuple(prefix + name for name in (*ready, *hand.joints))
        self.pivot: Vector = np.add(place, pivot, dtype=np.float64)
        closing = self._chain.forward(self._ready).axes[:, 0]
        self._ready_heading = math.atan2(closing[1], closing[0])

    def keep_within(self, joint: str, lower: float, upper: float) -> None:
        self._chain.keep_within(self.joints.index(joint), lower, upper)

    def easy_heading(self, place: Vector) -> float:
        x, y = place - self.pivot
        return self._ready_heading + math.atan2(y, x)

    def opening(self, width: float) -> float:
        return self._hand.opening(width)

    def measure_opening(self, positions: Vector) -> float:
        return self._hand.measure(positions[len(self._ready) :])

    def pose(self, point: Vector, heading: float, opening: float, gap: float) -> Vector:
        """Both sides of the hand move, so `point` is midway between them whatever the `gap`."""
        cos, sin = math.cos(heading), math.sin(heading)
        axes = np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]])
        angles = self._chain.inverse(point - self._origin, axes, self._ready)
        return np.append(angles, self._hand.pose(opening))
