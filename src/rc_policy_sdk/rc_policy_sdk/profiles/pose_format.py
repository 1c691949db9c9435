"""Defines the `poses` section of a profile."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from rc_core.models import Model, Number
from rc_policy_sdk.profiles.rotations import ROTATIONS, RotationForm, RotationName

METRES = {'metres': 1.0, 'centimetres': 0.01, 'millimetres': 0.001}

_Length = Annotated[Number, Field(ge=-1, le=1)]
_Angle = Annotated[Number, Field(ge=-6.3, le=6.3)]
_Step = Annotated[Number, Field(gt=0, le=1000)]


class Tool(Model):
    """Places the frame that a model moves, within its hand's frame, in metres and radians."""

    position: tuple[_Length, _Length, _Length] = (0, 0, 0)
    roll_pitch_yaw: tuple[_Angle, _Angle, _Angle] = (0, 0, 0)


class PoseFormat(Model):
    """Says how a model writes a hand's pose: three lengths, and then a rotation."""

    # hand: actions count from the tool's own pose, and go along its own axes.
    frame: Literal['base', 'hand']
    rotation: RotationName
    lengths: Literal['metres', 'centimetres', 'millimetres']
    angles: Literal['radians', 'degrees'] | None = None
    origin: Literal['robot', 'arm'] | None = None  # whose base, if each arm has its own
    tools: dict[str, Tool] = Field(default_factory=dict)
    # What a velocity of length 1 makes, in `lengths` and `angles`. Without them, it is the step.
    shift_step: _Step | None = None
    turn_step: _Step | None = None

    @model_validator(mode='after')
    def _check(self) -> 'PoseFormat':
        if self.form.in_angles and self.angles is None:
            raise ValueError(f'say whether {self.rotation} is in `angles: radians` or `degrees`')
        if (self.turn_step is not None) != (self.shift_step is not None and self.form.in_angles):
            raise ValueError('turn_step goes with shift_step, for a rotation that is three angles')
        return self

    @property
    def form(self) -> RotationForm:
        return ROTATIONS[self.rotation]

    @property
    def size(self) -> int:
        return 3 + self.form.size
