"""Starts ros2_control for a Franka arm and a Robotiq 2F-85. config/droid.yaml is its site."""

import sys
from pathlib import Path

import xacro
from ament_index_python.packages import get_package_share_path
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch_ros.ros_adapters import get_ros_node
from std_msgs.msg import String

from rc_cli.deploy.robot_launch import Part, confine_dds, controller_manager, run_parts, spawner
from rc_cli.deploy.ros_launch import describe
from rc_core.errors import UserError
from rc_embodiment_drivers.backends import franka_thresholds
from rc_embodiment_drivers.backends.ros2_control_robots import (
    droid_gripper_description,
    franka_reflex,
)
from rc_runtime import qos

CONFIG = Path(__file__).parent.parent / 'config' / 'ros2_control'


def report_reflexes(context):
    publisher = get_ros_node(context).create_publisher(String, '/franka/reflex', qos.EVENT)

    def on_output(event):
        if reflex := franka_reflex(event.text.decode(errors='replace')):
            publisher.publish(String(data=reflex))

    return [RegisterEventHandler(OnProcessIO(on_stdout=on_output, on_stderr=on_output))]


def arm(robot_ip, robot_type):
    if not robot_ip:
        raise UserError("give the address of the arm's control box, as robot_ip:=ADDRESS")
    # Not included, because franka_bringup ends its whole launch when its manager dies.
    bringup = ExecuteProcess(
        cmd=[
            *('ros2', 'launch', 'franka_bringup', 'franka.launch.py'),
            f'robot_ip:={robot_ip}',
            f'robot_type:={robot_type}',
            'load_gripper:=false',
            'load_franka_robot_state_broadcaster:=false',
            f'controllers_yaml:={CONFIG / "franka.yaml"}',
        ],
        name='franka',
        additional_env={'PYTHONUNBUFFERED': '1'},  # a reflex must be read at once
        output='screen',
        sigterm_timeout='15',  # longer than that launch may take to end its own processes
    )
    advice = 'The gripper keeps its grip. Run this launch in another terminal, with only:=arm.'
    controller = spawner('', CONFIG / f'{robot_type}.yaml', 'arm_controller')
    thresholds = ExecuteProcess(
        cmd=[sys.executable, '-m', franka_thresholds.__name__], name='thresholds', output='screen'
    )
    return Part('arm', bringup, [controller], advice, preparation=thresholds)


def gripper(port):
    if not port:
        raise UserError("give the gripper's path in /dev/serial, as gripper_port:=PATH")
    model = get_package_share_path('robotiq_description') / 'urdf/robotiq_2f_85_gripper.urdf.xacro'
    arguments = {'use_fake_hardware': 'false', 'com_port': port}
    urdf = droid_gripper_description(xacro.process_file(str(model), mappings=arguments).toxml())
    manager, helpers = controller_manager(
        'robotiq', urdf, CONFIG / 'robotiq.yaml', 'gripper_controller'
    )
    advice = (
        'The gripper opens when its driver starts, so take out what it holds. Then run this launch '
        'in another terminal, with only:=gripper.'
    )
    return Part('gripper', manager, helpers, advice)


def build(robot_ip, robot_type, gripper_port, only):
    confine_dds()
    parts, actions = [], []
    if only != 'gripper':
        parts.append(arm(robot_ip, robot_type))
        actions.append(OpaqueFunction(function=report_reflexes))
    if only != 'arm':
        parts.append(gripper(gripper_port))
    return [*actions, *run_parts(parts)]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(
            'robot_ip', default_value='', description="The address of the arm's control box."
        ),
        DeclareLaunchArgument(
            'robot_type', default_value='fr3', choices=['fr3', 'fer'], description='fer is a Panda.'
        ),
        DeclareLaunchArgument(
            'gripper_port', default_value='', description="The gripper's path in /dev/serial."
        ),
        DeclareLaunchArgument(
            'only',
            default_value='both',
            choices=['both', 'arm', 'gripper'],
            description='Start one part again after it has died, beside the launch of the other.',
        ),
    ]
    return describe(arguments, build)
