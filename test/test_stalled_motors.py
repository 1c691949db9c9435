"""A motor that pushes in vain, or is too hot, is relieved. Ordinary work goes on."""

import csv
import os
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from harness.simulated_robot import Servos, SimulatedRobot
from rc_core.errors import UserError
from rc_guard.start_poses import Start

LIFT = 1
EPISODES = os.environ.get('DROID_EPISODES', '')


class Pressing(SimulatedRobot):
    """An SO-101 whose fingers have just met the table."""

    def __init__(self, sag=0.0):
        super().__init__('so101', sag)
        self.row = np.array([0, -0.3, 0.5, 1.2, -1.57, 0.5])
        self.monitor.arm('rollout', 800)
        self.send([self.row] * 30)
        self.run(1)
        while not self.world._table_contact():
            self.press(sag + 0.02)

    @property
    def straining(self):
        servo = self.world.model.actuator('shoulder_lift')
        return abs(self.world.data.actuator_force[servo.id]) > 0.9 * servo.forcerange[1]

    def press(self, lead):
        if lead is not None:
            self.row[LIFT] = self.pose[LIFT] + lead
            self.send(self.row)
        self.tick()
        return self.straining


@pytest.mark.parametrize(
    ('lead', 'share', 'mode'),
    [
        (lambda step: 0.39, 0.1, 'stopped'),
        (lambda step: 0.19, 0.45, 'armed'),
        (lambda step: 0.19 if step < 10 else None, 0.2, 'armed'),
        (lambda step: 0.39 if step % 16 < 10 else 0.15, 0.45, 'armed'),
        (lambda step: 0.19 if step % 16 < 10 else 0.0, 0.5, 'armed'),
    ],
    ids=['full lead', 'half lead', 'while it thinks', 'on and off', 'with pauses'],
)
def test_a_stalled_motor_is_relieved_or_stopped(lead, share, mode):
    robot = Pressing()
    straining = [robot.press(lead(step)) for step in range(540)]
    assert 0 < np.mean(straining) < share
    assert robot.monitor.mode == mode


def test_a_relieved_joint_leaves_as_soon_as_it_is_asked_to():
    robot = Pressing()
    assert not [robot.press(0.19) for _ in range(100)][-1]
    robot.row[LIFT] -= 0.7
    robot.send([robot.row] * 20)
    robot.run(0.6)
    assert robot.pose[LIFT] == pytest.approx(robot.row[LIFT], abs=0.02)


@pytest.mark.parametrize('lead', [0.04, 0.19])
def test_a_hold_ends_the_push_of_a_robot_that_sags(lead):
    robot = Pressing(sag=0.06)
    robot.sag = 0.0  # the table carries it
    assert [robot.press(lead) for _ in range(20)][-1]
    robot.monitor.stop()
    robot.finish()
    assert not robot.straining


def test_a_robot_that_sags_does_not_sink_at_a_hold():
    robot = SimulatedRobot('so101', sag=0.06)
    robot.sag = 0.04
    robot.monitor.home()
    robot.run(0.3)
    before = robot.pose
    robot.finish()
    assert robot.pose == pytest.approx(before, abs=0.002)


@pytest.mark.parametrize(
    ('stiction', 'patience'), [(0.03, 3.5), (0.03, 15), (0.08, 3.5), (0.08, 15)]
)
def test_a_joint_that_rests_short_of_its_command_goes_on_when_asked(stiction, patience):
    robot = SimulatedRobot('so101', world=Servos)
    lift = np.eye(6)[LIFT]
    robot.world.load, robot.world.stiction = -0.04 * lift, stiction
    robot.distort = lambda pose: pose.round(3)
    robot.monitor.arm('rollout', 800)
    robot.send([robot.home - 0.3 * lift] * round(patience / robot.period))
    robot.run(patience)
    before = robot.pose[LIFT]
    robot.send([robot.home - 0.8 * lift] * 30)
    robot.run(0.5)
    assert before - robot.pose[LIFT] > 0.3
    assert robot.monitor.mode == 'armed'


def test_a_push_that_begins_in_an_outage_ends_after_it():
    robot = SimulatedRobot('so101', world=Servos)
    robot.world.obstacle[0] = 0.45
    robot.monitor.arm('rollout', 800)
    robot.send([[1.2, *robot.home[1:]]] * 60)
    while robot.pose[0] < 0.4:
        robot.tick()
    robot.drop_out(0.4)
    assert robot.world.goal[0] > 0.5
    robot.run(1)
    assert (robot.world.goal[0], robot.pose[0]) == pytest.approx((0.45, 0.45), abs=0.005)


@pytest.mark.parametrize('sag', [0.04, 0.06, 0.07])
def test_a_sagging_arm_sinks_neither_when_its_gripper_opens_nor_when_it_is_armed(sag):
    robot = SimulatedRobot('so101', sag=0.06, world=Servos)
    robot.sag = sag
    robot.command(robot.home)
    robot.run(1)
    robot.monitor.home()
    robot.finish()
    before = robot.pose[robot.arm]
    for _ in range(4):
        robot.monitor.open_gripper()
        robot.finish()
    robot.monitor.home()
    robot.finish()
    robot.monitor.arm('rollout', 800)
    robot.run(1)
    assert robot.pose[robot.arm] == pytest.approx(before, abs=0.003)


@pytest.mark.parametrize(('bend', 'doubted'), [(0.28, False), (0.38, True)])
def test_a_wrist_that_a_load_bends_can_let_go_of_it(bend, doubted):
    robot = SimulatedRobot('yam', world=Servos)
    grippers = robot.robot.mask('gripper')
    robot.monitor.arm('rollout', 150)
    robot.send([np.where(grippers, 0.2, robot.home)] * 150)
    for step in range(150):
        robot.world.load[3] = min(bend, step / 150)
        robot.tick()
    robot.finish()
    assert bool(robot.monitor.blockers()) == doubted
    since = len(robot.path) - 1
    robot.monitor.open_gripper()
    robot.finish()
    assert robot.pose[grippers] == pytest.approx(1, abs=0.01)
    assert robot.pose[robot.arm] == pytest.approx(robot.path[since][robot.arm], abs=0.005)
    # The hold tries whether the wrist pushes.
    assert np.ptp(robot.path[since:], axis=0)[3] < 0.15
    robot.world.load[3] = 0
    robot.run(1)
    robot.monitor.reset()
    robot.monitor.home()
    robot.finish()
    assert (robot.monitor.stop_reason, robot.monitor.at_home) == ('', True)


def test_a_soft_wrist_may_draw_a_drawer_with_20_newtons():
    robot = SimulatedRobot('yam')
    wrist = np.eye(14)[4]
    robot.monitor.arm('rollout', 800)
    robot.send([robot.home + np.eye(14)[0] * step / 150 for step in range(120)])
    for step in range(120):
        # At kp 10, 20 N at the fingertips bend the wrist by 0.3 rad.
        robot.distort = lambda pose, step=step: pose + wrist * min(step / 100, 0.3)
        robot.tick()
    assert robot.monitor.mode == 'armed'
    assert np.abs(np.array(robot.sent)[:, 4]).max() < 1e-3


def test_a_hot_gripper_ends_the_rollout_lets_go_and_may_still_be_opened_and_parked():
    robot = SimulatedRobot('so101')
    robot.distort = lambda pose: np.maximum(pose, [-9] * 5 + [0.3])  # it holds something
    robot.monitor.arm('rollout', 800)
    robot.send([[0.4, *robot.home[1:5], 0.0]] * 30)
    robot.run(6)
    assert (robot.monitor.mode, robot.sent[-1][5]) == ('armed', pytest.approx(0))
    robot.hot = ('gripper',)
    robot.finish()
    assert robot.monitor.report()['cause'] == 'fault'
    assert robot.monitor.stop_reason == 'these motors are too hot, and must cool: gripper'
    assert robot.sent[-1][5] == pytest.approx(0.3, abs=0.001)
    with pytest.raises(UserError, match='too hot'):
        robot.monitor.reset()
    for begin in (robot.monitor.back_off, robot.monitor.open_gripper, robot.monitor.park):
        before = robot.pose
        begin()
        robot.finish()
        assert robot.pose != pytest.approx(before, abs=0.1)
    robot.hot = ()
    robot.tick()
    robot.monitor.reset()


@pytest.mark.skipif(not EPISODES, reason='DROID_EPISODES names no file of real DROID episodes')
@pytest.mark.parametrize('mode', ['position', 'step'])
def test_real_droid_episodes_raise_no_stop_and_no_relief(mode):
    with Path(EPISODES).open() as file:
        steps = list(csv.DictReader(file))
    for _, episode in groupby(steps, lambda step: step['episode']):
        robot = SimulatedRobot('droid')
        rows = list(episode)
        poses = [[*columns(row, 'q'), 1 - float(row['gripper'])] for row in rows]
        robot.distort = lambda _, poses=poses: np.array(poses[0])
        robot.world.command(np.array(poses[0]))
        robot.drop_out(0.5)
        robot.run(0.3)
        robot.monitor.motions.start = Start(np.array(poses[0]))
        robot.monitor.arm('rollout', len(rows) + 1)
        # The readings are those of an arm that has answered these commands by itself.
        robot.monitor._rollout._soft_arm = None
        for row, pose in zip(rows, poses, strict=True):
            robot.distort = lambda _, pose=pose: np.array(pose)
            arm = columns(row, 'action_q') if mode == 'position' else columns(row, 'action_v') / 5
            robot.send([*arm, 1 - float(row['action_gripper'])], mode)
            robot.tick()
            assert robot.monitor.stop_reason == ''
            stalls = robot.monitor._following._stalls
            assert (stalls.lead_limit == robot.robot.vector('max_lead')).all()


def columns(row, prefix):
    return np.array([float(row[f'{prefix}{joint}']) for joint in range(1, 8)])
