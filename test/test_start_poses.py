"""Start poses through the real monitor, guard and simulator, judged by where the arm goes."""

from contextlib import suppress
from itertools import combinations

import numpy as np
import pytest

from harness.offline_loop import OfflineLoop
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.problems import NotAtHomeError
from rc_core.start_pose import pose_vector
from rc_core.workspace import Box, Workspace
from rc_guard.guard import Guard
from rc_guard.start_poses import plan_start
from rc_sim.engine import mujoco
from rc_sim.scene import ROBOT

SO101 = load_embodiment('so101')


def degrees(*angles):
    return np.array([*np.radians(angles), 0.0])


FOLDED = degrees(0, -104, 97, 70, 0)


@pytest.mark.parametrize(('pose', 'lift'), [(FOLDED, 0.1), (degrees(20, -100, 99, 76, -90), 0.2)])
def test_an_so101_folds_to_its_start_pose_and_a_policy_leads_it_away_again(pose, lift):
    site = OfflineLoop.in_scene(SO101, 0, pose)
    for rollout in ('a', 'b'):
        assert not site.monitor.stop_reason
        assert site.read().positions == pytest.approx(pose, abs=lift)
        site.monitor.arm(rollout, 60, pose)
        site.send(np.tile(SO101.vector('home'), (60, 1)))
        site.finish()
        assert site.monitor.report()['cause'] == 'budget'
        assert site.read().positions == pytest.approx(SO101.vector('home'), abs=0.05)
        with pytest.raises(NotAtHomeError):
            site.monitor.arm('from the usual home', 60)
        site.monitor.home()
        site.finish()
    with pytest.raises(NotAtHomeError):
        site.monitor.arm('of a trial with another pose', 60, SO101.vector('home'))


def test_a_policy_cannot_fold_the_arm_into_itself_though_home_can():
    site = OfflineLoop.in_scene(SO101, 0, FOLDED)
    site.monitor.arm('rollout', 150)
    site.send([SO101.vector('home')] * 50 + [FOLDED] * 100)
    site.finish()
    assert site.monitor.clamps()['body']
    assert not site.monitor.motions.guard.touching(site.read().positions)


@pytest.mark.parametrize(
    ('pose', 'why'),
    [
        (degrees(0, 70, 0, 60, 0), 'touches the surface'),
        (degrees(0, -104, 97, 110, 0), 'touches'),
        (np.array([0, -104, 97, 70, 0, 0]), 'If you mean -104 degrees'),
        (FOLDED * np.nan, 'outside its limits'),
    ],
)
def test_a_start_pose_that_cannot_be_used_moves_nothing_and_still_lets_the_arm_park(pose, why):
    site = OfflineLoop.in_scene(SO101, 0)
    site.monitor.motions.use_start_pose(pose)
    with pytest.raises(UserError, match=why):
        site.monitor.home()
    with pytest.raises(NotAtHomeError):
        site.monitor.arm('rollout', 10)
    site.monitor.park()
    site.finish()
    assert site.read().positions == pytest.approx(SO101.parking_pose, abs=0.1)


def deepest_overlap(world):
    """Of the simulator's own parts, on links that are not neighbours. They pass through freely."""
    model, links = world.model, world.model.geom_bodyid
    return -min(
        mujoco.mj_geomDistance(model, world.data, first, second, 0.01, None)
        for first, second in combinations(np.flatnonzero(model.geom_contype == ROBOT), 2)
        if links[second] - links[first] > 1
    )


@pytest.mark.parametrize(
    'pose',
    [
        (-1.37, -1.48, 1.42, 1.5, 0.69, 0.32),  # the camera in the shoulder
        (1.85, -1.55, 1.58, 1.07, -2.55, 0.84),  # the jaw in the base
        (-0.76, -1.91, 1.75, 0.93, -1.97, 0.93),  # the forearm in the shoulder
    ],
)
def test_no_folded_start_pose_drives_the_arm_into_itself(pose):
    site = OfflineLoop.in_scene(SO101, 0)
    site.monitor.motions.use_start_pose(np.array(pose))
    with suppress(UserError):
        site.monitor.home()
    site.finish()
    assert deepest_overlap(site.world) < 0.005


@pytest.mark.parametrize(
    'pose', [(0.06, -1.91, 1.45, 1.07, 0.68, 0.92), (-1.78, -1.8, 1.62, 1.0, -0.96, 0.79)]
)
def test_home_folds_the_arm_even_if_its_hand_passes_the_shoulder_closely(pose):
    site = OfflineLoop.in_scene(SO101, 0, np.array(pose))
    assert (site.monitor.at_home, site.monitor.stop_reason) == (True, '')


def test_an_arm_that_does_not_rest_on_itself_starts_with_its_whole_clearance():
    droid = load_embodiment('droid')
    guard = Guard(droid, Workspace(surface=droid.shape.surface))
    pose = pose_vector(droid, {'joint2': -0.6, 'joint4': -2.9, 'joint6': 1.35})
    assert not guard.touching(pose)
    with pytest.raises(UserError, match='is too close to'):
        plan_start(guard, droid, pose)


def test_only_an_arm_that_rests_on_itself_may_overlap_and_never_with_a_box():
    table = Workspace(surface=SO101.shape.surface)
    other = SO101.model_copy(update={'rests_on_itself': False})
    with pytest.raises(UserError, match='the shoulder touches the forearm'):
        plan_start(Guard(other, table), other, FOLDED)
    behind = Box(lower=(-0.2, -0.1, 0), upper=(-0.06, 0.1, 0.3))
    with pytest.raises(UserError, match='wall'):
        plan_start(
            Guard(SO101, table.model_copy(update={'keep_out': {'wall': behind}})), SO101, FOLDED
        )


def test_fingers_that_start_closed_still_open():
    g1 = load_embodiment('g1')
    finger = next(joint for joint in g1.joints if joint.name.endswith('index_0'))
    closed = max(finger.lower, finger.upper, key=abs) / 2
    site, index = (
        OfflineLoop.in_scene(g1, 0, pose_vector(g1, {finger.name: closed})),
        g1.joints.index(finger),
    )
    assert site.monitor.at_home
    assert site.read().positions[index] == pytest.approx(closed, abs=0.1)
    site.monitor.open_gripper()
    site.finish()
    assert site.read().positions[index] == pytest.approx(finger.home, abs=0.1)
