"""Starts one robot's driver, safety monitor, policy bridge, trial manager, recorder and panel."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument

from rc_cli.deploy.config import read_site_config
from rc_cli.deploy.launch_arguments import read_path, read_sides
from rc_cli.deploy.processes import site_processes
from rc_cli.deploy.ros_launch import actions, describe, switch

EXAMPLE = Path(__file__).parent.parent / 'config' / 'site.yaml'


def build(config, max_sides, panel):
    site = read_site_config(read_path('config', config))
    if max_sides:
        site = site.model_copy(update={'max_sides': read_sides('max_sides', max_sides)})
    return actions(site_processes(site, panel=panel == 'true'))


def generate_launch_description():
    config = DeclareLaunchArgument(
        'config',
        default_value=str(EXAMPLE),
        description='The site config, or a simulator.',
    )
    max_sides = DeclareLaunchArgument(
        'max_sides',
        default_value='',
        description="The most policies on one scene, if not the config's.",
    )
    panel = switch('panel', True, 'Open the scoring panel in rqt.')
    return describe([config, max_sides, panel], build)
