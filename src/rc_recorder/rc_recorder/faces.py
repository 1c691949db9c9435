"""Finds faces with OpenCV's YuNet, and covers them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rc_core.backend import Frame
from rc_core.recordings import NANOSECONDS
from rc_recorder.face_model import model_file

# Well under OpenCV's 0.9: a covered cup costs less than a missed face.
MIN_SCORE = 0.6
# A face is covered for this long before and after each sighting, and for at least so many frames.
MEMORY_SECONDS, MEMORY_FRAMES = 0.52, 5
# Of a face's size, on each side: for hair, ears and motion.
MARGIN = 0.35
# Two sightings within this many face sizes may be of one face.
_REACH = 6
# A face's speed is judged from two sightings at least this far apart.
_SPEED_SECONDS = 0.2
# Boxes grow to a multiple of this many pixels.
_GRID = 4
_OUTWARD = np.array([-1, -1, 1, 1])


class View(NamedTuple):
    """Says how a frame is turned and enlarged for one search, and how often that is done."""

    turns: int  # quarter turns, anticlockwise
    scale: float
    period: float  # seconds; within MEMORY_SECONDS
    first: float  # staggered, so that frames share the work


# YuNet misses many faces that lie sideways or upside down, as a wrist camera sees them, and
# many under 20 pixels wide.
UPRIGHT = View(0, 1, 0.095, 0.0)
VIEWS = (
    UPRIGHT,
    View(0, 2, 0.48, 0.0),
    View(1, 1, 0.29, 0.05),
    View(2, 1, 0.29, 0.15),
    View(3, 1, 0.29, 0.25),
)
# For the frames between two upright searches that agree, at a quarter of the cost.
GLANCE = View(0, 0.5, 0.0, 0.0)

Boxes = NDArray[np.float64]  # a row a face: left, top, right, bottom


class Sighting(NamedTuple):
    """Holds the faces that were found in one frame."""

    time: int  # nanoseconds
    boxes: Boxes


class Detector:
    """Searches frames for faces, in each of the views."""

    def __init__(self) -> None:
        # One for each view, since a change of size makes OpenCV plan the network anew.
        model = str(model_file())
        self._networks = {
            view: cv2.FaceDetectorYN.create(model, '', (32, 32), MIN_SCORE)
            for view in (*VIEWS, GLANCE)
        }

    def search(self, frames: Iterable[tuple[int, Frame]]) -> Iterator[Sighting]:
        """The faces in each of one camera's frames, which come with their nanoseconds."""
        last: Boxes = np.empty((0, 4))
        between: list[tuple[int, Frame, list[View]]] = []
        for time, frame, views in _with_views(frames):
            if UPRIGHT not in views:
                between.append((time, frame, views))
                continue
            upright = self.find(frame, UPRIGHT)
            # Where a face comes, goes or hurries, the path between two sightings may miss it.
            closer = GLANCE if _stayed(last, upright) and _stayed(upright, last) else UPRIGHT
            yield from (self._sighting(at, each, [*due, closer]) for at, each, due in between)
            others = (self.find(frame, view) for view in views if view != UPRIGHT)
            yield Sighting(time, np.vstack([upright, *others]))
            last, between = upright, []
        yield from (self._sighting(at, each, [*due, UPRIGHT]) for at, each, due in between)

    def _sighting(self, time: int, frame: Frame, views: Iterable[View]) -> Sighting:
        return Sighting(time, np.vstack([self.find(frame, view) for view in views]))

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


def _with_views(frames: Iterable[tuple[int, Frame]]) -> Iterator[tuple[int, Frame, list[View]]]:
    """Give each frame the views that are due at its time."""
    due_at: dict[View, int] = {}
    for time, frame in frames:
        due_at = due_at or {view: time + round(view.first * NANOSECONDS) for view in VIEWS}
        due = [view for view in VIEWS if time >= due_at[view]]
        for view in due:
            period = round(view.period * NANOSECONDS)
            due_at[view] = max(due_at[view] + period, time + period // 2)
        yield time, frame, due


def _stayed(boxes: Boxes, others: Boxes) -> bool:
    """Say whether each of these faces is within its own size of one of the others."""
    return len(_same_faces(boxes, others, reach=1)[0]) == len(boxes)


def to_cover(found: Sequence[Sighting], index: int) -> Boxes:
    """Wherever a face was seen lately or is seen soon, the way between, and where it is bound."""
    time = found[index].time

    def span(seconds: float) -> tuple[Sequence[Sighting], Sequence[Sighting]]:
        first = bisect_left(found, time - seconds * NANOSECONDS, key=_time)
        end = bisect_right(found, time + seconds * NANOSECONDS, key=_time)
        first, end = min(first, max(0, index - MEMORY_FRAMES)), max(end, index + MEMORY_FRAMES + 1)
        return found[first : index + 1], found[index:end]

    before, after = (np.vstack([each.boxes for each in side]) for side in span(MEMORY_SECONDS))
    if not len(before) and not len(after):
        return before
    starts, ends = _same_faces(before, after)
    onward = (_onward(side, time) for side in span(2 * MEMORY_SECONDS))
    boxes = np.vstack([before, after, _around(before[starts], after[ends]), *onward])
    sizes = (boxes[:, 2:] - boxes[:, :2]).min(axis=1, keepdims=True)
    return _outermost(boxes + MARGIN * sizes * _OUTWARD)


def _onward(side: Sequence[Sighting], time: int) -> Boxes:
    """Return the way that each face seen on one side of this time goes, if it keeps its speed."""
    boxes = np.vstack([each.boxes for each in side])
    ages = np.array([abs(each.time - time) / NANOSECONDS for each in side for _ in each.boxes])
    gaps = ages - ages[:, None]
    usable = (gaps >= _SPEED_SECONDS) & (ages[:, None] <= MEMORY_SECONDS)
    near, far = _same_faces(boxes, boxes, usable)
    way = (boxes[near] - boxes[far]) * (ages[near] / gaps[near, far])[:, None]
    return _around(boxes[near], boxes[near] + np.tile(way[:, :2] + way[:, 2:], 2) / 2)


def _same_faces(
    boxes: Boxes, others: Boxes, usable: NDArray[np.bool_] | bool = True, reach: float = _REACH
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pair each box with the nearest usable other, if that may be the same face. Gives indices."""
    if not len(others):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    distances = np.where(usable, np.abs(boxes[:, None] - others).max(axis=2), np.inf)
    near = distances.min(axis=1) <= reach * (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return np.flatnonzero(near), distances.argmin(axis=1)[near]


def _around(starts: Boxes, ends: Boxes) -> Boxes:
    return np.hstack([np.minimum(starts, ends)[:, :2], np.maximum(starts, ends)[:, 2:]])


def _outermost(boxes: Boxes) -> Boxes:
    """Return fewer boxes that cover all of these. Each sighting of a face gives nearly the same."""
    grown = np.unique(np.ceil(boxes * _OUTWARD / _GRID), axis=0)
    holders = (grown[:, None] <= grown).all(axis=2).sum(axis=1)
    outermost: Boxes = grown[holders == 1] * _GRID * _OUTWARD
    return outermost


def _time(sighting: Sighting) -> int:
    return sighting.time


def cover(frame: Frame, boxes: Boxes) -> Frame:
    """Only nine mean colours of each box remain, from which no face can be restored."""
    covered = frame.copy()
    for left, top, right, bottom in boxes.round().astype(int).clip(min=0):
        region = covered[top:bottom, left:right]
        if region.size:
            means = cv2.resize(region, (3, 3), interpolation=cv2.INTER_AREA)
            region[:] = cv2.resize(means, region.shape[1::-1])
    return covered
