"""Each protocol, when all goes well."""

import numpy as np
import pytest
from inspect_robots.scene import Scene
from inspect_robots.types import Observation as TheirObservation
from inspect_robots_unitree_g1.policy import Gr00tPolicy
from inspect_robots_yam.policy import ActServerPolicy

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError

HOME = load_embodiment('droid').vector('home')[:7]
BODY = ('left_arm', 'right_arm', 'left_hand', 'right_hand', 'waist')
YAM_CAMERAS = ('top_cam', 'left_cam', 'right_cam')


def g1_server(team):
    def model(request):
        actions = {key: request['state'][key].repeat(50, axis=1) for key in BODY}
        actions['left_arm'] = actions['left_arm'] + np.arange(1, 51)[:, None] / 100
        walk = np.tile([0.1, 0, -0.2], (1, 50, 1))
        return actions | {
            'base_height_command': np.full((1, 50, 1), 0.74),
            'navigate_command': walk,
        }

    return team.server(
        'gr00t',
        model,
        video=['ego_view'],
        video_steps=[0],
        state_keys=['left_leg', 'right_leg', *BODY],
        action_keys=[*BODY, 'base_height_command', 'navigate_command'],
        language='annotation.human.task_description',
    )


def test_pi05_velocities_become_steps_and_its_gripper_stays_absolute(team):
    actions = np.tile([0.5, -1, 1.5, 0, 0, 0, -0.25, 0.6], (15, 1))
    actions[4:, 7] = 0.5
    server = team.server('openpi', lambda request: actions)
    chunk = team.bridge(server)(team.observe())
    assert chunk.relative
    assert chunk.actions[:, :7] == pytest.approx(np.tile([0.1, -0.2, 0.2, 0, 0, 0, -0.05], (8, 1)))
    assert chunk.actions[:, 7].tolist() == [0, 0, 0, 0, 1, 1, 1, 1]

    (request,) = server.requests
    assert request.pop('prompt') == 'wave'
    assert request.pop('observation/joint_position') == pytest.approx(HOME)
    assert request.pop('observation/gripper_position').tolist() == [0]
    assert {key: (image.shape, *image[112, 112]) for key, image in request.items()} == {
        'observation/exterior_image_1_left': ((224, 224, 3), 200, 0, 30),
        'observation/wrist_image_left': ((224, 224, 3), 200, 20, 30),
    }


def test_a_request_can_be_laid_out_as_for_openpis_aloha_policy(team):
    server = team.server('openpi', lambda request: request['state'])
    profile = team.profile(
        'molmoact2_yam',
        cameras={'cam_high': 'top'},
        images_key='images',
        channels_first=True,
        state={'state': ['all']},
        instruction_key='task',
        constants={'norm_tag': 'mine'},
    )
    assert team.bridge(server, profile)(team.observe('yam')).actions.shape == (1, 14)
    (request,) = server.requests
    assert request['images']['cam_high'][:, 0, 0].tolist() == [200, 0, 30]
    assert (request['task'], request['norm_tag']) == ('wave', 'mine')


def test_roboarenas_greeting_decides_what_is_sent(team):
    server = team.server('roboarena', n_external_cameras=2, needs_wrist_camera=False)
    (entry,) = team.entries(roboarena=server.url)
    assert (entry.cameras, entry.image_size) == (('exterior_1', 'exterior_2'), (180, 320))
    chunk = team.bridge(server)(team.observe(size=(48, 64)))
    assert not chunk.relative
    assert chunk.actions == pytest.approx(np.tile([*HOME, 1], (20, 1)))
    (request,) = server.requests
    assert 'session_id' not in request
    assert 'observation/wrist_image_left' not in request
    assert request['observation/cartesian_position'][:3] == pytest.approx(
        [0.36, 0, 0.487], abs=0.01
    )
    stretched = np.full((180, 320, 3), (200, 10, 30))
    assert np.array_equal(request['observation/exterior_image_2_left'], stretched)
    assert server.resets == [{}]


def test_roboarenas_velocities_run_whole_unless_a_profile_says_otherwise(team):
    server = team.server(
        'roboarena', lambda _: np.full((15, 8), 0.5), action_space='joint_velocity'
    )
    chunk = team.bridge(server)(team.observe())
    assert chunk.relative
    assert chunk.actions == pytest.approx(np.tile([0.1] * 7 + [1], (15, 1)))
    assert len(team.bridge(server, 'pi05_droid')(team.observe()).actions) == 8


def test_a_server_without_sessions_gets_one_episode_at_a_time(team):
    with pytest.raises(UserError, match='leave out --capacity'):
        team.entries(2, roboarena=team.server('roboarena').url)
    assert team.entries(2, roboarena=team.server('roboarena', needs_session_id=True).url)


def test_two_slots_keep_their_episodes_apart_by_session(team):
    server = team.server('roboarena', needs_session_id=True, image_resolution=None)
    first, second = team.bridge(server), team.bridge(server)
    for bridge in (first, second, first):
        bridge(team.observe())
    first.reset()
    for bridge in (second, first):
        bridge(team.observe())
    a, b, a_again, b_again, fresh = (request['session_id'] for request in server.requests)
    assert (a, b) == (a_again, b_again)
    assert len({a, b, fresh}) == 3
    assert server.resets == [{'session_id': a}]
    assert server.requests[0]['observation/wrist_image_left'].shape == (72, 128, 3)


@pytest.mark.parametrize(
    ('greeting', 'profile', 'reason'),
    [
        ({'action_space': 'torque'}, None, 'action_space'),
        ({'needs_stereo_camera': True}, None, 'stereo'),
        ({'image_resolution': (10**6, 10**6)}, None, '4096'),
        ({}, 'pi05_droid', "joint_position, not the profile's joint_velocity"),
        ({}, 'so101_degrees', 'is for droid'),
    ],
)
def test_what_cannot_be_run_is_refused_on_connect(team, greeting, profile, reason):
    with pytest.raises(UserError, match=reason):
        team.bridge(team.server('roboarena', **greeting), profile)


def test_a_server_that_comes_back_with_another_action_space_is_not_run(team):
    bridge = team.bridge(server := team.server('roboarena'))
    server.greeting['action_space'] = 'joint_velocity'
    with pytest.raises(UserError, match='greeting has changed'):
        bridge.reset()


@pytest.mark.parametrize(('kind', 'flag'), [('openpi', 'roboarena'), ('roboarena', 'openpi')])
def test_the_wrong_dialect_is_named(team, kind, flag):
    server = team.server(kind)
    server.flag = flag
    with pytest.raises(UserError, match=f'use --{kind}'):
        team.bridge(server, 'pi05_droid')


@pytest.mark.parametrize('npy', [False, True])
def test_gr00t_gets_this_episodes_earlier_frame_in_either_encoding(team, npy):
    bridge = team.bridge(server := team.server('gr00t', npy=npy))
    for step in (0, 15, 30, 30, 45):  # a late reply repeats a step
        chunk = bridge(team.observe(step=step))
    bridge.reset()
    bridge(team.observe(step=1))
    reds = [request['video']['wrist_image_left'][0, :, 90, 160, 0] for request in server.requests]
    steps = 200 - np.array(reds)
    assert steps.tolist() == [[0, 0], [0, 15], [15, 30], [15, 30], [30, 45], [1, 1]]
    assert chunk.actions == pytest.approx(np.tile([*HOME, 1], (15, 1)))
    assert server.requests[0]['state']['eef_9d'].shape == (1, 1, 9)
    assert len(server.resets) == 2


@pytest.mark.parametrize(
    ('settings', 'reason'),
    [
        ({'video': ['top']}, r"needs \['top'\].*wrist_image_left"),
        ({'state_keys': ['projected_gravity']}, 'projected_gravity'),
        ({'action_keys': ['motion_token']}, 'name its own keys'),
        ({'video_steps': [-20, 0]}, 'divides them all'),
    ],
)
def test_a_gr00t_that_does_not_fit_its_profile_is_refused_on_connect(team, settings, reason):
    with pytest.raises(UserError, match=reason):
        team.bridge(team.server('gr00t', **settings))


def test_a_g1s_second_at_20_hz_lasts_a_second_at_30(team):
    chunk = team.bridge(g1_server(team), 'gr00t_g1')(team.observe('g1'))
    assert chunk.actions.shape == (30, 34)
    home = team.observe('g1').positions
    assert chunk.actions[[2, 14, 29], 0] - home[0] == pytest.approx([0.02, 0.1, 0.2], abs=1e-6)
    assert chunk.actions[0, 7:-3] == pytest.approx(home[7:-3])
    assert chunk.actions[0, -3:] == pytest.approx([0.1, 0, -0.2])


def test_an_independent_client_accepts_the_gr00t_server(team):
    client = Gr00tPolicy(host='127.0.0.1', port=g1_server(team).port)
    client.reset(Scene(id='scene', instruction='wave'))
    sizes = {'joint_pos': 16, 'left_leg': 6, 'right_leg': 6, 'waist': 3}
    state = {key: np.zeros(size) for key, size in sizes.items()}
    images = {'head_cam': np.zeros((48, 64, 3), np.uint8)}
    chunk = client.act(TheirObservation(images=images, state=state))
    assert [action.data[0] for action in chunk.actions[:2]] == pytest.approx([0.01, 0.02])


def test_an_independent_client_and_the_bridge_ask_the_act_server_alike(team):
    server = team.server('act', cameras=YAM_CAMERAS)
    ours = team.observe('yam', size=(224, 224))
    client = ActServerPolicy(server_url=server.url)
    client.reset(Scene(id='scene', instruction='wave'))
    images = dict(zip(YAM_CAMERAS, ours.images.values(), strict=True))
    theirs = client.act(TheirObservation(images=images, state={'joint_pos': ours.positions}))
    chunk = team.bridge(server, 'molmoact2_yam')(ours)
    assert np.array_equal(chunk.actions, [action.data for action in theirs.actions])
    their_request, our_request = server.requests
    del their_request['num_steps']  # the server's default
    np.testing.assert_equal(our_request, their_request)


def test_an_open_gripper_is_1_on_yam_and_0_on_droid(team):
    yam, droid = team.server('act', cameras=YAM_CAMERAS), team.server('act')
    assert team.bridge(yam, 'molmoact2_yam')(team.observe('yam')).actions[0, 6] == 1
    assert team.bridge(droid)(team.observe()).actions[0, 7] == 1
    assert (yam.requests[0]['state'][6], droid.requests[0]['state'][7]) == (1, 0)
