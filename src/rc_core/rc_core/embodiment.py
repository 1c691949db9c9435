"""Reads a robot's data file: its joints in order, their limits, its rate, home and cameras."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from rc_core.errors import UserError
from rc_core.models import Identifier, Model, Number, parse, read_yaml, unknown
from rc_core.workspace import ShapeSource
from rc_core.yaml_files import names_a_yaml_file

Vector = NDArray[np.float64]

# arm: an angle. gripper: 0 (closed) to 1 (open). finger: an angle of a hand, open at its `home`.
# base: a velocity of the whole robot, so its `max_speed` limits the base's acceleration.
Kind = Literal['arm', 'gripper', 'finger', 'base']

LIMIT_UNITS = {
    'lower': 'rad',
    'upper': 'rad',
    'max_step': 'rad per control step',
    'max_speed': 'rad/s',
    'max_acceleration': 'rad/s^2',
    'max_lead': 'rad from the measured position',
}

# Limits that are tighter than these are mistakes, and would take the monitor too long to work out.
MAX_BRAKING_TIME = 10.0  # s from full speed to rest
MAX_TRAVEL_TIME = 1000.0  # s from one end of a joint's range to the other

# A base velocity this many m/s or rad/s out of range is only clamped, also where walking is off.
_MOST_CLAMPED_VELOCITY = 2.0

_Positive = Annotated[Number, Field(gt=0)]
_Seconds = Annotated[Number, Field(gt=0, le=2)]
_SHIPPED = Path(__file__).with_name('embodiments')


class JointLimits(Model):
    """Holds the limits of one joint, in its own unit and seconds."""

    name: Identifier
    lower: Number
    upper: Number
    max_step: _Positive
    max_speed: _Positive
    max_acceleration: _Positive
    max_lead: _Positive


class Joint(JointLimits):
    """Describes one joint: its limits, its kind and its home position."""

    home: Number  # where it starts, unless a site or a task has a start pose of its own
    park: Number | None = None  # where it rests when the power goes off, if not at home
    kind: Kind = 'arm'

    @model_validator(mode='after')
    def _check_range(self) -> 'Joint':
        if self.lower >= self.upper:
            raise ValueError(f'{self.name}: lower must be below upper')
        if not self.lower <= self.home <= self.upper:
            raise ValueError(f'{self.name}: its limits must include its home, {self.home}')
        if self.kind == 'base' and self.home != 0:
            raise ValueError(f'{self.name}: a base velocity is at home when it is 0')
        if self.kind == 'gripper' and (self.lower < 0 or self.upper > 1):
            raise ValueError(f'{self.name}: a gripper runs from 0 (closed) to 1 (open)')
        return self


class Response(Model):
    """Describes how a soft arm answers a command. rc_safety_monitor.response gives the equation."""

    inertia: _Seconds  # in which a joint's speed dies away to 1/e
    # These have a value for each arm joint, in order.
    lag: tuple[_Seconds, ...]  # by which it trails a target that moves steadily
    friction: tuple[Annotated[Number, Field(ge=0, le=1)], ...]  # rad of lead that friction uses up
    # The soft arm's stiffness, as a share of that of the trajectory controller that drives it.
    stiffness: Annotated[Number, Field(ge=0.1, le=1)] = 1.0


class Embodiment(Model):
    """Describes one type of robot, as its embodiment file does."""

    format: Literal[1]
    name: Identifier
    # Below 10 Hz the driver's timeout would fall between two commands.
    control_rate: Annotated[float, Field(ge=10, le=200)]
    cameras: Annotated[tuple[Identifier, ...], Field(min_length=1, max_length=8)]
    joints: Annotated[tuple[Joint, ...], Field(min_length=1, max_length=64)]
    shape: ShapeSource | None = None
    response: Response | None = None
    # Folded a little further than it parks, it lies on its own links, and may start from there.
    rests_on_itself: bool = False

    @model_validator(mode='after')
    def _check_names(self) -> 'Embodiment':
        for names in (self.cameras, self.joint_names):
            for name in names:
                if names.count(name) > 1:
                    raise ValueError(f'{name!r} is listed twice')
        return self

    @model_validator(mode='after')
    def _check_response(self) -> 'Embodiment':
        count = self.mask('arm').sum()
        if self.response and not len(self.response.lag) == len(self.response.friction) == count:
            raise ValueError(f'response: lag and friction need {count} values, one an arm joint')
        return self

    @model_validator(mode='after')
    def _check_limits(self) -> 'Embodiment':
        for joint in self.joints:
            speed = min(joint.max_speed, joint.max_step * self.control_rate)
            if speed > joint.max_acceleration * MAX_BRAKING_TIME:
                raise ValueError(
                    f'{joint.name}: with a max_acceleration of {joint.max_acceleration:g}, it '
                    f'would take over {MAX_BRAKING_TIME:g} s to brake: raise it or lower max_speed'
                )
            if joint.upper - joint.lower > speed * MAX_TRAVEL_TIME:
                raise ValueError(
                    f'{joint.name}: at {speed:g} rad/s, it would take over {MAX_TRAVEL_TIME:g} s '
                    'to cross its range: raise max_speed or max_step'
                )
        return self

    @property
    def parking_pose(self) -> Vector:
        """As near to each joint's `park` as its limits allow."""
        pose = [joint.home if joint.park is None else joint.park for joint in self.joints]
        return np.clip(np.array(pose), self.vector('lower'), self.vector('upper'))

    @property
    def step_share(self) -> float:
        """The share of a relative step that the arm covers once it moves steadily."""
        if self.response is None:
            return 1.0
        return min(1 / (float(np.mean(self.response.lag)) * self.control_rate), 1.0)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    def mask(self, *kinds: Kind) -> NDArray[np.bool_]:
        return np.array([joint.kind in kinds for joint in self.joints])

    def vector(self, field: str) -> Vector:
        """One numeric field of every joint, in order."""
        return np.array([getattr(joint, field) for joint in self.joints], dtype=np.float64)

    def in_wrong_units(self, rows: Vector, steps: bool) -> str | None:
        """The first joint whose values are too far out to clamp. `steps` is the arms' mode."""
        lower, upper = self.vector('lower'), self.vector('upper')
        absolute = ~self.mask('arm') | (not steps)
        beyond = np.where(absolute, np.maximum(lower - rows, rows - upper), np.abs(rows))
        allowed = np.where(self.mask('base'), _MOST_CLAMPED_VELOCITY, (upper - lower) / 2)
        wrong = (beyond > allowed).any(axis=0)
        return self.joint_names[int(wrong.argmax())] if wrong.any() else None

    def with_cameras(self, names: Iterable[str]) -> 'Embodiment':
        """The same robot with a site's own cameras. Without any, it keeps its usual ones."""
        return parse(Embodiment, {**dict(self), 'cameras': tuple(names) or self.cameras})

    def standing_still(self) -> 'Embodiment':
        """The same robot, with every base velocity limited to zero."""
        joints = tuple(
            joint.model_copy(update={'lower': 0.0, 'upper': 0.0}) if joint.kind == 'base' else joint
            for joint in self.joints
        )
        return self.model_copy(update={'joints': joints})

    def tightened(self, limits: Mapping[str, Mapping[str, float]]) -> 'Embodiment':
        """Apply a site's own limits, by joint and then by limit. None may be looser."""
        joints = {joint.name: joint.model_dump() for joint in self.joints}
        for name, changes in limits.items():
            if name not in joints:
                raise UserError(f'limits: {unknown("joint", name, joints)}')
            for limit, value in changes.items():
                if limit not in LIMIT_UNITS:
                    raise UserError(f'limits.{name}: {unknown("limit", limit, LIMIT_UNITS)}')
                own = joints[name][limit]
                if value < own if limit == 'lower' else value > own:
                    raise UserError(
                        f"limits.{name}.{limit}: {value} is looser than the robot's own {own}; "
                        'a site may only tighten limits'
                    )
                joints[name][limit] = value
        checked = tuple(parse(Joint, joint, f'limits.{name}') for name, joint in joints.items())
        return parse(Embodiment, {**dict(self), 'joints': checked}, 'limits')


def shipped_embodiments() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob('*.yaml'))


def _read_own_embodiment(path: Path) -> Embodiment:
    robot = read_yaml(Embodiment, path)
    shape, inherited = robot.shape, {}
    if shape and shape.urdf:
        shape = shape.model_copy(update={'urdf': path.absolute().parent / shape.urdf.expanduser()})
    if robot.name in shipped_embodiments():
        # An edited copy of a shipped robot's file is still that robot.
        shipped = load_embodiment(robot.name)
        if robot.joint_names == shipped.joint_names:
            shape = shape or shipped.shape
            unset = {'response', 'rests_on_itself'} - robot.model_fields_set
            inherited = {key: getattr(shipped, key) for key in unset}
    return robot.model_copy(update={'shape': shape, **inherited})


def load_embodiment(name_or_path: str) -> Embodiment:
    """Read a shipped embodiment by its name, or any other by the path of its YAML file."""
    if names_a_yaml_file(name_or_path):
        return _read_own_embodiment(Path(name_or_path))
    if name_or_path not in shipped_embodiments():
        raise UserError(unknown('embodiment', name_or_path, shipped_embodiments()))
    return read_yaml(Embodiment, _SHIPPED / f'{name_or_path}.yaml')
