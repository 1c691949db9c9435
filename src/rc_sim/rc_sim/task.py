"""Defines the simulator's task: where its objects go, and how far it has come."""

from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Vector
from rc_core.records import Task
from rc_sim.rig import Rig

TASK = Task(
    instruction='Put the red cube on the green target',
    difficulty=3,
    conditions=(
        'The gripper touched the cube',
        'The cube was lifted off the table, or slid onto the target',
        'The cube was brought over the target',
        'The cube is released and at rest, with its middle on the target',
    ),
)

_LIFTED = 0.01  # m under the cube's lowest corner
_AT_REST = 0.005  # m/s at its fastest corner


def timed_task(rig: Rig) -> Task:
    return TASK.model_copy(update={'timeout_steps': rig.timeout_steps})


@dataclass(frozen=True)
class Layout:
    """Says where the cube and the target start."""

    cube: Vector  # x and y
    cube_yaw: float
    target: Vector


def draw_layout(rig: Rig, seed: int) -> Layout:
    """Cube and target within one arm's reach, and too far apart for a nudge to do the task."""
    rng = np.random.default_rng(seed % 2**64)
    arm = rig.arms[rng.integers(len(rig.arms))]
    while True:
        radii = rng.uniform(*rig.reach, size=(2, 1))
        bearings = rng.uniform(-rig.sweep, rig.sweep, size=(2, 1))
        cube, target = arm.pivot + radii * np.hstack([np.cos(bearings), np.sin(bearings)])
        if np.linalg.norm(cube - target) > rig.target_radius + 2 * rig.cube_side:
            return Layout(cube, rng.uniform(0, np.pi / 2), target)


@dataclass(frozen=True)
class CubeState:
    """Holds what the task's conditions need to know of the cube."""

    clearance: float  # m above the table
    speed: float
    over_target: bool
    touches_finger: bool
    touches_robot: bool


class Progress:
    """Follows the task's conditions. The first three stay met, and the last only while it holds."""

    def __init__(self) -> None:
        self.met = (False, False, False, False)

    def update(self, cube: CubeState) -> None:
        touched, lifted, brought, _ = self.met
        aloft = cube.clearance > _LIFTED
        done = cube.over_target and not (aloft or cube.touches_robot) and cube.speed < _AT_REST
        brought = brought or cube.over_target
        self.met = (
            touched or cube.touches_finger or done,
            lifted or aloft or brought,
            brought,
            done,
        )
