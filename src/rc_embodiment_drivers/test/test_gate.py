import numpy as np
import pytest

from rc_core.backend import Reading, RobotError
from rc_core.embodiment import load_embodiment
from rc_core.states import SlowMove
from rc_embodiment_drivers.gate import Gate
from rc_embodiment_drivers.step_limit import StepLimit

pytestmark = pytest.mark.quick

ROBOT = load_embodiment('so101')
MEASURED = [0.1, 0.1, 0.1, 0.1, 0.1, 0.4]
ASKED = [0.18, 0.18, 0.18, 0.18, 0.18, 0.35]
HELD = [0.1, 0.1, 0.1, 0.1, 0.1, 0.35]
PERIOD = 1 / ROBOT.control_rate
STEP = 2.5 * PERIOD


class Arm:
    def __init__(self):
        self.time, self.collision, self.unplugged, self.commands = 0.0, '', False, []
        self.pose, self.hot = MEASURED, ()
        self.gate = Gate(self, ROBOT, lambda: self.time)
        self.gate.poll()

    def read(self):
        if self.unplugged:
            raise RobotError('unplugged')
        return Reading(np.array(self.pose), self.collision, self.hot)

    def command(self, positions):
        self.commands.append(positions.tolist())

    hold = command

    def ask(self, motion='m', values=ASKED):
        self.gate.command(motion, ROBOT.joint_names, values)

    def wait(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.time += PERIOD
            self.gate.poll()


def test_nothing_is_commanded_until_a_motion_begins():
    arm = Arm()
    arm.time = 100
    arm.gate.poll()
    arm.gate.hold('m')
    assert (arm.commands, arm.gate.fault) == ([], '')


def test_hold_takes_the_measured_pose_and_keeps_the_grip():
    arm = Arm()
    arm.ask()
    arm.gate.hold('m')
    arm.ask()
    assert (arm.commands, arm.gate.fault) == ([ASKED, ASKED], '')
    arm.wait(1.5)
    assert arm.commands[-1] == pytest.approx(HELD, abs=0.001)
    assert arm.gate.settled


@pytest.mark.parametrize('polled', [True, False])
def test_a_timeout_ends_the_motion_for_good_but_not_the_next(polled):
    arm = Arm()
    arm.ask()
    arm.time = 0.19
    arm.gate.poll()
    assert arm.commands == [ASKED]
    arm.time = 0.21
    if polled:
        arm.gate.poll()
    arm.ask()
    assert (arm.commands, arm.gate.fault) == ([ASKED, ASKED], 'timeout')
    arm.ask('next')
    assert (arm.commands[-1], arm.gate.fault) == (ASKED, '')


@pytest.mark.parametrize(
    ('trouble', 'fault'), [('collision', 'collision'), ('unplugged', 'hardware')]
)
def test_trouble_with_the_robot_holds_and_is_reported(trouble, fault):
    arm = Arm()
    arm.ask()
    setattr(arm, trouble, 'yes')
    arm.wait(1)
    assert arm.commands[-1] == pytest.approx(ASKED if trouble == 'unplugged' else HELD, abs=0.001)
    assert (arm.gate.motion, arm.gate.fault) == ('m', fault)


@pytest.mark.parametrize('values', [ASKED[:5], ASKED * 2, [np.nan] * 6])
def test_a_malformed_command_never_reaches_the_robot(values):
    arm = Arm()
    arm.ask(values=values)
    assert (arm.commands, arm.gate.fault) == ([], 'hardware')


@pytest.mark.parametrize(('later', 'fault'), [(0.1, 'collision'), (5.0, '')])
def test_a_collision_just_after_the_hold_belongs_to_that_motion(later, fault):
    arm = Arm()
    arm.ask()
    arm.gate.hold('m')
    arm.time, arm.collision = later, 'hit'
    arm.gate.poll()
    assert arm.gate.fault == fault


def test_after_a_stall_the_arm_is_not_sent_back_to_an_old_reading():
    arm = Arm()
    arm.ask()
    arm.time = 2.0
    arm.gate.hold('m')
    assert arm.commands == [ASKED, ASKED]


@pytest.mark.parametrize(('gap', 'steps'), [(PERIOD, 10), (0.15, 10), (0.0, 2)])
def test_lost_or_bunched_commands_buy_no_speed(gap, steps):
    arm = Arm()
    for _ in range(10):
        arm.time += gap
        arm.ask(values=[1.9, 1.0, *MEASURED[2:]])
    path = np.array([MEASURED, *arm.commands]) - MEASURED
    assert np.diff(path[:, 0]).max() == pytest.approx(STEP)
    assert path[-1, :2] == pytest.approx([steps * STEP, steps * STEP / 2])


def test_a_base_speeds_up_by_steps_and_stops_at_once():
    robot = load_embodiment('g1')
    limit, still = StepLimit(robot), robot.vector('home')
    walking = np.where(robot.mask('base'), 0.2, still)
    assert limit.step(still, walking, 0.0)[-1] == pytest.approx(1 / 30)
    assert limit.step(walking, still, 0.0)[-1] == 0


def lead_by_a_third_of_a_radian(arm):
    for _ in range(5):
        arm.wait(PERIOD)
        arm.ask(values=[0.43, *MEASURED[1:]])


def test_a_hold_gathers_speed_within_the_limits_and_waits_for_an_arm_that_is_arriving():
    blocked, arriving = Arm(), Arm()
    for arm in (blocked, arriving):
        lead_by_a_third_of_a_radian(arm)
    blocked.gate.hold('m')
    blocked.wait(1)
    steps = np.diff(np.array(blocked.commands)[4:, 0])
    assert np.abs(np.diff(steps)).max() <= 25 * PERIOD**2 + 1e-9
    assert blocked.commands[-1] == pytest.approx(MEASURED, abs=0.001)
    for angle in np.linspace(0.15, 0.43, 10):
        arriving.pose = [angle, *MEASURED[1:]]
        arriving.wait(PERIOD)
        arriving.gate.hold('m')
    arriving.wait(1)
    assert min(command[0] for command in arriving.commands[4:]) == 0.43


@pytest.mark.parametrize('found_at', [0.1, 0.8])
def test_after_an_outage_a_controller_that_cannot_tell_its_goal_holds_where_it_is(found_at):
    arm = Arm()
    lead_by_a_third_of_a_radian(arm)
    arm.unplugged = True
    arm.wait(1)
    arm.unplugged, arm.pose = False, [found_at, *MEASURED[1:]]
    arm.wait(1)
    assert (arm.commands[-1][0], arm.gate.problem) == (found_at, None)


def test_a_reading_that_jumped_refuses_motion_until_it_is_back_whatever_outage_comes():
    arm = Arm()
    arm.wait(0.2)
    arm.pose = slipped = [0.7, *MEASURED[1:]]
    arm.wait(1)
    arm.time += 5  # a busy computer is no restart
    arm.wait(1)
    arm.ask(values=slipped)
    assert arm.commands == []
    assert 'shoulder_pan cannot be right' in arm.gate.detail
    arm.unplugged = True
    arm.wait(0.3)
    arm.unplugged = False
    arm.wait(0.2)
    arm.ask('next', slipped)
    assert arm.commands == []
    assert 'mend its encoder or horn first' in arm.gate.detail
    arm.pose = MEASURED
    arm.wait(0.2)
    arm.ask('mended')
    assert arm.commands == [ASKED]


@pytest.mark.parametrize('move', [None, *SlowMove])
def test_a_hot_robot_moves_by_the_kind_of_move_and_never_by_its_name(move):
    arm = Arm()
    arm.hot = ('gripper',)
    arm.wait(1)
    arm.gate.command('opening-1', ROBOT.joint_names, ASKED, move)
    assert arm.gate.problem.kind == 'hot_motor'
    assert arm.gate.moving == (move not in (None, SlowMove.HOMING))


def test_a_gripper_that_gets_hot_at_rest_lets_go_and_no_rollout_starts():
    arm = Arm()
    arm.ask()
    arm.gate.hold('m')
    arm.wait(2)
    arm.hot = ('gripper',)
    arm.wait(2)
    arm.ask('next')
    assert arm.commands[-1] == pytest.approx(MEASURED, abs=0.001)
    assert arm.gate.detail == 'these motors are too hot, and must cool: gripper'
