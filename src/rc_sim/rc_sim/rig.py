"""Defines what differs between simulated robots, and what a policy may know about its table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from rc_core.embodiment import Vector

IMAGE_WIDTH = 320
IMAGE_HEIGHT = 240


@dataclass(frozen=True)
class Camera:
    """Models an upright pinhole camera, in the table's frame. The table's top is z = 0."""

    name: str
    position: tuple[float, float, float]
    looks_at: tuple[float, float, float]
    vertical_field: float  # rad

    @property
    def axes(self) -> Vector:
        """Rows: the picture's right, its down, and the line of sight."""
        forward = np.subtract(self.looks_at, self.position)
        right = np.cross(forward, (0, 0, 1))
        axes = np.array([right, np.cross(forward, right), forward], dtype=np.float64)
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        return axes

    def project(self, points: Vector) -> Vector:
        """Where points appear: right of and below the picture's centre, at unit depth."""
        seen = (points - self.position) @ self.axes.T
        return np.asarray(seen[..., :2] / seen[..., 2:])

    def locate(self, spot: Vector, height: float) -> Vector:
        """The x and y of the point at this height that appears at this spot."""
        ray = np.append(spot, 1) @ self.axes
        return np.asarray(self.position + ray * (height - self.position[2]) / ray[2])[:2]


class Arm(Protocol):
    """Solves an arm's own kinematics, for a gripper that points straight down."""

    @property
    def joints(self) -> tuple[str, ...]:
        """Its own, the gripper's too, in the order of the positions below."""

    @property
    def pivot(self) -> Vector:
        """The x and y about which it sweeps over the table."""

    def easy_heading(self, place: Vector) -> float:
        """The heading at this x and y that leaves the wrist in the middle of its travel."""

    def opening(self, width: float) -> float:
        """How far the gripper is open, on its own scale, with its fingertips this far apart."""

    def measure_opening(self, positions: Vector) -> float: ...

    def pose(self, point: Vector, heading: float, opening: float, gap: float) -> Vector:
        """Joint positions that hold `point` between the fingers, `gap` from the first of them.

        The fingers close along `heading`, in rad from the x axis.
        """


@dataclass(frozen=True)
class Standing:
    """Places the table of a robot that stands on the floor, and is not bolted to it."""

    table_edge: float  # its x
    table_height: float


@dataclass(frozen=True)
class Rig:
    """Describes a robot at its table. Lengths are in metres."""

    # MJCF: a joint and a servo named for each joint of the embodiment, and the bodies below. Its
    # cameras are named as the embodiment's, perhaps with '_camera' after.
    model: Path
    fingers: tuple[str, ...]
    arms: tuple[Arm, ...]
    camera: Camera  # the policies' view, which is added to a model that lacks it
    cube_side: float
    target_radius: float
    # Objects lie this far from one arm's pivot, and up to this many rad to either side.
    reach: tuple[float, float]
    sweep: float
    # Forces on the table, in N, that count as a collision: at once, and when kept up.
    hard_push: float
    firm_push: float
    timeout_steps: int
    standing: Standing | None = None
    impedance: bool = False  # whether it is a Franka under DROID's impedance controller

    def nearest_arm(self, place: Vector) -> Arm:
        return min(self.arms, key=lambda arm: float(np.linalg.norm(place - arm.pivot)))
