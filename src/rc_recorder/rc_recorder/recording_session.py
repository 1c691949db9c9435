"""Decides, ten times a second, what is recorded."""

import errno
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from rc_core.backend import Frame
from rc_core.files import put_in_place
from rc_msgs.msg import TrialState
from rc_recorder import disk
from rc_recorder.capture import FRAME_RATE, Capture, reduced
from rc_recorder.pending import PendingRecordings
from rc_runtime import topics
from rc_runtime.images import to_rgb
from rc_runtime.recording_files import PARTS, UNBLURRED, Stage, recording_path, stage
from rc_runtime.recordings import VERSION
from rc_runtime.threads import unawaited

# Seconds kept from before Start, and from after the end, while the arm brakes.
LEAD_IN, LEAD_OUT = 0.3, 1.0
# After this long without a step or a chunk, a camera gets one frame in each STILL_PERIOD.
STILL_AFTER, STILL_PERIOD = 2.0, 1.0
MAX_FRAME_AGE = 2.0


class ReceivedMessage(NamedTuple):
    """Holds one message, with its topic and its time of arrival."""

    kind: type
    topic: str
    at: float
    message: bytes


class Picture:
    """Holds a camera's message, which is decoded only if it is wanted."""

    def __init__(self, message: bytes, at: float) -> None:
        self._message, self.at = message, at

    @cached_property
    def content(self) -> tuple[Any, Frame]:
        image = deserialize_message(self._message, Image)
        return image.header, reduced(to_rgb(image))


class RecordingSession:
    """Follows the trial, and begins, feeds and ends each rollout's capture."""

    def __init__(self, folder: Path, pending: PendingRecordings, rendered: bool) -> None:
        self._folder, self._pending, self._rendered = folder, pending, rendered
        self._syncer = ThreadPoolExecutor(1, 'sync')
        self._lead_in: deque[Sequence[ReceivedMessage]] = deque(maxlen=round(LEAD_IN * FRAME_RATE))
        self._driver_state: ReceivedMessage | None = None
        self._pictures: dict[str, Picture] = {}
        self._written_at: dict[str, float] = {}
        self._begun = ''
        self._steps = 0
        self._running_at = self._moved_at = 0.0
        self.capture: Capture | None = None
        self.notice = ''

    def see(self, pictures: Mapping[str, Picture]) -> None:
        self._pictures.update(pictures)

    def follow(self, trial: TrialState, now: float) -> None:
        """For each state of the trial, in order."""
        if trial.phase != TrialState.RUNNING:
            return
        if trial.rollout_id != self._begun:
            self._end()
            self._begun, self._moved_at = trial.rollout_id, now
            self._begin(trial, now)
        if trial.steps != self._steps:
            self._steps, self._moved_at = trial.steps, now
        self._running_at = now

    def tick(self, trial: TrialState | None, heard: Sequence[ReceivedMessage], now: float) -> None:
        """With what came since the last tick. There is no trial while its manager is silent."""
        for each in heard:
            if each.topic == topics.DRIVER_STATE:
                self._driver_state = each
            elif each.topic == topics.POLICY_CHUNKS:
                self._moved_at = now
        if trial and trial.phase == TrialState.RUNNING:
            self._running_at = now
        else:
            self._moved_at = now
        if self.capture:
            self._record(self.capture, heard, now)
            if now - self._running_at >= LEAD_OUT:
                self._end()
        self._lead_in.append(heard)

    def live(self, cameras: Sequence[str], now: float) -> dict[str, Frame]:
        """Return each camera's picture, or none at all."""
        with suppress(KeyError, ValueError):
            pictures = {camera: self._pictures[camera] for camera in cameras}
            if all(now - picture.at <= MAX_FRAME_AGE for picture in pictures.values()):
                return {camera: picture.content[1] for camera, picture in pictures.items()}
        return {}

    def close(self) -> None:
        """A rollout that is still running is left open, for a restarted recorder to go on with."""
        self._cut_short()
        self._syncer.shutdown()

    def _begin(self, trial: TrialState, now: float) -> None:
        path = recording_path(self._folder, trial.rollout_id)
        self.notice = ''
        try:
            if stage(path) not in (Stage.EMPTY, Stage.UNFINISHED):
                return
            _require_room(self._folder)
            rendered = self._rendered and trial.simulated
            self.capture = capture = Capture(path, _metadata(trial), rendered, self._syncer)
            self._written_at = {}
            if self._driver_state:
                capture.add(*self._driver_state._replace(at=now - LEAD_IN))
        except OSError as error:
            self._give_up(error)
            return
        self._record(capture, [each for heard in self._lead_in for each in heard], now)

    def _record(self, capture: Capture, heard: Sequence[ReceivedMessage], now: float) -> None:
        still = now - self._moved_at >= STILL_AFTER
        try:
            _require_room(self._folder)
            for each in heard:
                capture.add(*each)
            for camera, picture in self._pictures.items():
                since = picture.at - self._written_at.get(camera, now - MAX_FRAME_AGE)
                if since > (STILL_PERIOD if still else 0):
                    self._written_at[camera] = picture.at
                    with suppress(ValueError):  # the camera's own node reports a bad picture
                        capture.add_picture(camera, picture.at, *picture.content)
            capture.keep_safe()
        except OSError as error:
            self._give_up(error)

    def _end(self) -> None:
        if capture := self.capture:
            self.capture = None
            unawaited(self._syncer.submit(self._sync_and_note, capture))

    def _sync_and_note(self, capture: Capture) -> None:
        # What cannot be closed here, or is in several parts, is left for the blur worker to mend.
        with suppress(OSError):
            capture.close()
            if list(capture.path.glob(PARTS)) == [capture.part]:
                put_in_place(capture.part, capture.path / UNBLURRED)
        self._pending.note(capture.path)

    def _cut_short(self) -> None:
        if capture := self.capture:
            self.capture = None
            with suppress(OSError):
                capture.close()
            self._pending.note(capture.path)

    def _give_up(self, error: OSError) -> None:
        self.notice = f'The last rollout was not recorded to its end: {error.strerror or error}.'
        self._cut_short()


def _require_room(folder: Path) -> None:
    if disk.free_bytes(folder) < disk.FLOOR:
        raise OSError(errno.ENOSPC, 'the disk is nearly full')


def _metadata(trial: TrialState) -> dict[str, str]:
    """Field by field: the trial's state also holds the operator's real name."""
    return {
        'version': VERSION,
        'rollout_id': trial.rollout_id,
        'assignment_id': trial.assignment_id,
        'side': trial.side,
        'site': trial.site,
        'embodiment': trial.embodiment,
        'cameras': ' '.join(trial.cameras),
        'instruction': trial.task.instruction,
        'operator': trial.pseudonym,
        'simulated': str(trial.simulated).lower(),
        'complete': 'true',
    }
