"""The hands' poses, and the joints that the solver finds for them."""

import functools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harness.droid_episodes import DROID, VARIABLE, poses_of, read_tables
from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.hands import nominal_poses
from rc_core.poses import IDENTITY, compose, inverse, make_pose, step_between
from rc_core.workspace import Mount
from rc_guard.kinematics.solver import Kinematics

pytestmark = pytest.mark.quick

every_robot = pytest.mark.parametrize('name', shipped_embodiments())
on_real_data = pytest.mark.skipif(not read_tables(), reason=f'set {VARIABLE}')


@functools.cache
def load(name):
    robot = load_embodiment(name)
    return robot, Kinematics(robot), robot.vector('home')


def rows_along(kinematics, path):
    poses = np.array([kinematics.poses(positions) for positions in path])
    return kinematics.layout.join(poses, path[:, kinematics.layout.others])


def largest_gap(first, second):
    return np.abs(step_between(first, second)[..., :6]).max()


def recorded_poses(rows, prefix):
    values = np.column_stack(
        [rows[prefix + key] for key in ('x', 'y', 'z', 'roll', 'pitch', 'yaw')]
    )
    return make_pose(values[:, :3], Rotation.from_euler('xyz', values[:, 3:]).as_quat())


@every_robot
def test_a_policy_and_a_site_put_the_hands_in_one_place(name):
    robot, kinematics, _ = load(name)
    rng = np.random.default_rng(0)
    path = rng.uniform(robot.vector('lower'), robot.vector('upper'), (20, len(robot.joints)))
    measured = np.array([kinematics.poses(positions) for positions in path])
    assert largest_gap(measured, nominal_poses(robot, path)) < 1e-9


@on_real_data
def test_droids_hand_is_where_real_arms_reported_it():
    _, kinematics, _ = load('droid')
    for rows in read_tables():
        measured = np.vstack([kinematics.poses(each) for each in poses_of(rows, '')])
        assert largest_gap(measured, recorded_poses(rows, '')) < 1e-4


@on_real_data
def test_droids_steps_move_the_hand_as_far_as_its_own_solver_did():
    _, kinematics, _ = load('droid')
    rows = np.concatenate(read_tables())[::10]
    targets = poses_of(rows, 'action_')
    starts = targets.copy()
    starts[:, :7] -= 0.2 * np.column_stack([rows[f'action_v{joint}'] for joint in range(1, 8)])
    before = nominal_poses(DROID, starts)[:, 0]
    steps = np.column_stack([step_between(before, recorded_poses(rows, 'action_')), targets[:, 7]])
    solved = [kinematics.solve(s[None], q, steps=True) for s, q in zip(steps, starts, strict=True)]
    assert np.mean([each.out_of_reach for each in solved]) < 0.05
    ends = starts + np.vstack([each.rows for each in solved])
    ours, theirs = (nominal_poses(DROID, q)[:, 0, :3] - before[:, :3] for q in (ends, targets))
    travel = np.linalg.norm(ours, axis=1).sum() / np.linalg.norm(theirs, axis=1).sum()
    assert travel == pytest.approx(1, abs=0.1)


@every_robot
def test_a_path_within_reach_is_followed_by_every_hand(name):
    robot, kinematics, home = load(name)
    rng = np.random.default_rng(0)
    for _ in range(3):
        goal = home + rng.uniform(0, 0.6, len(home))
        path = np.linspace(home, goal.clip(robot.vector('lower'), robot.vector('upper')), 20)
        solution = kinematics.solve(rows_along(kinematics, path), home, steps=False)
        assert not any(solution.out_of_reach)
        assert largest_gap(nominal_poses(robot, solution.rows), nominal_poses(robot, path)) < 5e-3
        others = kinematics.layout.others
        assert np.array_equal(solution.rows[:, others], path[:, others])


@pytest.mark.parametrize('name', ['so101', 'yam', 'g1'])
def test_steps_of_poses_become_steps_of_joints(name):
    robot, kinematics, home = load(name)
    path = np.linspace(home, home + 0.3 * robot.mask('arm'), 11)
    poses, others = kinematics.layout.split(rows_along(kinematics, path))
    rows = kinematics.layout.join(step_between(poses[:-1], poses[1:]), others[1:])
    solved = kinematics.solve(rows, home, steps=True).rows
    end = np.where(robot.mask('arm'), home + solved.sum(axis=0), solved[-1])
    assert largest_gap(kinematics.poses(end), poses[-1]) < 2e-3
    assert end[kinematics.layout.others] == pytest.approx(others[-1])


@every_robot
@pytest.mark.parametrize('steps', [False, True])
def test_a_hand_that_is_told_to_stay_moves_no_joint(name, steps):
    robot, kinematics, home = load(name)
    start = home + 0.2 * robot.mask('arm')
    poses = np.tile(IDENTITY, (len(kinematics.hands), 1)) if steps else kinematics.poses(start)
    row = kinematics.layout.join(poses, start[kinematics.layout.others])
    solved = kinematics.solve(np.tile(row, (10, 1)), start, steps=steps).rows
    assert np.abs(solved - start * ~(robot.mask('arm') & steps)).max() < 1e-9


def test_on_the_so101_the_position_comes_first():
    _, kinematics, home = load('so101')
    for turn in Rotation.random(10, random_state=0):
        row = np.array([0.2, 0.05, 0.12, *turn.as_quat(), 0.5])
        solution = kinematics.solve(np.tile(row, (15, 1)), home, steps=False)
        assert kinematics.poses(solution.rows[-1])[0, :3] == pytest.approx(row[:3], abs=0.001)
        assert solution.out_of_reach[-1]


@every_robot
def test_an_arm_stretches_toward_a_distant_pose_rests_and_comes_back_unflipped(name):
    robot, kinematics, home = load(name)
    start = home + 0.3 * robot.mask('arm') * (name == 'yam')
    rng = np.random.default_rng(0)
    for direction in rng.uniform((1, -0.5, 0), (1, 0.5, 0.7), (3, 3)):
        poses = np.tile(kinematics.poses(start), (50, 1, 1))
        poses[:30, :, :3] += 2 * direction
        rows = kinematics.layout.join(poses, np.tile(start[kinematics.layout.others], (50, 1)))
        solution = kinematics.solve(rows, start, steps=False)
        gained = (kinematics.poses(solution.rows[29]) - poses[-1])[:, :3] @ direction
        assert (gained > 0.1).all()
        assert (solution.out_of_reach[29], solution.out_of_reach[-1]) == (True, False)
        assert np.abs(solution.rows[29] - solution.rows[28]).max() < 0.02
        assert largest_gap(kinematics.poses(solution.rows[-1]), poses[-1]) < 1e-3
        if len(kinematics.hands[0].joints) < 7:
            assert solution.rows[-1] == pytest.approx(start, abs=0.02)


def test_a_sites_limits_and_mounts_hold():
    yam, usual, home = load('yam')
    mounts = {'left': Mount(position=(0, 0.4, 0.1), yaw=-1), 'right': Mount(position=(0, -0.4, 0))}
    kinematics = Kinematics(yam.tightened({'left_joint1': {'upper': 0.1}}), mounts)

    def from_own_bases(each):
        return compose(inverse(np.array([hand.base for hand in each.hands])), each.poses(home))

    assert largest_gap(from_own_bases(kinematics), from_own_bases(usual)) < 1e-9
    path = np.linspace(home, home + 0.5 * yam.mask('arm'), 10)
    solution = kinematics.solve(rows_along(kinematics, path), home, steps=False)
    assert (solution.rows[:, 0].max(), solution.out_of_reach[-1]) == (0.1, True)


@pytest.mark.parametrize(
    ('row', 'reason'),
    [
        ([400, 0, 300, 0, 0, 0, 1, 1], 'cannot be metres'),
        ([0.4, 0, 0.3, 0, 0, 0, 0, 1], 'unit quaternion'),
        ([0.4, 0, 0.3, 1e300, 0, 0, 0, 1], 'unit quaternion'),
        ([0.4, 0, np.nan, 0, 0, 0, 1, 1], 'not finite'),
    ],
)
def test_rows_that_are_no_poses_are_refused(row, reason):
    _, kinematics, home = load('droid')
    with pytest.raises(ValueError, match=reason):
        kinematics.solve(np.array([row]), home, steps=False)
