"""The guard, judged by what the simulated robots really do."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from harness import droid_episodes
from harness.wild import (
    BOXES,
    Outcome,
    WatchedSite,
    home_from_clear_pose,
    one_slow_joint,
    uneven_joints,
    wild_rollout,
)
from rc_core.errors import UserError
from rc_core.workspace import Box, Surface, Workspace
from rc_guard.guard import Guard, height_of_hand
from rc_safety_monitor.motions import Motions
from rc_sim.engine import mujoco

MAX_TABLE_SPEED = 0.15
every_robot = pytest.mark.parametrize('name', BOXES)
site_of = cache(WatchedSite)


def bare_site(name):
    site = site_of(name, boxes=False, cube=False)
    site.restart()
    site.monitor.arm('test', 10_000)
    return site


def reaching(site, arm, point, width=0.02):
    """The home pose, but with one arm's fingers pointing down about this point."""
    pose = site.robot.vector('home')
    own = [site.robot.joint_names.index(joint) for joint in arm.joints]
    point = np.array(point, dtype=float)
    pose[own] = arm.pose(point, arm.easy_heading(point[:2]), arm.opening(width), width / 2)
    return pose


def over_table(site, height, bearing=0.0):
    rig = site.world.rig
    place = rig.arms[0].pivot + np.mean(rig.reach) * np.array([np.cos(bearing), np.sin(bearing)])
    return reaching(site, rig.arms[0], [*place, height])


def chase(site, pose, seconds):
    """Repeat one target, as a stuck policy does. Returns the table's force at each step."""
    forces = []
    site.send(np.tile(pose, (round(seconds * site.robot.control_rate), 1)))
    while site.monitor.mode == 'armed' and not site.wants_chunk:
        site.tick()
        contact = site.world._table_contact()
        forces.append(contact.force if contact else 0.0)
    return np.array(forces)


def hand(site):
    return site.world.data.body(site.world.rig.fingers[0]).xpos.copy()


def harm(outcome):
    too_fast = (outcome.table_speed or 0) > MAX_TABLE_SPEED
    return outcome.touched_itself or outcome.touched_box or too_fast or outcome.reported


@every_robot
def test_wild_rollouts_do_harm_without_the_guard_and_none_with_it(name):
    unguarded = site_of(name, guarded=False, cube=False)
    assert any(harm(wild_rollout(unguarded, seed, 4)) for seed in range(10))
    for seed in range(10):
        outcome = wild_rollout(site_of(name, cube=False), seed, 4)
        assert not harm(outcome), seed
        assert not outcome.stop, seed


@every_robot
def test_a_hand_touches_the_table_gently_slides_along_it_and_leaves_it(name):
    site = bare_site(name)
    chase(site, over_table(site, 0.08), 3)
    above = hand(site)
    forces = chase(site, over_table(site, -0.03), 3)
    assert forces[-5:].max() > 0
    assert forces.max() < site.world.rig.hard_push
    assert hand(site)[:2] == pytest.approx(above[:2], abs=0.015)

    landed = hand(site)
    surface = site.robot.shape.surface
    taught = height_of_hand(site.robot, site.world.read().positions, surface.edge)
    assert taught == pytest.approx(surface.height, abs=0.003)
    forces = chase(site, over_table(site, -0.03, bearing=0.3), 3)
    slid = np.linalg.norm((hand(site) - landed)[:2])
    assert slid == pytest.approx(0.3 * np.mean(site.world.rig.reach), rel=0.3)
    assert forces[-5:].max() > 0

    raised = over_table(site, 0.08, bearing=0.3)
    chase(site, raised, 1.5)
    assert site.world.read().positions == pytest.approx(raised, abs=0.02)
    assert not harm(Outcome.of(site))
    assert site.monitor.mode == 'armed'
    clamps = site.monitor.clamps()
    assert clamps['surface'] > 0
    assert not clamps.get('keep_out')


@every_robot
def test_wherever_a_wild_rollout_ends_the_robot_can_go_home(name):
    site = site_of(name, boxes=False, cube=False)
    for seed in range(3):
        wild_rollout(site, seed, 3)
        site.monitor.home()
        site.finish()
        assert site.monitor.at_home, seed
        assert not harm(Outcome.of(site))


@every_robot
def test_homing_from_a_clear_pose_touches_nothing(name):
    site, arrived = site_of(name, cube=False), 0
    for seed in range(4):
        outcome = home_from_clear_pose(site, seed)
        assert not harm(outcome), seed
        assert outcome.table_speed is None, seed
        assert site.monitor.at_home or 'there is no clear path' in outcome.refusal, seed
        arrived += site.monitor.at_home
    assert arrived >= 2


@every_robot
def test_the_robot_parks_and_comes_home_without_a_stop(name):
    site = site_of(name, boxes=False, cube=False)
    site.restart()
    site.monitor.park()
    waist = np.char.startswith(site.robot.joint_names, 'waist')
    while site.monitor.moving:
        site.tick()
        assert np.abs(site.world.read().positions[waist]).max(initial=0) < 0.05
    site.finish()
    assert site.world.read().positions == pytest.approx(site.robot.parking_pose, abs=0.03)
    site.monitor.home()
    site.finish()
    assert site.monitor.at_home
    assert Outcome.of(site) == Outcome(set(), False, None, '', '', at_home=True)


@pytest.mark.parametrize('seed', [100_744, 100_985])
def test_an_arm_wedged_between_a_box_and_the_table_is_not_dragged_over_the_table(seed):
    outcome = home_from_clear_pose(site_of('so101', cube=False), seed)
    assert outcome.at_home
    assert outcome.table_speed is None


def test_a_jaw_that_closes_slower_than_it_is_told_is_kept_from_the_body():
    assert not harm(wild_rollout(site_of('so101', cube=False), 2354, 6))


@pytest.mark.parametrize(
    ('lags', 'seed'),
    [(one_slow_joint, 1), (one_slow_joint, 9), (one_slow_joint, 33), (uneven_joints, 28)],
)
def test_an_arm_whose_joints_lag_unequally_does_no_harm_off_the_commanded_path(lags, seed):
    outcome = wild_rollout(site_of('so101', cube=False, lags=lags), seed, 5)
    assert not harm(outcome)
    assert not outcome.stop


@pytest.mark.parametrize('name', ['so101', 'droid'])
def test_an_arm_whose_joints_lag_unequally_still_lands_slides_and_goes_home(name):
    site = site_of(name, boxes=False, cube=False, lags=uneven_joints)
    site.restart()
    site.monitor.arm('test', 1000)
    assert chase(site, over_table(site, -0.03), 6)[-5:].max() > 0
    landed = hand(site)
    chase(site, over_table(site, -0.03, bearing=0.3), 3)
    slid = np.linalg.norm((hand(site) - landed)[:2])
    assert slid == pytest.approx(0.3 * np.mean(site.world.rig.reach), rel=0.3)
    site.monitor.disarm('test')
    site.finish()
    site.monitor.home()
    site.finish()
    assert site.monitor.at_home
    assert not harm(Outcome.of(site))


def test_a_lead_that_never_closes_does_not_freeze_a_lagging_arm_at_the_table(monkeypatch):
    site = site_of('so101', boxes=False, cube=False, lags=one_slow_joint)
    site.restart()
    site.monitor.arm('test', 1000)
    command = site.world.command
    monkeypatch.setattr(site.world, 'command', lambda pose: command(pose + 0.04 * np.eye(6)[0]))
    assert chase(site, over_table(site, -0.03), 4)[-5:].max() > 0
    landed = hand(site)
    chase(site, over_table(site, 0.08), 1.5)
    assert hand(site)[2] > landed[2] + 0.06


def test_a_stuck_shoulder_does_not_let_the_elbow_swing_the_hand_into_the_table():
    def lean_back_and_fold(guarded, lag):
        site = WatchedSite('so101', guarded=guarded, boxes=False, cube=False)
        site.monitor.arm('test', 1000)
        chase(site, [0, 0.1, -0.1, 1.2, -1.57, 0.5], 1)
        site.lags[1] = lag
        chase(site, [0, -0.3, 0.5, 0.8, -1.57, 0.5], 1)
        return Outcome.of(site)

    assert not harm(lean_back_and_fold(guarded=False, lag=0))
    assert harm(lean_back_and_fold(guarded=False, lag=1e9))
    assert not harm(lean_back_and_fold(guarded=True, lag=1e9))


@pytest.mark.parametrize('seed', [0, 1])
def test_a_hand_that_slips_off_the_cube_does_not_strike_the_table(seed):
    site = site_of('yam', boxes=False)
    site.restart(seed=seed)
    site.monitor.arm('test', 1000)
    cube, side = site.world.data.joint('cube').qpos[:2].copy(), site.world.rig.cube_side
    arm, aside = site.world.rig.nearest_arm(cube), np.array([0.0, 1.0])
    for offset, height in ((0.3 * side, 2 * side), (0.3 * side, -0.01), (0.08, -0.01)):
        chase(site, reaching(site, arm, [*(cube + offset * aside), height], width=0), 1.5)
    assert Outcome.of(site).table_speed < MAX_TABLE_SPEED


def test_a_servos_steady_error_does_not_keep_the_hand_off_the_table(monkeypatch):
    site = bare_site('so101')
    command = site.world.command
    monkeypatch.setattr(site.world, 'command', lambda pose: command(pose + 0.01 * np.eye(6)[0]))
    assert chase(site, over_table(site, -0.03), 4)[-5:].max() > 0


def test_what_the_guard_changes_while_the_policy_thinks_is_counted_once():
    site = bare_site('so101')
    chase(site, over_table(site, 0.05), 2)
    site.send([over_table(site, -0.03)] * 3)
    site.run(3 * site.period)
    counted = site.monitor.clamps().get('surface', 0)
    site.run(1)
    assert 0 < counted == site.monitor.clamps()['surface']


def test_a_hand_under_the_table_is_not_sent_home_through_it():
    robot = site_of('g1').robot
    under = robot.parking_pose
    under[0] = -0.6
    motions = Motions(robot, robot, Workspace(surface=Surface(height=0.1, edge=0.12)))
    with pytest.raises(UserError, match=r'there is no clear path: .* is under the surface'):
        motions.home(under)


def test_a_box_that_holds_the_home_pose_keeps_the_robot_from_moving():
    robot = site_of('so101').robot
    box = Box(lower=(0.1, -0.1, 0.05), upper=(0.4, 0.1, 0.3))
    motions = Motions(robot, robot, Workspace(surface=Surface(height=0), keep_out={'crate': box}))
    assert 'touches the keep-out box crate' in motions.problems()[0].text


def test_a_stop_at_any_moment_of_a_dash_for_a_box_ends_short_of_it():
    site = site_of('droid', cube=False)
    dash = site.robot.vector('home')
    dash[:2] = 1.5, -0.2
    unguarded = site_of('droid', guarded=False, cube=False)
    unguarded.restart()
    unguarded.monitor.arm('test', 100)
    chase(unguarded, dash, 2)
    assert unguarded.world.touched_box
    for steps in range(1, 16):
        site.restart()
        site.monitor.arm('test', 100)
        chase(site, dash, steps / site.robot.control_rate)
        site.monitor.stop()
        site.finish()
        assert not site.world.touched_box, steps
    assert site.monitor.clamps()['keep_out'] > 0


def test_a_gripper_closes_fully_and_two_hands_come_near_enough_to_hand_an_object_over():
    site = bare_site('yam')
    # The arms point at each other, and their fingertips would overlap.
    pose = [-1.57, 0.65, 0.65, 0, 0, 0, 0, 1.57, 0.65, 0.65, 0, 0, 0, 0]
    chase(site, pose, 5)
    model, data = site.world.model, site.world.data
    fingers = [
        np.flatnonzero(model.geom_bodyid == model.body(name).id) for name in site.world.rig.fingers
    ]
    pairs = product(np.concatenate(fingers[:2]), np.concatenate(fingers[2:]))
    apart = min(mujoco.mj_geomDistance(model, data, *pair, 1.0, None) for pair in pairs)
    assert site.monitor.clamps()['body'] > 0
    assert 0 < apart < 0.01
    assert site.world.read().positions[[6, 13]] == pytest.approx(0, abs=0.02)
    assert not harm(Outcome.of(site))


def test_an_arm_gives_way_to_its_gripper_as_it_opens_against_the_table():
    site = bare_site('so101')
    jaw_down = np.array([0, 1.2, -0.6, -0.3, 2.8, 0])
    chase(site, jaw_down, 3)
    site.monitor.disarm('test')
    site.finish()
    site.monitor.open_gripper()
    site.finish()
    assert site.world.read().positions[-1] > 0.95
    assert not harm(Outcome.of(site))
    assert not site.monitor.stop_reason


def test_a_hand_that_starts_under_the_given_surface_can_rise_and_goes_no_deeper():
    site = bare_site('droid')
    robot, low, high = site.robot, over_table(site, 0.03), over_table(site, 0.2)
    motions = Motions(robot, robot, Workspace(surface=Surface(height=0.08)))
    motion = motions.rollout('test', low, 1000)

    def lowest_on_the_way(target):
        motion.enqueue(np.tile(target, (30, 1)), relative=False)
        heights = []
        while motion.queued:
            motion.advance(motion.limiter.position)
            heights.append(height_of_hand(robot, motion.limiter.position, None))
        return min(heights)

    assert lowest_on_the_way(over_table(site, -0.05)) > height_of_hand(robot, low, None) - 0.001
    lowest_on_the_way(high)
    assert motion.limiter.position == pytest.approx(high, abs=0.005)
    assert lowest_on_the_way(low) > 0.076


def test_an_arm_that_hangs_below_its_commands_is_kept_out_by_where_it_really_is():
    robot = site_of('so101').robot
    box = Box(lower=(0.1, -0.2, 0.0), upper=(0.4, 0.2, 0.05))
    workspace = Workspace(surface=Surface(height=0), keep_out={'tray': box})
    motion = Motions(robot, robot, workspace).rollout('test', robot.vector('home'), 90)
    motion.enqueue(np.tile([0, 0.3, 0.3, 1.0, -1.57, 0.5], (90, 1)), relative=False)
    sag = np.array([0, 0.06, 0.06, 0, 0, 0])
    while motion.queued:
        motion.advance(motion.limiter.position + sag)
        assert not Guard(robot, workspace).touching(motion.limiter.position + sag)
    assert motion.clamps['keep_out']


def test_homing_says_what_is_in_the_way_when_there_is_no_path():
    robot = site_of('so101').robot
    wall = Box(lower=(0.075, -0.005, -0.1), upper=(1, 0.005, 1))
    lid = Box(lower=(-1, -1, 0.3), upper=(1, 1, 0.31))
    limited = robot.tightened({'shoulder_lift': {'lower': -0.85}})
    workspace = Workspace(surface=Surface(height=0), keep_out={'wall': wall, 'lid': lid})
    start = robot.vector('home')
    start[0] = 1.5
    with pytest.raises(UserError, match=r'there is no clear path: .*box wall.* has not moved'):
        Motions(robot, limited, workspace).home(start)


def test_backing_off_into_something_is_refused():
    site = bare_site('droid')
    path = [over_table(site, 0.05), over_table(site, -0.03)]
    with pytest.raises(UserError, match=r'there is no clear path: .* would hit the surface'):
        site.monitor.motions.back_off(path)


@pytest.mark.parametrize(('name', 'joint'), [('so101', 'shoulder_pan'), ('droid', 'joint1')])
def test_a_tighter_acceleration_does_not_lengthen_a_stop(name, joint):
    def travel_after_stop(limits):
        site = WatchedSite(name, boxes=False, cube=False, limits={joint: limits})
        site.monitor.arm('test', 800)
        far = site.robot.vector('home')
        far[0] = 1.9
        site.send(np.tile(far, (800, 1)))
        while site.world.read().positions[0] < 0.7:
            site.tick()
        site.monitor.stop()
        stopped_at = site.world.read().positions[0]
        site.finish()
        return site.world.read().positions[0] - stopped_at

    tight = travel_after_stop({'max_speed': 1.0, 'max_acceleration': 1.0})
    assert tight < travel_after_stop({'max_speed': 1.0}) + 0.01


def test_real_droid_episodes_are_hardly_changed():
    episodes = droid_episodes.read_episodes()
    if not episodes:
        pytest.skip(f'{droid_episodes.VARIABLE} does not name a file of real DROID episodes')
    changed = sum(
        droid_episodes.steps_changed(
            commanded, measured, droid_episodes.lowest_point(measured) - 0.01
        )
        for measured, commanded in episodes
    )
    assert changed < 0.01 * sum(len(measured) for measured, _ in episodes)
