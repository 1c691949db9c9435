"""A running site's recordings, from the cameras to the arena, as another reader sees them."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from harness import wait_for
from harness.lab import COLOSSEUM, POLICIES
from rc_core.files import sha256
from rc_msgs.msg import RecorderState, Task
from rc_runtime import qos, topics
from rc_runtime.latest import Latest
from rc_runtime.recordings import Recording, recording_path


@pytest.fixture
def recorder(site):
    """Waits for a state of the recorder."""
    latest = Latest(site.operator.node, RecorderState, topics.RECORDER_STATE, qos.STATE, 2.0)

    def state(condition=lambda _: True):
        return wait_for(
            lambda: (now := latest.get()) and condition(now) and now, lambda: str(latest.get())
        )

    return state


def at_the_arena(lab, rollout):
    sql = 'select name, sha256 from recordings where rollout_id = ?'
    wait_for(lambda: len(lab.query(sql, rollout)) == 2, 'the upload')
    folder = lab.folder / 'arena-recordings' / rollout
    assert dict(lab.query(sql, rollout)) == {file.name: sha256(file) for file in folder.iterdir()}
    return folder


def read(folder):
    """By rosbags, which knows our types only from the file."""
    messages = {}
    with AnyReader([folder / 'rollout.mcap']) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            messages.setdefault(connection.topic.removeprefix('/recording/'), []).append(message)
    return messages


def go_home(operator):
    """All the way, which a trial does not ask of an arm that is near."""
    operator.do('home')
    operator.safety(lambda state: state.at_home and state.mode == 'disarmed')
    operator.held_pose()


def colosseum(*words):
    return subprocess.check_output([*COLOSSEUM, 'recordings', *map(str, words)], text=True)


def test_every_rollout_reaches_the_arena_whole_and_nameless(lab, site, recorder):
    operator = site.operator
    operator.trial(lambda state: state.request.pairs)
    task = Task(instruction='swing', difficulty=3, timeout_steps=45)
    operator.do('define_task', task=task, scripted=True, operator='Ada Lovelace')
    pair = operator.phase('preparing').assignment_id
    operator.run_side(0.5)
    operator.start()
    operator.console.stop()
    operator.phase('explaining')
    operator.do('explain_stop', unsafe_motion=False)
    operator.run_side(0.5)
    state = operator.phase('comparing')
    operator.submit('tie')

    sql = 'select id, ending from attempts where assignment_id = ? order by seq'
    rollouts, endings = zip(*lab.query(sql, pair), strict=True)
    assert endings == ('budget', 'outside_stop', 'budget')
    first, stopped, _ = folders = [at_the_arena(lab, rollout) for rollout in rollouts]
    assert any(each.stop_reason for each in read(stopped)['safety_state'])

    messages = read(first)
    sent = [c for c in messages['driver_commands'] if c.rollout_id == rollouts[0] and len(c.values)]
    assert len(sent) >= 45
    assert messages['policy_chunks'][0].first_step == 0
    assert {chunk.rollout_id for chunk in messages['policy_chunks']} == {rollouts[0]}
    assert np.ptp([joints.position[0] for joints in messages['joint_states']]) > 0.1
    assert messages['driver_state'][0].simulated
    for camera in state.cameras:
        assert len(messages[f'cameras/{camera}/image_raw/compressed']) > 2
    with av.open(str(first / 'rollout.mp4')) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ('h264', 'yuv420p')
        assert len(list(video.decode())) > 2

    for folder in folders:
        with closing(Recording(folder)) as recording:
            assert recording.metadata['operator'] == state.pseudonym
            assert recording.metadata['complete'] == 'true'
            texts = [repr(recording.metadata).encode()]
            texts += [message.data for *_, message in recording.reader.iter_messages()]
        for name in ('Lovelace', *POLICIES):
            assert name.encode() not in b''.join(texts)

    folder = Path(recorder(lambda now: not now.to_upload and not now.to_blur).folder)
    listed = json.loads(colosseum('list', site.config, '--json'))['recordings']
    assert [(row['rollout'], row['stage']) for row in listed] == [(r, 'uploaded') for r in rollouts]
    colosseum('free', site.config, '--keep', 1)
    assert [recording_path(folder, r).exists() for r in rollouts] == [False, False, True]


def test_a_killed_recorder_keeps_the_rollout_and_the_scene_of_side_a(lab, site, recorder):
    operator = site.operator
    pair = operator.claim('swing')
    go_home(operator)
    operator.start_swinging()
    before = recorder(lambda now: now.assignment_id == pair)
    reference = [Path(file).read_bytes() for file in before.reference]
    path = recording_path(Path(before.folder), before.rollout_id)
    wait_for(lambda: (path / 'part-000.mcap').stat().st_size > 50_000, 'some of the recording')
    site.node('recorder').kill()
    wait_for((path / 'part-001.mcap').exists, 'the next recorder to go on with it')
    operator.do('finish')
    operator.score(0.5)

    away = recorder(lambda now: now.scene_difference)
    assert [Path(file).read_bytes() for file in away.reference] == reference
    go_home(operator)
    recorder(lambda now: max(now.scene_difference, default=1) < 0.005 < max(away.scene_difference))
    operator.drop()

    folder = at_the_arena(lab, before.rollout_id)
    assert read(folder)['policy_chunks'][0].first_step == 0
    with closing(Recording(folder)) as recording:
        assert recording.metadata['complete'] == 'false'
    recorder(lambda now: not now.reference)
    assert not any(Path(file).exists() for file in before.reference)
