"""Turns processes into actions for `ros2 launch`. Only the launch files import this."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription, events
from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node

from rc_cli.deploy.processes import PANEL, STOP_SECONDS, OnExit, Process
from rc_core.errors import UserError

# Both programs are part of util-linux, and replace themselves with the command that follows.
_ENDS_WITH_THE_LAUNCH = ('setpriv', '--pdeathsig', 'TERM')
_OUT_OF_REACH_OF_CTRL_C = ('setsid',)


def describe(arguments: Sequence[DeclareLaunchArgument], build: Callable[..., list[Any]]) -> Any:
    """Makes a launch description. `build` gets the arguments by name, and returns the actions."""

    def set_up(context: Any) -> list[Any]:
        return build(**{a.name: context.launch_configurations[a.name] for a in arguments})

    return LaunchDescription([*arguments, OpaqueFunction(function=set_up)])


def switch(name: str, default: bool, description: str) -> Any:
    return DeclareLaunchArgument(
        name, default_value=str(default).lower(), choices=['true', 'false'], description=description
    )


def actions(processes: Sequence[Process]) -> list[Any]:
    """Gives the actions that start, restart and stop the processes, just as `colosseum` does."""
    nodes = [_ProcessNode(process) for process in processes]
    for node in nodes:
        if node.process.stops_last:
            node.stops_after = [other for other in nodes if not other.process.stops_last]
    handlers = [OnProcessExit(target_action=node, on_exit=node.react_to_exit) for node in nodes]
    return [*map(RegisterEventHandler, handlers), *nodes]


class _ProcessNode(Node):  # type: ignore[misc]
    """Runs one process. It adds an order of stopping, which `ros2 launch` itself lacks."""

    def __init__(self, process: Process) -> None:
        package, executable, arguments = process.package, process.executable, process.arguments
        if executable == PANEL and 'rqt_gui' in get_packages_with_prefixes():
            package = executable = 'rqt_gui'
            arguments = ('--force-discover', '--standalone', process.package)
        super().__init__(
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
        )
        self.process = process
        self.stops_after: list[_ProcessNode] = []
        self._exits = 0

    def prepare(self, context: Any) -> None:
        super().prepare(context)
        # Not as a `prefix`, which would rename the process, and override `--launch-prefix`.
        command = self.process_details['cmd']
        if self.process.stops_last:
            command = [*_OUT_OF_REACH_OF_CTRL_C, *command]
        self.process_details['cmd'] = [*_ENDS_WITH_THE_LAUNCH, *command]

    def react_to_exit(self, event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        self._exits += 1
        reaction = self.process.reaction_to_exit(event.returncode, self._exits)
        if reaction.failed:
            # Only an exception makes `ros2 launch` itself exit with a failure.
            raise UserError(reaction.message)
        if reaction.ends_all:
            return Shutdown(reason=reaction.message)
        return LogInfo(msg=reaction.message)

    def _shutdown_process(self, context: Any, *, send_sigint: bool) -> Any:
        """Holds back the launch's own request to stop, until the earlier nodes have ended."""
        ends = [node.get_asyncio_future() for node in self.stops_after]
        awaited = [end for end in ends if end and not end.done()]
        all_stop = isinstance(context.locals.event, events.Shutdown)
        if not (all_stop and awaited and self.return_code is None):
            send_sigint = send_sigint or self.process.stops_last
            return super()._shutdown_process(context, send_sigint=send_sigint)
        request = ShutdownProcess(process_matcher=events.matches_action(self))
        asyncio.gather(*awaited).add_done_callback(lambda _: context.emit_event_sync(request))
        return None
