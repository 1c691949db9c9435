"""Finds faces with OpenCV's YuNet, and covers them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rc_core.backend import Frame
from rc_recorder.face_model import model_file
from rc_runtime.recordings import NANOSECONDS

# Well under OpenCV's 0.9: a covered cup costs less than a missed face.
MIN_SCORE = 0.6
# A face found in one frame is covered in this many before and after it.
MEMORY = 5
# Of a face's size, on each side: for hair, ears and motion.
MARGIN = 0.35
# Two sightings within this many face sizes may be of one face.
_REACH = 6


class View(NamedTuple):
    """Says how a frame is turned and enlarged for one search, and how often that is done."""

    turns: int  # quarter turns, anticlockwise
    scale: int
    period: float  # seconds; within MEMORY frames
    first: float  # staggered, so that frames share the work


# YuNet misses many faces that lie sideways or upside down, as a wrist camera sees them, and
# many under 20 pixels wide.
VIEWS = (
    View(0, 1, 0.0, 0.0),
    View(0, 2, 0.45, 0.0),
    View(1, 1, 0.25, 0.05),
    View(2, 1, 0.25, 0.15),
    View(3, 1, 0.25, 0.25),
)

Boxes = NDArray[np.float64]  # a row a face: left, top, right, bottom


class Detector:
    """Searches frames for faces, in each of the views."""

    def __init__(self) -> None:
        # One for each view, since a change of size makes OpenCV plan the network anew.
        model = str(model_file())
        self._networks = {
            view: cv2.FaceDetectorYN.create(model, '', (32, 32), MIN_SCORE) for view in VIEWS
        }

    def search(self, frames: Iterable[tuple[int, Frame]]) -> Iterator[Boxes]:
        """The faces in each of one camera's frames, which come with their nanoseconds."""
        due_at: dict[View, int] = {}
        for time, frame in frames:
            if not due_at:
                due_at = {view: time + round(view.first * NANOSECONDS) for view in VIEWS}
            due = [view for view in VIEWS if time >= due_at[view] or not view.period]
            due_at.update({view: time + round(view.period * NANOSECONDS) for view in due})
            yield np.vstack([self.find(frame, view) for view in due])

    def find(self, frame: Frame, view: View) -> Boxes:
        picture: Frame = np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        picture = np.asarray(cv2.resize(picture, None, fx=view.scale, fy=view.scale))
        for _ in range(view.turns):
            picture = np.asarray(cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE))
        height, width, _ = picture.shape
        network = self._networks[view]
        network.setInputSize((width, height))
        _, faces = network.detect(picture)
        boxes: Boxes = np.empty((0, 4)) if faces is None else np.array(faces[:, :4], np.float64)
        boxes[:, 2:] += boxes[:, :2]
        for _ in range(view.turns):
            left, top, right, bottom = boxes.T
            boxes = np.column_stack([height - bottom, left, height - top, right])
            height, width = width, height
        boxes /= view.scale
        return boxes


def to_cover(found: Sequence[Boxes], index: int) -> Boxes:
    """Wherever a face was seen lately or is seen soon, and the way between the two."""
    before = np.vstack(found[max(0, index - MEMORY) : index + 1])
    after = np.vstack(found[index : index + MEMORY + 1])
    boxes = [before, after]
    for box in before:
        if not len(after):
            break
        distances = np.abs(after - box).max(axis=1)
        if distances.min() <= _REACH * (box[2:] - box[:2]).max():
            ends = np.array([box, after[distances.argmin()]])
            boxes.append(np.array([[*ends[:, :2].min(axis=0), *ends[:, 2:].max(axis=0)]]))
    sizes = [(each[:, 2:] - each[:, :2]).min(axis=1, keepdims=True) for each in boxes]
    padded: Boxes = np.vstack(boxes) + MARGIN * np.vstack(sizes) * [-1, -1, 1, 1]
    return np.unique(padded, axis=0)


def cover(frame: Frame, boxes: Boxes) -> Frame:
    """Only nine mean colours of each box remain, from which no face can be restored."""
    covered = frame.copy()
    for left, top, right, bottom in boxes.round().astype(int).clip(min=0):
        region = covered[top:bottom, left:right]
        if region.size:
            means = cv2.resize(region, (3, 3), interpolation=cv2.INTER_AREA)
            region[:] = cv2.resize(means, region.shape[1::-1])
    return covered
