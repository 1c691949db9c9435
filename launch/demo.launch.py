"""An arena, a simulated site and four scripted policies; it ends with the leaderboard."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, LogInfo, RegisterEventHandler
from launch.event_handlers import OnShutdown

from rc_cli.commands.demo import DEFAULT_PAIRS
from rc_cli.demo import Demo
from rc_cli.ros_launch import actions, describe, switch


def build(embodiment, pairs, data, headless):
    demo = Demo(embodiment, int(pairs), Path(data) if data else None, headless == 'true')
    report = OnShutdown(on_shutdown=lambda *_: demo.report(as_json=False), handle_once=True)
    return [
        LogInfo(msg=demo.introduction()),
        RegisterEventHandler(report),
        *actions(demo.processes()),
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument('embodiment', default_value='so101', description='The robot.'),
        DeclareLaunchArgument('pairs', default_value=str(DEFAULT_PAIRS), description='How many.'),
        DeclareLaunchArgument('data', default_value='', description='A folder to keep the ledger.'),
        switch('headless', False, 'Let a script operate. Implied without a display.'),
    ]
    return describe(arguments, build)
