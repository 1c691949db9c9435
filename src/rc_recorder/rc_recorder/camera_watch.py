"""Compares what the fixed cameras show with what they showed before."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_msgs.msg import CameraShift
from rc_recorder.camera_shift import NOTABLE_PIXELS, View, shift, stays
from rc_recorder.demonstrations import demonstrated_view
from rc_recorder.stills import FaceCover, read_picture, write_picture

_ON_A_ROBOT = re.compile('wrist|grip|(^|_)(hand|ego|head|eef)')
_ON_YAM = ('left', 'right')
# A knock changes the view once in a rollout. A camera on the robot changes it again and again.
_CHANGES_OF_A_RIDER = 2


def rides_on_the_robot(embodiment: str, camera: str) -> bool:
    """Judge by the camera's name alone."""
    return bool(_ON_A_ROBOT.search(camera)) or (embodiment == 'yam' and camera in _ON_YAM)


class _Earlier(NamedTuple):
    """Names one earlier picture of a camera."""

    camera: str
    since: str
    file: Path


class CameraWatch:
    """Keeps each fixed camera's picture from the last rollout. It belongs to one thread."""

    def __init__(self, folder: Path, embodiment: str, cover: FaceCover) -> None:
        self._folder, self._embodiment, self._cover = folder, embodiment, cover
        self._demonstrated: set[str] = set()
        self._found: dict[_Earlier, float] = {}
        self._views: dict[_Earlier, View] = {}

    def read_demonstrations(self, dataset: Path, cameras: Sequence[str]) -> str:
        """Return what keeps any camera from being compared with them."""
        problems = []
        for camera in cameras:
            if not rides_on_the_robot(self._embodiment, camera):
                try:
                    frame = demonstrated_view(dataset, camera)
                    self._keep(camera, CameraShift.DEMONSTRATIONS, frame)
                    self._demonstrated.add(camera)
                except (UserError, OSError) as error:
                    problems.append(
                        f'The {camera} camera is not compared with the demonstrations: {error}.'
                    )
        return ' '.join(problems)

    def look(self, live: Mapping[str, Frame], saved: Mapping[str, Path]) -> list[CameraShift]:
        """Return the shifts. `saved` has the pictures of the scene that is laid out, if any."""
        found, views = {}, {}
        for camera in filter(self._is_fixed, live):
            now = View(live[camera])
            for earlier in self._earlier(camera, saved):
                with suppress(UserError):  # there is no such picture yet
                    views[earlier] = self._views.get(earlier) or View(read_picture(earlier.file))
                    pixels = shift(views[earlier], now)
                    # Someone who stands in the way neither raises an alarm nor ends one.
                    found[earlier] = self._found.get(earlier, 0.0) if pixels is None else pixels
        self._found, self._views = found, views
        return [
            CameraShift(camera=camera, pixels=pixels, since=since, picture=str(file))
            for (camera, since, file), pixels in found.items()
            if pixels >= NOTABLE_PIXELS
        ]

    def learn(self, samples: Sequence[Mapping[str, Frame]]) -> None:
        """Take frames from through one rollout. Where a camera pointed at its start now stands."""
        self._found, self._views = {}, {}
        for camera, first in samples[0].items():
            if rides_on_the_robot(self._embodiment, camera):
                continue
            views = [View(sample[camera]) for sample in samples]
            # The recordings report a missing face detector or a full disk.
            with suppress(UserError, OSError):
                if len(views) > _CHANGES_OF_A_RIDER:
                    changes = sum(not stays(*pair) for pair in pairwise(views))
                    self._note_rider(camera, changes >= _CHANGES_OF_A_RIDER)
                if self._is_fixed(camera) and not self._is_creeping(camera, views[0]):
                    self._keep(camera, CameraShift.LAST_ROLLOUT, first)

    def _is_fixed(self, camera: str) -> bool:
        return not (rides_on_the_robot(self._embodiment, camera) or self._mark(camera).exists())

    def _is_creeping(self, camera: str, now: View) -> bool:
        """Say whether it has moved a little. Its old picture then stays, so that steps add up."""
        with suppress(UserError):
            before = View(read_picture(self._file(camera, CameraShift.LAST_ROLLOUT)))
            return 0 < (shift(before, now) or 0) < NOTABLE_PIXELS
        return False

    def _note_rider(self, camera: str, rides: bool) -> None:
        self._folder.mkdir(exist_ok=True)
        if rides:
            self._mark(camera).touch()
        else:
            self._mark(camera).unlink(missing_ok=True)

    def _earlier(self, camera: str, saved: Mapping[str, Path]) -> Iterator[_Earlier]:
        if camera in saved:
            yield _Earlier(camera, CameraShift.SAVED_SCENE, saved[camera])
        yield _Earlier(camera, since := CameraShift.LAST_ROLLOUT, self._file(camera, since))
        if camera in self._demonstrated:
            yield _Earlier(camera, since := CameraShift.DEMONSTRATIONS, self._file(camera, since))

    def _keep(self, camera: str, since: str, frame: Frame) -> None:
        self._folder.mkdir(exist_ok=True)
        write_picture(self._file(camera, since), self._cover.covered(frame))

    def _file(self, camera: str, since: str) -> Path:
        return self._folder / f'{camera}-{since}.jpg'

    def _mark(self, camera: str) -> Path:
        return self._folder / f'{camera}-moves-with-the-robot'
