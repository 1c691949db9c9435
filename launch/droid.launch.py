"""ros2_control for a Franka arm and a Robotiq 2F-85. config/droid.yaml is its site."""

import shlex
from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.substitutions import Command
from launch_ros.ros_adapters import get_ros_node
from std_msgs.msg import String

from rc_cli.robot_launch import confine_dds, controller_manager, spawner
from rc_cli.ros_launch import describe
from rc_embodiment_drivers.backends.ros2_control_robots import franka_reflex
from rc_runtime import qos

CONFIG = Path(__file__).parent.parent / 'config' / 'ros2_control'


def report_reflexes(context):
    publisher = get_ros_node(context).create_publisher(String, '/franka/reflex', qos.EVENT)

    def on_output(event):
        if reflex := franka_reflex(event.text.decode(errors='replace')):
            publisher.publish(String(data=reflex))

    return [RegisterEventHandler(OnProcessIO(on_stdout=on_output, on_stderr=on_output))]


def build(robot_ip, robot_type, gripper_port):
    confine_dds()
    arm = IncludeLaunchDescription(
        str(get_package_share_path('franka_bringup') / 'launch' / 'franka.launch.py'),
        launch_arguments={
            'robot_ip': robot_ip,
            'robot_type': robot_type,
            'load_gripper': 'false',
            'load_franka_robot_state_broadcaster': 'false',
            'controllers_yaml': str(CONFIG / 'franka.yaml'),
        }.items(),
    )
    model = get_package_share_path('robotiq_description') / 'urdf/robotiq_2f_85_gripper.urdf.xacro'
    xacro = ['xacro', str(model), 'use_fake_hardware:=false', f'com_port:={gripper_port}']
    gripper = Command(shlex.join(xacro))
    return [
        OpaqueFunction(function=report_reflexes),
        arm,
        spawner('', CONFIG / f'{robot_type}.yaml', 'arm_controller'),
        *controller_manager('robotiq', gripper, CONFIG / 'robotiq.yaml', 'gripper_controller'),
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument('robot_ip', description="The address of the arm's control box."),
        DeclareLaunchArgument(
            'robot_type', default_value='fr3', choices=['fr3', 'fer'], description='fer is a Panda.'
        ),
        DeclareLaunchArgument('gripper_port', description="The gripper's path in /dev/serial."),
    ]
    return describe(arguments, build)
