"""Saved scenes, and cameras that have shifted."""

import secrets
import shutil
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from skimage import data

from rc_core.errors import UserError
from rc_core.records import SIDES
from rc_msgs.msg import RecorderState, Task, TrialState
from rc_recorder import face_model, faces, saved_scenes
from rc_recorder.camera_shift import View, shift
from rc_recorder.scene_keeper import LOOK_PERIOD, SceneKeeper
from rc_recorder.stills import read_picture

pytestmark = pytest.mark.quick

ROOM = cv2.resize(data.stereo_motorcycle()[0], (560, 400), interpolation=cv2.INTER_AREA)
BOX = cv2.resize(data.coffee(), (100, 100), interpolation=cv2.INTER_AREA)


def seen(pixels=0, box_at=20, light=1.0):
    """What a camera of 320 by 240 sees, turned by so many pixels at a width of 640."""
    frame = ROOM[80:320, 20 + pixels // 2 :][:, :320].copy()
    frame[120:220, box_at : box_at + 100] = BOX
    noise = np.random.default_rng(box_at).normal(0, 3, frame.shape)
    return (frame * light + noise).clip(0, 255).astype(np.uint8)


class Site:
    """Drives a scene keeper by hand, on a clock of its own."""

    def __init__(self, folder, camera='front', rendered=True):
        (folder / 'recordings').mkdir(exist_ok=True)
        self.camera, self.frame, self._now = camera, seen(), 0.0
        self.keeper = SceneKeeper(
            folder / 'recordings', 'so101', rendered, lambda: {camera: self.frame}
        )
        self.close = self.keeper.close
        self.claim()

    def claim(self, assignment_id=''):
        task = Task(instruction='Stack the cups', difficulty=3, timeout_steps=90, practice=True)
        self.trial = TrialState(task=task, side='A', cameras=[self.camera], phase='preparing')
        self.trial.assignment_id = assignment_id or secrets.token_hex(16)
        return self.state()

    def run(self, *frames):
        self.trial.phase, self.trial.rollout_id = 'running', secrets.token_hex(16)
        for frame in frames or [self.frame]:
            self.frame = frame
            self.trial.steps += 1
            self.state()
        self.trial.phase = 'scoring'
        return self.state()

    def state(self):
        for _ in range(2):
            self._now += LOOK_PERIOD
            self.keeper.follow(self.trial, self._now)
            self.keeper.tick(self._now)
            self.keeper._worker.submit(int).result()
        self.keeper.describe(state := RecorderState())
        return state

    def shifts(self, frame):
        self.frame, self.trial.phase = frame, 'preparing'
        return {each.since: round(each.pixels, -1) for each in self.state().shifts}


@pytest.fixture
def site(tmp_path):
    with closing(Site(tmp_path)) as site:
        yield site


def test_a_shift_is_measured_and_objects_and_light_are_none():
    before = View(seen())
    assert shift(before, View(seen(0, 200, light=0.6))) == 0
    assert shift(before, View(seen(40, 200, light=1.3))) == pytest.approx(40, abs=2)
    for other in (
        np.zeros((240, 320, 3), np.uint8),
        seen()[:180],
        seen()[:1],
        cv2.resize(data.chelsea(), (320, 240)),
    ):
        assert shift(before, View(np.ascontiguousarray(other))) is None


def test_a_shift_since_the_last_session_shows_until_it_is_put_back_or_run_with(tmp_path):
    with closing(Site(tmp_path)) as site:
        site.run()
    with closing(Site(tmp_path)) as site:
        assert site.shifts(seen(40, 150)) == {'last_rollout': 40}
        assert site.shifts(np.zeros_like(seen())) == {'last_rollout': 40}
        assert site.shifts(seen(0, 150)) == {}
        site.run(seen(40))
        assert site.shifts(seen(40, 150)) == {}
        site.run(seen(40), seen(40), seen(80), seen(80))  # the arm knocks it
        assert site.shifts(seen(80)) == {'last_rollout': 40}


@pytest.mark.parametrize(('camera', 'turns'), [('left_wrist', [0]), ('camera2', [0, 90, 180])])
def test_a_camera_on_the_robot_is_known_by_its_name_or_its_motion(tmp_path, camera, turns):
    with closing(Site(tmp_path, camera)) as site:
        site.run(*map(seen, turns))
        assert site.shifts(seen(40)) == {}


@pytest.mark.parametrize(
    'video', ['chunk-000/{}/episode_000003.mp4', '{}/chunk-000/file-000.mp4'], ids=['v2', 'v3']
)
def test_a_shift_since_the_demonstrations(site, tmp_path, video):
    file = tmp_path / 'cups/videos' / video.format('observation.images.front')
    file.parent.mkdir(parents=True)
    file.write_text('version https://git-lfs.github.com/spec/v1')
    site.keeper.read_demonstrations(tmp_path / 'cups', ('front', 'top', 'wrist'))
    assert site.shifts(seen(40)) == {}
    assert 'not a whole MP4' in site.keeper.notice
    assert 'no video of observation.images.top' in site.keeper.notice
    with av.open(str(file), 'w') as mp4:
        stream = mp4.add_stream('libx264', 30, width=320, height=240)
        mp4.mux([*stream.encode(av.VideoFrame.from_ndarray(seen())), *stream.encode()])
    site.keeper.read_demonstrations(tmp_path / 'cups', ('front', 'wrist'))
    assert site.shifts(seen(40, 150)) == {'demonstrations': 40}
    assert not site.keeper.notice


def test_a_saved_scene_is_the_reference_next_week_until_side_a_starts(tmp_path):
    with closing(Site(tmp_path)) as site:
        with pytest.raises(UserError, match='once side A has started'):
            site.keeper.save('Cups')
        site.run(seen(), seen(0, 200))
        site.keeper.save(' Two\ncups ')
        assert site.state().scene_name == 'Two cups'
    with closing(Site(tmp_path)) as site:
        (scene,) = site.state().saved_scenes
        assert (scene.task.instruction, scene.task.practice) == ('Stack the cups', False)
        site.keeper.recall(scene.name)
        trial = site.trial.assignment_id
    with closing(SceneKeeper(tmp_path / 'recordings', 'so101', True, dict)) as restarted:
        restarted.follow(site.trial, 0.0)
        restarted.describe(state := RecorderState())
        assert (state.assignment_id, state.reference_is_saved) == (trial, True)
    with closing(Site(tmp_path)) as site:
        site.keeper.recall('Two cups')
        assert site.state().scene_difference[0] < 0.001
        site.frame = seen(0, 200)
        assert site.state().scene_difference[0] > 0.1
        assert site.shifts(seen(40))['saved_scene'] == 40
        assert not site.run(seen(0, 200)).reference_is_saved
        for site.trial.side in SIDES[1:]:
            site.run(seen())
        site.frame, site.trial.phase = seen(0, 200), 'preparing'
        assert site.state().scene_difference[0] < 0.001
        with pytest.raises(UserError, match='before side A'):
            site.keeper.recall('Two cups')
        assert not site.claim().reference


def test_any_name_stays_in_the_folder_of_scenes_and_replaces_none(site, tmp_path, monkeypatch):
    names = ['../../up', '/etc/x', '..', '杯子', '碗', 'a b', 'a-b', 'é' * 100]
    site.run()
    for name in names:
        site.keeper.save(name)
        site.state()
    assert [scene.name for scene in site.state().saved_scenes] == names[::-1]
    assert {path.name for path in tmp_path.iterdir()} == {'recordings', 'scenes'}
    for name, cause in (('A  B', 'already saved'), (' ', 'at least 1'), ('x' * 101, 'at most 100')):
        with pytest.raises(UserError, match=cause):
            site.keeper.save(name)
    monkeypatch.setattr(saved_scenes, 'MAX_SCENES', len(names))
    with pytest.raises(UserError, match='delete a folder'):
        site.keeper.save('One more')

    shutil.rmtree(*(tmp_path / 'scenes').glob('up-*'))
    next((tmp_path / 'scenes').glob('etc-x-*/front.jpg')).write_text('cut')
    site.claim()
    for name, cause in (('../../up', 'no scene is saved'), ('/etc/x', 'not a whole JPEG')):
        with pytest.raises(UserError, match=cause):
            site.keeper.recall(name)


def test_no_picture_that_is_kept_shows_a_face(tmp_path, monkeypatch):
    detector, frame = faces.Detector(), cv2.resize(data.astronaut(), (256, 256))
    assert len(detector.find(frame, faces.VIEWS[0])) == 1
    with closing(Site(tmp_path, rendered=False)) as site:
        site.run(frame)
        site.keeper.save('With a visitor')
        site.claim()
    kept = list(tmp_path.rglob('*.jpg'))
    assert len(kept) == 2
    assert not any(len(detector.find(read_picture(file), faces.VIEWS[0])) for file in kept)

    monkeypatch.setenv(face_model.MODEL_VARIABLE, str(tmp_path / 'none.onnx'))
    with closing(Site(tmp_path, rendered=False)) as site:
        site.run(frame)
        site.keeper.save('Without a detector')
        assert len(site.state().saved_scenes) == 1
        assert 'NOT saved' in site.keeper.notice
