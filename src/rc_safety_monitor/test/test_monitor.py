from dataclasses import replace

import numpy as np
import pytest

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.workspace import Workspace
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor

pytestmark = pytest.mark.quick

ROBOT = load_embodiment('so101')
HOME = ROBOT.vector('home')
PERIOD = 1 / ROBOT.control_rate
SOURCES = [watchdog.PANEL, watchdog.TRIAL_MANAGER, *map(watchdog.camera, ROBOT.cameras), 'joints']


class Rig:
    """A monitor, an injected clock, and an arm that follows its commands exactly."""

    def __init__(self, pose=HOME, limits=None):
        self.time = 1000.0
        self.pose = pose.copy()
        self.silent = set()
        self.stuck = None  # the index of a joint that ignores its commands
        self.frozen = None  # a camera that repeats its picture
        self.monitor = Monitor(ROBOT, ROBOT.tightened(limits or {}), lambda: self.time)
        self.tick()

    def tick(self, count=1, period=PERIOD):
        commands = []
        for _ in range(count):
            self.time += period
            for source in set(SOURCES) - self.silent:
                if source == 'joints':
                    self.monitor.watchdog.hear_joints(ROBOT.joint_names[::-1], self.pose[::-1])
                else:
                    self.monitor.watchdog.hear(source)
            if self.frozen:
                self.monitor.watchdog.hear_frame(self.frozen, b'the same')
            if command := self.monitor.tick():
                commands.append(command.positions)
                if command.positions is not None:
                    follows = np.arange(len(self.pose)) != self.stuck
                    self.pose = np.where(follows, command.positions, self.pose)
        return commands

    def send(self, rows, **changes):
        steps = self.monitor.report().get('steps', 0)
        chunk = Chunk('r', 'position', ROBOT.joint_names, np.ravel(rows), steps, self.time)
        self.monitor.receive(replace(chunk, **changes))

    def swing(self):
        self.monitor.arm('r', 800)
        self.send([pan(1.9)] * 200)
        self.tick(5)
        return self


def pan(angle):
    return np.array([angle, *HOME[1:]])


def test_only_a_move_from_rest_may_start_before_its_tick():
    rig = Rig()
    rig.monitor.arm('r', 800)
    for angle, early in ((0, False), (0.01, True), (0.02, False), (0.02, False), (0.03, True)):
        rig.send([pan(angle)])
        assert rig.monitor.may_tick_early == early
        assert rig.tick()[0][0] == pytest.approx(angle)
        assert not rig.monitor.may_tick_early


def test_it_starts_disarmed_and_sends_nothing():
    rig = Rig(pan(1.0))
    rig.send([pan(0.5)])
    assert rig.tick(50) == []
    assert rig.monitor.mode == 'disarmed'


def test_an_arm_that_a_rollout_left_near_home_is_homed_and_may_then_sag():
    rig = Rig()
    rig.monitor.arm('r', 30)
    rig.send([pan(0.09)] * 30)
    rig.tick(60)
    with pytest.raises(UserError, match='not at the start pose'):
        rig.monitor.arm('next', 10)
    rig.monitor.home()
    rig.tick(100)
    for sag, at_home in ((0.05, True), (0.09, True), (0.11, False)):
        rig.pose = pan(sag)
        rig.tick(5)
        assert rig.monitor.at_home is at_home


def test_it_arms_only_at_home_and_once_for_a_rollout():
    with pytest.raises(UserError, match='not at the start pose'):
        Rig(pan(0.5)).monitor.arm('r', 10)
    rig = Rig()
    rig.monitor.arm('r', 10)
    with pytest.raises(UserError, match='in motion'):
        rig.monitor.home()
    rig.monitor.disarm('r')
    rig.tick(15)
    with pytest.raises(UserError, match='already run'):
        rig.monitor.arm('r', 10)


def test_the_budget_counts_executed_steps_and_not_waiting():
    rig = Rig()
    rig.monitor.arm('r', 12)
    rig.send([pan(0.1)] * 8)
    rig.tick(300)
    assert (rig.monitor.mode, rig.monitor.report()['steps']) == ('armed', 8)
    rig.send([pan(0.2)] * 8)
    assert rig.tick(30)[-1] is None
    assert (rig.monitor.report()['cause'], rig.monitor.report()['steps']) == ('budget', 12)
    assert rig.monitor.mode == 'disarmed'


def test_the_last_step_is_never_reported_as_armed_or_the_policy_would_be_called_again():
    rig = Rig()
    rig.monitor.arm('r', 3)
    rig.send([pan(0.1)] * 3)
    rig.tick(3)
    assert (rig.monitor.mode, rig.monitor.report()['steps']) == ('braking', 3)


def test_steps_count_from_the_measured_position_and_the_gripper_stays_absolute():
    rig = Rig()
    rig.monitor.arm('r', 100)
    rig.send([[0.01, 0, 0, 0, 0, 0.8]] * 20, mode='step')
    rig.tick(30)
    assert rig.pose == pytest.approx([0.2, *HOME[1:5], 0.8])


@pytest.mark.parametrize(
    'changes',
    [
        {'values': []},
        {'values': [0.0] * 7},
        {'values': np.tile(HOME, 801)},
        {'values': pan(np.nan)},
        {'values': pan(np.inf)},
        {'values': pan(3.9)},
        {'values': np.degrees(HOME)},
        {'values': [*HOME[:5], 50.0]},
        {'values': pan(2.0), 'mode': 'step'},
        {'mode': 'hold'},
        {'joint_names': ROBOT.joint_names[::-1]},
    ],
)
def test_a_bad_chunk_ends_the_rollout_without_motion(changes):
    rig = Rig()
    rig.monitor.arm('r', 100)
    rig.send([pan(0.5)], **changes)
    assert rig.tick(10) == [None]
    assert rig.monitor.report()['cause'] == 'bad_chunk'


def test_a_chunk_somewhat_out_of_range_is_clamped_to_the_sites_limits_and_counted():
    rig = Rig(limits={'shoulder_pan': {'upper': 0.2}})
    rig.monitor.arm('r', 100)
    rig.send([pan(3.8)] * 20)
    rig.tick(30)
    assert rig.pose[0] == pytest.approx(0.2)
    assert rig.monitor.clamps()['position'] == 20


@pytest.mark.parametrize('changes', [{'rollout_id': 'other'}, {'first_step': 3}])
def test_a_foreign_or_outdated_chunk_is_ignored(changes):
    rig = Rig()
    rig.monitor.arm('r', 100)
    rig.send([pan(0.5)], **changes)
    rig.tick(15)
    assert (rig.pose == HOME).all()
    assert (rig.monitor.mode, rig.monitor.ignored_chunks) == ('armed', 1)


@pytest.mark.parametrize(('age', 'mode'), [(0.99, 'armed'), (1.01, 'stopped'), (-1, 'stopped')])
def test_a_chunk_that_was_held_up_is_refused(age, mode):
    rig = Rig()
    rig.monitor.arm('r', 100)
    rig.send([pan(0.5)], monitor_clock=rig.time - age)
    rig.tick()
    assert rig.monitor.mode == mode
    assert (rig.pose[0] > 0) == (mode == 'armed')


def test_stop_brakes_then_holds_and_latches():
    rig = Rig().swing()
    before = rig.pose[0]
    rig.monitor.stop()
    with pytest.raises(UserError, match='braking'):
        rig.monitor.reset()
    *braking, hold = rig.tick(50)
    steps = np.diff([before, *(command[0] for command in braking)])
    assert steps == pytest.approx(np.array([2, 1, 0]) * 25 * PERIOD**2, abs=1e-9)
    assert hold is None
    assert rig.monitor.report()['cause'] == 'stopped'
    with pytest.raises(UserError, match='until a reset'):
        rig.monitor.home()
    rig.monitor.reset()
    assert rig.tick(50) == []


@pytest.mark.parametrize('source', SOURCES)
def test_a_silent_source_latches_just_past_its_timeout_and_blocks_the_reset(source):
    rig = Rig().swing()
    rig.silent.add(source)
    rig.tick(7 if source == 'joints' else 29)
    assert rig.monitor.mode == 'armed'
    rig.tick(2)
    assert source in rig.monitor.stop_reason
    rig.tick(15)
    assert rig.monitor.report()['cause'] == 'fault'
    with pytest.raises(UserError, match=source):
        rig.monitor.reset()
    rig.silent.clear()
    assert rig.tick(10) == []
    assert rig.monitor.mode == 'stopped'
    rig.monitor.reset()
    assert rig.monitor.mode == 'disarmed'


def test_a_second_source_of_joint_states_latches():
    rig = Rig().swing()
    rig.monitor.watchdog.joint_sources = 2
    rig.tick()
    assert 'more than one' in rig.monitor.stop_reason


def test_joint_states_that_make_no_sense_latch():
    rig = Rig().swing()
    rig.pose = pan(np.nan)
    assert np.isfinite(rig.tick()).all()
    assert 'shoulder_pan' in rig.monitor.stop_reason
    with pytest.raises(UserError, match='far outside'):
        Rig(np.degrees(HOME)).monitor.home()


def test_after_a_suspend_it_holds_at_once_though_every_source_looks_fresh():
    rig = Rig().swing()
    assert rig.tick(period=3600) == [None]
    assert 'suspended' in rig.monitor.stop_reason


def test_homing_is_slow_straight_and_ends_disarmed():
    start = HOME + np.array([1.5, 0.5, 0, 0, 0, 0])
    rig = Rig(start)
    rig.monitor.home()
    assert rig.monitor.mode == 'homing'
    path = np.array([start, *rig.tick(200)[:-1]])
    assert np.abs(np.diff(path, axis=0)).max() / PERIOD <= 2.5 / 4 + 1e-9
    assert np.allclose(path[:, 0] - HOME[0], 3 * (path[:, 1] - HOME[1]))
    assert (rig.monitor.mode, rig.monitor.at_home) == ('disarmed', True)


def test_a_collision_is_the_policys_only_during_commanded_motion():
    moving = Rig().swing()
    moving.monitor.disarm('r')
    waiting = Rig()
    waiting.monitor.arm('r', 100)
    waiting.send([HOME])
    waiting.tick(60)
    for rig, cause in ((moving, 'collision'), (waiting, 'fault')):
        rig.monitor.driver_fault('an earlier motion', True, 'old news')
        assert not rig.monitor.stop_reason
        rig.monitor.driver_fault('r', True, 'hit')
        assert rig.tick(10) == [None]
        assert (rig.monitor.mode, rig.monitor.report()['cause']) == ('stopped', cause)


@pytest.mark.parametrize(('target', 'mode'), [(0.35, 'armed'), (0.37, 'stopped')])
def test_a_joint_that_does_not_follow_latches_and_the_operator_says_why(target, mode):
    rig = Rig()
    rig.stuck = 0
    rig.monitor.arm('r', 100)
    rig.send([pan(target)] * 5)
    rig.tick(15)
    assert rig.monitor.mode == 'armed'
    rig.tick(15)
    assert rig.monitor.mode == mode
    assert ('shoulder_pan did not follow' in rig.monitor.stop_reason) == (mode == 'stopped')
    assert rig.monitor.report()['cause'] in ('', 'stopped')


def test_a_slow_joint_and_a_squeezing_gripper_are_not_blocked():
    rig = Rig()
    rig.monitor.arm('r', 200)
    rig.send([[1.9, *HOME[1:5], 0.0]] * 200)
    for step in range(150):
        rig.pose = pan(0.2 * step * PERIOD)
        rig.tick()
    assert rig.monitor.mode == 'armed'


def test_a_repeated_picture_is_a_still_scene_until_the_arm_moves():
    rig = Rig()
    rig.frozen = 'wrist'
    rig.monitor.arm('r', 100)
    rig.tick(300)
    rig.send([pan(0.3)] * 10)
    rig.tick(16)
    assert rig.monitor.mode == 'armed'
    rig.tick(15)
    assert 'wrist camera repeats' in rig.monitor.stop_reason
    with pytest.raises(UserError, match='repeats'):
        rig.monitor.reset()
    rig.monitor.watchdog.hear_frame('wrist', b'another')
    rig.monitor.reset()


def test_the_external_stop_latches_and_blocks_everything_while_it_is_on():
    rig = Rig().swing()
    rig.monitor.set_external_stop(True)
    rig.tick(15)
    for command in (rig.monitor.reset, rig.monitor.back_off, rig.monitor.open_gripper):
        with pytest.raises(UserError, match='external stop'):
            command()
    rig.monitor.set_external_stop(False)
    assert rig.tick(10) == []
    assert (rig.monitor.mode, rig.monitor.report()['cause']) == ('stopped', 'stopped')


def test_a_latched_arm_can_be_freed_slowly_and_stays_latched():
    rig = Rig().swing()
    with pytest.raises(UserError, match='has been stopped'):
        rig.monitor.back_off()
    rig.tick(15)
    rig.monitor.stop()
    rig.tick(15)
    caught = rig.pose

    rig.monitor.back_off()
    assert rig.monitor.mode == 'freeing'
    path = np.array([caught, *rig.tick(100)[:-1]])
    assert np.abs(np.diff(path, axis=0)).max() / PERIOD <= 2.5 / 4 + 1e-9
    assert rig.pose == pytest.approx(pan(caught[0] - 0.25))
    assert (rig.monitor.mode, rig.monitor.can_back_off) == ('stopped', False)

    rig.monitor.open_gripper()
    rig.tick(5)
    rig.monitor.stop()
    rig.tick(100)
    assert 0.5 < rig.pose[5] < 0.7
    rig.monitor.open_gripper()
    rig.tick(100)
    assert rig.pose == pytest.approx([caught[0] - 0.25, *HOME[1:5], 1.0])
    assert (rig.monitor.mode, rig.monitor.report()['cause']) == ('stopped', 'stopped')


def test_an_arm_slightly_outside_its_limits_is_homed_slowly():
    rig = Rig(pan(2.05))
    rig.monitor.home()
    steps = np.diff([2.05, *(command[0] for command in rig.tick(200)[:-1])])
    assert -2.5 / 4 * PERIOD - 1e-9 <= steps.min() <= steps.max() <= 0
    assert rig.monitor.at_home


def test_a_distant_last_row_moves_the_arm_one_step_and_is_blamed_for_what_it_hits():
    rig = Rig(limits={'shoulder_pan': {'max_speed': 0.2}})
    rig.monitor.arm('r', 100)
    rig.send([pan(1.9)])
    rig.tick(300)
    assert rig.pose[0] == pytest.approx(0.2 * PERIOD)
    rig.send([pan(1.9)])
    rig.tick(15)
    rig.monitor.driver_fault('r', True, 'hit')
    rig.tick(10)
    assert rig.monitor.report()['cause'] == 'collision'


@pytest.mark.parametrize(('stuck', 'mode'), [(0, 'stopped'), (None, 'armed')])
def test_a_joint_that_does_not_follow_small_steps_latches_too(stuck, mode):
    rig = Rig()
    rig.stuck = stuck
    rig.monitor.arm('r', 800)
    for _ in range(270):
        rig.send([[0.06 if rig.pose[0] < 1.5 else 0, 0, 0, 0, 0, 0.5]], mode='step')
        rig.tick()
    assert rig.monitor.mode == mode


def test_a_collision_on_the_last_step_and_a_stop_while_braking_still_count():
    hit, stopped = Rig().swing(), Rig().swing()
    for rig in (hit, stopped):
        rig.monitor.disarm('r')
        assert rig.tick(5)[-1] is None
    hit.monitor.driver_fault('r', True, 'hit')
    stopped.monitor.stop()
    for rig, cause in ((hit, 'collision'), (stopped, 'stopped')):
        assert rig.tick(10) == []
        assert (rig.monitor.mode, rig.monitor.report()['cause']) == ('stopped', cause)


def test_freeing_needs_the_panel_but_no_camera_and_no_trial_manager():
    rig = Rig().swing()
    rig.silent = {watchdog.camera('wrist'), watchdog.TRIAL_MANAGER}
    rig.tick(60)
    rig.monitor.open_gripper()
    rig.tick(60)
    assert rig.pose[5] == pytest.approx(1.0)
    rig.silent = {watchdog.PANEL}
    rig.tick(40)
    with pytest.raises(UserError, match='panel'):
        rig.monitor.back_off()


def test_backing_off_never_heads_for_the_obstacle():
    sprung, moved = Rig().swing(), Rig().swing()
    for rig, shift in ((sprung, 0.05), (moved, 0.2)):
        rig.tick(10)
        rig.monitor.driver_fault('r', True, 'hit')
        rig.tick(15)
        rig.pose = pan(rig.pose[0] - shift)
        rig.tick()
    with pytest.raises(UserError, match='no path'):
        moved.monitor.back_off()
    start = sprung.pose[0]
    sprung.monitor.back_off()
    assert max(command[0] for command in sprung.tick(60)[:-1]) < start


def test_a_gripper_opens_before_the_surface_is_known():
    rig = Rig()
    rig.monitor = Monitor(ROBOT, ROBOT, lambda: rig.time, Workspace(surface=None))
    rig.tick()
    with pytest.raises(UserError, match='height is not set'):
        rig.monitor.home()
    rig.monitor.open_gripper()
    rig.tick(100)
    assert (rig.monitor.mode, rig.pose) == ('disarmed', pytest.approx([*HOME[:5], 1.0]))


def test_two_external_stops_block_all_motion_since_one_could_overrule_the_other():
    rig = Rig()
    rig.monitor.watchdog.stop_sources = 2
    with pytest.raises(UserError, match='external stop'):
        rig.monitor.home()


@pytest.mark.parametrize(
    ('source', 'kind', 'advice'),
    [
        (watchdog.PANEL, 'silent_panel', 'open and in view'),
        (watchdog.TRIAL_MANAGER, 'silent_node', 'restarts by itself'),
        (watchdog.camera('wrist'), 'silent_device', 'Check its cable'),
    ],
)
def test_a_blocker_has_its_kind_and_a_refusal_says_what_to_do(source, kind, advice):
    rig = Rig()
    rig.silent.add(source)
    rig.tick(40)
    assert [blocker.kind for blocker in rig.monitor.blockers()] == [kind]
    with pytest.raises(UserError, match=f'no signal from {source}.*{advice}'):
        rig.monitor.home()
