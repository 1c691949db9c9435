"""Lists the processes of a site and an arena. `colosseum` and the launch files both start these."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from rc_arena.settings import ArenaSettings
from rc_cli.deploy import wrist_confirmation
from rc_cli.deploy.camera_confirmation import confirmed_bindings
from rc_cli.deploy.config import SiteConfig
from rc_core.backend import SIM_BACKEND, SelfBraking, backend_options
from rc_core.errors import EXIT_USER_ERROR
from rc_runtime import dds

MAX_RESPAWNS = 10
# How long a process may take to exit. A driver may have to park its robot first.
STOP_SECONDS = 30
PANEL = 'scoring_panel'
DRIVERS = 'rc_embodiment_drivers'


class OnExit(Enum):
    """Says what follows when a process exits.

    Whatever is chosen, an exit with EXIT_USER_ERROR ends all of the processes.
    """

    RESPAWN = auto()  # safe, because every node starts disarmed
    CARRY_ON = auto()
    END_ALL = auto()


@dataclass(frozen=True)
class Reaction:
    """Says what a launcher does about one exit of a process."""

    message: str
    ends_all: bool = False
    failed: bool = False  # the launcher itself then exits with a failure


@dataclass(frozen=True)
class Process:
    """Describes how one process is started."""

    package: str
    executable: str
    namespace: str
    environment: Mapping[str, str]
    parameters: Mapping[str, object] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    on_exit: OnExit = OnExit.RESPAWN
    stops_last: bool = False  # it is asked to stop only once all without this mark have ended
    module: str = ''  # within the package, where its name is not the executable's

    def reaction_to_exit(self, status: int, exits: int) -> Reaction:
        """Decides what follows an exit that nobody asked for. `exits` includes this one."""
        name = self.executable
        if status == EXIT_USER_ERROR or (status and self.on_exit is OnExit.END_ALL):
            message = f'{name} could not run; the cause is given above'
            return Reaction(message, ends_all=True, failed=True)
        if self.on_exit is OnExit.END_ALL:
            return Reaction(f'{name} has finished', ends_all=True)
        if self.on_exit is OnExit.CARRY_ON:
            return Reaction(f'{name} has closed; the other nodes carry on.')
        if exits > MAX_RESPAWNS:
            return Reaction(f'{name} died {exits} times', ends_all=True, failed=True)
        return Reaction(f'{name} died; starting it again.')

    def command(self) -> list[str]:
        """Gives the command that starts it without `ros2 launch`."""
        module = f'{self.package}.{self.module or self.executable}'
        # -P: a file in the user's folder must not stand in for one of our imports.
        python = [sys.executable, '-P', '-u', '-m', module]
        ros = ['--ros-args', '-r', f'__ns:={self.namespace}', *self.parameter_arguments()]
        return [*python, *self.arguments, *ros]

    def parameter_arguments(self) -> list[str]:
        # As JSON, text stays text even when it looks like a number or like YAML.
        words = []
        for name, value in self.parameters.items():
            words += ['-p', f'{name}:={json.dumps(value, ensure_ascii=False)}']
        return words


def _absolute(namespace: str) -> str:
    return '/' + namespace.lstrip('/')


def site_process(config: SiteConfig, package: str, executable: str, **values: object) -> Process:
    environment = config.dds_environment()
    environment['ROS_LOG_DIR'] = str(config.folder / 'logs')
    if config.backend != SIM_BACKEND:
        # The guard draws nothing, so a real robot must not depend on a graphics library.
        environment['MUJOCO_GL'] = 'disabled'
    return Process(package, executable, config.ros_namespace, environment, values)


def panel_process(config: SiteConfig, on_exit: OnExit) -> Process:
    return replace(site_process(config, 'rc_scoring_panel', PANEL), on_exit=on_exit)


def _robot_parameters(config: SiteConfig) -> dict[str, object]:
    return {'embodiment': config.embodiment, 'camera_names': ' '.join(config.cameras)}


def _workspace_parameters(config: SiteConfig) -> dict[str, object]:
    return {'workspace': config.workspace().model_dump_json(), 'data': str(config.folder)}


def driver_parameters(config: SiteConfig) -> dict[str, object]:
    return {
        **_robot_parameters(config),
        'backend': config.backend,
        'backend_options': json.dumps(config.backend_options),
        **_workspace_parameters(config),
    }


def _monitor_process(config: SiteConfig, limits: Mapping[str, object]) -> Process:
    values = {**_robot_parameters(config), **limits, **_workspace_parameters(config)}
    values['unconfirmed'] = wrist_confirmation.unconfirmed(config)
    options = backend_options(config.backend, config.backend_options)
    values['driver_brakes'] = isinstance(options, SelfBraking) and options.brakes_itself
    monitor = site_process(config, 'rc_safety_monitor', 'safety_monitor', **values)
    # The guard solves small systems, and a tick must not wait for BLAS's threads.
    return replace(monitor, environment={**monitor.environment, 'OPENBLAS_NUM_THREADS': '1'})


def camera_parameters(config: SiteConfig, bindings: Mapping[str, str | None]) -> dict[str, object]:
    sources = {name: c.model_dump(exclude_unset=True) for name, c in config.camera_sources.items()}
    return {
        **_robot_parameters(config),
        'cameras': json.dumps(sources),
        'bindings': json.dumps(bindings),
    }


def _limit_parameters(config: SiteConfig) -> dict[str, object]:
    parameters: dict[str, object] = {}
    for joint, changes in config.limits.items():
        for limit, value in changes.items():
            parameters[f'limits.{joint}.{limit}'] = value
    return parameters | {'walking': config.walking}


def site_processes(config: SiteConfig, *, panel: bool) -> list[Process]:
    connected = {**_robot_parameters(config), 'arena': config.arena}
    limits = _limit_parameters(config)
    start = {**limits, 'home': json.dumps(config.home)}
    bridge = {**limits, **_workspace_parameters(config)}
    trials = {
        'site': config.name,
        'data': str(config.folder),
        'max_sides': config.max_sides,
        'tasks': str(config.tasks or ''),
    }
    recording = {
        'data': str(config.folder),
        'rendered': config.backend == SIM_BACKEND,
        'demonstrations': str(config.demonstrations or ''),
    }
    cameras = camera_parameters(config, confirmed_bindings(config))
    driver = site_process(config, DRIVERS, 'driver', **driver_parameters(config))
    # The monitor brakes the arm as it exits, and needs the driver for that.
    processes = [replace(driver, stops_last=True)]
    if config.camera_sources:
        processes.append(site_process(config, DRIVERS, 'camera', **cameras))
    processes += [
        _monitor_process(config, start),
        site_process(config, 'rc_policy_bridge', 'policy_bridge', **connected, **bridge),
        site_process(config, 'rc_trial_manager', 'trial_manager', **connected, **trials, **start),
        site_process(config, 'rc_recorder', 'recorder', **connected, **recording),
    ]
    if panel:
        processes.append(panel_process(config, OnExit.CARRY_ON))
    return processes


def arena_processes(settings: ArenaSettings, namespace: str = 'arena') -> list[Process]:
    """Lists the rating node, and then the pages unless they are off."""
    namespace = _absolute(namespace)
    parameters = settings.model_dump(mode='json')
    # A draw solves a small system, for which BLAS's threads would spin beside the relay.
    environment = dds.environment() | {'OPENBLAS_NUM_THREADS': '1'}
    node = Process(
        'rc_rating_node', 'rating_node', namespace, environment, parameters, stops_last=True
    )
    pages = Process(
        'rc_arena', 'pages', namespace, {}, arguments=(json.dumps(parameters),), module='web'
    )
    return [node] if settings.pages == 'off' else [node, pages]
