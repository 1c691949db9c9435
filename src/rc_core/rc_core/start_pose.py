"""Defines a start pose, as a site's config, a task or a card gives it, and checks its limits."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from rc_core.embodiment import Embodiment, Joint, Vector
from rc_core.errors import UserError
from rc_core.models import Identifier, Model, Number, parse, unknown

_DECIMALS = 3
_TYPED_JOINT = re.compile(r'(\w+)\s*:\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)')


def _by_name(value: Any) -> Any:
    """Read a blank section, and the list that a ROS message has in place of a mapping."""
    if value is None or isinstance(value, dict):
        return value or {}
    if isinstance(value, Mapping):
        return dict(sorted(value.items()))  # a protobuf map has another order in each process
    if isinstance(value, list | tuple) and all(hasattr(joint, 'position') for joint in value):
        return {joint.name: joint.position for joint in value}
    raise ValueError("expected each joint's name and position, as in {shoulder_lift: -1.2}")


# Positions by joint, in SI. It may leave joints out.
StartPose = Annotated[dict[Identifier, Number], Field(max_length=64), BeforeValidator(_by_name)]


class WithStartPose(Model):
    """Gives a record a start pose. An empty one is not written, so it changes no card's version."""

    home: StartPose = Field(default={})

    @model_serializer(mode='wrap')
    def _leave_out_an_empty_pose(self, write: SerializerFunctionWrapHandler) -> Any:
        fields = write(self)
        if home := fields.pop('home', None):
            fields['home'] = home
        return fields

    def __hash__(self) -> int:
        return hash(json.dumps(self.model_dump(mode='json'), sort_keys=True))


def full_pose(robot: Embodiment, *poses: Mapping[str, float]) -> dict[str, float]:
    """Lay each pose over the robot's own home, in turn, and check the result against its limits."""
    full = {joint.name: joint.home for joint in robot.joints}
    for pose in poses:
        for name in pose.keys() - full.keys():
            raise UserError(f'home: {unknown("joint", name, full)}')
        full |= pose
    for joint in robot.joints:
        if problem := _problem(joint, full[joint.name]):
            raise UserError(f'home.{joint.name}: {problem}')
    return full


def pose_vector(robot: Embodiment, *poses: Mapping[str, float]) -> Vector:
    """Return `full_pose` in the order of the robot's joints."""
    return np.array(list(full_pose(robot, *poses).values()), dtype=np.float64)


def pose_from_reading(robot: Embodiment, positions: Iterable[float]) -> dict[str, float]:
    """Round measured positions, and bring them within the limits, which a limp arm may pass."""
    return {
        joint.name: min(max(round(float(position), _DECIMALS) + 0.0, joint.lower), joint.upper)
        for joint, position in zip(robot.joints, positions, strict=True)
        if joint.kind != 'base'
    }


def as_config(pose: Mapping[str, float]) -> str:
    """Write a pose as the line that a site's config or a card takes."""
    positions = (f'{name}: {np.format_float_positional(at, trim="0")}' for name, at in pose.items())
    return f'home: {{{", ".join(positions)}}}'


def read_pose(text: str) -> dict[str, float]:
    """Read a pose that is typed or pasted, with or without the `home:` and braces of a config."""
    listed = text.strip().removeprefix('home:').strip().strip('{}')
    pose: dict[str, float] = {}
    for item in filter(None, map(str.strip, re.split('[,\n]', listed))):
        if not (found := _TYPED_JOINT.fullmatch(item)):
            raise UserError(f'home: expected a joint and its position, not {item[:40]!r}')
        if found[1] in pose:
            raise UserError(f'home: {found[1]} is given twice')
        pose[found[1]] = float(found[2])
    return parse(WithStartPose, {'home': pose}).home


def _problem(joint: Joint, position: float) -> str:
    if joint.kind == 'base':
        return 'this is a velocity, which always starts at 0' if position else ''
    if joint.lower <= position <= joint.upper:
        return ''
    outside = f'{position:g} is outside its limits, {joint.lower:g} to {joint.upper:g}'
    if joint.kind == 'gripper':
        return f'{outside}. A gripper runs from 0 (closed) to 1 (open)'
    if abs(position) > max(math.pi, joint.upper, -joint.lower):
        in_radians = math.radians(position)
        return f'{outside} rad. If you mean {position:g} degrees, write {in_radians:.3f}'
    return f'{outside} rad'
