import array
import os

import numpy as np
import pytest
import simplejpeg
from mcap.writer import Writer
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage

from rc_msgs.msg import CameraShift, SideScore
from rc_runtime import recordings
from rc_runtime.images import to_message
from rc_runtime.recording_files import UNBLURRED, recording_path

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
SCORES = [SideScore(side='A'), SideScore(side='B')]


def plain(colour):
    return np.full((48, 64, 3), colour, np.uint8)


def looks(view, colour):
    middle = view.grab().toImage().pixelColor(view.rect().center())
    return middle.getRgb()[:3] == pytest.approx(colour, abs=6)


def file_of(folder, side):
    path = recording_path(folder, side * 32)
    path.mkdir(parents=True)
    return path / UNBLURRED


def record(path, **cameras):
    """Each camera shows its colours for 1000 seconds each, far longer than a test."""
    with path.open('wb') as file:
        writer = Writer(file)
        writer.start()
        facts = {'version': recordings.VERSION, 'cameras': ' '.join(cameras)}
        writer.add_metadata(recordings.METADATA, facts)
        for camera, colours in cameras.items():
            channel = writer.register_channel(recordings.camera_topic(camera), 'cdr', 0)
            for index, colour in enumerate(colours):
                jpeg = array.array('B', simplejpeg.encode_jpeg(plain(colour)))
                data, at = serialize_message(CompressedImage(data=jpeg)), (index + 1) * 10**12
                writer.add_message(channel, at, data, at)
        writer.finish()


def test_the_first_frame_lies_over_the_live_one_until_the_arm_may_move(operator, peer, tmp_path):
    (first := tmp_path / 'front.jpg').write_bytes(simplejpeg.encode_jpeg(plain(BLUE)))
    peer.image = to_message(plain(RED))
    peer.recorder.assignment_id, peer.recorder.reference = '1', [str(first)]
    peer.recorder.scene_difference = [0.034]
    peer.enter('preparing', side='B', scores=SCORES[:1])
    operator.sees('difference', 'front 3.4%')
    view = operator['camera_front']
    for colour in ((127, 0, 127), BLUE, RED, (127, 0, 127)):
        operator.until(lambda colour=colour: looks(view, colour))
        operator.hit('O')
    peer.safety.mode = 'homing'
    operator.sees('step_title', 'going home')
    assert looks(view, RED)
    assert not operator.shows('overlay_caption')
    peer.safety.mode = 'disarmed'
    for phase, pair, title in (('running', '1', 'running'), ('preparing', '2', 'Set the scene')):
        peer.enter(phase, pair=pair)
        operator.sees('step_title', title)
        assert looks(view, RED)
        assert not operator.shows('difference')


def test_both_sides_replay_on_one_clock(monkeypatch, operator, peer, tmp_path):
    monkeypatch.setattr('rc_scoring_panel.qt.replay.SKIP_SECONDS', 1000)
    record(file_of(tmp_path, 'a'), front=[RED, GREEN], wrist=[WHITE])
    late = file_of(tmp_path, 'b')
    peer.recorder.folder, peer.trial.cameras = str(tmp_path), ['front', 'wrist']
    peer.enter('comparing', side='', scores=SCORES)
    operator.until(lambda: operator.shows('replay_b'))
    a, b = operator['replay_a'], operator['replay_b']
    operator.until(lambda: looks(a, RED) and 'not finished yet' in b.problem)
    record(tmp_path / 'whole', front=[BLUE, RED, WHITE], wrist=[GREEN])
    (tmp_path / 'whole').rename(late)
    assert a.geometry().right() < b.geometry().left()
    for key, left, right in (
        ('Space', RED, BLUE),
        ('Right', GREEN, RED),
        ('Right', GREEN, WHITE),
        ('Space', RED, BLUE),
        ('C', WHITE, GREEN),
    ):
        operator.hit(key)
        operator.until(lambda left=left, right=right: looks(a, left) and looks(b, right))


def test_a_side_can_be_watched_again_while_it_is_scored(operator, peer, tmp_path):
    record(file_of(tmp_path, 'b'), front=[GREEN])
    peer.recorder.folder = str(tmp_path)
    peer.enter('scoring', side='B', scores=SCORES[:1])
    operator.sees('step_title', 'Score B')
    operator.hit('4', 'R', 'Space', '0')
    operator.until(lambda: looks(operator['replay_b'], GREEN))
    assert not operator.shows('replay_a')
    assert operator.enter()[1].score.progress == 0.4
    peer.enter('running', side='C')
    operator.until(lambda: operator.shows('camera_front'))


def test_a_shifted_camera_is_named_and_gets_its_earlier_picture(operator, peer, tmp_path):
    (earlier := tmp_path / 'front.jpg').write_bytes(simplejpeg.encode_jpeg(plain(BLUE)))
    peer.image = to_message(plain(RED))
    peer.recorder.shifts = [
        CameraShift(camera='front', pixels=40.2, since=since, picture=str(earlier))
        for since in (CameraShift.LAST_ROLLOUT, CameraShift.SAVED_SCENE, CameraShift.DEMONSTRATIONS)
    ]
    peer.enter('preparing')
    operator.sees('shifted', 'The front camera has shifted by 40 pixels since the last rollout')
    assert 'saved and 40 pixels since the demonstrations' in operator['shifted'].text()
    operator.until(lambda: looks(operator['camera_front'], (127, 0, 127)))
    assert operator.enter()[0] == 'confirm_scene'


def test_a_disk_that_hangs_holds_up_neither_stop_nor_the_heartbeat(operator, peer, tmp_path):
    os.mkfifo(pipe := file_of(tmp_path, 'a'))  # opening it waits for a writer
    peer.recorder.folder = str(tmp_path)
    peer.enter('comparing', side='', scores=SCORES)
    try:
        operator.until(lambda: operator.shows('replay_a'))
        peer.beats.clear()
        operator.hit('A', 'Esc')
        operator.until(lambda: peer.stops and len(peer.beats) >= 2)
        assert operator.enter()[0] == 'submit'
        assert 'Opening' in operator['replay_a'].problem
    finally:
        with pipe.open('r+b', buffering=0):
            pipe.unlink()
