"""What the launch files of robots on ros2_control share. Only they import this."""

import os
from pathlib import Path
from typing import Any

from launch.actions import Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rc_runtime import dds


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


def controller_manager(namespace: str, urdf: Any, parameters: Path, controller: str) -> list[Any]:
    return [
        Node(
            package='robot_state_publisher',
            executable='robot_state_publisher',
            namespace=namespace,
            parameters=[{'robot_description': ParameterValue(urdf, value_type=str)}],
            # It is here to hand over the URDF, whose frames are not placed in the room.
            remappings=[('/tf', 'tf'), ('/tf_static', 'tf_static')],
        ),
        Node(
            package='controller_manager',
            executable='ros2_control_node',
            namespace=namespace,
            parameters=[str(parameters)],
            output='screen',
            on_exit=Shutdown(),
        ),
        spawner(namespace, parameters, 'joint_state_broadcaster', controller),
    ]
