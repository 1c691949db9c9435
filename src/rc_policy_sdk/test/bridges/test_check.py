"""`colosseum-policy check`, on models that each make one mistake."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_policy_sdk.check import report

# Where a model that was trained on an SO-101 starts: near home, whatever state it is shown.
RADIANS = np.array([0, -0.8, 0.5, 1.45, -1.57])
DEGREES = np.degrees(RADIANS)
LEGACY = DEGREES * [1, -1, 1, 1, 1] + [0, 90, 90, 0, 0]
FOLDED = np.array([0, -1.7, 1.6, 1.2, 0])  # far from home
IN_RADIANS = {'units': 'radians'}


def check(team, server, profile, *more):
    return team.run('check', f'--{server.flag}', server.url, '--profile', profile, *more)


def so101(team, arm, gripper=lambda state: state):
    def model(request):
        return np.tile([*arm, gripper(request['state'][5])], (10, 1))

    return team.server('act', model, cameras=['front', 'wrist'])


def test_a_sound_policy_passes_and_its_images_are_saved_as_it_received_them(team):
    server = team.server('openpi', lambda _: np.tile([0.3] * 7 + [0], (15, 1)))
    Image.new('RGB', (128, 72), (250, 0, 0)).save('photo.png')
    result = check(team, server, 'pi05_droid', '--photo', 'wrist=photo.png', '--arena', 'unused:1')
    assert result.exit_code == 0, result.output
    for words in ('wrist_image_left (224, 224, 3)', '(15, 8)', '8 steps at 15 Hz', 'ms at first'):
        assert words in result.output
    for camera in ('exterior_image_1_left', 'wrist_image_left'):
        saved = np.array(Image.open(f'colosseum-check/openpi/observation_{camera}.png'))
        assert np.array_equal(saved, server.requests[-1][f'observation/{camera}'])
    assert saved[112, 112].tolist() == pytest.approx([250, 0, 0], abs=3)  # RGB, not BGR
    assert not saved[:49].any()  # padded, not stretched


@pytest.mark.parametrize(('arm', 'profile'), [(DEGREES, 'so101_degrees'), (LEGACY, 'so101_legacy')])
def test_the_right_profile_passes(team, arm, profile):
    assert check(team, so101(team, arm), profile).exit_code == 0


@pytest.mark.parametrize(
    ('arm', 'changes', 'likely'),
    [
        (DEGREES, IN_RADIANS, 'far outside its range. Likely: degrees for radians'),
        (DEGREES + 40, IN_RADIANS, 'Likely: degrees for radians'),
        (RADIANS, {}, 'Likely: radians for degrees'),
        (RADIANS, {'units': 'percent'}, 'Likely: radians for percent'),
        (LEGACY, {}, "Likely: LeRobot's legacy joint frame"),
        (DEGREES, {'extends': 'so101_legacy'}, 'converted twice'),
        (np.full(5, 0.05), IN_RADIANS, 'steps or velocities'),
        (DEGREES + np.eye(5)[0] * 45, {}, 'jump from the current pose: shoulder_pan starts 0.79'),
        (DEGREES * [1, 1, np.inf, 1, 1], {}, 'not finite, for elbow_flex'),
        (DEGREES[:4], {}, 'shape (10, 5), where the profile expects (steps, 6)'),
        (DEGREES, {'cameras': {'front': 'front', 'hand': 'wrist'}}, 'sent     hand'),
        (DEGREES, {'gripper': {'closed': 0, 'open': 1}}, '0..1 and 0..100'),
    ],
)
def test_the_likely_mistake_is_named(team, arm, changes, likely):
    profile = team.profile(**{'extends': 'so101_degrees'} | changes)
    result = check(team, so101(team, arm, lambda _: 40), profile)
    assert result.exit_code == 1
    assert result.output.count('FAULT') == 1
    assert likely in result.output
    assert Path('colosseum-check/act/front.png').exists()


@pytest.mark.parametrize(
    ('gripper', 'likely'), [(lambda s: 100 - s, 'the reverse'), (lambda _: 0.9, '0..1 and 0..100')]
)
def test_a_grippers_mistake_is_named(team, gripper, likely):
    result = check(team, so101(team, DEGREES, gripper), 'so101_degrees')
    assert result.exit_code == 1
    assert likely in result.output


def test_positions_and_velocities_are_told_apart(team):
    assert 'Likely: absolute positions' in check(team, team.server('openpi'), 'pi05_droid').output
    server = team.server('act', lambda _: np.full((15, 8), 0.3))
    assert 'steps or velocities' in check(team, server, 'molmoact2_droid').output


def test_a_model_that_starts_elsewhere_passes_from_there(team):
    server = so101(team, np.degrees([1, -1.5, 1.5, 1, 0]))
    assert '--pose' in check(team, server, 'so101_degrees').output
    assert check(team, server, 'so101_degrees', '--pose', '1,-1.5,1.5,1,0,0').exit_code == 0


def test_a_start_pose_outside_a_dataset_is_noted(team):
    folded = np.array([0, -104, 97, 70, 0, 2])
    state = {'min': (folded - 5).tolist(), 'max': (folded + 5).tolist()}
    Path('data/meta').mkdir(parents=True)
    server, flags = so101(team, DEGREES), ('so101_degrees', '--dataset', 'data')
    assert 'no meta/stats.json' in check(team, server, *flags).output
    Path('data/meta/stats.json').write_text(json.dumps({'observation.state': state}))
    result = check(team, server, *flags)
    assert result.exit_code == 0
    assert 'shoulder_lift is -0.80 rad, where they have -1.90 to -1.73' in result.output
    assert 'NOTE' not in check(team, server, *flags, '--pose', '0,-1.7,1.65,1.2,0,0').output


def test_a_policy_is_told_the_start_pose_and_the_timeout(team):
    Path('told.py').write_text(
        'def policy(o):\n'
        '    assert (o.max_steps, o.robot.home[2], list(o.images)) == (1800, 1.5, ["top"])\n'
        '    return o.positions'
    )
    flags = '--python', 'told:policy', '--embodiment', 'so101', '--camera', 'top', '--timeout', 60
    for pose in ('0,0,1.5,0,0,0', '{elbow_flex: 1.5}', 'home:\n  elbow_flex: 1.5\n  gripper: 1e-3'):
        assert 'No fault' in team.run('check', *flags, '--pose', pose).output


def test_a_profile_of_poses_is_checked(team):
    Path('hand.py').write_text('policy = lambda o: o.positions')
    poses = {'frame': 'base', 'rotation': 'quaternion_xyzw', 'lengths': 'metres'}
    profile = team.profile('so101_degrees', action_space='cartesian_position', poses=poses)
    result = team.run('check', '--python', 'hand:policy', '--profile', profile)
    assert result.exit_code == 0, result.output
    assert '(1, 8), read as cartesian_position in metres, as quaternion_xyzw' in result.output


def test_a_call_that_an_arena_would_discard_is_a_fault(team, monkeypatch):
    monkeypatch.setattr(report, 'CALL_SECONDS', 0)
    assert 'FAULT: a call took' in check(team, so101(team, DEGREES), 'so101_degrees').output


@pytest.mark.parametrize(
    ('name', 'body', 'words'),
    [
        ('still', 'o.positions', 'No fault'),
        ('stepping', 'Chunk([0.01] * 5 + [0.5], relative=True)', 'No fault'),
        ('posed', 'Chunk([*o.poses[0], 0.5], poses=True)', 'No fault'),
        ('far', 'Chunk([*o.poses[0] * ([100] * 3 + [1] * 4), 0.5], poses=True)', 'FAULT'),
        ('turned', '[*np.degrees(o.positions[:5]), 0.5]', 'degrees for radians'),
        ('undeclared', 'o.images["wrist"]', 'a missing camera'),
        ('broken', 'o.positions * np.nan', 'not finite'),
        ('idle', 'Chunk([], done=True)', 'no actions to check'),
    ],
)
def test_a_python_policy_is_checked_in_si(team, name, body, words):
    imports = 'import numpy as np\nfrom rc_policy_sdk import Chunk\n'
    Path(f'{name}.py').write_text(f'{imports}policy = lambda o: {body}')
    flags = '--python', f'{name}:policy', '--embodiment', 'so101', '--camera', 'front'
    result = team.run('check', *flags)
    assert words in result.output
    assert result.exit_code == (words != 'No fault')


@pytest.mark.parametrize(
    ('flags', 'reason'),
    [
        (['--pose', '0,0'], 'a number for each'),
        (['--pose', '0,-45,30,80,-90,50'], 'is in SI'),
        (['--pose', '{elbow: 1}'], "unknown joint 'elbow'"),
        (['--pose', 'gripper: open'], 'a joint and its position'),
        (['--timeout', 'nan'], 'from 1 to 600 seconds'),
        (['--photo', 'front=absent.png'], 'CAMERA=FILE'),
        (['--photo', 'top=absent.png'], "unknown camera 'top'"),
    ],
)
def test_a_wrong_flag_is_explained(team, flags, reason):
    result = team.run('check', '--python', 'builtins:print', '--embodiment', 'so101', *flags)
    assert result.exit_code == 1
    assert reason in result.output


def test_a_robot_of_ones_own_is_checked_from_its_file(team):
    mine = load_embodiment('so101').model_dump(mode='json') | {'name': 'mine'}
    Path('mine.yaml').write_text(yaml.safe_dump(mine))
    profile = team.profile('so101_degrees', embodiment='mine.yaml')
    result = check(team, so101(team, DEGREES), profile)
    assert result.exit_code == 0
    assert ', on mine' in result.output


@pytest.mark.parametrize(
    ('arm', 'changes', 'likely'),
    [
        (RADIANS, {}, 'radians for degrees'),
        (FOLDED, {}, 'radians for degrees'),
        (FOLDED, {'units': 'percent'}, 'radians for percent'),
        (np.degrees(FOLDED), IN_RADIANS, 'degrees for radians'),
        (DEGREES, IN_RADIANS, 'degrees for radians'),
        (LEGACY, {}, 'legacy joint frame'),
        (DEGREES, {'extends': 'so101_legacy'}, 'converted twice'),
    ],
)
def test_unchecked_wrong_units_fail_the_warm_up_and_so_no_trial(team, arm, changes, likely):
    bridge = team.bridge(so101(team, arm), team.profile(**{'extends': 'so101_degrees'} | changes))
    with pytest.raises(UserError, match=likely):
        bridge(team.observe('so101', warm_up=True))


def test_a_mere_jump_passes_the_warm_up(team):
    yam = team.server('act', lambda _: np.full((5, 14), 1.0), cameras=[])
    chunk = team.bridge(yam, 'molmoact2_yam')(team.observe('yam', warm_up=True))
    assert (chunk.actions == 1).all()


@pytest.mark.parametrize(
    ('kind', 'row', 'likely'),
    [
        ('openpi', [0, 0.3, 0, -2, 0, 2.4, 0, 0], 'absolute positions'),
        ('openpi', [0, 0.3, 0, -1.8, 0, 1.6, 0, 0], 'absolute positions'),
        ('act', [0, 0.3, 0, -2, 0, 2.4, 0, 2.5], '0..1 and 0..100'),
    ],
)
def test_a_plain_mistake_fails_the_warm_up_even_far_from_home(team, kind, row, likely):
    bridge = team.bridge(team.server(kind, lambda _: np.tile(row, (15, 1))))
    with pytest.raises(UserError, match=likely):
        bridge(team.observe(warm_up=True))


def test_a_gripper_that_never_leaves_0_to_1_fails_the_warm_up(team):
    bridge = team.bridge(so101(team, DEGREES, lambda _: 0.9), 'so101_degrees')
    with pytest.raises(UserError, match=r'0\.\.1 and 0\.\.100'):
        bridge(team.observe('so101', warm_up=True))


@pytest.mark.parametrize(
    ('arm', 'gripper'),
    [
        (DEGREES, lambda _: 0),
        (DEGREES, lambda _: 1.4),
        (DEGREES, lambda shown: 0.9 if shown < 90 else 60),
        (np.degrees(FOLDED), lambda _: 40),
        (np.zeros(5), lambda _: 104),
    ],
)
def test_an_odd_answer_in_the_right_units_passes_the_warm_up(team, arm, gripper):
    bridge = team.bridge(so101(team, arm, gripper), 'so101_degrees')
    chunk = bridge(team.observe('so101', warm_up=True))
    assert chunk.actions[0] == pytest.approx([*np.radians(arm), min(gripper(50) / 100, 1)])


def test_one_wild_velocity_passes_the_warm_up(team):
    rows = np.array([[2.4] * 7 + [0]] + [[1.1] * 7 + [0]] * 14)
    chunk = team.bridge(team.server('openpi', lambda _: rows))(team.observe(warm_up=True))
    assert chunk.actions[:, :7] == pytest.approx(0.2)
