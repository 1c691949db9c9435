"""Describes a robot's shape and what stands around it. Lengths are metres in its base frame."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from rc_core.errors import UserError
from rc_core.models import Identifier, Model, Number

MAX_BOXES = 32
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
    """The level top of the table, with everything beneath it."""

    height: Annotated[Number, _within(2)]
    # The x at which the table begins, for a robot that stands before it.
    edge: Annotated[Number, _within(2)] | None = None

    @model_validator(mode='before')
    @classmethod
    def _check_form(cls, data: object) -> object:
        if isinstance(data, str | int | float | list):
            raise ValueError('write {height: ...}, in metres')
        return data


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
