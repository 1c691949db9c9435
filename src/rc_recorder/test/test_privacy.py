"""What may leave the site. The face is that of scikit-image's astronaut, Eileen Collins."""

import threading
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import cv2
import numpy as np
import psutil
import pytest
from skimage import data

from harness import wait_for
from rc_core.errors import UserError
from rc_recorder import face_model, faces
from rc_recorder.blur_queue import BlurQueue
from rc_recorder.blur_worker import advance
from rc_runtime.recording_files import BLURRED, KEPT_BACK, RENDERED, UNBLURRED, VIDEO, Stage, stage
from rc_runtime.recordings import Recording

HEAD = data.astronaut()[30:210, 135:315]  # the face is its middle half


def with_head(scenery, face_width, left, top, turns=0):
    """The picture, and where the face is in it."""
    side = 2 * face_width
    frame = scenery.copy()
    head = cv2.resize(HEAD, (side, side), interpolation=cv2.INTER_AREA)
    frame[top : top + side, left : left + side] = np.rot90(head, turns)
    left, top = left + side // 4, top + side // 4
    return frame, np.s_[top : top + face_width, left : left + face_width]


def detail(patch):
    grey = patch.mean(axis=2)
    return (grey - cv2.GaussianBlur(grey, (0, 0), len(grey) / 10)).std()


def assert_covered(path, shots):
    with closing(Recording(path)) as recording, av.open(str(path / VIDEO)) as video:
        pictures = [frame for _, frame in recording.frames('front')]
        filmed = [frame.to_ndarray(format='rgb24') for frame in video.decode()]
    for frames in pictures, filmed:
        for frame, (original, face) in zip(frames, shots, strict=True):
            assert detail(frame[face]) < detail(original[face]) / 4
            assert np.abs(frame[-20:] - original[-20:].astype(int)).mean() < 8


CASES = {
    'small': [(14, 150, 60)] * 8,
    'moving': [(30, 5 + 28 * step, 20 + 6 * step) for step in range(10)],
    'leaving the picture': [(30, 260, 0)] * 3,
    'sideways': [(24, 30, 60, 1)] * 8,
    'upside down': [(24, 200, 40, 2)] * 8,
    'the other side': [(24, 200, 100, 3)] * 8,
}


@pytest.mark.parametrize('case', CASES)
def test_a_face_is_covered_in_every_frame_of_both_files(set_, scenery, case):
    shots = [with_head(scenery, *place) for place in CASES[case]]
    path = set_.record(frame for frame, _ in shots)
    advance(path)
    assert sorted(file.name for file in path.iterdir()) == [BLURRED, VIDEO]
    assert_covered(path, shots)


def test_a_moving_face_stays_covered_where_the_detector_loses_it(set_, scenery):
    shots = [with_head(scenery, 24, 5 + 30 * step, 60) for step in range(9)]
    for frame, face in shots[3:6]:
        frame[face] = 255 - frame[face].transpose(1, 0, 2)
        assert not len(faces.Detector().find(frame, faces.VIEWS[0]))
    path = set_.record(frame for frame, _ in shots)
    advance(path)
    assert_covered(path, shots)


def test_a_picture_without_a_face_is_left_as_it_was(set_, scenery):
    path = set_.record([scenery] * 4)
    with closing(Recording(path)) as before:
        advance(path)
        with closing(Recording(path)) as after:
            assert after.metadata['faces'] == 'blurred'
            assert np.array_equal(before.frame('front', 0), after.frame('front', 0))


def test_a_simulated_arm_before_real_cameras_is_blurred(set_, scenery):
    set_.trial.simulated = True
    assert not (set_.record([scenery]) / RENDERED).exists()


def test_without_its_detector_a_recording_stays_until_it_is_retried(set_, scenery, monkeypatch):
    path = set_.record([scenery])
    (wrong := set_.folder / 'model.onnx').write_bytes(b'not the model')

    def run_until(wanted):
        set_.pending.closed = False
        blur_queue = BlurQueue(set_.folder, set_.pending)
        blur_queue.start([path])
        try:
            wait_for(lambda: set_.pending.at(wanted), wanted)
            return wait_for(lambda: blur_queue.notice or wanted is Stage.TO_UPLOAD, 'a notice')
        finally:
            set_.pending.close()
            blur_queue.close()

    with monkeypatch.context() as patch:
        patch.setenv(face_model.MODEL_VARIABLE, str(wrong))
        assert f'{face_model.MODEL_VARIABLE} is {wrong}' in run_until(Stage.KEPT_BACK)
    assert sorted(file.name for file in path.iterdir()) == [KEPT_BACK, UNBLURRED]
    run_until(Stage.TO_UPLOAD)


def test_the_model_is_downloaded_once_and_only_if_its_hash_is_right(tmp_path, monkeypatch):
    model = face_model.model_file().read_bytes()
    monkeypatch.delenv(face_model.MODEL_VARIABLE)
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    with HTTPServer(('127.0.0.1', 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(face_model, 'MODEL_URL', f'http://127.0.0.1:{hub.server_port}/model')
        (tmp_path / 'model').write_bytes(model[:-1])
        with pytest.raises(UserError, match='cannot be downloaded'):
            face_model.model_file()
        (tmp_path / 'model').write_bytes(model)
        face_model.model_file()
        hub.shutdown()
    assert face_model.model_file().read_bytes() == model


def test_a_recording_stays_if_the_blurring_process_dies(set_, scenery):
    path = set_.record([scenery])
    earlier = set(psutil.Process().children())
    blur_queue = BlurQueue(set_.folder, set_.pending)
    blur_queue.start([])
    try:
        (worker,) = wait_for(lambda: set(psutil.Process().children()) - earlier, 'the worker')
        worker.kill()
        assert 'died' in wait_for(lambda: blur_queue.notice, 'a notice')
    finally:
        set_.pending.close()
        blur_queue.close()
    assert stage(path) is Stage.KEPT_BACK
