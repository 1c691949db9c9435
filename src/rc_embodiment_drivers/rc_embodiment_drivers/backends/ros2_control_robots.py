"""Holds what the launch files of the two shipped ros2_control robots need to know of them."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from rc_core.errors import UserError
from rc_embodiment_drivers.backends.so101_calibration import read_calibration

_FRANKA_REFLEX = re.compile(r'aborted by reflex! \[([^\]]*)\]')
_RADIANS_PER_TICK = math.tau / 4096
# DROID's settings, as shares of the gripper's ranges: 146 of 255, and its least force.
_ROBOTIQ_SETTINGS = {'gripper_speed_multiplier': '0.573', 'gripper_force_multiplier': '0.0'}


def franka_reflex(output: str) -> str:
    """The reflex that ros2_control_node's output tells of, if a motion can have caused it.

    franka_hardware stops its broadcasters at a reflex, so this line is the only word of it.
    """
    match = _FRANKA_REFLEX.search(output)
    errors = re.findall(r'\w+', match[1]) if match else []
    # Lost packets are the site's fault, and so is whatever follows from them.
    if not errors or 'communication_constraints_violation' in errors:
        return ''
    return f'the arm stopped itself with a reflex: {", ".join(errors)}'


def droid_gripper_description(urdf: str) -> str:
    """Return robotiq_description's URDF with DROID's speed and force. Its xacro takes neither."""
    robot = fromstring(urdf)
    for name, value in _ROBOTIQ_SETTINGS.items():
        setting = robot.find(f"ros2_control/hardware/param[@name='{name}']")
        if setting is None:
            raise UserError(f'robotiq_description has no {name}: update ros2_robotiq_gripper')
        setting.text = value
    return tostring(robot, 'unicode')


def so101_description(usb_port: str, calibration: Path) -> tuple[str, str]:
    """A URDF with no geometry, zeroed by LeRobot's calibration; and the gripper's site config."""
    servos = read_calibration(calibration)
    robot = Element('robot', name='so101')
    SubElement(robot, 'link', name='base')
    control = SubElement(robot, 'ros2_control', name='so101', type='system')
    hardware = SubElement(control, 'hardware')
    SubElement(hardware, 'plugin').text = 'feetech_ros2_driver/FeetechHardwareInterface'
    SubElement(hardware, 'param', name='usb_port').text = usb_port
    travels = {}
    for name, servo in servos.items():
        middle = (servo.range_min + servo.range_max) // 2
        ends = [(end - middle) * _RADIANS_PER_TICK for end in (servo.range_min, servo.range_max)]
        travels[name] = ends
        SubElement(robot, 'link', name=f'{name}_link')
        joint = SubElement(robot, 'joint', name=name, type='revolute')
        SubElement(joint, 'parent', link='base')
        SubElement(joint, 'child', link=f'{name}_link')
        lower, upper = map(str, ends)
        SubElement(joint, 'limit', lower=lower, upper=upper, effort='3', velocity='4.7')
        driven = SubElement(control, 'joint', name=name)
        SubElement(driven, 'param', name='id').text = str(servo.id)
        SubElement(driven, 'param', name='offset').text = str(middle)
        SubElement(driven, 'command_interface', name='position')
        for interface in ('position', 'velocity'):
            SubElement(driven, 'state_interface', name=interface)
    closed, opened = travels['gripper'][:: -1 if servos['gripper'].drive_mode else 1]
    return tostring(robot, 'unicode'), f'gripper: {{closed: {closed:.3f}, open: {opened:.3f}}}'
