import time
from xml.etree import ElementTree

import numpy as np
import pytest
from i2rt.robots.utils import ArmType

from rc_core.backend import Connection, RobotError, backend_options
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_embodiment_drivers.backends import i2rt
from wire_fakes.rig import problem, until
from wire_fakes.yam import DISABLED, ENABLED, OVERLOAD

FOLDED = np.array([0, 0, 0, 0, 0, 0, 0.5] * 2)
RAISED = np.array([0.2, 0.4, 0.3, -0.2, 0.1, 0.1, 0.5] * 2)


@pytest.fixture
def yam(i2rt_device):
    return i2rt_device


def holding(yam, pose):
    yam.place(pose)
    backend = yam.connect()
    until(lambda: all(motor.kp for motor in yam.motors))
    return backend


def test_the_embodiment_has_i2rts_own_limits():
    model = ElementTree.parse(ArmType.YAM.get_xml_path())
    ranges = {joint.get('name'): joint.get('range') for joint in model.iter('joint')}
    for joint in load_embodiment('yam').joints:
        if joint.kind == 'arm':
            theirs = [float(end) for end in ranges[joint.name.partition('_')[2]].split()]
            assert [joint.lower, joint.upper] == pytest.approx(theirs, abs=0.0005)


def test_it_holds_against_gravity_from_the_start_even_past_half_a_turn(yam):
    pose = RAISED.copy()
    pose[1] = 3.4
    backend = holding(yam, pose)
    assert backend.read().positions == pytest.approx(pose, abs=0.002)
    assert [motor.kp for motor in yam.motors[7:]] == pytest.approx([80] * 3 + [10] * 3 + [20], 0.02)
    assert yam.motors[9].feed_forward > 3
    assert yam.largest_jump < 0.002


def test_an_exit_parks_slowly_and_only_then_lets_go(yam):
    holding(yam, RAISED)
    started = time.monotonic()
    yam.disconnect()
    assert time.monotonic() - started >= 0.9 * 0.4 / i2rt.PARKING_SPEED
    assert yam.pose() == pytest.approx(FOLDED, abs=0.02)
    assert all(motor.status == DISABLED for motor in yam.motors)
    assert yam.largest_jump < 0.05


def test_an_exit_waits_for_arms_that_are_gone_for_a_moment(yam):
    backend = holding(yam, (RAISED + FOLDED) / 2)
    yam.unplug()
    until(lambda: 'left' in (words := problem(backend)) and 'right' in words)
    yam.plug()
    yam.disconnect()
    assert yam.pose() == pytest.approx(FOLDED, abs=0.02)


def test_parked_arms_are_not_moved(yam):
    holding(yam, FOLDED)
    yam.disconnect()
    assert yam.largest_jump < 0.002
    assert all(motor.status == DISABLED for motor in yam.motors)


def test_a_blocked_arm_is_neither_forced_nor_switched_off_and_the_other_parks(yam, monkeypatch):
    monkeypatch.setattr(i2rt, 'PARKING_SPEED', 2.0)
    monkeypatch.setattr(i2rt, 'PARKING_TIMEOUT', 1.5)
    holding(yam, RAISED)
    shoulder = yam.motors[1]
    shoulder.blocked = True
    yam.disconnect()
    assert 0.1 < shoulder.angle - shoulder.target < i2rt.PARKING_LEAD + 0.01
    assert [motor.status for motor in yam.motors] == [ENABLED] * 7 + [DISABLED] * 7


@pytest.mark.parametrize('opening', [0.0, 1.0])
def test_a_gripper_at_an_end_is_never_guessed_at(yam, opening):
    yam.place(np.append(FOLDED[:-1], opening))
    backend = yam.connect()
    until(lambda: yam.motors[12].kp)
    assert 'right gripper reads the same' in problem(backend)
    assert yam.motors[13].kp == 0
    gripper = yam.motors[13]
    gripper.angle = yam.motors[6].angle
    until(lambda: not problem(backend) and gripper.kp)
    assert backend.read().positions == pytest.approx(FOLDED, abs=0.002)
    assert yam.largest_jump < 0.002


def test_an_exit_leaves_each_gripper_where_the_next_start_can_place_it(yam):
    backend = holding(yam, FOLDED)
    backend.read()
    backend.command(np.array([0, 0, 0, 0, 0, 0, 0.0, 0, 0, 0, 0, 0, 0, 1.0]))
    until(lambda: np.allclose(yam.pose()[[6, 13]], [0, 1], atol=0.002))
    yam.disconnect()
    left_as = yam.pose()
    assert holding(yam, left_as).read().positions == pytest.approx(left_as, abs=0.002)


def test_a_gripper_squeezes_with_a_limited_force(yam):
    backend = holding(yam, FOLDED)
    gripper = yam.motors[6]
    gripper.blocked = True
    backend.read()
    backend.command(np.where(np.arange(14) == 6, 0, FOLDED))
    # Unlimited, its lead of 3.3 rad would ask for 66 Nm.
    cycles = yam.changes + 14 * 100
    until(lambda: yam.changes > cycles)
    until(lambda: 0.5 < gripper.kp * (gripper.target - gripper.angle) < 1.5)


def test_a_broken_cable_leaves_the_motors_before_it_and_the_other_arm_holding(yam):
    backend = holding(yam, RAISED)
    for motor in yam.motors[3:7]:
        motor.silent = True
    until(lambda: 'motor 4 of the left arm does not answer' in problem(backend))
    yam.motors[1].kp = 0
    with pytest.raises(RobotError):
        backend.hold(RAISED + 0.05)
    until(lambda: yam.motors[1].kp and yam.pose()[8] > 0.44)
    assert yam.pose()[:7] == pytest.approx(RAISED[:7], abs=0.002)


def test_a_motors_fault_is_told_even_though_it_is_over_by_the_next_reading(yam):
    backend = holding(yam, RAISED)
    backend.read()
    elbow = yam.motors[9]
    elbow.status = OVERLOAD
    until(lambda: elbow.status == ENABLED)
    with pytest.raises(RobotError):
        backend.command(RAISED)
    assert 'motor 3 of the right arm has a fault' in problem(backend)
    until(lambda: not problem(backend))


def test_a_wrong_zero_is_refused_before_any_torque(yam):
    yam.place(np.where(np.arange(14) == 2, -0.8, FOLDED))
    with pytest.raises(UserError, match='joint 3 of the left arm reads far outside'):
        yam.connect()
    assert not any(motor.kp for motor in yam.motors)


@pytest.mark.parametrize(
    ('change', 'words'),
    [
        ({'right_channel': 'fake_left'}, 'of its own'),
        ({'right_channel': 'fake_other'}, 'ip link set fake_other up'),
        ({'left_gripper': [1.0, 1.0]}, 'left_gripper'),
    ],
)
def test_wrong_options_are_named(yam, change, words):
    with pytest.raises(UserError, match=words):
        yam.connect(**change)


def test_a_fault_that_will_not_clear_leaves_the_other_motors_driven(yam):
    backend = holding(yam, FOLDED)
    yam.motors[6].broken = True
    until(lambda: 'motor 7 of the left arm has a fault' in problem(backend))
    for _ in range(3):
        yam.motors[1].kp = 0
        until(lambda: yam.motors[1].kp)
    yam.motors[6].broken = False
    until(lambda: not problem(backend))


def test_a_second_driver_is_refused_before_it_touches_the_arms(yam):
    backend = holding(yam, (RAISED + FOLDED) / 2)
    with pytest.raises(UserError, match='already running on fake_left'):
        i2rt.I2rtBackend(Connection(yam.embodiment, backend_options('i2rt', yam.options)))
    assert backend.read().positions == pytest.approx((RAISED + FOLDED) / 2, abs=0.002)


def test_an_arm_caught_in_mid_air_is_parked_if_the_other_fails_at_the_start(yam):
    yam.place((RAISED + FOLDED) / 2)
    yam.motors[9].silent = True
    with pytest.raises(UserError, match='motor 3 of the right arm'):
        yam.connect()
    assert yam.pose()[:7] == pytest.approx(FOLDED[:7], abs=0.02)


def test_the_external_stop_holds_up_parking(yam, monkeypatch):
    monkeypatch.setattr(i2rt, 'PARKING_TIMEOUT', 0.5)
    yam.place(RAISED)
    options = backend_options('i2rt', yam.options)
    i2rt.I2rtBackend(Connection(yam.embodiment, options, external_stop_on=lambda: True)).close()
    assert yam.pose() == pytest.approx(RAISED, abs=0.002)
