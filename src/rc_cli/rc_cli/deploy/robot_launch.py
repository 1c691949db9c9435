"""Builds what the launch files of robots on ros2_control share. Only they import this."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from launch.actions import EmitEvent, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rc_cli.deploy.robot_parts import RobotParts
from rc_runtime import dds

_MANAGER = 'ros2_control_node'
_PRIORITY = 20  # that of the driver, and below the 50 of a manager's control loop


@dataclass(frozen=True)
class Part:
    """Describes the processes of one controller manager."""

    name: str
    manager: Any
    helpers: Sequence[Any]  # they end with the manager, and the last is its spawner
    advice: str  # what the user does if it dies
    preparation: Any = None  # a process that must succeed before the helpers start


def confine_dds() -> None:
    """To loopback, like a site's own nodes, unless `colosseum site env` has said otherwise."""
    if dds.PROFILE_VARIABLE not in os.environ:
        os.environ.update(dds.environment())


def spawner(namespace: str, parameters: Path, *controllers: str) -> Any:
    return Node(
        package='controller_manager',
        executable='spawner',
        namespace=namespace,
        arguments=[*controllers, '--param-file', str(parameters)],
        output='screen',
    )


def controller_manager(
    namespace: str, urdf: Any, parameters: Path, controller: str
) -> tuple[Any, list[Any]]:
    """A controller manager, and its helpers."""
    manager = Node(
        package='controller_manager',
        executable=_MANAGER,
        namespace=namespace,
        parameters=[str(parameters)],
        output='screen',
    )
    description = Node(
        package='robot_state_publisher',
        executable='robot_state_publisher',
        namespace=namespace,
        parameters=[{'robot_description': ParameterValue(urdf, value_type=str)}],
        # It is here to hand over the URDF, whose frames are not placed in the room.
        remappings=[('/tf', 'tf'), ('/tf_static', 'tf_static')],
    )
    controllers = spawner(namespace, parameters, 'joint_state_broadcaster', controller)
    return manager, [description, controllers]


def _raise_priority(part: Part, *_: Any) -> None:
    """Give real-time priority to the manager's threads that take commands.

    Upstream gives it only to the control loop. This waits for the spawner, and lets the threads
    take turns, because processes that start DDS under SCHED_FIFO can spin on each other for ever.
    """
    try:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            root = psutil.Process(part.manager.process_details['pid'])
            family = [root, *root.children(recursive=True)]
            for manager in (process for process in family if process.name() == _MANAGER):
                for thread in manager.threads():
                    if os.sched_getscheduler(thread.id) == os.SCHED_OTHER:
                        os.sched_setscheduler(thread.id, os.SCHED_RR, os.sched_param(_PRIORITY))
    except PermissionError:
        get_logger().info(
            f'No real-time priority for ros2_control of the {part.name} (see ulimit -r): a busy '
            'computer may cause needless stops.'
        )


def _after_preparation(part: Part, event: Any, context: Any) -> Any:
    if context.is_shutdown:
        return None
    if event.returncode == 0:
        return list(part.helpers)
    return EmitEvent(event=ShutdownProcess(process_matcher=[part.manager].__contains__))


def run_parts(parts: Sequence[Part]) -> list[Any]:
    """Give the actions that start the parts. A death spares the others, and fails the launch."""
    running = RobotParts(part.name for part in parts)

    def on_exit(part: Part, _: Any, context: Any) -> Any:
        if not context.is_shutdown:
            get_logger().error(f'ros2_control of the {part.name} has died. {part.advice}')
        # Only an exception makes `ros2 launch` itself exit with a failure.
        running.note_exit(part.name, asked=context.is_shutdown)
        if context.is_shutdown:
            return None
        others = [part.preparation, *part.helpers]
        return EmitEvent(event=ShutdownProcess(process_matcher=others.__contains__))

    actions: list[Any] = []
    for part in parts:
        handler = OnProcessExit(target_action=part.manager, on_exit=partial(on_exit, part))
        spawned = OnProcessExit(
            target_action=part.helpers[-1], on_exit=partial(_raise_priority, part)
        )
        actions += map(RegisterEventHandler, (handler, spawned))
        if part.preparation:
            prepared = OnProcessExit(
                target_action=part.preparation, on_exit=partial(_after_preparation, part)
            )
            actions += [RegisterEventHandler(prepared), part.manager, part.preparation]
        else:
            actions += [part.manager, *part.helpers]
    return actions
