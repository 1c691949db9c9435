"""Starts the rating node, which hosts the arena, and the public pages."""

from launch.actions import DeclareLaunchArgument

from rc_cli.deploy.config import read_arena_config
from rc_cli.deploy.launch_arguments import read_namespace, read_path
from rc_cli.deploy.processes import arena_processes
from rc_cli.deploy.ros_launch import actions, describe


def build(config, namespace):
    settings = read_arena_config(read_path('config', config) if config else None)
    return actions(arena_processes(settings, read_namespace('namespace', namespace)))


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument('config', default_value='', description='The arena config, if any.'),
        DeclareLaunchArgument('namespace', default_value='arena', description='Its ROS namespace.'),
    ]
    return describe(arguments, build)
