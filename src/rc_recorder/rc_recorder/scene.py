"""Keeps side A's first frames, and measures how far the scene now differs from them."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_recorder.stills import read_picture, write_picture

# Averaging down to this width removes sensor noise, and keeps things of a few centimetres.
_WIDTH = 160
# Of 255, in any colour.
_VISIBLE = 20
# A change of light or white balance up to this factor is no change of scene.
_MAX_GAIN = 1.4
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def difference(reference: Frame, live: Frame) -> float:
    """The share of the picture that differs, from 0 to 1."""
    size = _WIDTH, max(1, round(_WIDTH * reference.shape[0] / reference.shape[1]))
    before, now = (
        cv2.resize(frame, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        for frame in (reference, live)
    )
    gain = np.median(((now + 1) / (before + 1))[::2, ::2], axis=(0, 1))
    gain = gain.clip(1 / _MAX_GAIN, _MAX_GAIN)
    # The darker is brightened, and saturates as the camera did in the brighter.
    before, now = before * np.maximum(gain, 1), now / np.minimum(gain, 1)
    before, now = before.clip(max=255), now.clip(max=255)
    return float(np.mean(_beyond(before, now) | _beyond(now, before)))


def _beyond(one: NDArray[np.float32], other: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Where one is unlike every nearby pixel of the other, so that a trembling camera passes."""
    lowest, highest = cv2.erode(other, _NEIGHBOURS), cv2.dilate(other, _NEIGHBOURS)
    return np.asarray(((one < lowest - _VISIBLE) | (one > highest + _VISIBLE)).any(axis=2))


class Reference:
    """Keeps a trial's first frames on the disk, so that they outlast a restart between sides."""

    def __init__(self, folder: Path, assignment_id: str, cameras: Sequence[str]) -> None:
        self.assignment_id = assignment_id
        self._folder = folder
        self._name_file = folder / f'{assignment_id}.txt'
        self.files = [folder / f'{assignment_id}-{camera}.jpg' for camera in cameras]
        self.frames: list[Frame] = []
        self.name = ''  # of the saved scene that it was laid out from, or was saved as
        with suppress(UserError):
            self.frames = [read_picture(file) for file in self.files]
        with suppress(OSError, ValueError):
            self.name = self._name_file.read_text(encoding='utf-8')
        if not (self.frames or self.name):
            shutil.rmtree(folder, ignore_errors=True)  # an earlier trial's

    def keep(self, frames: Sequence[Frame]) -> None:
        self._folder.mkdir(exist_ok=True)
        for file, frame in zip(self.files, frames, strict=True):
            write_picture(file, frame)
        self.frames = list(frames)

    def keep_name(self, name: str) -> None:
        self.name = name
        self._folder.mkdir(exist_ok=True)
        self._name_file.write_text(name, encoding='utf-8')
