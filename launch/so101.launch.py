"""Starts ros2_control for an SO-101. config/ros2_control/so101_site.yaml is its site."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, LogInfo

from rc_cli.deploy.robot_launch import Part, confine_dds, controller_manager, run_parts
from rc_cli.deploy.ros_launch import describe
from rc_embodiment_drivers.backends.ros2_control_robots import so101_description

CONFIG = Path(__file__).parent.parent / 'config' / 'ros2_control' / 'so101.yaml'


def build(usb_port, calibration):
    confine_dds()
    urdf, gripper = so101_description(usb_port, Path(calibration).expanduser())
    manager, helpers = controller_manager('so101_arm', urdf, CONFIG, 'arm_controller')
    advice = 'Support the arm, which may be limp, and start this launch again.'
    return [
        LogInfo(msg=f"For backend_options.grippers in the site's config: {gripper}"),
        *run_parts([Part('arm', manager, helpers, advice)]),
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument('usb_port', description="The arm's path in /dev/serial."),
        DeclareLaunchArgument('calibration', description='The file that lerobot-calibrate wrote.'),
    ]
    return describe(arguments, build)
