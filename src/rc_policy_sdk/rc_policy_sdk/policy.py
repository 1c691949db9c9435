"""What a policy is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from rc_core.backend import Frame
from rc_core.embodiment import Vector


@dataclass(frozen=True, eq=False)
class Robot:
    """Each array has one value a joint, in the order of `joint_names`."""

    embodiment: str
    control_rate: float  # steps a second
    joint_names: tuple[str, ...]
    lower: Vector
    upper: Vector
    home: Vector
    kinds: tuple[str, ...]  # arm, gripper, finger or base


@dataclass(frozen=True, eq=False)
class Observation:
    instruction: str
    positions: Vector  # SI; a gripper runs from 0 (closed) to 1 (open)
    images: dict[str, Frame]  # by camera: height x width x RGB, uint8
    step: int  # steps executed so far
    robot: Robot


@dataclass(frozen=True, eq=False)
class Chunk:
    actions: ArrayLike  # steps x joints, or one step; may be empty if `done`
    relative: bool = False  # arm values are steps from the measured position; others are not
    done: bool = False  # end the rollout after these steps; the operator still judges


Policy = Callable[[Observation], ArrayLike | Chunk]
