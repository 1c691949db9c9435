"""Helps to lay a scene out again: from side A's first frames, or from a scene that was saved."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.records import SIDES, Task
from rc_core.states import BEFORE_START
from rc_msgs import msg
from rc_msgs.msg import TrialState
from rc_recorder.camera_watch import CameraWatch
from rc_recorder.saved_scenes import SavedScene, SavedScenes
from rc_recorder.scene import Reference, difference
from rc_recorder.stills import FaceCover, read_picture
from rc_runtime.tasks import task_message
from rc_runtime.threads import unawaited

# Start stores the latest measure, and may come at any moment once the scene is confirmed.
_MEASURE_PERIODS = {TrialState.PREPARING: 0.25, TrialState.LOADING: 0.0, TrialState.READY: 0.0}
LOOK_PERIOD = 1.5
_LIST_PERIOD = 1.0
# A rollout's first few seconds of motion show which cameras move with the robot.
_SAMPLE_PERIOD, _MOST_SAMPLES = 2.0, 8

Frames = dict[str, Frame]


class SceneKeeper:
    """Follows the trial. Whatever takes long is done on a thread of its own."""

    def __init__(
        self, recordings: Path, embodiment: str, rendered: bool, live: Callable[[], Frames]
    ) -> None:
        """`live` gives each camera's picture, or none at all."""
        self._live, self._folder = live, recordings / '.scene'
        self._worker = ThreadPoolExecutor(1, 'scenes')
        self._cover = FaceCover(rendered)
        self._watch = CameraWatch(recordings / '.cameras', embodiment, self._cover)
        self._saved = SavedScenes(recordings.parent / 'scenes')
        self._listed: list[msg.SavedScene] = []
        self._trial = TrialState()
        self._reference: Reference | None = None
        self._recalled: Frames = {}
        self._difference: list[float] = []
        self._shifts: list[msg.CameraShift] = []
        self._looking: Future[list[msg.CameraShift]] | None = None
        self._saving: Future[None] | None = None
        self._samples: list[Frames] = []
        self._rollout_id, self._steps = '', 0
        self._measured_at = self._looked_at = self._sampled_at = self._listed_at = -math.inf
        self._notice = self._unread_demonstrations = ''

    @property
    def notice(self) -> str:
        return f'{self._notice} {self._unread_demonstrations}'.strip()

    def read_demonstrations(self, dataset: Path, cameras: tuple[str, ...]) -> None:
        def read() -> None:
            self._unread_demonstrations = self._watch.read_demonstrations(dataset, cameras)

        self._later(read)

    def follow(self, trial: TrialState, now: float) -> None:
        """Take each state of the trial, in order."""
        self._trial = trial
        if not self._reference or self._reference.assignment_id != trial.assignment_id:
            self._reference = Reference(self._folder, trial.assignment_id, trial.cameras)
            self._recalled, self._difference = {}, []
            if name := self._reference.name:
                with suppress(UserError):  # it has been deleted since
                    self._recalled = self._pictures_of(name)
        if trial.phase == TrialState.RUNNING:
            self._follow_rollout(self._reference, now)
        elif self._samples:
            self._later(self._watch.learn, self._samples)
            self._samples = []

    def tick(self, now: float) -> None:
        if now - self._listed_at >= _LIST_PERIOD:
            self._listed, self._listed_at = list(map(_message, self._saved.newest_first())), now
        reference, phase = self._reference, self._trial.phase
        if reference and now - self._measured_at >= _MEASURE_PERIODS.get(phase, math.inf):
            self._measured_at = now
            wanted = reference.frames or list(self._recalled.values())
            self._difference = (
                list(map(difference, wanted, self._live().values())) if wanted else []
            )
        if phase not in BEFORE_START:
            self._shifts, self._looking = [], None
        elif self._looking and self._looking.done():
            self._shifts, self._looking = self._looking.result(), None
        elif not self._looking and now - self._looked_at >= LOOK_PERIOD and (live := self._live()):
            self._looked_at = now
            self._looking = self._worker.submit(self._watch.look, live, self._recalled_files())

    def describe(self, state: msg.RecorderState) -> None:
        """Fill in the state's fields about scenes and cameras."""
        state.saved_scenes, state.shifts = self._listed, self._shifts
        reference = self._reference
        if reference and (reference.frames or self._recalled):
            files = reference.files if reference.frames else self._recalled_files().values()
            state.assignment_id, state.scene_name = reference.assignment_id, reference.name
            state.reference = [str(file) for file in files]
            state.reference_is_saved = not reference.frames
            state.scene_difference = self._difference

    def save(self, name: str) -> None:
        """Save the open trial's task and first frames. RecorderState lists it once that is done."""
        reference = self._reference
        if not (reference and reference.frames):
            raise UserError('a scene can be saved once side A has started, until its trial is over')
        if self._saving and not self._saving.done():
            raise UserError('the last scene is still being saved: try again in a moment')
        scene = self._saved.draft(name, parse(Task, self._trial.task))
        frames = dict(zip(self._trial.cameras, reference.frames, strict=True))
        self._saving = self._later(self._write, reference, scene, frames)

    def recall(self, name: str) -> None:
        """Make a saved scene the open trial's reference, until side A starts."""
        reference = self._reference
        if not reference or reference.frames or self._trial.phase not in BEFORE_START:
            raise UserError('a saved scene is laid out in an open trial, before side A starts')
        if all(scene.name != name for scene in self._saved.newest_first()):
            raise UserError(f'no scene is saved as {name!r}')
        self._recalled = self._pictures_of(name)
        reference.name = name
        self._later(self._keeping, reference.keep_name, name)

    def close(self) -> None:
        self._worker.shutdown()

    def _follow_rollout(self, reference: Reference, now: float) -> None:
        trial = self._trial
        begins = trial.rollout_id != self._rollout_id
        moved = trial.steps != self._steps and now - self._sampled_at >= _SAMPLE_PERIOD
        if begins:
            self._rollout_id, self._samples, self._notice = trial.rollout_id, [], ''
        if (begins or moved) and len(self._samples) < _MOST_SAMPLES and (live := self._live()):
            self._samples.append(live)
            self._sampled_at, self._steps = now, trial.steps
            # A rerun of side A is reset to its first run's scene, as the other sides are.
            if begins and not reference.frames and trial.side == SIDES[0]:
                self._later(self._keeping, reference.keep, list(live.values()))

    def _keeping(self, keep: Callable[[Any], None], what: object) -> None:
        try:
            keep(what)
        except OSError as error:
            self._notice = f"The scene's first frame cannot be kept: {error.strerror}."

    def _write(self, reference: Reference, scene: SavedScene, frames: Mapping[str, Frame]) -> None:
        try:
            covered = {camera: self._cover.covered(frame) for camera, frame in frames.items()}
            self._saved.save(scene, covered)
        except (UserError, OSError) as error:
            self._notice = f'The scene {scene.name!r} was NOT saved: {error}.'
        else:
            self._notice, self._listed_at = '', -math.inf
            self._keeping(reference.keep_name, scene.name)

    def _pictures_of(self, name: str) -> Frames:
        cameras = self._trial.cameras
        return {camera: read_picture(self._saved.picture(name, camera)) for camera in cameras}

    def _recalled_files(self) -> dict[str, Path]:
        name = self._reference.name if self._reference else ''
        return {camera: self._saved.picture(name, camera) for camera in self._recalled}

    def _later(self, work: Callable[..., None], *arguments: object) -> Future[None]:
        unawaited(task := self._worker.submit(work, *arguments))
        return task


def _message(scene: SavedScene) -> msg.SavedScene:
    date = scene.saved_at.date().isoformat()
    return msg.SavedScene(name=scene.name, date=date, task=task_message(scene.task))
