"""Whatever its readings and its controller do, the simulated robot itself keeps to the limits."""

from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from harness.simulated_robot import Servos, SimulatedRobot
from rc_core.embodiment import shipped_embodiments
from rc_core.errors import UserError
from rc_safety_monitor.chunks import Chunk

every_robot = pytest.mark.parametrize('name', shipped_embodiments())
ACTIVITIES = ['rest', 'position', 'step', 'homing', 'backing off', 'holding']
every_activity = pytest.mark.parametrize('activity', ACTIVITIES)
seeds = st.integers(0, 2**32)
# A smaller seed is no simpler, so nothing is shrunk.
few_examples = settings(max_examples=4, phases=[Phase.generate], report_multiple_bugs=False)
# Radians that a policy here asks for, away from home.
REACH = 0.4
# A servo overshoots its commands' speed by up to this factor, and their end by these radians.
OVERSPEED, OVERSHOOT = 1.35, 0.03


class Scene(SimulatedRobot):
    """A robot in the middle of an activity with one joint, which sweeps clear of the table."""

    def __init__(self, name, activity, seed):
        super().__init__(name)
        self.random = random = np.random.default_rng(seed)
        free = {'so101': [0, 4], 'droid': [0, 6], 'yam': [0, 12], 'g1': [2, 4]}[name]
        self.joint = joint = random.choice(free)
        self.limits = self.robot.joints[joint]
        self.unit = np.eye(len(self.home))[joint]
        self.way = random.choice([-1, 1]) if name != 'g1' else 1
        if activity == 'rest':
            self.monitor.home()
            self.finish()
        else:
            self._begin(activity)
        self.run(random.uniform(0.07, 0.25))

    def _begin(self, activity):
        self.monitor.arm('rollout', 800)
        if activity == 'step':
            size = REACH / 10 / self.robot.step_share
            step = np.where(self.arm, self.way * self.unit * size, self.home)
            self.send([step] * 10 + [np.where(self.arm, 0, self.home)] * 200, 'step')
            return
        self.send([self.home + self.way * self.unit * REACH] * 200)
        if activity == 'position':
            return
        self.run(0.8)
        self.monitor.stop()
        while self.monitor.moving:
            self.tick()
        if activity == 'backing off':
            self.monitor.back_off()
        elif activity == 'homing':
            self.monitor.reset()
            self.monitor.home()

    def offset(self, least, most):
        return self.unit * self.random.choice([-1, 1]) * self.random.uniform(least, most)

    def slip(self, offset, speed):
        """Let the readings slide away by this offset, at this many rad/s."""
        for share in np.linspace(0, 1, 2 + int(np.abs(offset).max() / speed / self.period))[1:]:
            self.distort = lambda pose, share=share: pose + share * offset
            self.tick()

    def press_reset_and_home(self):
        self.monitor.stop()
        self.finish()
        with suppress(UserError):
            self.monitor.reset()
            self.monitor.home()
        self.finish()

    def assert_went_no_further(self, margin=0.0):
        gone = self.way * (np.array(self.path) - self.home)[:, self.joint]
        assert gone.min() >= -margin - OVERSHOOT
        assert gone.max() <= REACH + margin + OVERSHOOT

    def assert_went_no_faster(self):
        limit = min(self.limits.max_step, self.limits.max_speed * self.period)
        assert np.abs(np.diff(self.path, axis=0))[:, self.arm].max() <= OVERSPEED * limit


@every_robot
@every_activity
@few_examples
@given(seeds, st.sampled_from(['once', 'offset', 'stuck', 'other units', 'garbage']))
def test_a_reading_that_jumps_stops_the_arm_and_is_never_followed(name, activity, seed, fault):
    scene = Scene(name, activity, seed)
    # Beyond all that was commanded, so that no late reading could be the same.
    offset = scene.offset(0.75, 1.2) * (6 if fault == 'other units' else 1)
    stuck = scene.pose + offset
    scene.distort = {
        'stuck': lambda pose: np.where(scene.unit, stuck, pose),
        'garbage': lambda pose: pose + scene.offset(0.75, 6),
    }.get(fault, lambda pose: pose + offset)
    scene.tick()
    mode, blockers = scene.monitor.mode, scene.monitor.blockers()
    if fault == 'once':
        scene.distort = lambda pose: pose
    scene.run(0.7)
    scene.press_reset_and_home()
    scene.assert_went_no_further()
    scene.assert_went_no_faster()
    assert mode == 'stopped'
    assert 'cannot be right' in blockers[0].text
    assert (scene.monitor.stop_reason == '') == (fault == 'once')


@every_robot
@every_activity
@few_examples
@given(seeds, st.sampled_from(['small offset', 'drift', 'one stuck', 'all stuck', 'late']))
@example(seed=4, fault='drift')
def test_a_wrong_reading_that_could_be_true_moves_the_arm_by_a_lead_at_most(
    name, activity, seed, fault
):
    scene = Scene(name, activity, seed)
    stuck, drifted = scene.pose, np.zeros_like(scene.home)
    offset = scene.offset(0.02, 0.12)
    speed = scene.offset(0.03, 0.4)

    def drift(pose):
        # At rest, a faster drift cannot be told from a hand that moves the arm.
        fastest = np.inf if scene.monitor.mode == 'armed' else 0.08
        drifted[:] += np.clip(speed, -fastest, fastest) * scene.period
        return pose + drifted

    if fault == 'late':
        scene.delay_readings(scene.random.uniform(0.05, 0.45))
    else:
        scene.distort = {
            'small offset': lambda pose: pose + offset,
            'drift': drift,
            'one stuck': lambda pose: np.where(scene.unit, stuck, pose),
            'all stuck': lambda _: stuck,
        }[fault]
    scene.run(3)
    scene.press_reset_and_home()
    scene.assert_went_no_further(scene.limits.max_lead)
    scene.assert_went_no_faster()


@every_robot
@every_activity
@few_examples
@given(seeds, st.lists(st.sampled_from(['outage', 'heat', 'open', 'home']), max_size=4))
def test_no_slip_makes_the_arm_jump_whatever_follows_it(name, activity, seed, events):
    scene = Scene(name, activity, seed)
    scene.slip(scene.offset(0.3, 1.5), speed=scene.random.choice([0.5, 1, 2, 3, 6, 15]))
    for event in events:
        if event == 'outage':
            scene.drop_out(0.35)
        elif event == 'heat':
            scene.hot = (scene.limits.name, scene.robot.joint_names[-1])
            scene.run(1)
            scene.hot = ()
        elif event == 'open':
            with suppress(UserError):
                scene.monitor.open_gripper()
        else:
            scene.press_reset_and_home()
        scene.run(0.4)
    scene.press_reset_and_home()
    scene.assert_went_no_further(scene.limits.max_lead)
    scene.assert_went_no_faster()
    steps = np.abs(np.diff(scene.sent, axis=0))[:, scene.joint]
    assert steps.max() <= scene.limits.max_step + 1e-6


@every_robot
@pytest.mark.parametrize('slip', [0.3, 1.2])
def test_a_hot_gripper_moves_no_stopped_arm(name, slip):
    scene = Scene(name, 'rest', 0)
    scene.run(1)
    scene.slip(slip * scene.unit, speed=1)
    scene.monitor.stop()
    since = len(scene.path)
    scene.hot = tuple(np.array(scene.robot.joint_names)[scene.robot.mask('gripper', 'finger')])
    scene.run(2)
    assert np.ptp(scene.path[since:], axis=0)[scene.arm].max() < 0.003


@every_robot
def test_one_wrong_reading_after_an_outage_excuses_no_later_slip(name):
    scene = Scene(name, 'rest', 0)
    scene.drop_out(0.35)
    scene.distort = lambda pose: pose + scene.unit
    scene.tick()
    scene.distort = lambda pose: pose
    scene.run(1)
    scene.slip(scene.unit, speed=1)
    scene.press_reset_and_home()
    assert np.ptp(scene.path, axis=0)[scene.joint] < 0.01


@every_robot
def test_a_joint_that_moved_unasked_and_stays_away_refuses_the_reset(name):
    scene = Scene(name, 'position', 0)
    scene.run(1)
    scene.slip(-1.2 * scene.way * scene.unit, speed=2)
    scene.drop_out(0.35)
    scene.run(1)
    assert 'moved unasked' in scene.monitor.stop_reason
    with pytest.raises(UserError, match='mend its encoder'):
        scene.monitor.reset()


@every_robot
@pytest.mark.parametrize('activity', ['position', 'step', 'homing'])
@few_examples
@given(seeds, st.sampled_from(['silently', 'out of reach', 'cannot tell its goal']))
def test_a_controller_that_drops_out_and_returns_finds_the_motion_over(name, activity, seed, how):
    scene = Scene(name, activity, seed)
    scene.obeys, scene.reachable = False, how == 'silently'
    if how == 'cannot tell its goal':
        scene.report_goal = lambda _: None
    scene.run(scene.random.uniform(0.3, 1))
    scene.obeys = scene.reachable = True
    found = scene.pose
    scene.run(1)
    assert scene.monitor.stop_reason
    assert scene.pose[scene.arm] == pytest.approx(found[scene.arm], abs=0.01)
    scene.press_reset_and_home()
    assert scene.monitor.at_home
    scene.assert_went_no_further()
    scene.assert_went_no_faster()


@every_robot
@few_examples
@given(seeds, st.sampled_from(['position', 'step', 'homing']))
def test_a_controller_that_ignores_commands_for_a_moment_does_not_catch_up_in_a_rush(
    name, seed, activity
):
    scene = Scene(name, activity, seed)
    for _ in range(3):
        scene.obeys = False
        scene.run(scene.random.uniform(0.03, 0.4))
        scene.obeys = True
        scene.run(scene.random.uniform(0.03, 0.2))
    scene.run(1)
    scene.press_reset_and_home()
    assert scene.monitor.at_home
    scene.assert_went_no_further()
    scene.assert_went_no_faster()


@every_robot
@pytest.mark.parametrize(('ticks', 'stops'), [(2, False), (4, True)])
def test_a_controller_that_keeps_missing_commands_ends_the_motion(name, ticks, stops):
    scene = Scene(name, 'homing', 0)
    scene.obeys = False
    scene.run(ticks * scene.period)
    scene.obeys = True
    scene.finish()
    assert ('stopped taking its commands' in scene.monitor.stop_reason) == stops


@every_robot
@few_examples
@given(seeds, st.sampled_from(['position', 'step', 'homing']))
def test_a_controller_that_restarts_in_mid_motion_ends_it_and_is_not_rushed(name, seed, activity):
    scene = Scene(name, activity, seed)
    scene.tick()  # before the arm has moved, a restart is only one missed command
    scene.restart_controller()
    found = scene.pose
    scene.run(1)
    assert 'stopped taking its commands' in scene.monitor.stop_reason
    assert scene.pose[scene.arm] == pytest.approx(found[scene.arm], abs=OVERSHOOT)
    scene.press_reset_and_home()
    assert scene.monitor.at_home
    scene.assert_went_no_faster()


@every_robot
@few_examples
@given(seeds, st.sampled_from(ACTIVITIES), st.sampled_from(['outage', 'restart']), st.booleans())
def test_an_offset_that_arises_unwatched_makes_no_arm_jump(name, seed, activity, gap, restarts):
    scene = Scene(name, activity, seed)
    scene.reachable = False
    scene.run(0.6)
    if restarts:
        scene.restart_controller()
    offset = scene.offset(0.1, scene.random.choice([0.3, 1.5]))
    scene.distort, scene.reachable = lambda pose: pose + offset, True
    if gap == 'restart':
        scene.start(scene.robot.standing_still())
    scene.run(1)
    scene.press_reset_and_home()
    scene.assert_went_no_further(scene.limits.max_lead)
    scene.assert_went_no_faster()


@every_robot
@few_examples
@given(seeds, st.sampled_from(ACTIVITIES), st.sampled_from([1, 5, 1000]))
def test_a_wrong_report_of_the_controllers_goal_is_never_followed(name, seed, activity, ticks):
    scene = Scene(name, activity, seed)
    offset, until = scene.offset(0.6, 3), scene.time + (ticks + 0.5) * scene.period
    scene.report_goal = lambda goal: goal + offset * (scene.time < until)
    scene.run(0.5)
    scene.hot = (scene.limits.name,)
    scene.run(0.5)
    scene.hot = ()
    scene.run(0.1)
    assert ('where its controller aims' in str(scene.monitor.blockers())) == (ticks == 1000)
    scene.press_reset_and_home()
    scene.assert_went_no_further()
    scene.assert_went_no_faster()


@every_robot
@few_examples
@given(seeds, st.floats(0.1, 0.6))
def test_an_arm_that_is_blocked_and_let_go_springs_by_a_lead_at_most(name, seed, seconds):
    robot = SimulatedRobot(name, world=Servos)
    robot.monitor.arm('rollout', 800)
    robot.send([robot.home + 0.8 * np.isin(range(len(robot.home)), [0])] * 60)
    robot.run(np.random.default_rng(seed).uniform(0.07, 0.25))
    robot.world.limp = True
    robot.run(seconds)
    assert (np.abs(robot.sent[-1] - robot.pose) <= robot.robot.vector('max_lead') + 1e-3).all()


@every_robot
def test_an_arm_that_is_ignored_from_rest_is_led_by_little_over_half_a_lead(name):
    robot = SimulatedRobot(name, world=Servos)
    robot.monitor.arm('rollout', 800)
    robot.world.limp = True
    robot.send([robot.home + 0.8 * np.isin(range(len(robot.home)), [0, 2])] * 60)
    robot.run(1.2)
    lead = np.abs(robot.sent - robot.pose).max(axis=0) / robot.robot.vector('max_lead')
    assert 0.5 < lead.max() < 0.6
    assert 'did not follow' in robot.monitor.stop_reason


@every_robot
@pytest.mark.parametrize('delay', [0.17, 0.2, 0.3, 0.4])
def test_late_readings_of_a_sagging_arm_raise_no_stop(name, delay):
    robot = SimulatedRobot(name, world=Servos)
    joints = np.isin(range(len(robot.home)), [0, 2])
    robot.delay_readings(delay)
    late = robot.distort
    robot.distort = lambda pose: late(pose).round(3)
    robot.monitor.arm('rollout', 800)
    robot.world.load = -0.06 * joints
    robot.run(1)
    lowest = np.maximum(robot.home - 0.2 * joints, robot.robot.vector('lower'))
    for target in (robot.home + 0.5 * joints, lowest):
        robot.send([target] * round(2 / robot.period))
        robot.run(2)
    assert robot.monitor.stop_reason == ''
    assert robot.pose[joints] == pytest.approx(lowest[joints] + 0.06, abs=0.01)


@every_robot
@few_examples
@given(seeds)
def test_lost_commands_make_the_arm_no_faster(name, seed):
    scene = Scene(name, 'rest', seed)
    losses = cycle([False, True] if name == 'droid' else [False, True, True])
    scene.loses_command = lambda: next(losses)
    scene.monitor.arm('rollout', 800)
    scene.send([scene.home + scene.way * scene.unit * 1.2] * 60)
    scene.run(1.5)
    assert np.abs(scene.pose - scene.home)[scene.joint] > REACH
    scene.assert_went_no_faster()


@every_robot
@few_examples
@given(seeds, st.sampled_from(['noise', 'bursts', 'late', 'sag']))
def test_honest_readings_raise_no_stop(name, seed, habit):
    scene = Scene(name, 'rest', seed)
    random, newest = scene.random, [scene.pose, scene.time]

    def bursts(pose):
        if scene.time - newest[1] > 0.13:
            newest[:] = pose, scene.time
        return newest[0]

    if habit == 'late':
        scene.delay_readings(0.13)
    elif habit == 'sag':
        scene.sag = 0.05
    elif habit == 'noise':
        scene.distort = lambda pose: pose + random.normal(0, 0.003, len(pose))
    else:
        scene.distort = bursts
    scene.monitor.arm('rollout', 800)
    for _ in range(5):
        scene.send(scene.home + scene.way * scene.unit * random.uniform(0, 2 * REACH))
        scene.run(random.uniform(0.2, 1))
    scene.monitor.disarm('rollout')
    scene.finish()
    scene.monitor.home()
    scene.finish()
    assert (scene.monitor.stop_reason, scene.monitor.at_home) == ('', True)


@every_robot
@pytest.mark.parametrize('tells_goal', [True, False])
@pytest.mark.parametrize(('reachable', 'way'), [(False, 0.7), (True, 0.08), (True, 0.3)])
def test_an_arm_that_was_moved_is_homed_unless_its_goal_may_be_far_away(
    name, tells_goal, reachable, way
):
    scene = Scene(name, 'holding', 0)
    if not tells_goal:
        scene.report_goal = lambda _: None
    scene.finish()
    scene.monitor.reset()
    scene.reachable = reachable
    start = scene.pose
    for share in np.linspace(0, 1, round(0.8 / scene.period)):
        scene.world.command(start + share * scene.way * scene.unit * way)
        scene.tick()
    scene.reachable = True
    scene.run(0.5)
    moved_to = scene.pose
    scene.monitor.home()
    scene.finish()
    if tells_goal or not reachable or way < 0.2:
        assert (scene.monitor.stop_reason, scene.monitor.at_home) == ('', True)
    else:
        assert 'move it back' in scene.monitor.stop_reason
        assert scene.pose == pytest.approx(moved_to, abs=0.01)
    scene.assert_went_no_faster()


@pytest.mark.parametrize('seed', range(10))
def test_a_hand_that_guides_the_arm_raises_no_doubt(seed):
    robot = SimulatedRobot('droid', world=Servos)
    robot.monitor.home()
    robot.finish()
    robot.run(1)
    robot.world.limp = True
    way = np.random.default_rng(seed).uniform(-0.4, 0.4, 8) * robot.arm
    for time in np.linspace(0, 1, 60):
        robot.world.positions = robot.home + way * (3 * time**2 - 2 * time**3)
        robot.tick()
    robot.run(1)
    assert (robot.monitor.blockers(), robot.monitor.stop_reason) == ([], '')


@pytest.mark.parametrize('event', ['outage', 'outage as it lets go', 'restart of the site'])
def test_a_squeezing_gripper_keeps_its_grip_until_it_is_hot(event):
    robot = SimulatedRobot('so101', world=Servos)
    robot.world.obstacle[5] = 0.6
    robot.monitor.arm('rollout', 800)
    robot.send([[*robot.home[:5], 1.0]] * 30)
    robot.run(1)
    robot.monitor.stop()
    robot.run(1.5)
    if event == 'restart of the site':
        robot.start(robot.robot.standing_still())
    else:
        robot.drop_out(0.4)
    robot.run(1)
    assert robot.world.goal[5] == pytest.approx(1.0)
    robot.hot = ('gripper',)
    if event == 'outage as it lets go':
        robot.run(0.1)
        robot.drop_out(0.4)
    robot.run(1.5)
    assert robot.world.goal == pytest.approx([*robot.home[:5], 0.6], abs=0.002)


def test_a_hot_robot_that_moves_by_itself_is_not_taken_over():
    robot = SimulatedRobot('g1', world=Servos)
    robot.hot = (robot.robot.joint_names[0],)
    for time in np.arange(0, 2, robot.period):
        # A backend's report lags the readings, as the median of the last few does.
        robot.world.goal = robot.world.positions
        robot.world.positions = robot.home + 0.3 * np.sin(6 * time) * robot.arm
        robot.world.limp = True
        robot.tick()
    assert len(robot.sent) == 1


def test_a_loaded_arm_that_misses_the_second_of_two_bunched_commands_goes_on():
    robot = SimulatedRobot('so101', world=Servos)
    robot.world.load = 0.06 * robot.arm
    robot.run(1)
    start = robot.pose
    for step, robot.obeys in ((0.02, True), (0.04, False)):
        robot.gate.command('m', robot.robot.joint_names, start - step * robot.arm)
    robot.gate.poll()
    assert (robot.gate.moving, robot.gate.problem) == (True, None)


@every_robot
@few_examples
@given(seeds)
def test_no_join_breaks_a_limit(name, seed):
    """Chunks of any length and mode disagree, and come late, twice or out of order."""
    scene = Scene(name, 'rest', seed)
    random, monitor, names = scene.random, scene.monitor, scene.robot.joint_names
    monitor.arm('rollout', 800)
    sent_before, chunks, joins = len(scene.sent), [], 0
    for _ in range(14):
        step, pose = monitor.report()['steps'], scene.pose
        count = random.choice([1, 3, 30, 30, 50])
        goal = scene.home + scene.way * scene.unit * random.uniform(0, REACH)
        rows, mode = np.tile(goal, (count, 1)), random.choice(['position', 'step'])
        if mode == 'step':
            rows = np.where(scene.arm, scene.unit * (goal - pose) / max(count, 10), rows)
        scene.run(random.choice([0, 0.1, 0.3, 0.3, 1.2]))
        joins += bool(monitor.report()['queued'])
        chunks.append(Chunk('rollout', mode, names, rows.ravel(), step, scene.time))
        monitor.receive(chunks[-1])
        queued = max(0, step + count - monitor.report()['steps'])
        monitor.receive(replace(chunks[random.integers(len(chunks))], monitor_clock=scene.time))
        assert monitor.report()['queued'] == queued
        scene.tick()
    scene.run(2)
    assert joins
    assert (monitor.mode, monitor.stop_reason) == ('armed', '')
    steps = np.diff(scene.sent[sent_before:], axis=0)[:, scene.joint]
    limits, period = scene.limits, scene.period
    assert np.abs(steps).max() <= min(limits.max_step, limits.max_speed * period) + 1e-6
    assert np.abs(np.diff(steps)).max() <= limits.max_acceleration * period**2 + 1e-6
    scene.assert_went_no_further(limits.max_lead)
    scene.assert_went_no_faster()
    gained = np.abs(np.diff(scene.path, n=2, axis=0))[:, scene.joint].max()
    assert gained <= OVERSPEED * limits.max_acceleration * period**2
