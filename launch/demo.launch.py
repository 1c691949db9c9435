"""Starts an arena, a simulated site and four scripted policies, and ends with the leaderboard."""

import atexit

from launch.actions import DeclareLaunchArgument, LogInfo

from rc_cli.commands.demo import DEFAULT_SCENES
from rc_cli.demo import OpenTrackDemo
from rc_cli.deploy.launch_arguments import read_count, read_folder, read_sides
from rc_cli.deploy.ros_launch import actions, describe, switch
from rc_core.errors import UserError


def read_size(scenes, sides, pairs):
    """Return the number of trials, and the sides of each if they are given."""
    if pairs and (scenes or sides):
        raise UserError('pairs:=N is short for scenes:=N sides:=2: give one or the other')
    if pairs:
        return read_count('pairs', pairs), 2
    count = read_count('scenes', scenes) if scenes else DEFAULT_SCENES
    return count, read_sides('sides', sides) if sides else None


def build(embodiment, scenes, sides, pairs, data, headless):
    count, each = read_size(scenes, sides, pairs)
    folder = read_folder('data', data) if data else None
    demo = OpenTrackDemo(embodiment, count, each, folder, headless == 'true')
    # Not on the shutdown event, or the exits of a dozen processes would scroll it away.
    atexit.register(demo.report, as_json=False)
    return [LogInfo(msg=demo.introduction()), *actions(demo.processes())]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument('embodiment', default_value='so101', description='The robot.'),
        DeclareLaunchArgument(
            'scenes', default_value='', description=f'How many trials, if not {DEFAULT_SCENES}.'
        ),
        DeclareLaunchArgument(
            'sides', default_value='', description='Policies on each scene, or the arena chooses.'
        ),
        DeclareLaunchArgument('pairs', default_value='', description='How many trials of two.'),
        DeclareLaunchArgument('data', default_value='', description='A folder to keep the ledger.'),
        switch('headless', False, 'Let a script operate. Implied without a display.'),
    ]
    return describe(arguments, build)
