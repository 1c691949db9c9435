"""Models that send poses, through their profiles. SciPy is the reference for every convention."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.hands import nominal_poses
from rc_core.poses import step_between, stepped
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.bridges.python import PythonClient
from rc_policy_sdk.profiles.diagnosis import Diagnosis, Reply
from rc_policy_sdk.profiles.profile import load_profile
from rc_policy_sdk.profiles.rotations import ROTATIONS

pytestmark = pytest.mark.quick

RPY = {'frame': 'base', 'rotation': 'roll_pitch_yaw', 'lengths': 'metres', 'angles': 'radians'}
SCIPYS = {
    'roll_pitch_yaw': lambda turn: turn.as_euler('xyz'),
    'intrinsic_xyz': lambda turn: turn.as_euler('XYZ'),
    'rotation_vector': lambda turn: turn.as_rotvec(),
    'quaternion_xyzw': lambda turn: turn.as_quat(canonical=True),
    'quaternion_wxyz': lambda turn: turn.as_quat(canonical=True)[:, [3, 0, 1, 2]],
    'matrix_rows': lambda turn: turn.as_matrix()[:, :2].reshape(-1, 6),
    'matrix_columns': lambda turn: turn.inv().as_matrix()[:, :2].reshape(-1, 6),
}


def observe(team, embodiment='droid', away=0.3, **changes):
    robot = load_embodiment(embodiment)
    positions = robot.vector('home') + away * robot.mask('arm')
    poses = nominal_poses(robot, positions)
    return team.observe(embodiment, positions=positions, poses=poses, **changes)


def bridge(team, model, embodiment='droid', poses=(), **changes):
    profile = load_profile(team.profile(f'{embodiment}_agent', poses=RPY | dict(poses), **changes))
    return Bridge(profile, PythonClient(model, profile))


def assert_same_poses(first, second):
    assert np.abs(step_between(np.asarray(first), np.asarray(second))[..., :6]).max() < 1e-6


@pytest.mark.parametrize('name', SCIPYS)
def test_each_form_of_rotation_is_scipys(name):
    form, turns = ROTATIONS[name], Rotation.random(200, random_state=0)
    assert form.write(turns.as_quat()) == pytest.approx(SCIPYS[name](turns))
    # These include half turns and gimbal locks.
    square = Rotation.create_group('O')
    for group, values in ((turns, SCIPYS[name](turns)), (square, form.write(square.as_quat()))):
        assert (Rotation.from_quat(form.read(values)) * group.inv()).magnitude().max() < 1e-6


@pytest.mark.parametrize('embodiment', ['droid', 'so101', 'yam', 'g1'])
@pytest.mark.parametrize('rotation', ROTATIONS)
def test_a_model_that_returns_its_state_holds_still(team, embodiment, rotation):
    seen = observe(team, embodiment, warm_up=True)
    tool = {'position': [0.01, 0.02, 0.1], 'roll_pitch_yaw': [0.3, -0.2, 1]}
    poses = {'rotation': rotation, 'lengths': 'millimetres', 'angles': 'degrees', 'origin': 'arm'}
    poses['tools'] = {seen.robot.hands[-1].name: tool}
    chunk = bridge(team, lambda own: own.positions, embodiment, poses)(seen)
    hands, others = seen.robot.pose_layout.split(chunk.actions[0])
    assert (chunk.poses, chunk.relative) == (True, False)
    assert_same_poses(hands, seen.poses)
    assert others == pytest.approx(seen.positions[seen.robot.pose_layout.others])


def test_each_arm_counts_from_where_the_site_mounted_it(team):
    seen = observe(team, 'yam', away=0)
    turned_left = (0.1, -0.5, 0, *Rotation.from_euler('z', 90, degrees=True).as_quat())
    hands = seen.robot.hands[0], replace(seen.robot.hands[1], base=turned_left)
    action = [300, 0, 200, 0, 0, 0, 0.25, 300, 0, 200, 0, 0, 0, 0.75]
    policy = bridge(team, lambda _: action, 'yam', {'origin': 'arm', 'lengths': 'millimetres'})
    (row,) = policy(replace(seen, robot=replace(seen.robot, hands=hands))).actions
    assert row == pytest.approx(
        [0.3, 0.305, 0.2, 0, 0, 0, 1, 0.1, -0.2, 0.2, *turned_left[3:], 0.25, 0.75]
    )
    assert policy.sent.positions[:3] == pytest.approx([255.25, 0, 173.5])


def test_a_tool_turns_about_itself_and_steps_along_its_own_axes(team):
    seen = observe(team, 'so101')
    poses = {'frame': 'hand', 'tools': {'hand': {'position': [0, 0, 0.1]}}}
    actions = [[0, 0, 0, 0, 0.4, 0, 1], [0, 0, 0.05, 0, 0, 0, 1]]
    policy = bridge(team, lambda _: actions, 'so101', poses, action_space='cartesian_velocity')
    turn, advance = policy(seen).actions[:, :7]

    def tip(pose):
        return pose[:3] + Rotation.from_quat(pose[3:]).apply([0, 0, 0.1])

    turned = stepped(seen.poses[0], turn)
    axes = Rotation.from_quat(seen.poses[0, 3:]) * Rotation.from_euler('y', 0.4)
    assert tip(turned) == pytest.approx(tip(seen.poses[0]))
    assert tip(stepped(turned, advance)) == pytest.approx(tip(turned) + axes.apply([0, 0, 0.05]))


def test_resampled_poses_turn_the_short_way_where_angles_wrap(team):
    actions = [[0.3, 0, 0.2, 3.1, 0, 0, 1], [0.3, 0, 0.2, -3.1, 0, 0, 1]]
    rows = bridge(team, lambda _: actions, 'so101', rate=10)(observe(team, 'so101')).actions
    turns = Rotation.from_quat(rows[:, 3:7])
    assert len(rows) == 6
    assert (turns[1:] * turns[:-1].inv()).magnitude().max() < 0.03


def test_a_position_and_a_rotation_may_have_keys_of_their_own(team):
    parts = {'r': ['hand.rotation'], 'g': ['gripper'], 'p': ['hand.position']}
    seen = observe(team)
    reply = {'p': [[0.4, 0, 0.3]], 'r': [[0, 0, 0]], 'g': [[0.5]]}
    policy = bridge(team, lambda _: reply, actions=parts, state=parts | {'q': ['joint1..joint7']})
    assert policy(seen).actions[0] == pytest.approx([0.4, 0, 0.3, 0, 0, 0, 1, 0.5])
    assert policy.sent.state['p'] == pytest.approx(seen.poses[0, :3])
    assert policy.sent.state['q'] == pytest.approx(seen.positions[:7])


def test_roboarenas_cartesian_positions_are_droids_angles(team):
    def model(request):
        return np.append(request['observation/cartesian_position'] + [0, 0, 0.02, 0, 0, 0.1], 0.9)

    server, seen = team.server('roboarena', model, action_space='cartesian_position'), observe(team)
    (row,) = team.bridge(server)(seen).actions
    step = [0, 0, 0.02, *Rotation.from_euler('z', 0.1).as_quat()]
    assert_same_poses(row[:7], stepped(seen.poses[0], np.array(step)))
    assert row[7] == 0


def test_roboarenas_cartesian_velocities_are_scaled_and_capped_by_their_length(team):
    actions = np.array([[0.4, 0, 0, 0, 0.2, 0.4, 0], [0, 0.9, 1.2, 0, 0, -2, 1]])
    server = team.server('roboarena', lambda _: actions, action_space='cartesian_velocity')
    assert team.entries(roboarena=server.url)[0].action_space == 'cartesian_velocity'
    chunk = team.bridge(server)(observe(team))
    turns = Rotation.from_rotvec([[0, 0.03, 0.06], [0, 0, -0.15]]).as_quat()
    assert (chunk.poses, chunk.relative) == (True, True)
    assert_same_poses(chunk.actions[:, :7], np.hstack([[[0.03, 0, 0], [0, 0.045, 0.06]], turns]))
    assert chunk.actions[:, 7].tolist() == [1, 0]


@pytest.mark.parametrize(
    ('real', 'claimed', 'space', 'reason'),
    [
        ({'lengths': 'millimetres'}, {}, 'position', 'poses.lengths: millimetres'),
        ({'angles': 'degrees'}, {}, 'position', 'poses.angles: degrees'),
        ({'rotation': 'rotation_vector'}, {}, 'position', 'poses.rotation: rotation_vector'),
        (
            {'rotation': 'quaternion_wxyz'},
            {'rotation': 'quaternion_xyzw'},
            'position',
            'poses.rotation: quaternion_wxyz',
        ),
        ({'origin': 'arm'}, {}, 'position', 'poses.origin: arm'),
        ({}, {}, 'velocity', 'absolute poses, taken for steps'),
        ({}, {'frame': 'hand'}, 'position', 'poses.frame: base'),
        (None, {}, 'position', 'steps, or targets that count from the hand'),
    ],
)
def test_a_wrong_convention_fails_the_warm_up_and_the_check(team, real, claimed, space, reason):
    seen, origin = observe(team, 'yam', away=1, warm_up=True), {'origin': 'robot'}
    honest = bridge(team, lambda own: own.positions, 'yam', origin | (real or {}))
    honest(seen)
    actions = honest.received * (real is not None)
    policy = bridge(
        team, lambda _: actions, 'yam', origin | claimed, action_space=f'cartesian_{space}'
    )
    with pytest.raises(UserError, match=reason):
        policy(seen)
    robot, replies = load_embodiment('yam'), [Reply(seen.positions, actions)]
    assert reason in next(Diagnosis(robot, policy.profile, replies).faults())
    if real is not None:
        assert not list(Diagnosis(robot, honest.profile, replies).faults())


def test_a_jump_alone_passes_the_warm_up_but_not_the_check(team):
    seen = observe(team, warm_up=True)
    policy = bridge(team, lambda own: own.positions + np.eye(7)[0] * 0.2)
    policy(seen)
    replies = [Reply(seen.positions, policy.received)]
    (fault,) = Diagnosis(load_embodiment('droid'), policy.profile, replies).faults()
    assert 'hand starts 0.20 m' in fault


@pytest.mark.parametrize(
    ('poses', 'action', 'reason'),
    [
        ({}, [400, 0, 300, 0, 0, 0, 1], 'cannot be metres'),
        ({'rotation': 'quaternion_xyzw'}, [0.4, 0, 0.3, 0, 0, 0, 0, 1], 'no length'),
        ({'rotation': 'matrix_rows'}, [0.4, 0, 0.3, 1, 0, 0, 2, 0, 0, 1], 'no length'),
        ({}, [0.4, 0, 0.3, 0, 0, 0, 1, 1], r'expects \(steps, 7\)'),
    ],
)
def test_a_reply_that_is_no_pose_is_refused(team, poses, action, reason):
    with pytest.raises(UserError, match=reason):
        bridge(team, lambda _: action, poses=poses)(observe(team))


def test_a_site_without_hands_is_named(team):
    seen = observe(team)
    with pytest.raises(UserError, match='names no hand'):
        bridge(team, lambda own: own.positions)(replace(seen, robot=replace(seen.robot, hands=())))


@pytest.mark.parametrize(
    ('changes', 'reason'),
    [
        ({'poses': RPY | {'angles': None}}, 'angles: radians'),
        ({'poses': RPY | {'tools': {'hnad': {}}}}, "did you mean 'hand'"),
        ({'poses': RPY | {'tools': {'hand': {'position': [0, 0, 155]}}}}, 'position'),
        ({'poses': RPY | {'shift_step': 0.1}}, 'turn_step goes with'),
        ({'poses': RPY | {'shift_step': 0.1, 'turn_step': 0.1}}, 'goes with cartesian_velocity'),
        ({'extends': 'yam_agent', 'poses': RPY}, 'poses.origin'),
        ({'actions': {'a': ['hand.position', 'gripper']}}, 'hand.rotation must appear once'),
        ({'actions': {'a': ['all', 'joint1']}}, 'joint1 has no place'),
        ({'action_space': 'cartesian_velocity', 'rate': 10}, 'cannot be resampled'),
    ],
)
def test_a_mistake_in_a_profile_of_poses_is_named(team, changes, reason):
    with pytest.raises(UserError, match=reason):
        load_profile(team.profile(**{'extends': 'droid_agent'} | changes))


@pytest.mark.parametrize(
    ('space', 'poses'),
    [
        ('cartesian_position', {'lengths': 'centimetres', 'rotation': 'intrinsic_xyz'}),
        ('cartesian_position', {'frame': 'hand'}),
        ('cartesian_velocity', {'frame': 'hand', 'shift_step': 0.05, 'turn_step': 0.1}),
        ('cartesian_velocity', {'tools': {'hand': {'position': [0, 0, 0.1]}}}),
    ],
)
def test_a_tail_of_poses_comes_back_as_the_model_wrote_it(team, space, poses):
    actions, seen = np.random.default_rng(0).uniform(0, 0.3, (5, 7)), observe(team)
    policy = bridge(team, lambda _: actions, poses=poses, action_space=space)
    policy(replace(seen, tail=policy(seen).actions))
    assert policy.sent.tail == pytest.approx(actions)


def test_a_server_gets_the_tail_at_its_own_rate_padded_with_its_last_action(team):
    actions = np.arange(1, 9)[:, None] / 100 * np.ones(8)
    server = team.server('act', lambda _: actions)
    keys = {'tail_key': 'before', 'tail_steps': 8, 'delay_key': 'delay'}
    profile = team.profile('molmoact2_droid', rate=5, units='degrees', **keys)
    policy, seen = team.bridge(server, profile), team.observe()
    rows = policy(seen).actions
    policy(replace(seen, step=15, tail=rows[15:], delay=4))
    first, second = server.requests
    assert ('before' in first, first['delay'], second['delay']) == (False, 0, 2)
    assert second['before'] == pytest.approx(actions[[5, 6, 7, 7, 7, 7, 7, 7]])


def test_a_tail_of_joint_steps_is_velocities_again(team):
    actions = np.tile([0.5, -1, 0, 0, 0, 0, 0.25, 1], (8, 1))
    server = team.server('openpi', lambda _: actions)
    policy, seen = team.bridge(server, team.profile('pi05_droid', tail_key='tail')), team.observe()
    policy(replace(seen, tail=policy(seen).actions[5:]))
    assert server.requests[-1]['tail'] == pytest.approx(actions[5:])
