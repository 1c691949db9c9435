"""Demonstrations: from LeRobot's folder, through a real arena, to a team's disk."""

import json
import os
import shutil
import subprocess
import threading

import av
import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from click.testing import CliRunner

from rc_arena.campaigns.admin import CampaignFile, start_campaign
from rc_arena.datasets.catalogue import MANIFEST, dataset_folder
from rc_arena.datasets.info import Info
from rc_arena.datasets.registration import register_dataset
from rc_arena.datasets.robot_match import check_fit
from rc_arena.datasets.videos import picture_times
from rc_cli.main import main as colosseum
from rc_core.cards import load_card
from rc_core.datasets import manifests
from rc_core.datasets.manifests import BLOCK_BYTES, File, Manifest
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1.demonstrations_pb2 import ReadFileRequest
from rc_core.proto.v1.demonstrations_pb2_grpc import DemonstrationsStub
from rc_policy_sdk import serve
from rc_policy_sdk.cli import main as colosseum_policy
from rc_policy_sdk.demonstrations import download

NAME = 'so101/cube_on_target'
CARD, SO101 = load_card(NAME), load_embodiment('so101')
JOINTS = [f'{name}.pos' for name in SO101.joint_names]
LENGTHS = (20, 25, 15)
FRONT = 'observation.images.front'
DATA, EPISODES = 'data/chunk-000/file-000.parquet', 'meta/episodes/chunk-000/file-000.parquet'
VIDEO = f'videos/{FRONT}/chunk-000/file-000.mp4'
BULK = 'meta/bulk.json'


def vector(size, names=None):
    return {'dtype': 'float32', 'shape': [size], 'names': names}


def info(state=None, action=None, cameras=(FRONT,), **changes):
    state = state or vector(6, JOINTS)
    features = {'observation.state': state, 'action': action or state}
    return {
        'codebase_version': 'v3.0',
        'robot_type': 'so_follower',
        'total_episodes': len(LENGTHS),
        'total_frames': sum(LENGTHS),
        'fps': 30,
        'splits': {'train': '0:3'},
        'data_path': 'data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet',
        'video_path': 'videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4',
        'features': features | {key: {'dtype': 'video', 'shape': [16, 16, 3]} for key in cameras},
    } | changes


def frames(lengths=LENGTHS, size=6, value=0.5):
    values = pa.array([[value] * size] * sum(lengths), pa.list_(pa.float32(), size))
    return {
        'observation.state': values,
        'action': values,
        'timestamp': np.concatenate([np.arange(n) / 30 for n in lengths]),
        'episode_index': np.repeat(range(len(lengths)), lengths),
    }


def clocked(change):
    """The frames, with each episode's timestamps changed."""
    return frames() | {'timestamp': np.concatenate([change(np.arange(n) / 30) for n in LENGTHS])}


def starting_at(*poses):
    """Episodes that each start at one of `poses`, and then leave it."""
    rows = [[pose, *[np.add(pose, 40)] * (n - 1)] for pose, n in zip(poses, LENGTHS, strict=True)]
    values = pa.array(np.concatenate(rows).tolist())
    return frames() | {'observation.state': values, 'action': values}


def listed(starts=(0, 20, 45), ends=(20, 45, 60)):
    """The list of episodes, with their spans in the video given in frames."""
    episodes, zeros = {'episode_index': range(len(LENGTHS)), 'length': LENGTHS}, [0] * len(LENGTHS)
    for prefix in ('data', f'videos/{FRONT}'):
        episodes |= {f'{prefix}/chunk_index': zeros, f'{prefix}/file_index': zeros}
    spans = {'from_timestamp': starts, 'to_timestamp': ends}
    return episodes | {f'videos/{FRONT}/{key}': np.divide(at, 30) for key, at in spans.items()}


def put(folder, path, content):
    (target := folder / path).parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        target.unlink()
    elif isinstance(content, bytes):
        target.write_bytes(content)
    elif path.endswith('.parquet'):
        pq.write_table(pa.table(content), target)
    elif path.endswith('.mp4'):
        writer = cv2.VideoWriter(str(target), cv2.VideoWriter.fourcc(*'mp4v'), 30, (16, 16))
        for _ in range(content):
            writer.write(np.zeros((16, 16, 3), np.uint8))
        writer.release()
    else:
        target.write_text(json.dumps(content))


@pytest.fixture
def source(tmp_path):
    """As LeRobot lays out v3.0, with only the keys and columns that are read."""
    folder = tmp_path / 'source'
    put(folder, EPISODES, listed())
    put(folder, 'meta/info.json', info())
    put(folder, 'meta/tasks.parquet', {'task_index': [0]})
    put(folder, DATA, frames())
    put(folder, VIDEO, sum(LENGTHS))
    put(folder, BULK, np.random.default_rng(0).bytes(3 * BLOCK_BYTES))
    return folder


def register(lab, folder, card=CARD):
    return register_dataset(lab.ledger, card, SO101, folder, len(LENGTHS))[0].hash


def organise(lab):
    fields = {'name': 'spring', 'site': 'lab', 'cards': {NAME: {'pi': 'pi-cube'}}}
    start_campaign(lab.ledger, parse(CampaignFile, fields))


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_a_team_gets_what_the_organiser_registered(lab, source, tmp_path):
    refused = run(colosseum, 'dataset', 'register', NAME, source, lab.ledger)
    assert refused.exit_code == 1
    assert 'it has 3 episodes, not 100' in refused.output
    assert not lab.ledger.exists()

    lab.start()
    done = run(colosseum, 'dataset', 'register', NAME, source, lab.ledger, '--episodes', 3)
    dataset = done.stdout.split()[-1]
    original = shutil.move(source, tmp_path / 'moved')
    cards = run(colosseum_policy, 'dataset', 'list', '--json', '--arena', lab.address).stdout
    assert cards == run(colosseum, 'dataset', 'list', lab.ledger, '--json').stdout
    (row,) = json.loads(cards)['cards']
    assert (row['hash'], row['episodes'], row['frames']) == (dataset, 3, 60)
    assert (row['version'], row['card']['instruction']) == (CARD.version, CARD.instruction)
    assert dataset in run(colosseum, 'dataset', 'list', lab.ledger).stdout

    copy = tmp_path / 'copy'
    got = run(colosseum_policy, 'dataset', 'download', dataset, copy, '--arena', lab.address)
    assert f'--tuned-on {dataset}' in got.stdout
    assert subprocess.run(['diff', '-r', original, copy], check=False).returncode == 0
    assert run(colosseum_policy, 'dataset', 'hash', copy).stdout.strip() == dataset


def test_the_hash_follows_the_content_alone(lab, source, tmp_path):
    by_hand = 'find data meta videos -type f | LC_ALL=C sort | xargs sha256sum | sha256sum'
    dataset = subprocess.check_output(by_hand, shell=True, cwd=source, text=True)[:64]

    snapshot = tmp_path / 'datasets--a--b/snapshots/abc'
    for file in Manifest.of(source).files:
        put(snapshot.parents[1], f'blobs/{file.sha256}', (source / file.path).read_bytes())
        (snapshot / file.path).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / file.path).symlink_to(snapshot.parents[1] / 'blobs' / file.sha256)
        os.utime(snapshot / file.path, (0, 0))
    for litter in ('README.md', '.git/x.json', '.cache/x.json', 'meta/._info.json', 'meta/a.json~'):
        put(snapshot, litter, b'x')
    assert register(lab, snapshot) == register(lab, source) == dataset
    assert len(lab.rows('select * from demonstrations')) == 1
    with pytest.raises(UserError, match=f'did you mean {snapshot}'):
        register(lab, snapshot.parents[1])

    put(source, DATA, frames(value=0.25))
    assert register(lab, source) != dataset


def test_v2_is_read_too(lab, tmp_path):
    chunk, name = 'chunk-{episode_chunk:03d}', 'episode_{episode_index:06d}'
    paths = {
        'data_path': f'data/{chunk}/{name}.parquet',
        'video_path': f'videos/{chunk}/{{video_key}}/{name}.mp4',
    }
    folder = tmp_path / 'old'
    put(folder, 'meta/info.json', info(codebase_version='v2.1', chunks_size=2, **paths))
    put(folder, 'meta/tasks.jsonl', {'task_index': 0})
    lines = [json.dumps({'episode_index': i, 'length': n}) for i, n in enumerate(LENGTHS)]
    put(folder, 'meta/episodes.jsonl', '\r\n'.join([*lines, '', '']).encode('utf-8-sig'))
    for index, length in enumerate(LENGTHS):
        chunk, name = f'chunk-00{index // 2}', f'episode_00000{index}'
        rows = frames([length]) | {'episode_index': [index] * length}
        put(folder, last := f'data/{chunk}/{name}.parquet', rows)
        put(folder, f'videos/{chunk}/{FRONT}/{name}.mp4', length)
    assert register(lab, folder) == Manifest.of(folder).hash
    put(folder, last, None)
    with pytest.raises(UserError, match=f'it lacks {last}'):
        register(lab, folder)


@pytest.mark.parametrize(
    ('path', 'content', 'reason'),
    [
        (DATA, frames(LENGTHS[:2]), 'its data holds 2 episodes, its metadata lists 3'),
        (DATA, frames((20, 24, 16)), 'episode 1 should have 25 frames'),
        ('data/chunk-000/file-001.parquet', frames([5]), 'it has 20 there, and 25 in all'),
        (DATA, frames(size=7), 'does not have the 6 values'),
        (DATA, frames(value=np.nan), 'not finite'),
        (DATA, clocked(lambda t: t * 3), 'frame 1 comes 0.100 s after the first, not 0.033 s'),
        (DATA, clocked(lambda t: t * 1.03), 'episode 0 do not follow .* frame 17 '),
        (DATA, clocked(lambda t: np.minimum(t, 0.7)), 'episode 1 do not follow .* frame 22 '),
        (DATA, clocked(lambda t: t + 0.1 * (t > 0.5)), 'frame 16 '),
        (DATA, clocked(lambda t: t + 0.2), 'episode 0 has 0.67 s of it, and its 20 rows need 0.87'),
        (EPISODES, listed((0, 20, 44), (20, 44, 59)), 'episode 1 has 0.80 s of it'),
        (EPISODES, listed((0, 20, 44), (20, 45, 59)), 'episodes 1 and 2 overlap'),
        (EPISODES, listed((0, 20, 0), (20, 45, 15)), 'episodes 0 and 2 overlap'),
        (EPISODES, listed((0, 20, np.nan)), 'from_timestamp'),
        (DATA, {'index': [0]}, 'no column action'),
        (DATA, b'PAR1 and no footer', f'{DATA}: .*magic bytes'),
        (DATA, b'version https://git-lfs.github.com/spec/v1', 'git lfs pull'),
        (EPISODES, {'episode_index': [0], 'length': [1]}, 'chunk_index: Field required'),
        (VIDEO, None, f'it lacks {VIDEO}'),
        (VIDEO, 59, 'no picture for 1 of the 15 rows of episode 2'),
        (VIDEO, b'\0\0\1\0mdat and no more', 'cut short'),
        (VIDEO, b'', 'not an MP4 file'),
        ('meta/tasks.parquet', None, 'it lacks meta/tasks.parquet'),
        ('meta/info.json', info(total_episodes=100), 'meta/info.json says 100'),
        ('meta/info.json', info(total_frames=61), 'it has 60 frames'),
        ('meta/info.json', info(codebase_version='v1.6'), 'codebase_version'),
        ('meta/info.json', info(data_path='../{file_index}.parquet'), 'it lacks ../0.parquet'),
        ('meta/info.json', info(data_path='{file_index.real}'), 'data_path'),
        ('meta/info.json', info(robot_type='koch_follower'), 'does not fit so101'),
        ('meta/info.json', b'{', 'not valid JSON'),
        ('meta/info.json', b'[]', 'valid dictionary'),
        ('meta/info.json', None, 'no LeRobot dataset'),
    ],
)
def test_a_broken_dataset_is_refused_and_leaves_nothing(lab, source, path, content, reason):
    put(source, path, content)
    with pytest.raises(UserError, match=reason):
        register(lab, source)
    assert list(lab.ledger.parent.iterdir()) == [source]


def test_a_video_that_dropped_pictures_in_the_middle_is_refused(lab, source):
    with av.open(str(source / VIDEO), 'w') as container:
        stream = container.add_stream('mpeg4', 30, width=16, height=16)
        for number in [*range(30), *range(32, 60)]:
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            picture.pts = number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    with pytest.raises(UserError, match='no picture for 2 of the 25 rows of episode 1, first at 1'):
        register(lab, source)


def test_timing_that_is_only_a_little_off_is_noted(lab, source):
    def notes():
        return ' '.join(register_dataset(lab.ledger, CARD, SO101, source, len(LENGTHS))[1])

    put(source, DATA, clocked(np.float32))
    assert notes() == ''
    put(source, DATA, clocked(lambda t: t + 0.004 * (t > 0.3)))
    assert 'up to 0.004 s off' in notes()
    put(source, EPISODES, listed(ends=(20, 45, 70)))
    put(source, VIDEO, 70)
    assert 'first in episode 2, a video has more pictures' in notes()


FOLDED = np.array([0, -98, 92, 70, 0, 2])  # degrees, and a gripper from 0 to 100


def start_pose(folder, profile):
    done = run(colosseum, 'dataset', 'start-pose', folder, '--profile', profile)
    return done.exit_code == 0 and yaml.safe_load(done.stdout)['home'], done.stderr


def test_registering_says_when_the_start_pose_is_not_the_demonstrations(lab, source):
    def said(*more, card=NAME):
        done = run(
            colosseum, 'dataset', 'register', card, source, lab.ledger, '--episodes=3', *more
        )
        return done.stderr

    put(source, DATA, starting_at(FOLDED - 1, FOLDED, FOLDED + 1))
    assert 'shoulder_lift is -0.80 rad, where they have -1.73 to -1.69' in said()
    assert 'in the units of so101_degrees' in said()
    assert 'units cannot be' in said('--profile', 'so101_legacy')
    assert 'is for droid' in said('--profile', 'pi05_droid')
    printed = run(colosseum, 'dataset', 'start-pose', source, '--profile', 'so101_degrees').stdout
    (card := source.parent / 'card.yaml').write_text(
        yaml.safe_dump(CARD.model_dump(mode='json')) + printed
    )
    assert said(card=card) == ''
    home = SO101.vector('home')
    in_degrees, in_legacy = [*np.degrees(home[:5]), 50], [0, 136, 119, 83, -90, 50]
    for pose in (home, in_degrees, in_legacy):
        put(source, DATA, starting_at(pose, pose, pose))
        assert said() == ''
    put(source, DATA, starting_at(*[[2048] * 6] * 3))
    assert 'not compared' in said()


def test_a_start_pose_is_that_of_a_typical_episode_within_the_limits(source):
    put(source, VIDEO, None)
    beyond = np.append(FOLDED[:5], -2)
    put(source, DATA, starting_at(beyond + 2, beyond + 60, beyond))
    home, said = start_pose(source, 'so101_degrees')
    assert list(home) == list(SO101.joint_names)
    assert list(home.values()) == pytest.approx([*np.radians(FOLDED[:5] + 2), 0], abs=1e-3)
    assert 'episode 0, of 3' in said
    put(source, DATA, starting_at(beyond, beyond, beyond))
    assert (
        'gripper starts at -0.020, and is set to its limit'
        in start_pose(source, 'so101_degrees')[1]
    )


def test_a_start_pose_is_not_given_in_the_wrong_units_or_for_another_robot(source):
    assert start_pose(source, 'so101_degrees')[0] is False
    assert 'seems to be in radians' in start_pose(source, 'so101_degrees')[1]
    assert 'does not fit droid' in start_pose(source, 'pi05_droid')[1]


def test_droids_start_pose_is_found_in_each_layout(source):
    pose = [0.1, -0.6, 0, -2.5, 0, 1.9, 0.2]
    put(source, 'meta/info.json', info(vector(8), robot_type='panda'))
    put(source, DATA, starting_at(*[[*pose, 0]] * 3))
    # Its actions are steps, but its states are positions. Its gripper is open at 0.
    assert list(start_pose(source, 'pi05_droid')[0].values()) == [*pose, 1]

    put(source, 'meta/info.json', info(vector(17), robot_type='droid'))
    put(source, DATA, starting_at(*[[0.5] * 9 + [0, *pose]] * 3))
    assert 'needs a meta/modality.json' in start_pose(source, 'gr00t_droid')[1]
    ends = {'eef_9d': (0, 9), 'gripper_position': (9, 10), 'joint_position': (10, 17)}
    parts = {name: {'start': start, 'end': end} for name, (start, end) in ends.items()}
    put(source, 'meta/modality.json', {'state': parts})
    assert list(start_pose(source, 'gr00t_droid')[0].values()) == [*pose, 1]


def test_a_link_to_the_organisers_own_file_is_not_published(lab, source, tmp_path):
    put(tmp_path, 'private.json', {})
    (source / 'meta/extra.json').symlink_to(tmp_path / 'private.json')
    with pytest.raises(UserError, match='outside the dataset'):
        register(lab, source)


def arms(*sides):
    parts = [*(f'joint_{n}' for n in range(6)), 'gripper']
    return vector(14, [f'{side}_{part}.pos' for side in sides for part in parts])


def fit(robot, document, fps=None):
    return ' '.join(check_fit(parse(Info, document), load_embodiment(robot), fps))


DROID = vector(8, {'axes': [*(f'joint_{n}' for n in range(7)), 'gripper']})
OPENPI = {'joint_position': vector(7, ['joint_position']), 'gripper_position': vector(1)}
OPENPI |= {'actions': vector(8, ['actions']), 'wrist_image_left': {'dtype': 'image'}}


@pytest.mark.parametrize(
    ('robot', 'document', 'note'),
    [
        ('so101', info(robot_type='so101_follower'), ''),
        ('so101', info(vector(6, [f'main_{j}' for j in JOINTS]), robot_type='so100'), ''),
        ('so101', info(robot_type=None), 'no robot_type'),
        ('so101', info(cameras=['observation.images.laptop']), ''),
        ('droid', info(DROID, cameras=['wrist'], robot_type='Franka', fps=15), ''),
        ('droid', info(vector(17), robot_type='droid', fps=15), '17 values for 8 joints'),
        ('droid', info(features=OPENPI, robot_type='panda'), '30 frames a second'),
        ('yam', info(arms('left', 'right'), cameras=['top'], robot_type='bi_yam_follower'), ''),
        ('yam', info(arms('left', 'right'), robot_type='molmoact_dual_arm'), ''),
        ('g1', info(vector(29), vector(18), robot_type='unitree_g1'), 'action has 18'),
        ('g1', info(vector(28), robot_type='Unitree_G1_Dex3'), 'state has 28'),
        ('g1', info(vector(43), robot_type=None, fps=20), 'state has 43'),
    ],
)
def test_what_real_recorders_write_fits(robot, document, note):
    notes = fit(robot, document)
    assert note in notes
    assert bool(note) == bool(notes)


@pytest.mark.parametrize(
    ('robot', 'document', 'reason'),
    [
        ('so101', info(vector(12), robot_type='bi_so_follower'), 'state has 12 values, for 6'),
        ('so101', info(action=vector(7)), 'action has 7 values'),
        ('so101', info(vector(6, [JOINTS[::-1]])), 'another order'),
        ('so101', info(action=vector(6, ['ee.x', 'ee.y', 'ee.z', 'a', 'b', 'c'])), 'Cartesian'),
        ('so101', info(cameras=[]), 'no camera'),
        ('so101', info(fps=10), 'give --fps 10'),
        ('yam', info(arms('right', 'left'), robot_type='yam'), 'another order'),
        ('yam', info(arms('left', 'right'), robot_type='aloha'), 'aloha'),
        ('g1', info(vector(44), robot_type='GR1ArmsOnly'), 'robot_type'),
    ],
)
def test_another_robots_data_does_not(robot, document, reason):
    with pytest.raises(UserError, match=reason):
        fit(robot, document)


def test_another_rate_can_be_meant():
    assert '`rate`' in fit('so101', info(fps=10), fps=10)
    with pytest.raises(UserError, match='not the 10 of --fps'):
        fit('so101', info(), fps=10)


def test_a_campaign_fixes_the_data_once_there_is_any(lab, source):
    organise(lab)
    first = register(lab, source)
    assert register(lab, source) == first
    put(source, DATA, frames(value=0.25))
    with pytest.raises(UserError, match='the campaign spring has checkpoints'):
        register(lab, source)
    assert [path.name for path in dataset_folder(lab.ledger, first).parent.iterdir()] == [first]
    assert register(lab, source, CARD.model_copy(update={'timeout': 99.0})) != first


def test_a_full_disk_is_refused_before_it_is_filled(lab, source, monkeypatch):
    monkeypatch.setattr(manifests, 'SPARE_BYTES', shutil.disk_usage(source).total)
    with pytest.raises(UserError, match='are free'):
        register(lab, source)
    assert lab.rows('select * from demonstrations') == []


@pytest.mark.parametrize('damaged', [False, True])
def test_a_download_resumes_after_the_arena_has_gone(lab, source, tmp_path, damaged):
    dataset, copy, said = register(lab.start(), source), tmp_path / 'copy', []
    with pytest.raises(UserError, match='a download resumes'):
        download(dataset, copy, lab.address, lambda line: BULK in line and lab.arena.close())
    assert not (copy / BULK).exists()
    (part,) = (copy / '.unfinished').iterdir()
    part.write_bytes(b'wrong' if damaged else (source / BULK).read_bytes()[:1000])

    lab.address = '127.0.0.1:0'
    download(dataset, copy, lab.start().address, said.append)
    assert Manifest.of(copy).hash == dataset
    assert 'resumed' in said[0]
    assert [line.split()[0] for line in said].count(BULK) == 1 + damaged
    assert DATA not in str(said)


def test_a_download_changes_no_file_that_is_there(lab, source):
    dataset = register(lab.start(), source)
    put(source, BULK, b'mine')
    with pytest.raises(UserError, match='choose another folder'):
        download(dataset, source, lab.address)
    assert (source / BULK).read_bytes() == b'mine'


def test_damage_at_the_arena_is_found_and_registering_again_mends_it(lab, source, tmp_path):
    dataset, copy = register(lab.start(), source), tmp_path / 'copy'
    kept = dataset_folder(lab.ledger, dataset)
    for path, content, reason in (
        (BULK, b'rot', 'does not match its hash'),
        (BULK, None, 'register them again'),
        (MANIFEST, {'files': [File.of(source, DATA).model_dump()]}, 'not have the hash'),
    ):
        put(kept, path, content)
        with pytest.raises(UserError, match=reason):
            download(dataset, copy, lab.address)
        assert not (copy / BULK).exists()
    register(lab, source)
    assert download(dataset, copy, lab.address) == Manifest.of(copy)
    with pytest.raises(UserError, match='no demonstrations with the hash'):
        download('0' * 64, copy, lab.address)


def test_no_path_leads_out_at_either_end(lab, source, refusal):
    dataset = register(lab.start(), source)
    read = DemonstrationsStub(lab.channel).ReadFile
    paths = '../../ledger.db', 'meta/../../a.json', '/meta/a.json', r'meta/a\..\a.json', 'meta/a.py'
    for path in paths:
        request = ReadFileRequest(hash=dataset, path=path)
        assert refusal(list, read(request))[0] == 'INVALID_ARGUMENT'
        with pytest.raises(UserError, match='cannot hold a file'):
            File(path=path, size=1, sha256=dataset)
    assert refusal(list, read(ReadFileRequest(hash='..', path=DATA)))[0] == 'INVALID_ARGUMENT'
    assert list(read(ReadFileRequest(hash=dataset, path=DATA, offset=2**64 - 1))) == []


def test_a_disk_that_hangs_holds_up_no_trial(lab, source):
    dataset = register(lab.start(), source)
    (slow := dataset_folder(lab.ledger, dataset) / BULK).unlink()
    os.mkfifo(slow)  # opening it blocks until there is a writer
    before = set(threading.enumerate())
    stream = DemonstrationsStub(lab.channel).ReadFile(ReadFileRequest(hash=dataset, path=BULK))
    try:
        lab.until(
            lambda: any('demonstrations' in t.name for t in {*threading.enumerate()} - before)
        )
        lab.serve('steady')
        site, side = lab.versus('steady')
        assert site.open(side).ready().turn() == 'chunk'
        assert not stream.done()
    finally:
        slow.open('wb').close()


def test_a_wrong_hash_is_refused_before_it_is_tied_to_a_name(lab, source):
    def offer(reason, **entry):
        with pytest.raises(UserError, match=reason):
            serve(print, **{'name': 'pi-cube', 'embodiment': 'so101', 'arena': lab.address} | entry)

    replaced = register(lab.start(), source)
    put(source, DATA, frames(value=0.25))
    dataset = register(lab, source)
    put(source, DATA, frames(value=0.75))
    other = register(lab, source, CARD.model_copy(update={'name': 'other'}))
    organise(lab)

    offer('64 hex digits', tuned_on=dataset[:12])
    offer('no card for so101 has', tuned_on='0' * 64)
    offer('were replaced', tuned_on=replaced)
    offer('no card for yam has', tuned_on=dataset, embodiment='yam')
    offer(f'--tuned-on {dataset}', tuned_on=other)
    offer(f'--tuned-on {dataset}')
    lab.serve('pi-cube', tuned_on=dataset.upper())
    assert lab.rows('select tuned_on from policies') == [{'tuned_on': dataset}]


@pytest.mark.parametrize('layout', ['0', 'faststart', 'frag_keyframe+empty_moov'])
def test_a_video_of_any_layout_is_measured_and_refused_once_it_is_cut(tmp_path, layout):
    path = tmp_path / 'video.mp4'
    with av.open(str(path), 'w', options={'movflags': layout}) as container:
        stream = container.add_stream('mpeg4', 30, width=64, height=64)
        for picture in np.random.default_rng(0).integers(0, 256, (60, 64, 64, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    assert picture_times(path) == pytest.approx(np.arange(60) / 30)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(ValueError, match='cut short'):
        picture_times(path)
