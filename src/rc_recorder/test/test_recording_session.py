"""Recording: its size, a crash, a full disk, and the measure of the scene."""

import shutil
from contextlib import closing

import cv2
import numpy as np
import pytest
from skimage import data

from rc_core.errors import UserError
from rc_recorder import disk
from rc_recorder.blur_worker import advance
from rc_recorder.scene import difference
from rc_runtime.recording_files import UNBLURRED, Stage, stage
from rc_runtime.recordings import Recording

pytestmark = pytest.mark.quick


def shade(value, height=24, width=32):
    return np.full((height, width, 3), value, np.uint8)


def shades(path):
    with closing(Recording(path)) as recording:
        return [int(frame[0, 0, 0]) for _, frame in recording.frames('front')]


def test_a_recording_gives_the_picture_of_any_moment_once_it_is_finished(set_):
    path = set_.start()
    with pytest.raises(UserError, match='does not exist'):
        Recording(path)
    for step in range(30):
        set_.tick(shade(8 * step, 720, 1280) if step == 29 else shade(8 * step))
    with pytest.raises(UserError, match='not finished'):
        Recording(path)
    set_.finish()
    with closing(Recording(path)) as recording:
        assert recording.cameras == ('front',)
        assert recording.seconds == pytest.approx(3.95, abs=0.1)
        seen = [recording.frame('front', at)[0, 0, 0] for at in (2.05, -1, 0.55, 99)]
        assert seen == pytest.approx([160, 0, 40, 232], abs=1)
        assert recording.frame('front', 99).shape == (360, 640, 3)
    (path / UNBLURRED).write_bytes((path / UNBLURRED).read_bytes()[:-50])
    with pytest.raises(UserError, match='damaged'):
        Recording(path)


def test_a_waiting_arm_is_filmed_once_a_second_until_it_moves_again(set_):
    path = set_.start()
    for _ in range(600):
        set_.tick(shade(0), moving=False)
    for _ in range(10):
        set_.tick(shade(200))
    set_.finish()
    assert 70 <= shades(path).count(0) <= 80
    assert shades(path).count(200) == 10


@pytest.mark.parametrize('ending', [b'', bytes(4096), b'\xff' * 4096], ids=['cut', 'zeros', 'junk'])
def test_a_power_cut_keeps_all_but_the_last_second(set_, tmp_path, ending):
    path = set_.start()
    for step in range(30):
        set_.tick(shade(8 * step))
    (part,) = shutil.copytree(path, after := tmp_path / 'after').iterdir()
    part.write_bytes(part.read_bytes()[:-200] + ending)
    (after / 'part-001.mcap').touch()

    advance(after)
    assert stage(after) is Stage.TO_BLUR
    assert len(kept := shades(after)) >= 18
    assert kept == pytest.approx(list(range(0, 8 * len(kept), 8)), abs=1)


def test_a_rollout_without_pictures_is_kept_without_a_video(set_):
    advance(path := set_.record([None] * 3))
    assert stage(path) is Stage.TO_UPLOAD


def test_a_filling_disk_refuses_new_trials_and_then_stops_the_recording(set_, monkeypatch):
    free = disk.RESERVE
    monkeypatch.setattr(disk, 'free_bytes', lambda _: free)
    assert not disk.problem(set_.folder)
    free -= 1
    assert 'colosseum recordings free' in disk.problem(set_.folder)
    path = set_.start()
    set_.tick(shade(100))
    free = disk.FLOOR - 1
    set_.tick(shade(200))
    assert 'nearly full' in set_.session.notice
    advance(path)
    assert shades(path) == [100]

    path = set_.start()
    set_.tick(shade(100))
    assert not path.exists()


def test_a_folder_that_cannot_be_written_refuses_new_trials(tmp_path):
    (tmp_path / 'recordings').touch()
    assert 'cannot be written' in disk.problem(tmp_path / 'recordings')


TABLE = cv2.resize(data.coffee(), (640, 480))


def filmed(scene, gain=1.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, 8, scene.shape)
    return (scene * np.asarray(gain) + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    'gain', [1, 0.8, 1.2, (1.1, 1, 0.9), np.linspace(0.95, 1.05, 640)[:, None]]
)
def test_noise_light_and_a_trembling_camera_are_no_difference(gain):
    assert difference(filmed(TABLE[1:]), filmed(TABLE[:-1], gain, seed=1)) < 0.001


def test_a_moved_object_and_a_dark_room_are_a_difference():
    def with_cube(left):
        scene = TABLE.copy()
        scene[400:440, left : left + 40] = (30, 60, 200)
        return scene

    reference, both_places = filmed(with_cube(100)), 2 * 40 * 40 / (640 * 480)
    moved = difference(reference, filmed(with_cube(200), 0.85, seed=1))
    assert moved == pytest.approx(both_places, rel=0.2)
    assert 0.001 < difference(reference, filmed(with_cube(112), seed=1)) < moved
    assert difference(reference, filmed(with_cube(100), 0.2)) > 0.5
