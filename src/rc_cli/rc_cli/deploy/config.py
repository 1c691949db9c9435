"""Reads the config files of a site and of an arena."""

import socket
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable

import psutil
from pydantic import Field, JsonValue, PrivateAttr, StrictInt, StringConstraints, field_validator

from rc_arena.settings import ArenaSettings, read_settings
from rc_core.backend import SIM_BACKEND, backend_options, find_backend
from rc_core.client.connection import invitation_of, names_a_file
from rc_core.embodiment import (
    Embodiment,
    load_embodiment,
    shipped_embodiments,
)
from rc_core.errors import UserError
from rc_core.files import site_folder
from rc_core.models import Identifier, Model, Number, read_yaml, unknown
from rc_core.records import MOST_SIDES
from rc_core.start_pose import StartPose, full_pose
from rc_core.task_files import read_tasks
from rc_core.wire import DEFAULT_ARENA
from rc_core.workspace import MAX_BOXES, Box, Mount, Surface, Workspace
from rc_core.yaml_files import names_a_yaml_file
from rc_embodiment_drivers.cameras.sources import CameraSource
from rc_runtime import dds, topics

Namespace = Annotated[str, StringConstraints(pattern=r'^(/?[a-z][a-z0-9]*(_[a-z0-9]+)*)+$')]


@runtime_checkable
class _Fitted(Protocol):
    """Describes a backend's options, if they name parts of the robot."""

    def check_fit(self, embodiment: Embodiment) -> None: ...


class SiteConfig(Model):
    """Validates a site's config file."""

    name: Identifier = Field(description="The site's name at the arena.")
    embodiment: str = Field(description='A shipped robot, or the path of an embodiment file.')
    backend: str = Field(description='How the robot is reached.')
    backend_options: dict[str, JsonValue] = Field(default={})
    cameras: dict[Identifier, CameraSource | None] = Field(
        default={},
        max_length=8,
        description='Required: 1 to 8 cameras, under the names that your policies use. For each, '
        '{topic: ...} for a ROS image topic, raw or compressed, or {device: ...} for a USB camera.',
    )
    home: StartPose = Field(
        default={},
        description='The start pose of every task that has none of its own. Angles are in radians, '
        'and a gripper runs from 0 (closed) to 1 (open). A joint that is left out keeps its usual '
        'position. `colosseum site check` prints the pose in which the arm is now.',
    )
    calibration: Path | None = Field(
        default=None,
        description="Required for an SO-101 on ros2_control: LeRobot's calibration file, the one "
        'that so101.launch.py is given. When it changes, the wrist must be confirmed again.',
        examples=['~/.cache/huggingface/lerobot/calibration/robots/so_follower/my_arm.json'],
    )
    max_sides: Annotated[StrictInt, Field(ge=2, le=MOST_SIDES)] = Field(
        default=MOST_SIDES,
        description=f'The most policies that run on one scene, from 2 to {MOST_SIDES}. With 2, '
        'every trial is a pair. The operator can ask for fewer.',
    )
    tasks: Path | None = Field(
        default=None,
        description='A file of tasks for the operator to choose from: a YAML list, or a .txt file '
        'with an instruction on each line.',
        examples=['tasks.yaml'],
    )
    demonstrations: Path | None = Field(
        default=None,
        description="A LeRobot dataset that was recorded with this site's cameras. The panel "
        'points out a camera that has shifted since.',
        examples=['~/.cache/huggingface/lerobot/me/my_dataset'],
    )
    walking: bool = Field(default=False, description='Whether policies may move the base.')
    arena: str = Field(
        default=DEFAULT_ARENA,
        description="The path of your invitation, or a single lab's host:port.",
    )
    namespace: Namespace | None = Field(
        default=None,
        description="The site's ROS namespace, if not its name. It must not be the robot's own.",
        examples=['lab/bench'],
    )
    data: Path | None = Field(
        default=None,
        description='The folder for the journal and the logs, if not the usual one.',
        examples=['site_data'],
    )
    dds_interface: str | None = Field(
        default=None,
        description='The network interface on which other computers run the robot or its cameras. '
        'Whoever is on that network can move the robot. Without it, DDS stays on loopback.',
        examples=['eth0'],
    )
    ros_domain_id: Annotated[StrictInt, Field(ge=0, le=232)] | None = Field(
        default=None,
        description="The site's ROS domain, if not the terminal's. A Unitree G1 itself uses 0.",
        examples=[1],
    )
    limits: dict[str, dict[str, Number]] = Field(
        default={},
        description="A site may tighten a joint's lower, upper, max_step, max_speed, "
        'max_acceleration and max_lead, and never loosen them. Units are radians and seconds.',
    )
    surface: Surface | None = Field(
        default=None,
        description="The height of the table's top, in metres above the robot's base frame. It is "
        'negative if the table is lower. The operator can set another height in the panel.',
    )
    keep_out: dict[Identifier, Box] = Field(
        default={},
        max_length=MAX_BOXES,
        description='Boxes that the robot keeps out of, each by its name and two opposite corners. '
        "A corner is [x, y, z] in metres in the robot's base frame: x forward, y left and z up.",
        examples=[{'camera_post': {'lower': [0.2, 0.4, 0.0], 'upper': [0.3, 0.5, 0.6]}}],
    )
    mounts: dict[str, Mount] = Field(
        default={},
        description="Where each arm stands, if not as on I2RT's station: parallel, 0.61 m apart. "
        "`position` is the middle of its base's underside, as [x, y, z] in metres from a point on "
        'the table that becomes the base frame: x forward, y left and z up. `yaw` is how far the '
        'arm is turned to the left, in radians.',
    )
    _path: Path = PrivateAttr(Path('site.yaml'))

    @field_validator('limits', 'backend_options', 'keep_out', 'mounts', mode='before')
    @classmethod
    def _may_be_left_blank(cls, section: object) -> object:
        return {} if section is None else section

    @field_validator('cameras', mode='before')
    @classmethod
    def _may_be_names_alone(cls, cameras: object) -> object:
        """Read the forms in which a simulated site names its cameras, which have no source."""
        names = [cameras] if isinstance(cameras, str) else cameras
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            if len(set(names)) < len(names):
                raise ValueError('a name is listed twice')
            return dict.fromkeys(names)
        if isinstance(cameras, dict):
            return {name: None if source == {} else source for name, source in cameras.items()}
        return {} if cameras is None else cameras

    @property
    def camera_sources(self) -> dict[str, CameraSource]:
        """The real cameras. A simulated site has none."""
        return {name: source for name, source in self.cameras.items() if source}

    def robot(self) -> Embodiment:
        """The robot with this site's cameras, before its limits are tightened."""
        return load_embodiment(self.embodiment).with_cameras(self.cameras)

    @property
    def path(self) -> Path:
        """The file that it was read from."""
        return self._path

    @property
    def ros_namespace(self) -> str:
        return '/' + (self.namespace or self.name).lstrip('/')

    @property
    def folder(self) -> Path:
        return self.data or site_folder(self.name)

    def workspace(self) -> Workspace:
        """What the robot must not hit, before any height that the operator has set."""
        shape = load_embodiment(self.embodiment).shape
        if shape is None:
            return Workspace()
        surface = None
        if self.surface:
            surface = shape.fitted(self.surface)
        elif shape.stands_on_surface or self.backend == SIM_BACKEND:
            surface = shape.surface
        return Workspace(surface=surface, keep_out=self.keep_out, mounts=self.mounts)

    def dds_environment(self) -> dict[str, str]:
        """Writes the site's DDS profile into its folder."""
        domain = {} if self.ros_domain_id is None else {'ROS_DOMAIN_ID': str(self.ros_domain_id)}
        frames = _camera_topics(self, self.robot())
        frames += [source.topic for source in self.camera_sources.values() if source.topic]
        return dds.site_environment(self.folder / 'dds', frames, self._dds_address()) | domain

    def _dds_address(self) -> str | None:
        if self.dds_interface is None:
            return None
        addresses = {
            name: entry.address
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if entry.family == socket.AF_INET
        }
        if self.dds_interface not in addresses:
            raise UserError(unknown('IPv4 network interface', self.dds_interface, addresses))
        return addresses[self.dds_interface]


def _beside(config: Path, path: Path) -> Path:
    return config.absolute().parent / path.expanduser()


def check_backend_suits(backend: str, embodiment: Embodiment) -> None:
    suited = find_backend(backend).embodiments
    if suited and embodiment.name not in suited:
        raise UserError(f'the {backend} backend is for {", ".join(suited)}, not {embodiment.name}')


def _camera_topics(config: SiteConfig, embodiment: Embodiment) -> list[str]:
    return [f'{config.ros_namespace}/{topics.camera(name)}' for name in embodiment.cameras]


def _check_cameras(config: SiteConfig, embodiment: Embodiment) -> None:
    if config.backend == SIM_BACKEND:
        if config.camera_sources:
            raise UserError(
                'cameras: the simulator has its own, so give only their names, as in '
                f'`cameras: [{", ".join(config.cameras)}]`'
            )
        return
    own = _camera_topics(config, embodiment)
    users: dict[object, str] = {}
    for name, source in config.camera_sources.items():
        if source.topic in own:
            raise UserError(f'cameras.{name}: the site itself publishes {source.topic}')
        first = users.setdefault(source.topic or Path(str(source.device)).resolve(), name)
        if first != name:
            raise UserError(f'cameras: {first} and {name} are the same camera')
    if missing := [name for name in embodiment.cameras if name not in config.camera_sources]:
        raise UserError(f'cameras: give a topic or a device for {", ".join(missing)}')


def _check_workspace(config: SiteConfig, embodiment: Embodiment) -> None:
    for key in ('surface', 'keep_out'):
        if getattr(config, key) and embodiment.shape is None:
            raise UserError(
                f'{key}: {embodiment.name} has no shape, so nothing could keep it from there: '
                f'add `shape: {{urdf: PATH}}` to {config.embodiment}'
            )
    if config.mounts and embodiment.shape is None:
        raise UserError(f'mounts: {embodiment.name} has no shape, so it has no arms to place')
    if config.keep_out and config.walking:
        raise UserError(
            "keep_out: the boxes are fixed to the robot's base, so they would walk along with it: "
            'remove them, or set `walking: false`'
        )
    config.workspace()


def _check_shape(embodiment: Embodiment) -> None:
    if embodiment.shape is None:
        return
    if embodiment.shape.urdf:
        # Here, because MuJoCo is slow to import and a shipped robot's shape needs no check.
        from rc_guard.shape import load_spec

        load_spec(embodiment)
    elif embodiment.name not in shipped_embodiments():
        raise UserError(f'shape.urdf: give the path of the URDF of {embodiment.name}')
    elif set(embodiment.joint_names) != set(load_embodiment(embodiment.name).joint_names):
        raise UserError(
            f'shape.urdf: this robot has other joints than the shipped {embodiment.name}, so give '
            'the path of its own URDF'
        )


def _check_mounts(config: SiteConfig, embodiment: Embodiment) -> None:
    if not config.mounts:
        return
    # Here, because MuJoCo is slow to import.
    from rc_guard.shape import separate_bases
    from rc_guard.solids import Solids

    if config.backend == SIM_BACKEND and separate_bases(embodiment):
        raise UserError("mounts: the simulator's arms cannot be moved, so leave this key out")
    Solids(embodiment, config.workspace())


def takes_calibration(backend: str, embodiment: Embodiment) -> bool:
    return (embodiment.name, backend) == ('so101', 'ros2_control')


def _check_calibration(config: SiteConfig, embodiment: Embodiment) -> None:
    if config.calibration and not takes_calibration(config.backend, embodiment):
        raise UserError(
            'calibration: this key is only for an SO-101 on ros2_control; the feetech backend '
            'has its own, under backend_options'
        )


def _check_files(config: SiteConfig) -> None:
    if config.tasks:
        read_tasks(config.tasks)
    if config.demonstrations and not config.demonstrations.is_dir():
        raise UserError(f'demonstrations: there is no folder {config.demonstrations}')


def _check_invitation(config: SiteConfig) -> None:
    invitation = invitation_of(config.arena, 'site')
    if invitation and invitation.name != config.name:
        raise UserError(
            f'name: the invitation is for the site {invitation.name}, not {config.name}: '
            'correct `name`, or ask for an invitation for this site'
        )


def read_site_config(path: Path, *, check_arena: bool = True) -> SiteConfig:
    """Checks all that can be checked without starting anything, so a bad limit stops the launch."""
    config = read_yaml(SiteConfig, path)
    for key in ('data', 'calibration', 'tasks', 'demonstrations'):
        if given := getattr(config, key):
            config = config.model_copy(update={key: _beside(path, given)})
    if names_a_yaml_file(config.embodiment):
        embodiment = str(_beside(path, Path(config.embodiment)))
        config = config.model_copy(update={'embodiment': embodiment})
    if names_a_file(config.arena):
        config = config.model_copy(update={'arena': str(_beside(path, Path(config.arena)))})
    try:
        robot = config.robot()
        full_pose(robot.tightened(config.limits), config.home)
        check_backend_suits(config.backend, robot)
        options = backend_options(config.backend, config.backend_options)
        if isinstance(options, _Fitted):
            options.check_fit(robot)
        _check_cameras(config, robot)
        _check_calibration(config, robot)
        _check_workspace(config, robot)
        _check_shape(robot)
        _check_mounts(config, robot)
        _check_files(config)
        if check_arena:
            _check_invitation(config)
        config._dds_address()
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    config._path = path
    return config


def read_arena_config(path: Path | None) -> ArenaSettings:
    return ArenaSettings() if path is None else read_settings(path)
