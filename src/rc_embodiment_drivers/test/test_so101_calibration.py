import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from rc_core.errors import UserError
from rc_embodiment_drivers.backends.ros2_control_robots import so101_description
from rc_embodiment_drivers.backends.so101_calibration import read_calibration

pytestmark = pytest.mark.quick

CONTROLLERS = Path(__file__).parents[3] / 'config/ros2_control/so101.yaml'


@pytest.fixture
def arm(feetech_device):
    return feetech_device


@pytest.fixture(params=['feetech', 'ros2_control'])
def open_arm(request, arm):
    if request.param == 'feetech':
        return arm.connect
    return lambda: so101_description('/dev/a', arm.file)


def set_travel(arm, joint, lowest, highest):
    arm.calibration[joint] |= {'range_min': lowest, 'range_max': highest}
    arm.save_calibration()


@pytest.mark.parametrize(
    ('joint', 'lowest', 'highest', 'words'),
    [
        ('shoulder_lift', 2, 4094, "is 360 degrees, because the joint crossed its encoder's seam"),
        ('gripper', 0, 4095, 'is 360 degrees'),
        ('shoulder_pan', 2000, 2050, "is 4 degrees, but an SO-101's is 190 to 255 degrees"),
        ('shoulder_pan', 2047, 3400, 'is 119 degrees'),
        ('elbow_flex', 500, 3500, 'is 264 degrees'),
        ('wrist_roll', 2040, 3200, 'is 102 degrees'),
        ('gripper', 2047, 2047, 'is 0 degrees'),
        ('wrist_flex', 0, 2300, "ends on its encoder's seam"),
        ('shoulder_lift', 1800, 4090, "ends on its encoder's seam"),
        ('wrist_roll', 0, 3700, "ends on its encoder's seam"),
        ('elbow_flex', 3100, 900, 'runs backwards'),
    ],
)
def test_an_impossible_travel_is_refused_with_its_cure(
    arm, open_arm, joint, lowest, highest, words
):
    set_travel(arm, joint, lowest, highest)
    with pytest.raises(UserError, match=f'travel of {joint} .*{words}.*Run lerobot-calibrate'):
        open_arm()
    assert arm.changes == 0


@pytest.mark.parametrize(
    ('joint', 'spans'),
    [
        ('shoulder_pan', (2240, 2770)),
        ('shoulder_lift', (2010, 2490)),
        ('elbow_flex', (2190, 2380)),
        ('wrist_flex', (2010, 2570)),
        ('wrist_roll', (3810, 3890)),
        ('gripper', (1040, 1600)),
    ],
)
def test_the_travels_of_real_arms_pass_wherever_they_lie(arm, joint, spans):
    for span in spans:
        for lowest in (30, 4065 - span):
            set_travel(arm, joint, lowest, lowest + span)
            assert read_calibration(arm.file)[joint].range_max == lowest + span


def test_every_wrong_joint_is_named_at_once(arm):
    arm.calibration['gripper']['id'] = 5
    set_travel(arm, 'shoulder_lift', 0, 4095)
    with pytest.raises(UserError, match=r'shoulder_lift.*wrist_roll and gripper both have the id'):
        read_calibration(arm.file)


def test_the_old_format_is_refused_as_old(arm, open_arm):
    old = {key: [0] * 6 for key in ('homing_offset', 'drive_mode', 'start_pos', 'end_pos')}
    old |= {'calib_mode': ['DEGREE'] * 5 + ['LINEAR'], 'motor_names': list(arm.calibration)}
    arm.file.write_text(json.dumps(old))
    with pytest.raises(UserError, match=r'old SO-100 format.*lerobot-calibrate'):
        open_arm()


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        ('', 'not valid JSON'),
        ('[]', 'lists no joints'),
        ('{}', "not LeRobot's calibration of an SO-101: shoulder_pan"),
        ('{"gripper": {}, "gripper": {}}', "'gripper' is set twice"),
        pytest.param(' ' * 300_000, 'too large', id='large'),
    ],
)
def test_another_file_is_refused_with_a_cure(arm, text, words):
    arm.file.write_text(text)
    with pytest.raises(UserError, match=f'{words}.*lerobot-calibrate'):
        read_calibration(arm.file)


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_a_file_that_an_editor_saved_again_reads_the_same(arm, encoding):
    before = read_calibration(arm.file)
    arm.file.write_text(json.dumps(arm.calibration, indent='\t', sort_keys=True), encoding)
    assert list(read_calibration(arm.file).items()) == list(before.items())


def test_ros2_control_is_zeroed_by_the_calibration(arm):
    set_travel(arm, 'gripper', 2000, 3024)
    urdf, gripper = so101_description('/dev/a&b', arm.file)
    control = ElementTree.fromstring(urdf).find('ros2_control')
    controller = yaml.safe_load(CONTROLLERS.read_text())['/**']['arm_controller']
    joints = [joint.get('name') for joint in control.findall('joint')]
    assert joints == controller['ros__parameters']['joints']
    assert control.findtext('hardware/param') == '/dev/a&b'
    assert [param.text for param in control.findall('joint[6]/param')] == ['6', '2512']
    assert yaml.safe_load(gripper) == {'gripper': {'closed': -0.785, 'open': 0.785}}
