"""Policies and agents that send poses, judged by where the simulated robot really goes."""

from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harness.provider import Provider, call
from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.hands import nominal_poses
from rc_core.poses import IDENTITY, make_pose, step_between
from rc_core.records import Ending
from rc_guard.kinematics.solver import Kinematics
from rc_policy_sdk import Chunk
from rc_policy_sdk.agents import agent_entry
from rc_policy_sdk.profiles.profile import load_profile
from rc_sim.cameras import Cameras
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.rollout import run_rollout
from rc_sim.offline.site import OfflineSite
from rc_sim.policies.pose_twin import PoseTwin
from rc_sim.rehearsal import rehearse, scripted_policy

every_robot = pytest.mark.parametrize('name', shipped_embodiments())
OVERSPEED = 1.35  # by which a servo may overshoot its commands' speed
# Each elbow, the angle at which it is straight, and the side of that on which it works.
ELBOWS = {
    'so101': [('elbow_flex', -1.288, 1)],
    'yam': [('left_joint3', 2.90, -1), ('right_joint3', 2.90, -1)],
    'droid': [('joint4', -0.467, -1)],
    'g1': [('left_elbow', 1.45, -1), ('right_elbow', 1.45, -1)],
}


def run(robot, policy, steps):
    """Give the rollout's record, and the robot's true positions at every tick."""
    site, path = OfflineSite.in_scene(robot, 0), []
    relay = LocalRelay(policy, robot, dict, steps)
    record = run_rollout(site, relay, lambda _: path.append(site.world.read().positions)).record
    assert relay.error is None
    return record, np.array(path)


def assert_no_jump_and_no_flip(robot, path):
    arm = robot.mask('arm')
    limit = np.minimum(robot.vector('max_step'), robot.vector('max_speed') / robot.control_rate)
    assert (np.abs(np.diff(path, axis=0)) <= OVERSPEED * limit)[:, arm].all()
    for joint, straight, side in ELBOWS[robot.name]:
        assert (side * (path[:, robot.joint_names.index(joint)] - straight)).min() > 0


def sending(robot, poses, *, relative):
    """A policy that sends these poses, in chunks of half a second."""

    def policy(seen):
        layout = seen.robot.pose_layout
        own = poses[seen.step : seen.step + round(robot.control_rate / 2)]
        others = np.tile(seen.robot.home[layout.others], (len(own), 1))
        return Chunk(layout.join(own, others), relative=relative, poses=True)

    return policy


@every_robot
def test_a_twin_that_sends_poses_does_the_task_as_its_original_does(name):
    robot = load_embodiment(name)
    for seed in range(2):
        sites = [OfflineSite.in_scene(robot, seed) for _ in range(2)]
        joints, inner = (scripted_policy(robot, 'careful', seed) for _ in range(2))
        with closing(Cameras(sites[0].world.model, [sites[0].world.rig.camera.name])) as cameras:
            original = rehearse(sites[0], cameras, joints)
            twin = rehearse(sites[1], cameras, PoseTwin(robot, inner))
        assert twin.progress == original.progress > 0.5
        assert (twin.record.ending, twin.record.clamps.reach) == (Ending.DONE, 0)


@every_robot
@pytest.mark.parametrize('relative', [False, True])
def test_a_pose_out_of_reach_is_approached_and_counted(name, relative):
    robot, random = load_embodiment(name), np.random.default_rng([1, relative])
    steps, home = round(6 * robot.control_rate), nominal_poses(robot, robot.vector('home'))
    way = random.uniform((1, -0.2, 0.3), (1, 0.2, 0.7))
    poses = np.tile(make_pose(0.05 * way, IDENTITY[3:]), (steps, len(home), 1))
    if not relative:
        poses = np.tile(make_pose(home[:, :3] + 2 * way, home[:, 3:]), (steps, 1, 1))
    record, path = run(robot, sending(robot, poses, relative=relative), steps)
    assert record.steps == steps
    assert record.clamps.reach > steps / 4
    assert_no_jump_and_no_flip(robot, path)
    gained = (nominal_poses(robot, path) - home)[..., :3] @ way / np.linalg.norm(way)
    assert (gained[-1] > 0.15).all()
    assert (gained[-1] > gained.max(axis=0) - 0.02).all()


@every_robot
@pytest.mark.parametrize('seed', range(2))
def test_wild_poses_make_no_jump_and_no_flip(name, seed):
    """They leap to anywhere above the robot, with any rotation, through its singularities."""
    robot, random = load_embodiment(name), np.random.default_rng(seed)
    rate, hands = round(robot.control_rate), len(ELBOWS[name])
    places = random.uniform((-0.3, -0.8, 0.25), (1.2, 0.8, 1.3), (4, hands, 3))
    turns = Rotation.random(4 * hands, random_state=seed).as_quat().reshape(4, hands, 4)
    poses = make_pose(places, turns).repeat(rate, axis=0)
    record, path = run(robot, sending(robot, poses, relative=False), len(poses))
    assert record.steps == len(poses)
    assert record.clamps.reach
    assert_no_jump_and_no_flip(robot, path)


@every_robot
def test_an_elbow_that_is_found_past_straight_comes_back(name):
    """The guard can take it there, as it slides a stretched arm along an obstacle."""
    robot = load_embodiment(name)
    kinematics, home = Kinematics(robot), robot.vector('home')
    start = home.copy()
    for joint, straight, side in ELBOWS[name]:
        start[robot.joint_names.index(joint)] = straight - 0.1 * side
    row = kinematics.layout.join(nominal_poses(robot, home), home[kinematics.layout.others])
    rows = kinematics.solve(np.tile(row, (60, 1)), start, steps=False).rows
    assert (np.abs(np.diff(rows, axis=0)) <= robot.vector('max_lead') + 1e-9).all()
    for joint, straight, side in ELBOWS[name]:
        assert side * (rows[-1, robot.joint_names.index(joint)] - straight) > 0.5


@pytest.fixture
def provider():
    with closing(Provider()) as provider:
        yield provider


def agent(provider, profile):
    url = provider.url('compatible')
    return agent_entry(
        'compatible:m', embodiment=profile.embodiment, agent_url=url, profile=profile
    )


@every_robot
def test_an_agent_moves_a_hand_by_a_step_and_then_its_gripper_alone(provider, name):
    robot = load_embodiment(name)
    profile = load_profile(f'{name}_agent').changed('', action_space='cartesian_velocity')
    policy, hand = (
        agent(provider, profile).load(),
        'hand' if len(ELBOWS[name]) == 1 else 'right_hand',
    )
    grip = {'g1': 'right_index_0', 'yam': 'right_gripper'}.get(name, 'gripper')
    provider.script.extend(
        [
            call('move', hands={hand: {'position': [0.06, 0, 0.04]}}),
            call('move', targets={grip: 0.3}),
            call('move', hands={hand: {'position': [60, 0, 40]}}),
            call('move', hands={hand: {'rotation': [0, 0]}}),
            call('move', targets={ELBOWS[name][0][0]: 0}),
            call('done'),
        ]
    )
    record, path = run(robot, policy, 400)
    moved = step_between(*nominal_poses(robot, path[[0, -1]]))[:, :3]
    assert record.ending is Ending.DONE
    assert moved[-1] == pytest.approx([0.06, 0, 0.04], abs=0.01)
    assert np.abs(moved[:-1]).max(initial=0) < 0.005
    assert path[-1, robot.joint_names.index(grip)] == pytest.approx(0.3, abs=0.03)
    for words in (f'{hand}: position [', 'in metres', '3 numbers, not 2', 'move that under hands'):
        assert words in provider.text()
    assert 'out of reach or blocked' not in provider.text()


def test_an_agent_gets_to_a_position_and_is_told_of_one_out_of_reach(provider):
    robot = load_embodiment('droid')
    policy = agent(provider, load_profile('droid_agent')).load()
    places = [0.45, 0.1, 0.25], [1.3, 0, 0.5], [0.45, 0.1, 0.25]
    provider.script.extend(call('move', hands={'hand': {'position': each}}) for each in places)
    provider.script.append(call('done'))
    record, path = run(robot, policy, 600)
    (flange,) = nominal_poses(robot, path[-1])
    tip = flange[:3] + Rotation.from_quat(flange[3:]).apply([0, 0, 0.155])
    assert tip == pytest.approx(places[-1], abs=0.01)
    assert record.clamps.reach
    assert provider.text().count('out of reach or blocked') == 1


@pytest.mark.parametrize(
    ('name', 'changes', 'reason'),
    [('so101_degrees', {}, 'is for poses'), ('so101_agent', {'units': 'degrees'}, 'units')],
)
def test_an_agent_refuses_a_profile_that_it_would_ignore(provider, name, changes, reason):
    with pytest.raises(UserError, match=reason):
        agent(provider, load_profile(name).changed('', **changes))
