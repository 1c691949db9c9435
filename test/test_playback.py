"""Reading a finished recording's steps and pictures, as an export or a report does."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from harness.recorded import record_rollout
from rc_core.errors import UserError
from rc_core.playback.recording import Recording
from rc_core.playback.steps import frame_rate, read_steps
from rc_core.recordings import BLURRED, UNBLURRED
from rc_msgs.msg import ControlStep, RolloutReport, SafetyState
from rc_recorder.bag import Bag, schema_of

pytestmark = pytest.mark.quick

RELEASED = Path(__file__).parent / 'data/v1/recording'
SENT = np.random.default_rng(0).random((30, 6))
ASKED = SENT + (np.arange(30) == 7)[:, None]


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp('recordings')
    return record_rollout(made, 'a' * 32, SENT, asked=ASKED, waits={0: 0.2, 10: 5.0})


def test_each_step_has_its_positions_and_its_own_picture(folder):
    with Recording(folder) as recording:
        steps = read_steps(recording)
        pictures = list(recording.jpegs_at(steps.times, recording.cameras))
        shades = [[recording.decode(jpeg)[0, 0, 0] for jpeg in each.values()] for each in pictures]
        assert frame_rate(recording, steps) == steps.control_rate == 30
    assert shades == [[8 * step] * 2 for step in range(30)]
    assert np.array_equal([steps.asked, steps.sent], [ASKED, SENT])
    assert np.array_equal(steps.measured[1:], SENT[:-1])
    assert np.flatnonzero(steps.clamped).tolist() == [7]
    assert (steps.clamps[7], steps.waited[10], steps.waited.sum()) == (('speed',), 5, 5.2)
    assert steps.complete
    assert not steps.inferred


def test_steps_that_arrive_late_and_jumbled_keep_their_order_and_their_times(folder, tmp_path):
    with Recording(folder) as prompt, closing(Bag(tmp_path / BLURRED, prompt.metadata)) as bag:
        times = read_steps(prompt).times.tolist()
        for schema, channel, message in prompt.reader.iter_messages('/recording/control_steps'):
            step, at = deserialize_message(message.data, ControlStep), message.log_time
            step.header.stamp.sec, step.header.stamp.nanosec = divmod(at - 10**12, 10**9)
            late = times[20] - step.step if 12 < step.step < 20 else at
            bag.write(schema, channel.topic, late, serialize_message(step))
    with Recording(tmp_path) as recording:
        steps = read_steps(recording)
    assert steps.complete
    assert steps.times.tolist() == times


@pytest.mark.parametrize(('ran', 'complete'), [(30, True), (31, False)])
def test_the_next_rollouts_messages_neither_fake_nor_hide_a_lost_step(
    folder, tmp_path, ran, complete
):
    with Recording(folder) as alone, closing(Bag(tmp_path / BLURRED, alone.metadata)) as bag:
        for schema, channel, message in alone.reader.iter_messages('/recording/control_steps'):
            bag.write(schema, channel.topic, message.log_time, message.data)
        own = RolloutReport(rollout_id=alone.metadata['rollout_id'], steps=ran)
        after = [
            ('safety_state', SafetyState(rollout=own)),
            ('control_steps', ControlStep(rollout_id='next')),
            ('safety_state', SafetyState(rollout=RolloutReport(rollout_id='next', steps=1))),
        ]
        for time, (topic, each) in enumerate(after, message.log_time + 1):
            bag.write(schema_of(type(each)), f'/recording/{topic}', time, serialize_message(each))
    with Recording(tmp_path) as recording:
        steps = read_steps(recording)
    assert (len(steps), steps.complete) == (30, complete)


def test_a_plot_reads_only_some_steps(folder):
    with Recording(folder) as recording:
        steps = read_steps(recording, most=8)
    assert np.array_equal(steps.sent, SENT[::4])
    assert not steps.complete


def test_the_steps_of_a_released_recording_are_worked_out():
    with Recording(RELEASED) as recording:
        steps = read_steps(recording)
        assert 5 < frame_rate(recording, steps) < 12
        *_, (_, _, last) = recording.messages('safety_state')
    assert steps.inferred
    assert steps.complete
    assert len(steps) == last.rollout.steps == 45
    assert steps.asked[:, 0] == pytest.approx(0.5 * np.sin(np.arange(1, 46) / 15))
    # Were a chunk tied to the wrong commands, all of its rows would seem to be clamped.
    assert steps.clamped.sum() == last.rollout.clamps.acceleration < 10
    assert np.abs(steps.measured - steps.sent)[:, 0].max() < 0.2
    assert set(np.flatnonzero(steps.waited)) <= {0, 10, 20, 30, 40}


def test_a_released_recording_that_lost_a_command_is_not_complete(tmp_path):
    with Recording(RELEASED) as whole, closing(Bag(tmp_path / BLURRED, whole.metadata)) as bag:
        right = read_steps(whole)
        lost = right.sent[42].tobytes()
        for schema, channel, message in whole.reader.iter_messages():
            if 'commands' not in channel.topic or lost not in message.data:
                bag.write(schema, channel.topic, message.log_time, message.data)
    with Recording(tmp_path) as recording:
        steps = read_steps(recording)
    assert np.array_equal(steps.sent, right.sent[:40])
    assert not steps.complete


def test_an_unblurred_recording_is_read_only_on_request(folder, tmp_path):
    shutil.copy(folder / BLURRED, tmp_path / UNBLURRED)
    with pytest.raises(UserError, match='not finished'):
        Recording(tmp_path)
    Recording(tmp_path, unblurred=True).close()


def test_damage_anywhere_is_refused_or_changes_nothing(folder, tmp_path):
    def read(path):
        with Recording(path) as recording:
            steps = read_steps(recording)
            return steps.sent.tolist(), list(recording.jpegs_at(steps.times, recording.cameras))

    whole, right, refused = (folder / BLURRED).read_bytes(), read(folder), 0
    for at in range(0, len(whole), len(whole) // 60):
        for damaged in whole[:at], whole[:at] + b'\xff' * 8 + whole[at + 8 :]:
            (tmp_path / BLURRED).write_bytes(damaged)
            try:
                assert read(tmp_path) == right
            except UserError:
                refused += 1
    assert refused > 70
