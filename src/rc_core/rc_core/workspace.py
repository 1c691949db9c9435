"""Describes a robot's shape and what stands around it. Lengths are metres in its base frame."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from rc_core.models import Identifier, Model, Number

MAX_BOXES = 32

# No robot reaches further, so a larger number is in centimetres or millimetres.
_Metres = Annotated[Number, Field(ge=-5, le=5)]
_Point = tuple[_Metres, _Metres, _Metres]


class Surface(Model):
    """The level top of the table, with everything beneath it."""

    height: Annotated[Number, Field(ge=-2, le=2)]
    # The x at which the table begins, for a robot that stands before it.
    edge: _Metres | None = None


class Box(Model):
    """A box that the robot keeps out of, by two opposite corners. Its sides follow the axes."""

    lower: _Point
    upper: _Point

    @model_validator(mode='after')
    def _check_corners(self) -> 'Box':
        for axis, lower, upper in zip('xyz', self.lower, self.upper, strict=True):
            if lower >= upper:
                raise ValueError(f'lower must be below upper, and is not in {axis}')
        return self


class Workspace(Model):
    """What the robot must not hit. A robot with a shape does not move until it has a surface."""

    surface: Surface | None = None
    keep_out: dict[Identifier, Box] = Field(default={}, max_length=MAX_BOXES)


class ShapeSource(Model):
    """The `shape` section of an embodiment file."""

    urdf: Path | None = None  # the shipped robots need none
    # The simulator's table, and a real one too if the robot stands on it.
    surface: Surface = Surface(height=0)
    stands_on_surface: bool = False
