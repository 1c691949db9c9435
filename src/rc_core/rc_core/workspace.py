"""Describes a robot's shape and what stands around it. Lengths are metres in its base frame."""

import math
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator, model_validator

from rc_core.errors import UserError
from rc_core.models import Identifier, Model, Number

MAX_BOXES = 32
MAX_HANDS = 4
MAX_RISER = 0.5  # m between the table and the base of a robot that stands on it


def _within(limit: float) -> AfterValidator:
    def check(length: float) -> float:
        if abs(length) > limit:
            raise ValueError(
                f"{length:g} m is over {limit:g} m from the robot's base: give lengths in metres, "
                'not in centimetres or millimetres'
            )
        return length

    return AfterValidator(check)


_Metres = Annotated[Number, _within(5)]
_Point = tuple[_Metres, _Metres, _Metres]


class Surface(Model):
    """Describes the level top of the table, with everything beneath it."""

    height: Annotated[Number, _within(2)]
    # The x at which the table begins, for a robot that stands before it.
    edge: Annotated[Number, _within(2)] | None = None

    @model_validator(mode='before')
    @classmethod
    def _check_form(cls, data: object) -> object:
        if isinstance(data, str | int | float | list):
            raise ValueError('write {height: ...}, in metres')
        # YAML reads {height: 0,03} as a height of 0 and a key 3.
        if isinstance(data, dict) and any(isinstance(key, int) for key in data):
            raise ValueError('write lengths with a decimal point, not a comma')
        return data


class Box(Model):
    """Describes a keep-out box by two opposite corners. Its sides follow the axes."""

    lower: _Point
    upper: _Point

    @model_validator(mode='after')
    def _check_corners(self) -> 'Box':
        for axis, lower, upper in zip('xyz', self.lower, self.upper, strict=True):
            if lower >= upper:
                raise ValueError(f'lower must be below upper, and is not in {axis}')
        return self


class Mount(Model):
    """Says where an arm's base stands upright, and how far it is turned left from facing x."""

    position: tuple[
        Annotated[Number, _within(2)],
        Annotated[Number, _within(2)],
        Annotated[Number, _within(MAX_RISER)],
    ]
    yaw: Number = 0.0

    @field_validator('yaw')
    @classmethod
    def _check_radians(cls, yaw: float) -> float:
        # With some room, for a half turn that is rounded up.
        if abs(yaw) > math.pi + 0.01:
            raise ValueError(
                f'{yaw:g} rad is over half a turn: give it in radians, from -3.14 to 3.14, '
                'not in degrees'
            )
        return yaw


class Workspace(Model):
    """Lists what the robot must not hit. A robot with a shape needs a surface to move."""

    surface: Surface | None = None
    keep_out: dict[Identifier, Box] = Field(default={}, max_length=MAX_BOXES)
    # By the arm's name. Without any, the arms stand where the robot's shape has them.
    mounts: dict[str, Mount] = Field(default={})


class GripperEnds(Model):
    """Holds a gripper joint's positions at the ends of its travel, in that joint's own unit."""

    closed: Number
    open: Number

    @model_validator(mode='after')
    def _check_travel(self) -> 'GripperEnds':
        if self.closed == self.open:
            raise ValueError('closed and open must differ')
        return self


class UrdfHand(Model):
    """Names the link whose pose a policy may send, and the joints that move to reach it."""

    link: str
    joints: Annotated[tuple[Identifier, ...], Field(min_length=1, max_length=64)]

    @model_validator(mode='before')
    @classmethod
    def _check_form(cls, data: object) -> object:
        if isinstance(data, str):
            raise ValueError('write {link: LINK, joints: [JOINT, ...]}')
        return data


class ShapeSource(Model):
    """Holds the `shape` section of an embodiment file."""

    urdf: Path | None = None  # the shipped robots need none
    # The simulator's table, and a real one too if the robot stands on it.
    surface: Surface = Surface(height=0)
    stands_on_surface: bool = False
    packages: dict[str, Path] = Field(default={})  # the folder of each package:// name
    joint_names: dict[str, str] = Field(default={})  # the URDF's name for an embodiment's joint
    grippers: dict[str, GripperEnds] = Field(default={})
    fixed_joints: dict[str, Number] = Field(default={})  # where the URDF's other joints stay
    hands: dict[Identifier, UrdfHand] = Field(default={}, max_length=MAX_HANDS)

    @model_validator(mode='before')
    @classmethod
    def _check_form(cls, data: object) -> object:
        if isinstance(data, str):
            raise ValueError('write {urdf: PATH}')
        return data

    @model_validator(mode='after')
    def _check_urdf(self) -> 'ShapeSource':
        for key in ('packages', 'joint_names', 'grippers', 'fixed_joints', 'hands'):
            if getattr(self, key) and self.urdf is None:
                raise ValueError(f'{key} describes a URDF, so give `urdf` too')
        return self

    def __hash__(self) -> int:
        # Mappings have no hash, and an embodiment must have one.
        return hash((self.urdf, self.surface))

    def fitted(self, surface: Surface) -> Surface:
        """Check a site's surface against this robot, and fill in a missing edge."""
        if self.stands_on_surface and abs(surface.height - self.surface.height) > MAX_RISER:
            raise UserError(
                f'surface.height: {surface.height:g} m is over {MAX_RISER:g} m from the base of a '
                'robot that stands on its table: give it in metres, not in centimetres'
            )
        if surface.edge is None:
            return Surface(height=surface.height, edge=self.surface.edge)
        return surface
