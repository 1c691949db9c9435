"""Turns processes into actions for `ros2 launch`. Only the launch files import this."""

from collections.abc import Callable, Sequence
from typing import Any

from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node

from rc_cli.deploy.processes import MAX_RESPAWNS, PANEL, STOP_SECONDS, OnExit, Process
from rc_core.errors import EXIT_USER_ERROR, UserError


def describe(arguments: Sequence[DeclareLaunchArgument], build: Callable[..., list[Any]]) -> Any:
    """`build` gets the launch arguments by name, and returns the actions."""

    def set_up(context: Any) -> list[Any]:
        return build(**{a.name: context.launch_configurations[a.name] for a in arguments})

    return LaunchDescription([*arguments, OpaqueFunction(function=set_up)])


def switch(name: str, default: bool, description: str) -> Any:
    return DeclareLaunchArgument(
        name, default_value=str(default).lower(), choices=['true', 'false'], description=description
    )


def actions(processes: Sequence[Process]) -> list[Any]:
    return [action for process in processes for action in _actions(process)]


def _actions(process: Process) -> list[Any]:
    package, executable, arguments = process.package, process.executable, process.arguments
    if executable == PANEL and 'rqt_gui' in get_packages_with_prefixes():
        package = executable = 'rqt_gui'
        arguments = ('--force-discover', '--standalone', process.package)
    node = Node(
        package=package,
        executable=executable,
        namespace=process.namespace,
        arguments=list(arguments),
        ros_arguments=process.parameter_arguments(),
        additional_env={**process.environment, 'PYTHONUNBUFFERED': '1'},
        output='screen',
        sigterm_timeout=str(STOP_SECONDS),
        respawn=process.on_exit is OnExit.RESPAWN,
        # Long enough for a shutdown that the exit has caused to call the respawn off.
        respawn_delay=1.0,
        respawn_max_retries=MAX_RESPAWNS,
    )

    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        ends_all = process.on_exit is OnExit.END_ALL
        if event.returncode == EXIT_USER_ERROR or (event.returncode and ends_all):
            # Only an exception makes `ros2 launch` itself exit with a failure.
            raise UserError(f'{process.executable} could not run; the cause is given above')
        return Shutdown(reason=f'{process.executable} has finished') if ends_all else None

    return [RegisterEventHandler(OnProcessExit(target_action=node, on_exit=on_exit)), node]
