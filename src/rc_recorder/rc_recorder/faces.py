"""Finds faces with OpenCV's YuNet, and covers them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import pooch
from numpy.typing import NDArray

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_core.recordings import sha256
from rc_runtime.recordings import NANOSECONDS

MODEL_VARIABLE = 'ROBOCOLOSSEUM_FACE_MODEL'
MODEL_URL = (
    'https://huggingface.co/opencv/face_detection_yunet/resolve/main/'
    'face_detection_yunet_2023mar.onnx'
)
MODEL_SHA256 = '8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4'

# Well under OpenCV's 0.9: a covered cup costs less than a missed face.
MIN_SCORE = 0.6
# A face found in one frame is covered in this many before and after it.
MEMORY = 5
# Of a face's size, on each side: for hair, ears and motion.
MARGIN = 0.35
# Two sightings within this many face sizes may be of one face.
_REACH = 6
# YuNet misses most faces that lie sideways or upside down, as a wrist camera sees them.
# Each other quarter turn is searched this often.
_TURN_PERIOD = 0.25 * NANOSECONDS

Boxes = NDArray[np.float64]  # a row a face: left, top, right, bottom


def model_file() -> Path:
    if given := os.environ.get(MODEL_VARIABLE):
        path = Path(given).expanduser()
        if not path.is_file() or sha256(path) != MODEL_SHA256:
            raise UserError(f'{MODEL_VARIABLE} is {path}, which is not a copy of {MODEL_URL}')
        return path
    try:
        return Path(pooch.retrieve(MODEL_URL, MODEL_SHA256, path=pooch.os_cache('robocolosseum')))
    except (OSError, ValueError) as error:
        raise UserError(
            f'the face detector cannot be downloaded ({error}): connect this computer, '
            f'or set {MODEL_VARIABLE} to a copy of {MODEL_URL}'
        ) from None


class Detector:
    def __init__(self) -> None:
        # One for each way up, since a change of size makes OpenCV plan the network anew.
        model = str(model_file())
        self._networks = [cv2.FaceDetectorYN.create(model, '', (32, 32), MIN_SCORE) for _ in 'hv']

    def search(self, frames: Iterable[tuple[int, Frame]]) -> Iterator[tuple[int, Boxes]]:
        """The faces in each of one camera's frames, by its time in nanoseconds."""
        searched_at: dict[int, float] = {}
        for time, frame in frames:
            # Staggered, so that frames share the work.
            searched_at = searched_at or {n: time - n * _TURN_PERIOD / 3 - 1 for n in (1, 2, 3)}
            due = [turns for turns, last in searched_at.items() if time - last >= _TURN_PERIOD]
            searched_at.update(dict.fromkeys(due, time))
            yield time, np.vstack([self.find(frame, turns) for turns in (0, *due)])

    def find(self, frame: Frame, turns: int = 0) -> Boxes:
        """The faces that are upright after these quarter turns anticlockwise."""
        picture: Frame = np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        for _ in range(turns):
            picture = np.asarray(cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE))
        height, width, _ = picture.shape
        network = self._networks[turns % 2]
        network.setInputSize((width, height))
        _, faces = network.detect(picture)
        boxes: Boxes = np.empty((0, 4)) if faces is None else np.array(faces[:, :4], np.float64)
        boxes[:, 2:] += boxes[:, :2]
        for _ in range(turns):
            left, top, right, bottom = boxes.T
            boxes = np.column_stack([height - bottom, left, height - top, right])
            height, width = width, height
        return boxes


def to_cover(found: Sequence[Boxes], index: int) -> Boxes:
    """Wherever a face was seen lately or is seen soon, and the way between the two."""
    before = np.vstack(found[max(0, index - MEMORY) : index + 1])
    after = np.vstack(found[index : index + MEMORY + 1])
    boxes = [before, after]
    for box in before if len(after) else ():
        distances = np.abs(after - box).max(axis=1)
        if distances.min() <= _REACH * (box[2:] - box[:2]).max():
            ends = np.array([box, after[distances.argmin()]])
            boxes.append(np.array([[*ends[:, :2].min(axis=0), *ends[:, 2:].max(axis=0)]]))
    sizes = [(each[:, 2:] - each[:, :2]).min(axis=1, keepdims=True) for each in boxes]
    return np.unique(np.vstack(boxes) + MARGIN * np.vstack(sizes) * [-1, -1, 1, 1], axis=0)


def cover(frame: Frame, boxes: Boxes) -> Frame:
    """Only nine mean colours of each box remain, from which no face can be restored."""
    covered = frame.copy()
    for left, top, right, bottom in boxes.round().astype(int).clip(min=0):
        region = covered[top:bottom, left:right]
        if region.size:
            means = cv2.resize(region, (3, 3), interpolation=cv2.INTER_AREA)
            region[:] = cv2.resize(means, region.shape[1::-1])
    return covered
