import numpy as np
import pytest

from rc_core.backend import Reading, RobotError
from rc_core.embodiment import load_embodiment
from rc_embodiment_drivers.gate import Gate

ROBOT = load_embodiment('so101')
MEASURED = [0.1, 0.1, 0.1, 0.1, 0.1, 0.4]
ASKED = [0.2, 0.2, 0.2, 0.2, 0.2, 0.0]
HELD = [0.1, 0.1, 0.1, 0.1, 0.1, 0.0]


class Arm:
    def __init__(self):
        self.time, self.collision, self.unplugged, self.commands = 0.0, '', False, []
        self.gate = Gate(self, ROBOT, lambda: self.time)
        self.gate.poll()

    def read(self):
        if self.unplugged:
            raise RobotError('unplugged')
        return Reading(np.array(MEASURED), self.collision)

    def command(self, positions):
        self.commands.append(positions.tolist())

    hold = command

    def ask(self, motion='m', values=ASKED):
        self.gate.command(motion, ROBOT.joint_names, values)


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
    assert (arm.commands, arm.gate.fault) == ([ASKED, HELD], '')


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
    assert (arm.commands, arm.gate.fault) == ([ASKED, HELD], 'timeout')
    arm.ask('next')
    assert (arm.commands[-1], arm.gate.fault) == (ASKED, '')


@pytest.mark.parametrize(
    ('trouble', 'fault'), [('collision', 'collision'), ('unplugged', 'hardware')]
)
def test_trouble_with_the_robot_holds_and_is_reported(trouble, fault):
    arm = Arm()
    arm.ask()
    setattr(arm, trouble, 'yes')
    held = ASKED if trouble == 'unplugged' else HELD
    arm.gate.poll()
    assert (arm.commands, arm.gate.motion, arm.gate.fault) == ([ASKED, held], 'm', fault)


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
    assert (arm.commands, arm.gate.fault) == ([ASKED, HELD], fault)


def test_after_a_stall_the_arm_is_not_sent_back_to_an_old_reading():
    arm = Arm()
    arm.ask()
    arm.time = 2.0
    arm.gate.hold('m')
    assert arm.commands == [ASKED, ASKED]


def test_a_sagging_arm_keeps_a_command_that_is_near(monkeypatch):
    monkeypatch.setattr(Arm, 'sag', 0.06, raising=False)
    arm = Arm()
    arm.ask(values=[0.15, 0.2, 0.1, 0.1, 0.1, 0.0])
    arm.gate.hold('m')
    assert arm.commands[-1] == [0.15, *HELD[1:]]
