"""`colosseum dataset export` on a real ledger and real recordings. test_lerobot.py loads one."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from harness.published import colosseum
from harness.recorded import record_rollout
from harness.recorded_lab import BOWL, STEPS, WIPE, RecordedLab, colour, positions, record
from rc_arena.results import read_rollout_table
from rc_cli.export import statistics, writer
from rc_cli.export.episodes import Episodes, Format
from rc_cli.export.selection import Selection
from rc_cli.export.values import Values, default_profile
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.hands import nominal_poses
from rc_core.playback.recording import Recording
from rc_core.poses import stepped
from rc_core.recordings import BLURRED, camera_topic
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.policy import Observation, Robot
from rc_policy_sdk.profiles.profile import load_profile, shipped_profiles
from rc_recorder.bag import Bag

DEGREES = np.array([180 / np.pi] * 5 + [100])


@pytest.fixture(scope='module')
def lab(tmp_path_factory):
    """Three trials count. One is excluded, and one is held back in a shift that goes on."""
    with closing(RecordedLab(tmp_path_factory.mktemp('lab')).start()) as lab:
        lab.run_pair(BOWL, new=1, old=0.5)
        lab.run_pair(BOWL, new=0.5, old=0)
        lab.run_pair(WIPE, new=1, old=0.25)
        excluded = lab.run_pair(WIPE, new=1, old=1)
        lab.end_shift()
        colosseum('arena', 'exclude', excluded, lab.ledger, '--reason', 'a bad scene')
        lab.run_pair(BOWL, new=1, old=1)
    return lab


@pytest.fixture
def copy(lab, tmp_path):
    """The ledger of a copy of the lab, and the recordings' folders in their order."""
    folder = shutil.copytree(lab.ledger.parent, tmp_path / 'lab')
    return folder / 'ledger.db', [folder / 'arena-recordings' / rollout for rollout in lab.numbers]


def export(folder, ledger, *flags, fails=False):
    return colosseum('dataset', 'export', folder, ledger, *flags, fails=fails)


def episodes(folder):
    return pq.read_table(folder / 'meta/episodes').to_pylist()


def column(folder, name):
    return np.array(pq.read_table(folder / 'data')[name].to_pylist())


def pictures(folder, camera):
    path = folder / f'videos/observation.images.{camera}/chunk-000/file-000.mp4'
    with av.open(path) as video:
        return np.array([frame.to_ndarray(format='rgb24') for frame in video.decode()])


def test_every_rollout_that_counts_is_exported_and_can_be_registered(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, '_EPISODES_IN_A_TABLE', 4)
    monkeypatch.setattr(writer, '_FILES_IN_A_CHUNK', 5)
    said = export(tmp_path / 'data', lab.ledger)
    assert 'Trials held back to keep an operator blind: 1' in said
    assert 'repeat' not in said
    assert [lab.numbers[row['rollout']] for row in episodes(tmp_path / 'data')] == list(range(6))
    asked = np.vstack([positions(number)[1] for number in range(6)])
    np.testing.assert_allclose(column(tmp_path / 'data', 'action'), asked * DEGREES, atol=1e-4)

    card, ledger = 'so101/stack_cubes', tmp_path / 'other.db'
    said = colosseum('dataset', 'register', card, tmp_path / 'data', ledger, '--episodes', 6)
    assert f'6 demonstrations ({6 * STEPS} frames' in said


@pytest.mark.parametrize(
    ('flags', 'scores'),
    [
        ('--policy NEW', [0.5, 1, 1]),
        ('--policy old@r1 --policy new --task wipe', [0.25, 1]),
        ('--success', [1, 1]),
        ('--failure --min-progress 50%', [0.5, 0.5]),
        ('--met lifted --unmet bowl', [0.5, 0.5]),
        ('--unmet lifted --site bench --embodiment so101 --since 2020-01-01', [0]),
    ],
)
def test_filters(lab, tmp_path, flags, scores):
    export(tmp_path / 'data', lab.ledger, '--camera', 'front', *flags.split())
    assert sorted(row['progress'] for row in episodes(tmp_path / 'data')) == scores


@pytest.mark.parametrize(
    ('flags', 'reason'),
    [
        ('--policy nwe@r1', "did you mean 'new@r1'"),
        ('--task the', 'fits more than one task'),
        ('--met stacked', "unknown condition 'stacked'"),
        ('--policy old --success', '--success takes out the last 3'),
        ('--kind simulated', '--kind takes out'),
        ('--profile pi05_droid', 'the robot droid takes out'),
        ('--camera top', 'no camera top, only front and wrist'),
        ('--fps 60', 'only 30 steps a second'),
        ('--size 640', 'such as 320x240'),
        ('--size 99999x2', '--size'),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(lab, tmp_path, flags, reason):
    assert reason in export(tmp_path / 'data', lab.ledger, *flags.split(), fails=True)
    assert not list(tmp_path.iterdir())


def test_simulated_rollouts_and_other_robots_never_mix_in_unasked(lab):
    rows = read_rollout_table(lab.ledger)
    rows = [row._replace(kind='simulated') if row.success else row for row in rows]
    chosen, (note,) = Selection().apply(rows)
    assert ({row.kind for row in chosen}, len(chosen)) == ({'real'}, 4)
    assert '--kind simulated' in note
    with pytest.raises(UserError, match='--success takes out'):
        Selection(success=True).apply(rows)
    assert len(Selection(kinds=('real', 'simulated')).apply(rows)[0]) == 6
    with pytest.raises(UserError, match='ran on so101 and yam'):
        Selection().apply([*chosen, chosen[0]._replace(embodiment='yam')])
    with pytest.raises(UserError, match='several revisions'):
        Selection(policies=('old',)).apply([*chosen, chosen[0]._replace(policy='old@r2')])


def test_a_profile_gives_the_units_and_cameras_and_fewer_frames_stay_in_step(lab, tmp_path):
    (profile := tmp_path / 'mine.yaml').write_text(
        'format: 1\nextends: so101_percent\ncameras: {observation/hand: wrist}\n'
        'image: {width: 33, height: 32, fit: pad}\n'
    )
    folder = tmp_path / 'data'
    done = export(
        folder, lab.ledger, '--profile', profile, '--fps', 10, '--action', 'sent', '--json'
    )
    assert (done['episodes'], done['frames'], done['fps']) == (6, 30, 10)
    measured, _, sent = (values[:, 0] * 100 / 1.92 for values in positions(0))
    np.testing.assert_allclose(column(folder, 'observation.state')[:5, 0], measured[::3], atol=1e-4)
    np.testing.assert_allclose(column(folder, 'action')[:5, 0], sent[[2, 5, 8, 11, 13]], atol=1e-4)
    shown = pictures(folder, 'hand')
    assert shown.shape == (5, 32, 32, 3)
    expected = [colour(0, 'wrist', step) for step in range(0, STEPS, 3)]
    np.testing.assert_allclose(shown[:, 16, 16], expected, atol=6)
    served = load_profile(done['profile'])
    assert (served.rate, served.units) == (10, 'percent')
    assert served.cameras == {'observation.images.hand': 'wrist'}


class Replay:
    """A model that returns one action, and keeps what it was shown."""

    def __init__(self, profile, robot, action):
        self._parts, columns = {}, profile.columns(robot.joint_names, robot.hands)
        for key, parts in profile.actions.items():
            self._parts[key], action = np.split(action, [len(columns.find(parts))])

    def infer(self, inputs):
        self.state = inputs.whole_state
        return self._parts


PROFILES = {name: load_profile(name) for name in shipped_profiles()} | {'si': default_profile('g1')}
PROFILES['pose_steps'] = PROFILES['droid_agent'].changed('', action_space='cartesian_velocity')
FROM_THE_ROBOTS_BASE = PROFILES.pop('yam_agent')
PROFILES['two_hands'] = FROM_THE_ROBOTS_BASE.changed(
    '', poses=FROM_THE_ROBOTS_BASE.poses.model_dump() | {'origin': 'arm'}
)


@pytest.mark.parametrize('profile', PROFILES.values(), ids=PROFILES)
def test_a_model_that_returns_an_exported_action_asks_for_what_the_rollout_did(profile):
    embodiment = load_embodiment(profile.embodiment)
    robot, arm = Robot.of(embodiment), embodiment.mask('arm')
    measured, target = robot.home + 0.02 * arm, np.where(arm, robot.home + 0.07, robot.home.round())
    values = Values(profile)
    (state,), (action,) = values.convert(measured[None], target[None], (robot.lower, robot.upper))
    assert (len(state), len(action)) == (len(values.state_names), len(values.action_names))

    model, now = Replay(profile, robot, action), nominal_poses(embodiment, measured)
    served = Bridge(profile.changed('test', cameras={}, rate=robot.control_rate), model)
    chunk = served(Observation('', measured, {}, 0, robot, poses=now))
    np.testing.assert_allclose(state, model.state)
    (row,) = chunk.actions
    if chunk.poses:
        poses, _ = robot.pose_layout.split(row)
        reached = stepped(now, poses) if chunk.relative else poses
        np.testing.assert_allclose(reached[:, :3], nominal_poses(embodiment, target)[:, :3])
    else:
        np.testing.assert_allclose(row + measured * arm * chunk.relative, target, atol=1e-9)


def test_values_that_a_recording_cannot_give_are_refused():
    with pytest.raises(UserError, match='mounted'):
        Values(FROM_THE_ROBOTS_BASE)
    with pytest.raises(UserError, match='calibrated travel'):
        Values(PROFILES['so101_percent']).convert(*positions(0)[:2], None)
    with pytest.raises(UserError, match='soft response'):
        Episodes(PROFILES['pi05_droid'], Format(action='sent'))


def test_recordings_that_are_lost_unblurred_damaged_or_cut_short_are_reported(copy, tmp_path):
    ledger, folders = copy
    shutil.rmtree(folders[0])
    (folders[1] / 'rollout.mcap').rename(folders[1] / 'unblurred.mcap')
    (folders[2] / 'rollout.mcap').write_bytes((folders[2] / 'rollout.mcap').read_bytes()[:-99])
    shutil.rmtree(folders[3])
    record_rollout(folders[3].parent, folders[3].name, positions(3)[2][:-1])
    done = export(tmp_path / 'data', ledger, '--json')
    assert list(done['left_out']) == [folder.name for folder in folders[:4]]
    assert 'lacks some of the steps' in done['left_out'][folders[3].name]
    assert [row['rollout'] for row in episodes(tmp_path / 'data')] == [f.name for f in folders[4:6]]
    shutil.rmtree(folders[0].parent)
    assert 'and 5 more: its recording is missing' in export(tmp_path / 'none', ledger, fails=True)


def test_a_rollout_whose_pictures_stand_still_for_over_a_second_is_left_out(copy, tmp_path):
    ledger, folders = copy
    made = record_rollout(tmp_path, folders[0].name, np.zeros((36, 6)))
    for folder in folders[2:]:
        shutil.rmtree(folder)
    for folder, lost in zip(folders, (31, 30), strict=False):
        with Recording(made) as whole, closing(Bag(folder / BLURRED, whole.metadata)) as bag:
            gap = [time for _, time, _ in whole.jpegs(['wrist'])][2 : 2 + lost]
            for schema, channel, message in whole.reader.iter_messages():
                if channel.topic != camera_topic('wrist') or message.log_time not in gap:
                    bag.write(schema, channel.topic, message.log_time, message.data)
    said = export(tmp_path / 'data', ledger)
    assert f'{folders[0].name}: its recording lacks more than 1 s of pictures' in said
    assert 'wrist gave only 5 new pictures a second' in said
    assert [row['rollout'] for row in episodes(tmp_path / 'data')] == [folders[1].name]


def test_frames_of_different_sizes_need_one_size(copy, tmp_path):
    ledger, folders = copy
    shutil.rmtree(folders[4])
    record(folders[4].parent, folders[4].name, 4, size=(72, 128))
    said = export(tmp_path / 'data', ledger, fails=True)
    assert '5 with front 64x48, wrist 64x48 at 30' in said
    assert 'alike with --size,' in said
    assert export(tmp_path / 'data', ledger, '--size', '32x24', '--json')['episodes'] == 6


def test_a_recording_of_the_first_release_keeps_its_rate(copy, tmp_path):
    ledger, folders = copy
    shutil.copy(Path(__file__).parent / 'data/v1/recording/rollout.mcap', folders[0])
    assert '--fps 10' in export(tmp_path / 'data', ledger, fails=True)
    for folder in folders[1:]:
        shutil.rmtree(folder)
    asked = np.degrees(0.5 * np.sin(np.arange(1, 46) / 15))
    for flags, fps, actions in (((), 10, asked[2::3]), (('--fps', 30), 30, asked)):
        done = export(folder := tmp_path / str(fps), ledger, '--json', *flags)
        assert (done['fps'], len(pictures(folder, 'front'))) == (fps, len(actions))
        np.testing.assert_allclose(column(folder, 'action')[:, 0], actions, atol=1e-4)
    assert 'so its frames repeat' in export(tmp_path / 'again', ledger, '--fps', 30)


def test_a_first_releases_recording_of_a_labs_own_robot_is_read_with_the_profiles(lab, tmp_path):
    robot = load_embodiment('so101').model_dump(mode='json', exclude={'shape'}) | {'name': 'mine'}
    (file := tmp_path / 'mine.yaml').write_text(json.dumps(robot))
    profile, rollout = default_profile('so101'), read_rollout_table(lab.ledger)[0]
    with Recording(Path(__file__).parent / 'data/v1/recording') as recording:
        recording.metadata['embodiment'] = 'mine'
        own = Episodes(profile.changed('', embodiment=str(file)), Format()).read(rollout, recording)
        with pytest.raises(UserError, match="other joints than yam's"):
            Episodes(default_profile('yam'), Format()).read(rollout, recording)
    asked = np.degrees(0.5 * np.sin(np.arange(3, 46, 3) / 15))
    np.testing.assert_allclose(own.actions[:, 0], asked)


KILLED_WHILE_WRITING = """
import os, sys
from rc_cli.export.writer import DatasetWriter
from rc_cli.main import main

DatasetWriter.finish = lambda _: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""


def test_an_export_is_whole_or_absent_and_overwrites_nothing(lab, tmp_path):
    folder = tmp_path / 'data'
    command = [sys.executable, '-c', KILLED_WHILE_WRITING, 'dataset', 'export', folder, lab.ledger]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert not folder.exists()
    folder.mkdir()
    export(folder, lab.ledger, '--success')
    assert list(tmp_path.iterdir()) == [folder]
    assert len(list(folder.rglob('*.mp4'))) == 4
    assert 'overwrites nothing' in export(folder, lab.ledger, fails=True)
    assert json.loads((folder / 'meta/info.json').read_text())['total_episodes'] == 2


def test_statistics_of_many_rows_come_from_few(monkeypatch):
    monkeypatch.setattr(statistics, 'MOST_ROWS_KEPT', 5000)
    rows = np.random.default_rng(0).normal(size=(50_000, 2)) + np.linspace(0, 3, 50_000)[:, None]
    kept = statistics.Statistics(2)
    for episode in np.split(rows, 100):
        kept.add(episode)
    summary = kept.summary()
    np.testing.assert_allclose([summary['mean'], summary['std']], [rows.mean(0), rows.std(0)])
    np.testing.assert_allclose(summary['q10'], np.quantile(rows, 0.1, axis=0), atol=0.1)


def test_a_value_that_seldom_changes_is_not_scaled_by_a_range_of_zero():
    kept = statistics.Statistics(2)
    kept.add(np.column_stack([np.arange(1001) > 995, np.arange(1001)]))
    summary = kept.summary()
    ends = [summary[name] for name in ('q01', 'q10', 'q90', 'q99')]
    np.testing.assert_allclose(ends, [[0, 10], [0, 100], [1, 900], [1, 990]])
