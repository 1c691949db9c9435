import math

import numpy as np
import pytest

from rc_core.backend import Calibrated, RobotError
from rc_core.errors import UserError
from rc_embodiment_drivers.backends.feetech import READINGS_PER_TEMPERATURE
from rc_embodiment_drivers.backends.median_filter import WINDOW
from wire_fakes.rig import Rig, problem
from wire_fakes.so101 import (
    GOAL,
    HOMING,
    MAX,
    MIN,
    MODE,
    MODEL,
    P_GAIN,
    POSITION,
    TEMPERATURE,
    TEMPERATURE_LIMIT,
    TORQUE,
    TORQUE_LIMIT,
)


@pytest.fixture
def arm(feetech_device):
    return feetech_device


def test_its_units_are_lerobots_degrees_in_radians_and_its_gripper_opens_upward(arm):
    arm.servos[1][POSITION], arm.servos[6][POSITION] = 3049, 2320
    backend = arm.connect()
    positions = backend.read().positions
    assert math.degrees(positions[0]) == pytest.approx(90.022, abs=0.001)
    assert positions[5] == pytest.approx(0.2)
    assert isinstance(backend, Calibrated)
    lower, upper = backend.calibrated_range()
    assert (lower[4], upper[4], lower[5], upper[5]) == pytest.approx((-math.pi, math.pi, 0, 1))
    assert math.degrees(upper[0]) == pytest.approx(111.385, abs=0.001)


def test_a_reversed_gripper_opens_the_other_way(arm):
    arm.calibration['gripper']['drive_mode'] = 1
    arm.save_calibration()
    arm.servos[6][POSITION] = 2320
    backend = arm.connect()
    assert backend.read().positions[5] == pytest.approx(0.8)
    assert [end[5] for end in backend.calibrated_range()] == [0, 1]


@pytest.mark.parametrize(
    ('change', 'words'),
    [
        ({'homing_offset': 36}, 'wrist_flex servo does not match .*my_arm.json.* is -36, not 36'),
        ({'range_min': 839}, 'wrist_flex servo does not match'),
        ({'range_max': 3191}, 'wrist_flex servo does not match'),
        ({'range_max': 838}, 'travel of wrist_flex .* is 0 degrees'),
        ({'drive_mode': 1}, 'wrist_flex.drive_mode'),
    ],
)
def test_a_wrong_calibration_is_refused_and_never_written(arm, change, words):
    arm.calibration['wrist_flex'] |= change
    arm.save_calibration()
    with pytest.raises(UserError, match=words):
        arm.connect()
    assert arm.changes == 0


def test_a_missing_calibration_says_how_to_make_one(arm):
    arm.file.unlink()
    with pytest.raises(UserError, match='lerobot-calibrate'):
        arm.connect()


@pytest.mark.parametrize(
    ('address', 'value', 'words'), [(MODE, 1, 'position mode'), (MODEL, 2825, 'not an STS3215')]
)
def test_a_servo_that_would_misread_a_goal_is_refused(arm, address, value, words):
    arm.servos[2][address] = value
    with pytest.raises(UserError, match=f'shoulder_lift .*{words}'):
        arm.connect()


def test_gains_other_than_lerobots_are_refused_unless_the_config_names_them(arm):
    for servo in arm.servos.values():
        servo.memory[P_GAIN] = 32
    with pytest.raises(UserError, match=r'shoulder_pan .*not \[16, 0, 32\].*gains: \[32, 0, 32\]'):
        arm.connect()
    assert arm.connect(gains=[32, 0, 32]).read().positions == pytest.approx(arm.pose())
    assert arm.changes == 0


def test_another_arm_on_the_same_port_is_refused(arm):
    backend = arm.connect()
    arm.unplug()
    assert problem(backend)
    arm.servos[3][HOMING] = 7
    arm.plug()
    assert 'elbow_flex servo does not match' in problem(backend)
    with pytest.raises(RobotError):
        backend.hold(arm.pose())
    assert arm.changes == 0


def test_it_keeps_within_the_calibrated_travel_and_holds_on_after_an_exit(arm):
    backend = arm.connect()
    backend.read()
    backend.command(np.array([3.0, -3.0, 0, 0, 0, 1]))
    backend.read()
    arm.disconnect()
    assert (arm.servos[1][GOAL], arm.servos[2][GOAL]) == (3292, 812)
    assert all(servo.memory[TORQUE] for servo in arm.servos.values())
    assert [servo[TORQUE_LIMIT] for servo in arm.servos.values()] == [1000] * 5 + [500]


def test_a_gripper_that_reports_overload_is_still_read(arm):
    arm.servos[6].status = 0x20
    assert problem(arm.connect()) == ''


def test_one_silent_servo_stops_the_rest(arm):
    rig = Rig(arm)
    rig.start(rig.robot.vector('upper'))
    rig.until(lambda: rig.measured[0] > 0.1)
    arm.silent = {6}
    rig.tick()
    assert 'not every servo answers' in rig.gate.detail
    for _ in range(10):
        rig.tick()
    # On its last command: with no reading, there is no measured pose to hold.
    assert 0 <= arm.pose()[0] - rig.measured[0] <= 0.1


@pytest.mark.parametrize('fault', ['dips', 'ignores writes'])
def test_a_servo_that_stops_taking_commands_ends_the_motion_without_a_jump(arm, fault):
    rig = Rig(arm)
    rig.start(rig.robot.vector('upper'))
    rig.until(lambda: rig.measured[0] > 0.1)
    rig.backend.read()  # its answer comes after the last write has arrived
    if fault == 'dips':
        arm.servos[1].memory[TORQUE] = 0
        arm.servos[1][POSITION] -= 20
        for _ in range(WINDOW):
            rig.backend.read()
    else:
        arm.deaf = {1}
    assert 'stopped taking its commands' in rig.finish()[1]
    arm.deaf = set()
    rig.until(lambda: rig.gate.settled)
    rig.monitor.reset()
    rig.home()
    assert arm.largest_jump < 0.1


def test_a_gripper_whose_supply_dips_in_a_motion_gets_its_torque_limit_again(arm):
    backend = arm.connect()
    backend.command(backend.read().positions)
    backend.read()
    arm.servos[6].memory[TORQUE], arm.servos[6][TORQUE_LIMIT] = 0, 1000
    backend.command(backend.read().positions)
    backend.read()
    assert arm.servos[6][TORQUE_LIMIT] == 500


@pytest.mark.parametrize(('outside', 'refused'), [(30, False), (120, True)])
def test_a_limp_joint_outside_its_travel_is_homed_unless_it_would_jump(arm, outside, refused):
    wrist = arm.calibration['wrist_flex']
    arm.servos[4][MIN], arm.servos[4][MAX] = wrist['range_min'], wrist['range_max'] = 980, 3050
    arm.save_calibration()
    arm.servos[4][POSITION] = 3050 + outside
    rig = Rig(arm)
    if refused:
        rig.monitor.home()
        rig.until(lambda: not rig.monitor.moving)
        assert arm.largest_jump == 0
        assert 'wrist_flex lies outside its calibrated travel' in rig.monitor.stop_reason
        for _ in range(8):
            arm.servos[4][POSITION] -= 30  # by hand
            rig.tick()
        rig.until(lambda: rig.gate.settled and not rig.monitor.blockers())
        rig.monitor.reset()
    rig.home()
    assert arm.largest_jump < 0.1


def test_a_restarted_driver_counts_from_the_goal_that_the_servos_hold(arm):
    arm.servos[2].memory[TORQUE], arm.servos[2][GOAL] = 1, arm.servos[2][POSITION] + 100
    reading = arm.connect().read()
    assert reading.goal - reading.positions == pytest.approx([0, 0.153, 0, 0, 0, 0], abs=0.001)


def overheated(backend, temperature_readings=WINDOW):
    readings = [backend.read() for _ in range(temperature_readings * READINGS_PER_TEMPERATURE)]
    return readings[-1].overheated


@pytest.mark.parametrize(('own_limit', 'hot'), [(70, 65), (55, 50), (100, 65)])
def test_a_servo_is_overheated_before_it_cuts_its_torque_and_until_it_cools(arm, own_limit, hot):
    memory = arm.servos[2].memory
    memory[TEMPERATURE_LIMIT] = own_limit
    backend = arm.connect()
    found = []
    for degrees in (hot - 1, hot, hot - 9, hot - 10):
        memory[TEMPERATURE] = degrees
        found.append(overheated(backend))
    assert found == [(), ('shoulder_lift',), ('shoulder_lift',), ()]


def test_a_garbled_temperature_is_ignored(arm):
    backend = arm.connect()
    overheated(backend)
    arm.servos[6].memory[TEMPERATURE] = 150
    assert overheated(backend, 1) == ()
    arm.servos[6].memory[TEMPERATURE] = 30
    assert not any(overheated(backend, 1) for _ in range(WINDOW))


def test_a_reading_is_one_exchange_so_that_no_late_reply_passes_for_another_register(arm):
    backend = arm.connect()
    arm.reads.clear()
    arm.servos[5][POSITION] = 0x8000 | 10
    for _ in range(20):
        positions = backend.read().positions
    assert list(arm.reads.values()) == [20]
    assert positions[4] == pytest.approx((-10 - 2047.5) * math.tau / 4095)


def test_a_reply_that_comes_late_at_the_start_does_not_condemn_the_arm(arm, monkeypatch):
    answer, requests = arm._sync_read, []

    def answer_one_behind_at_first(*request):
        requests.append(request)
        if len(requests) > 3:
            answer(*request)
        elif len(requests) > 1:
            answer(*requests[-2])

    monkeypatch.setattr(arm, '_sync_read', answer_one_behind_at_first)
    assert arm.connect().read().positions == pytest.approx(arm.pose())
