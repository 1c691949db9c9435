from dataclasses import replace
from math import pi

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from openpi_client.image_tools import resize_with_pad
from scipy.spatial.transform import Rotation

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_policy_sdk import Robot
from rc_policy_sdk.profiles.conversion import Conversion, Resampler, fit_image
from rc_policy_sdk.profiles.franka import POSES, cartesian_pose
from rc_policy_sdk.profiles.profile import ImageFormat, load_profile, shipped_profiles

pytestmark = pytest.mark.quick

seeded = settings(max_examples=25, deadline=None, derandomize=True)

SO101 = [pi / 6, -pi / 4, pi / 3, 0, -pi / 2, 0.25]
SO101_TRAVEL = [-pi / 2, -pi / 2, -pi / 3, -0.5, -pi, 0], [pi / 3, pi / 2, 2 * pi / 3, 1.5, pi, 1]
DEGREES, PERCENT = [30, -45, 60, 0, -90, 25], [60, -50, 100 / 3, -50, -50, 25]
ARM = [0.1, -0.5, 0.2, -2, 0.3, 1.5, 0.4]
YAM = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1, -0.1, 1.2, 1.3, -0.4, -0.5, -0.6, 0.25]
G1 = np.linspace(-0.1, 0.1, 34).tolist()
# A pose in SI, and as the model has it.
BY_HAND = {
    'so101_degrees': (SO101, DEGREES),
    'so101_percent': (SO101, PERCENT),
    'so101_legacy': (SO101, [30, 135, 150, 0, -90, 25]),
    'gr00t_so101_degrees': (SO101, DEGREES),
    'gr00t_so101_percent': (SO101, PERCENT),
    'gr00t_droid': ([*ARM, 1], [*ARM, 0]),
    'gr00t_g1': (G1, G1),
    'molmoact2_droid': ([*ARM, 0.25], [*ARM, 0.75]),
    'molmoact2_yam': (YAM, YAM),
    'pi05_droid': ([*ARM, 0], [*ARM, 1]),
    'droid_agent': ([*ARM, 0.25], [*ARM, 0.25]),
    'g1_agent': (G1, G1),
    'so101_agent': (SO101, SO101),
    'yam_agent': (YAM, YAM),
}


def robot_of(profile):
    robot = Robot.of(load_embodiment(profile.embodiment))
    if profile.embodiment != 'so101':
        return robot
    lower, upper = np.array(SO101_TRAVEL)
    return replace(robot, calibrated_lower=lower, calibrated_upper=upper)


@pytest.mark.parametrize('name', shipped_profiles())
def test_a_conversion_matches_values_worked_out_by_hand(name):
    profile, (pose, model) = load_profile(name), BY_HAND[name]
    conversion = Conversion(profile, robot_of(profile))
    assert conversion.to_model(np.array(pose)) == pytest.approx(model)
    if name == 'pi05_droid':
        pose = [0.02, -0.1, 0.04, -0.2, 0.06, 0.2, 0.08, 0]
    assert conversion.to_robot(np.array([model]))[0] == pytest.approx(pose)


@pytest.mark.parametrize('name', shipped_profiles())
def test_a_conversion_round_trips_on_any_arm(name):
    profile = load_profile(name)
    nominal = robot_of(profile)
    grippers = np.array(nominal.kinds) == 'gripper'
    shares = arrays(float, len(grippers), elements=st.floats(0, 1))

    @seeded
    @given(shares, shares, shares)
    def round_trip(share, lost_below, lost_above):
        slack = (nominal.upper - nominal.lower) * ~grippers / 3
        lower, upper = nominal.lower + slack * lost_below, nominal.upper - slack * lost_above
        robot = replace(nominal, calibrated_lower=lower, calibrated_upper=upper)
        conversion, pose = Conversion(profile, robot), lower + share * (upper - lower)
        if profile.gripper and profile.gripper.threshold is not None:
            pose[grippers] = pose[grippers].round()
        action = conversion.to_model(pose)
        if profile.action_space == 'joint_velocity':
            pose[~grippers] = (2 * share[~grippers] - 1) * 0.2
            moved = conversion.to_model(robot.home + pose) - conversion.to_model(robot.home)
            action[~grippers] = moved[~grippers] / profile.velocity_step
        assert conversion.to_robot(action[None])[0] == pytest.approx(pose, abs=1e-9)

    round_trip()


def test_percent_stops_at_the_calibrated_ends_and_needs_them():
    profile = load_profile('so101_percent')
    robot = robot_of(profile)
    conversion = Conversion(profile, robot)
    assert conversion.to_model(np.array([1.5, 0, 0, 0, 0, 0]))[0] == 100
    assert conversion.to_robot(np.array([[110, 0, 0, 0, 0, 104]]))[0, [0, 5]] == pytest.approx(
        [pi / 3, 1]
    )
    for unknown in (None, robot.calibrated_upper):
        with pytest.raises(UserError, match='calibrated travel'):
            Conversion(profile, replace(robot, calibrated_lower=unknown))


@seeded
@given(st.sampled_from([7, 10, 12.5, 20, 25, 30, 50, 60]), st.lists(st.integers(2, 30), min_size=1))
def test_an_episode_keeps_the_models_time_to_half_a_step(rate, lengths):
    resampler, rows, elapsed = Resampler(), 0, 0
    for length in lengths:
        clock = elapsed + np.arange(1, length + 1)[:, None] / rate
        chunk = resampler.resample(clock, rate, 30)
        rows, elapsed = rows + len(chunk), clock[-1, 0]
        assert chunk[-1, 0] == pytest.approx(elapsed)
        assert abs(rows - elapsed * 30) <= 0.5 + 1e-6


def test_resampling_by_hand():
    rows = np.array([[0.0], [1], [3], [7]])
    assert Resampler().resample(rows, 15, 30)[:, 0].tolist() == [0, 0, 0.5, 1, 2, 3, 5, 7]
    assert Resampler().resample(rows, 60, 30)[:, 0].tolist() == [1, 7]
    with pytest.raises(UserError, match='less than one of the robot'):
        Resampler().resample(rows[:1], 60, 30)


def test_a_site_with_another_rate_or_joint_order_is_not_run_wrongly(team):
    bridge, seen = team.bridge(team.server('openpi')), team.observe()
    with pytest.raises(ValueError, match='15 Hz cannot run on a robot at 30 Hz'):
        bridge(replace(seen, robot=replace(seen.robot, control_rate=30)))
    with pytest.raises(UserError, match='other joints'):
        bridge(replace(seen, robot=replace(seen.robot, joint_names=seen.robot.joint_names[::-1])))


@pytest.mark.parametrize('size', [(720, 1280), (480, 640), (333, 101), (224, 224)])
def test_padding_gives_openpis_own_pixels(size):
    frame = np.random.default_rng(0).integers(1, 256, (*size, 3), np.uint8)
    padded = fit_image(frame, load_profile('pi05_droid').image)
    assert np.array_equal(padded, resize_with_pad(frame, 224, 224))
    assert fit_image(frame, ImageFormat(width=32, height=16, fit='stretch')).all()


def test_the_flange_is_where_frankas_drawings_put_it():
    assert np.abs(cartesian_pose(np.zeros(7))) == pytest.approx([0.088, 0, 0.926, pi, 0, 0])
    # Upper arm upright, forearm level, flange down; then the base turned left.
    bent = np.array([pi / 2, 0, 0, -pi / 2, 0, pi / 2, pi / 4])
    x, z = 0.0825 + 0.384 + 0.088, 0.333 + 0.316 + 0.0825 - 0.107
    assert cartesian_pose(bent)[[0, 1, 2, 4, 5]] == pytest.approx([0, x, z, 0, pi / 4])


@seeded
@given(st.lists(st.sampled_from([0, pi / 2]) | st.floats(-2.8, 2.8), min_size=7, max_size=7))
def test_the_angles_are_scipys_as_droid_and_gr00t_read_them(angles):
    turn = Rotation.identity()
    for twist, angle in zip([0, -1, 1, 1, -1, 1, 1], angles, strict=True):
        turn = turn * Rotation.from_euler('XZ', [twist * pi / 2, angle])
    pose = cartesian_pose(np.array(angles))
    assert (Rotation.from_euler('xyz', pose[3:]) * turn.inv()).magnitude() < 1e-6
    for part, order in (('gr00t_eef_9d', 'xyz'), ('gr00t_eef_9d_intrinsic', 'XYZ')):
        turn = Rotation.from_euler(order, pose[3:]).as_matrix()
        axes = turn @ [[0, 0, -1], [-1, 0, 0], [0, 1, 0]]
        expected = [*pose[:3], *axes[:2].ravel()]
        assert POSES[part](np.array(angles)) == pytest.approx(expected, abs=1e-9)


def test_released_profiles_keep_their_revisions():
    released = {
        'gr00t_droid': 'fc9efa29',
        'gr00t_g1': 'ab653450',
        'gr00t_so101_degrees': '5bd69fed',
        'gr00t_so101_percent': '05bddaaa',
        'molmoact2_droid': 'a2534088',
        'molmoact2_yam': 'b1227c39',
        'pi05_droid': 'ab510d79',
        'so101_degrees': 'f7bd0a45',
        'so101_legacy': 'fbf9f254',
        'so101_percent': 'ce6fae1f',
    }
    assert {name: load_profile(name).digest() for name in released} == released


@pytest.mark.parametrize('field', ['units', 'rate', 'gripper', 'action_space', 'cameras'])
def test_nothing_that_moves_a_robot_has_a_default(team, field):
    fields = load_profile('so101_degrees').model_dump(mode='json')
    del fields[field]
    with pytest.raises(UserError, match=field):
        load_profile(team.profile(None, **fields))


@pytest.mark.parametrize(
    ('changes', 'reason'),
    [
        ({'unit': 'degrees'}, "did you mean 'units'"),
        ({'extends': 'mine.yaml'}, 'unknown profile'),
        ({'extends': ['pi05_droid']}, 'unknown profile'),
        ({'embodiment': 'franka'}, 'unknown embodiment'),
        ({'cameras': {'image': 'Wrist cam'}}, 'lower-case letters'),
        ({'image': {'width': 224, 'height': 224}}, 'image.fit'),
        ({'signs': {'joint1': 2}}, 'signs.joint1'),
        ({'signs': {'gripper': -1}}, "signs: unknown joint 'gripper'"),
        ({'offsets': {'joint1': float('nan')}}, 'finite'),
        ({'gripper': {'closed': 1, 'open': 1}}, 'must differ'),
        ({'gripper': {'closed': 1, 'open': 0, 'threshold': 50}}, 'between'),
        ({'rate': 30}, 'cannot be resampled'),
        ({'rate': 0}, 'rate'),
        ({'steps': 0}, 'steps'),
        ({'velocity_step': -0.2}, 'velocity_step'),
        ({'velocity_step': None}, 'goes with joint_velocity'),
        ({'action_space': 'cartesian_position', 'velocity_step': None}, 'poses: say how'),
        ({'state': {'state': ['joint7..joint1']}}, 'comes after'),
        ({'actions': {'actions': ['joint1..joint7']}}, 'gripper must appear once'),
        ({'actions': {'actions': ['all', 'joint1']}}, 'joint1 must appear once'),
        ({'extends': 'so101_degrees', 'state': {'s': ['cartesian_pose']}}, 'droid only'),
    ],
)
def test_a_mistake_in_a_profile_is_named(team, changes, reason):
    with pytest.raises(UserError, match=reason):
        load_profile(team.profile(**{'extends': 'pi05_droid'} | changes))


def test_joints_may_be_in_another_order(team):
    order = {'actions': ['gripper', 'joint1..joint7']}
    server = team.server('act', lambda request: request['state'])
    profile = team.profile('molmoact2_droid', state={'state': order['actions']}, actions=order)
    seen = team.observe(positions=np.array([*ARM, 0.25]))
    assert team.bridge(server, profile)(seen).actions[0] == pytest.approx(seen.positions)
    assert server.requests[0]['state'] == pytest.approx([0.75, *ARM])


def test_a_profiles_suffix_may_be_in_capitals(tmp_path):
    (tmp_path / 'mine.YAML').write_text('extends: pi05_droid')
    assert load_profile(str(tmp_path / 'mine.YAML')).embodiment == 'droid'
