"""Defines, checks and loads the profile file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.models import Identifier, Model, Number, parse, read_yaml, unknown
from rc_core.wire import MAX_CHUNK_STEPS
from rc_core.yaml_files import names_a_yaml_file
from rc_policy_sdk.profiles.franka import POSES

_SHIPPED = Path(__file__).parent
_Key = Annotated[str, StringConstraints(min_length=1, max_length=200)]
_Side = Annotated[int, Field(ge=8, le=4096, strict=True)]
# Each is `all`, a joint or `first..last`; in a state, also a number or one of POSES.
Parts = Annotated[tuple[str | Number, ...], Field(min_length=1, max_length=64)]


def _refuse_cartesian(space: object) -> object:
    if isinstance(space, str) and space.startswith('cartesian'):
        raise ValueError(
            f'{space} cannot be run: a site takes joint targets, and has no inverse kinematics. '
            'Have the server return joint_position or joint_velocity'
        )
    return space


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
    action_space: Annotated[
        Literal['joint_position', 'joint_velocity'], BeforeValidator(_refuse_cartesian)
    ]
    velocity_step: Annotated[Number, Field(gt=0)] | None = None
    steps: Annotated[int, Field(ge=1, le=MAX_CHUNK_STEPS, strict=True)] | None = None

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
        self._check_parts(robot)
        return self

    def _check_parts(self, robot: Embodiment) -> None:
        names = robot.joint_names
        for parts in self.state.values():
            for part in parts:
                if part in POSES:
                    if robot.name != 'droid':
                        raise ValueError(f'state: {part} is known for droid only')
                elif isinstance(part, str):
                    joint_indices([part], names)
        driven = [i for parts in self.actions.values() for i in joint_indices(parts, names)]
        for index, name in enumerate(names):
            if driven.count(index) != 1:
                raise ValueError(
                    f'actions: {name} must appear once, not {driven.count(index)} times'
                )

    def check_rate(self, control_rate: float) -> None:
        if self.action_space == 'joint_velocity' and control_rate != self.rate:
            raise ValueError(
                f'joint_velocity at {self.rate:g} Hz cannot run on a robot at {control_rate:g} Hz: '
                'each step starts from the measured pose, so they cannot be resampled'
            )

    def changed(self, source: str, **changes: object) -> 'Profile':
        return parse(Profile, self.model_dump() | changes, source)

    def image_format(self, key: str) -> ImageFormat | None:
        return self.image_overrides.get(key, self.image)


def joint_indices(parts: Iterable[str | float], names: tuple[str, ...]) -> list[int]:
    indices: list[int] = []
    for part in parts:
        ends = [names[0], names[-1]] if part == 'all' else str(part).split('..', 1)
        _check_known(str(part), 'joint', ends, names)
        first, last = names.index(ends[0]), names.index(ends[-1])
        if first > last:
            raise ValueError(f'{part}: {ends[0]} comes after {ends[-1]}')
        indices += range(first, last + 1)
    return indices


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
