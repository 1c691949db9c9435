"""Defines, checks and loads the profile file."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, model_validator

from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.hands import hands_of, require_hands
from rc_core.models import Identifier, Model, Number, parse, read_yaml, unknown
from rc_core.poses import IDENTITY, Hand
from rc_core.wire import MAX_CHUNK_STEPS
from rc_core.yaml_files import names_a_yaml_file
from rc_policy_sdk.profiles.columns import Columns
from rc_policy_sdk.profiles.franka import POSES
from rc_policy_sdk.profiles.pose_format import PoseFormat

_SHIPPED = Path(__file__).parent
_Key = Annotated[str, StringConstraints(min_length=1, max_length=200)]
_Side = Annotated[int, Field(ge=8, le=4096, strict=True)]
_Steps = Annotated[int, Field(ge=1, le=MAX_CHUNK_STEPS, strict=True)]
# Each is `all`, a joint, `first..last` or a hand; in a state, also a number or one of POSES.
Parts = Annotated[tuple[str | Number, ...], Field(min_length=1, max_length=64)]


class ImageFormat(Model):
    """Says to which size a frame is fitted, and how."""

    width: _Side
    height: _Side
    fit: Literal['pad', 'stretch']


class Gripper(Model):
    """Holds the model's own values for a closed and an open gripper."""

    closed: Number
    open: Number
    threshold: Number | None = None  # an action above it goes to the higher end, else the lower

    @model_validator(mode='after')
    def _check_ends(self) -> 'Gripper':
        low, high = sorted((self.closed, self.open))
        if low == high:
            raise ValueError('closed and open must differ')
        if self.threshold is not None and not low < self.threshold < high:
            raise ValueError('the threshold must lie between closed and open')
        return self


class Profile(Model):
    """Describes a model's names and units.

    Nothing that could move a robot wrongly has a default.
    """

    format: Literal[1]
    extends: str | None = Field(None, exclude=True)
    embodiment: str
    rate: Annotated[Number, Field(ge=1, le=1000)]
    units: Literal['radians', 'degrees', 'percent']
    signs: dict[str, Literal[1, -1]] = Field(default_factory=dict)
    offsets: dict[str, Number] = Field(default_factory=dict)
    gripper: Gripper | None = None
    action_space: Literal[
        'joint_position', 'joint_velocity', 'cartesian_position', 'cartesian_velocity'
    ]
    velocity_step: Annotated[Number, Field(gt=0)] | None = None
    poses: PoseFormat | None = None
    steps: _Steps | None = None

    cameras: Annotated[dict[_Key, Identifier], Field(max_length=16)]
    image: ImageFormat | None = None
    image_overrides: dict[_Key, ImageFormat] = Field(default_factory=dict)
    state: dict[_Key, Parts] = Field(default_factory=dict)
    actions: dict[_Key, Parts] = Field({'actions': ('all',)})

    # How a request is laid out, for the protocols that leave it to the server.
    instruction_key: _Key | None = None
    images_key: _Key | None = None
    channels_first: bool = False
    constants: dict[_Key, str | bool | int | float] = Field(default_factory=dict)
    tail_key: _Key | None = None
    tail_steps: _Steps | None = None
    delay_key: _Key | None = None

    @model_validator(mode='before')
    @classmethod
    def _inherit(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get('extends') is not None:
            if data['extends'] not in shipped_profiles():
                raise ValueError(unknown('profile', str(data['extends']), shipped_profiles()))
            return load_profile(data['extends']).model_dump() | data
        return data

    @model_validator(mode='after')
    def _check(self) -> 'Profile':
        try:
            robot = load_embodiment(self.embodiment)
        except UserError as error:
            raise ValueError(f'embodiment: {error}') from None
        angles = [joint.name for joint in robot.joints if joint.kind in ('arm', 'finger')]
        _check_known('image_overrides', 'key', self.image_overrides, self.cameras)
        _check_known('signs', 'joint', self.signs, angles)
        _check_known('offsets', 'joint', self.offsets, angles)
        if self.gripper is None and robot.mask('gripper').any():
            raise ValueError("gripper: give the model's values, such as {closed: 0, open: 100}")
        if (self.action_space == 'joint_velocity') != (self.velocity_step is not None):
            raise ValueError('velocity_step, the step for an action of 1, goes with joint_velocity')
        self.check_rate(robot.control_rate)
        if self.tail_steps and not self.tail_key:
            raise ValueError('tail_steps, the length of the tail that is sent, goes with tail_key')
        self._check_poses(robot)
        self._check_parts(robot)
        return self

    def _check_poses(self, robot: Embodiment) -> None:
        if self.poses is None:
            if self.sends_poses:
                raise ValueError(
                    f'poses: say how {self.action_space} is written, such as '
                    '{frame: base, rotation: roll_pitch_yaw, lengths: metres, angles: radians}'
                )
            return
        try:
            hands = require_hands(robot)
        except UserError as error:
            raise ValueError(f'poses: {error}') from None
        _check_known('poses.tools', 'hand', self.poses.tools, [hand.name for hand in hands])
        if self.poses.origin is None and any(hand.base != IDENTITY for hand in hands):
            raise ValueError(
                f'poses.origin: each arm of {robot.name} has a base, so say whether poses count '
                "from that (arm) or from the robot's base frame (robot)"
            )
        if self.poses.shift_step and self.action_space != 'cartesian_velocity':
            raise ValueError('poses.shift_step goes with cartesian_velocity')

    def _check_parts(self, robot: Embodiment) -> None:
        columns = self.columns(robot.joint_names, hands_of(robot))
        for parts in self.state.values():
            for part in parts:
                if part in POSES:
                    if robot.name != 'droid':
                        raise ValueError(f'state: {part} is known for droid only')
                elif isinstance(part, str):
                    columns.find([part])
        driven = [column for parts in self.actions.values() for column in columns.find(parts)]
        for column, name in enumerate(columns.names):
            times = driven.count(column)
            if column in columns.own and times != 1:
                raise ValueError(f'actions: {name} must appear once, not {times} times')
            if column not in columns.own and times:
                raise ValueError(f'actions: {name} has no place in {self.action_space}')

    @property
    def sends_poses(self) -> bool:
        return self.action_space.startswith('cartesian')

    @property
    def relative(self) -> bool:
        """Whether its actions are steps."""
        return self.action_space.endswith('velocity')

    def columns(self, joint_names: tuple[str, ...], hands: Sequence[Hand]) -> Columns:
        if self.poses is None:
            return Columns(joint_names, (), 0, as_poses=False)
        return Columns(joint_names, hands, self.poses.size, self.sends_poses)

    def check_rate(self, control_rate: float) -> None:
        if self.relative and control_rate != self.rate:
            raise ValueError(
                f'{self.action_space} at {self.rate:g} Hz cannot run on a robot at '
                f'{control_rate:g} Hz: each step starts from the measured pose, so they cannot '
                'be resampled'
            )

    def digest(self, weights: str = '') -> str:
        """A profile changes what a model does, so it is part of the revision, as `weights` are."""
        settings = self.model_dump_json(exclude_defaults=True)
        return hashlib.sha256((weights + settings).encode()).hexdigest()[:8]

    def changed(self, source: str, **changes: object) -> 'Profile':
        return parse(Profile, self.model_dump() | changes, source)

    def as_positions(self) -> 'Profile':
        """Return the profile that reads a recorded state as it would an absolute action."""
        return self.model_copy(update={'action_space': 'joint_position', 'velocity_step': None})

    def image_format(self, key: str) -> ImageFormat | None:
        return self.image_overrides.get(key, self.image)


def joint_indices(parts: Iterable[str | float], names: tuple[str, ...]) -> list[int]:
    """Raises a ValueError for a part that is not made of joints."""
    return Columns(names, (), 0, as_poses=False).find(parts)


def _check_known(place: str, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f'{place}: {unknown(kind, name, known)}')


def shipped_profiles() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob('*.yaml'))


def load_profile(name_or_path: str) -> Profile:
    """Read a shipped profile by its name, or any other by the path of its YAML file."""
    if names_a_yaml_file(name_or_path):
        return read_yaml(Profile, Path(name_or_path).expanduser())
    if name_or_path not in shipped_profiles():
        # No nearest match is offered: names that differ by a word differ in units.
        raise UserError(
            f'unknown profile {name_or_path!r}: give a .yaml file, or one of '
            + ', '.join(shipped_profiles())
        )
    return read_yaml(Profile, _SHIPPED / f'{name_or_path}.yaml')
