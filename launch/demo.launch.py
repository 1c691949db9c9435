"""Starts an arena, a simulated site and four scripted policies, and ends with the leaderboard."""

import atexit

from launch.actions import DeclareLaunchArgument, LogInfo

from rc_cli.commands.demo import DEFAULT_PAIRS
from rc_cli.demo import OpenTrackDemo
from rc_cli.deploy.launch_arguments import read_count, read_folder
from rc_cli.deploy.ros_launch import actions, describe, switch


def build(embodiment, pairs, data, headless):
    count = read_count('pairs', pairs)
    folder = read_folder('data', data) if data else None
    demo = OpenTrackDemo(embodiment, count, folder, headless == 'true')
    # Not on the shutdown event, or the exits of a dozen processes would scroll it away.
    atexit.register(demo.report, as_json=False)
    return [LogInfo(msg=demo.introduction()), *actions(demo.processes())]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument('embodiment', default_value='so101', description='The robot.'),
        DeclareLaunchArgument('pairs', default_value=str(DEFAULT_PAIRS), description='How many.'),
        DeclareLaunchArgument('data', default_value='', description='A folder to keep the ledger.'),
        switch('headless', False, 'Let a script operate. Implied without a display.'),
    ]
    return describe(arguments, build)
