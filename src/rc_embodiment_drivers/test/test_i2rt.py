import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from i2rt.robots.utils import ArmType

from rc_core.backend import Connection, RobotError, backend_options
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.workspace import Surface, Workspace
from rc_embodiment_drivers import clear_paths
from rc_embodiment_drivers.backends import i2rt, i2rt_folding
from rc_embodiment_drivers.backends.median_filter import WINDOW
from rc_embodiment_drivers.backends.stream import Stream
from rc_guard.guard import Guard
from wire_fakes.rig import problem, until
from wire_fakes.yam import CLOSED, DISABLED, ENABLED, OPEN, OVERLOAD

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
    assert time.monotonic() - started >= 0.9 * 0.4 / i2rt_folding.SPEED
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
    monkeypatch.setattr(i2rt_folding, 'SPEED', 2.0)
    monkeypatch.setattr(i2rt_folding, 'BLOCKED_TIME', 0.3)
    monkeypatch.setattr(i2rt, 'PARKING_TIMEOUT', 4.0)
    holding(yam, RAISED)
    shoulder = yam.motors[1]
    shoulder.blocked = True
    yam.disconnect()
    assert 0.1 < shoulder.angle - shoulder.target < i2rt_folding.MAX_LEAD + 0.01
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


@pytest.mark.parametrize(('pried_to', 'goal'), [(0.5, 0.0), (0.7, 0.7)])
def test_a_grip_outlasts_a_short_outage_unless_it_was_opened(yam, pried_to, goal):
    backend = holding(yam, FOLDED)
    gripper = yam.motors[6]
    gripper.blocked = True
    backend.read()
    backend.command(np.where(np.arange(14) == 6, 0, FOLDED))
    yam.motors[5].silent = True
    until(lambda: problem(backend))
    gripper.angle = CLOSED + pried_to * (OPEN - CLOSED)
    yam.motors[5].silent = False
    until(lambda: not problem(backend))
    assert backend.read().goal[6] == pytest.approx(goal, abs=0.002)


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


def after_replies(motor, count=3 * WINDOW):
    """Wait until the motor has sent all its glitches, and then this many true replies."""
    until(lambda: not motor.glitches)
    enough = motor.replies + count
    until(lambda: motor.replies > enough)


@pytest.mark.parametrize(
    ('warm', 'hot', 'cooling', 'cool'),
    [((109, 30), (110, 30), (101, 30), (100, 30)), ((30, 89), (30, 90), (30, 81), (30, 80))],
)
def test_a_motor_is_overheated_before_it_switches_off_and_until_it_cools(
    yam, warm, hot, cooling, cool
):
    backend, motor, found = holding(yam, FOLDED), yam.motors[8], []
    for motor.temperatures in (warm, hot, cooling, cool):
        after_replies(motor)
        found.append(backend.read().overheated)
    assert found == [(), ('right_joint2',), ('right_joint2',), ()]


def test_a_garbled_temperature_is_ignored(yam):
    # So warm that it would not count as cooled, had the garbled one been believed.
    motor = yam.motors[1]
    motor.temperatures = 105, 85
    backend = holding(yam, FOLDED)
    after_replies(motor)
    motor.glitches = [{'temperatures': (255, 255)}]
    after_replies(motor)
    assert backend.read().overheated == ()


@pytest.mark.parametrize('nth', range(WINDOW + 1))
@pytest.mark.parametrize(('number', 'error'), [(1, 1.0), (2, -4.0), (6, 1.5)])
def test_a_wrong_reading_at_the_start_moves_nothing(yam, number, error, nth):
    motor = yam.motors[number]
    motor.glitches = [{}] * nth + [{'error': error}]
    backend = holding(yam, RAISED)
    after_replies(motor)
    assert backend.read().positions == pytest.approx(RAISED, abs=0.002)
    assert yam.largest_jump < 0.002


@pytest.mark.parametrize('nth', range(WINDOW))
def test_a_wrong_reading_from_a_motor_that_is_back_moves_nothing(yam, nth):
    backend, wrist = holding(yam, RAISED), yam.motors[3]
    wrist.silent = True
    until(lambda: problem(backend))
    wrist.glitches = [{}] * nth + [{'error': 1.0}]
    wrist.silent = False
    after_replies(wrist)
    until(lambda: not problem(backend))
    assert yam.largest_jump < 0.002


def test_a_wrong_reading_is_passed_on_but_changes_no_gravity_torque(yam):
    backend, elbow = holding(yam, RAISED), yam.motors[2]
    after_replies(elbow)
    torques = [motor.largest_feed_forward for motor in yam.motors]
    elbow.glitches = [{'error': 2.0}, {}, {}] * 2000
    until(lambda: backend.read().positions[2] > 2)
    elbow.glitches = []
    after_replies(elbow)
    assert [motor.largest_feed_forward for motor in yam.motors] == pytest.approx(torques, abs=0.05)


def with_planner(yam, clear_path, pose=RAISED):
    yam.place(pose)
    options = backend_options('i2rt', yam.options)
    return i2rt.I2rtBackend(Connection(yam.embodiment, options, clear_path=clear_path))


def test_wrong_readings_neither_set_the_folds_start_nor_disturb_it(yam):
    starts = []

    def clear_path(start, goal):
        starts.append(start)
        return [start, goal]

    backend, shoulder = with_planner(yam, clear_path), yam.motors[1]
    shoulder.glitches = [{'error': 1.5}] * 100_000
    until(lambda: backend.read().positions[1] > 1.5)
    with ThreadPoolExecutor() as pool:
        closing = pool.submit(backend.close)
        until(lambda: starts)
        shoulder.glitches = [{'error': -1.5}, {}, {}] * 5000
        closing.result()
    assert starts[0] == pytest.approx(RAISED, abs=0.002)
    assert yam.pose() == pytest.approx(FOLDED, abs=0.02)
    assert yam.largest_jump < 0.05


def test_both_arms_fold_in_step_along_the_clear_path(yam, monkeypatch):
    detour = RAISED.copy()
    detour[[1, 8]] += 0.3, 0.1
    asked, goals = [], []

    def clear_path(start, goal):
        asked.append((start, goal))
        return [start, detour, goal]

    backend = with_planner(yam, clear_path)
    move = Stream.move
    monkeypatch.setattr(Stream, 'move', lambda self, goal: (goals.append(goal), move(self, goal)))
    backend.close()

    assert np.array(asked) == pytest.approx(np.array([[RAISED, FOLDED]]), abs=0.002)
    poses = np.reshape(goals, (-1, 14))
    turn = poses[:, 1].argmax()
    assert poses[turn] == pytest.approx(detour)
    for leg, start, end in ((poses[:turn], RAISED, detour), (poses[turn:], detour, FOLDED)):
        shares = (leg[:, [1]] - start[1]) / (end[1] - start[1])
        assert leg == pytest.approx(start + shares * (end - start), abs=0.003)
    assert np.abs(np.diff(poses, axis=0)).max() <= i2rt_folding.SPEED / 30 + 1e-9
    assert all(motor.status == DISABLED for motor in yam.motors)


def test_the_guard_finds_a_fold_where_the_straight_one_would_hit_the_table(
    yam, monkeypatch, tmp_path
):
    low = np.array([0, 1.3, 0.1, -0.4, 1.3, 0, 0.5, *FOLDED[7:]])
    workspace = Workspace(surface=Surface(height=0))
    guard = Guard(yam.embodiment, workspace)
    assert any(guard.touching(pose) for pose in np.linspace(low, FOLDED, 20))
    planner = partial(clear_paths.clear_path, yam.embodiment, workspace, tmp_path)
    backend, goals, move = with_planner(yam, planner, low), [], Stream.move
    monkeypatch.setattr(i2rt_folding, 'SPEED', 1.5)
    monkeypatch.setattr(Stream, 'move', lambda self, goal: (goals.append(goal), move(self, goal)))
    backend.close()
    assert yam.pose() == pytest.approx(FOLDED, abs=0.02)
    assert not any(guard.touching(pose) for pose in np.reshape(goals, (-1, 14)))


def test_without_a_clear_path_the_arms_hold_and_say_so(yam, monkeypatch, caplog):
    def clear_path(start, goal):
        raise UserError('the table is in the way')

    monkeypatch.setattr(i2rt, 'PARKING_TIMEOUT', 1.0)
    with_planner(yam, clear_path).close()
    assert yam.largest_jump < 0.002
    assert all(motor.status == ENABLED for motor in yam.motors)
    assert caplog.text.count('cannot fold, and hold for now: the table is in the way') == 1
    assert 'The right arm is not folded' in caplog.text


@pytest.mark.parametrize('needs_the_lost_arm', [False, True])
def test_an_arm_folds_alone_only_on_a_path_that_leaves_the_lost_one_still(
    yam, monkeypatch, needs_the_lost_arm
):
    goals = []

    def clear_path(start, goal):
        goals.append(goal)
        return [start, start + 0.1 * needs_the_lost_arm, goal]

    if needs_the_lost_arm:
        monkeypatch.setattr(i2rt, 'PARKING_TIMEOUT', 1.0)
    backend = with_planner(yam, clear_path)
    yam.motors[0].silent = True
    until(lambda: problem(backend))
    backend.close()
    alone = np.append(RAISED[:7], FOLDED[7:])
    assert goals[0] == pytest.approx(alone, abs=0.002)
    assert yam.pose() == pytest.approx(RAISED if needs_the_lost_arm else alone, abs=0.02)


def test_an_arm_that_sagged_while_it_was_lost_gets_a_new_path(yam):
    sagged, starts = (RAISED + FOLDED) / 2, []

    def clear_path(start, goal):
        starts.append(start)
        if len(starts) == 1:
            yam.unplug()
            yam.place(sagged)
            yam.plug()
            until(lambda: all(motor.kp for motor in yam.motors))
        return [start, goal]

    with_planner(yam, clear_path).close()
    assert starts[-1] == pytest.approx(sagged, abs=0.002)
    assert yam.pose() == pytest.approx(FOLDED, abs=0.02)
    assert yam.largest_jump < 0.05
