"""Builds what the launch files of robots on ros2_control share. Only they import this."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from launch.actions import EmitEvent, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rc_cli.deploy.robot_parts import RobotParts
from rc_runtime import dds


@dataclass(frozen=True)
class Part:
    """Describes the processes of one controller manager."""

    name: str
    manager: Any
    helpers: Sequence[Any]  # they end with the manager
    advice: str  # what the user does if it dies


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
        executable='ros2_control_node',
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
        return EmitEvent(event=ShutdownProcess(process_matcher=part.helpers.__contains__))

    actions = []
    for part in parts:
        handler = OnProcessExit(target_action=part.manager, on_exit=partial(on_exit, part))
        actions += [RegisterEventHandler(handler), part.manager, *part.helpers]
    return actions
