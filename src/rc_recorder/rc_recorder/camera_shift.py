"""Measures how far a camera has moved between two of its pictures.

Matched features and phase correlation each propose a motion. The picture is then cut into cells,
and the edges in each cell vote for that motion or for none. A camera's motion carries the whole
picture along, whereas an object or the arm leaves some of it in place.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rc_core.backend import Frame

# Shifts are stated for a picture of this width, whatever the camera's own.
STATED_WIDTH = 640
# A smaller shift is not pointed out.
NOTABLE_PIXELS = 10.0

_WIDTH, _CELL = 320, 20
# Of 255 a pixel. A fainter slope is noise or shading.
_FAINT = 2.0
# The mean strength of its edges that gives a cell a vote.
_MIN_EDGES = 0.01
# A cell votes if its edges correlate this well under one answer, and by this much better.
_AGREES, _MARGIN = 0.7, 0.2
# If this share of the cells is in place, no motion is looked for.
_MOSTLY_IN_PLACE = 0.8
_PARTLY_IN_PLACE = 0.3
_MIN_VOTES = 12
# For each vote that it is in place, a picture needs this many that it has moved.
_ODDS = 10
# The votes for a motion must span this share of the picture, which an arm or a box does not.
_MIN_SPAN = 0.25
_MOST_LAYERS = 3

_Field = NDArray[np.float32]
_Motion = NDArray[np.float64]  # a homography


class View:
    """Holds what is compared of one picture. It does not depend on the light's strength."""

    def __init__(self, frame: Frame) -> None:
        height = max(1, round(_WIDTH * frame.shape[0] / frame.shape[1]))
        small = cv2.resize(frame, (_WIDTH, height), interpolation=cv2.INTER_AREA)
        self.grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)

    @cached_property
    def edges(self) -> _Field:
        return _edges(self.grey)

    @cached_property
    def features(self) -> tuple[NDArray[Any], Any]:
        """Return the places of its features, and their descriptors."""
        sift = cv2.SIFT.create(nfeatures=1000, contrastThreshold=0.01)
        points, descriptors = sift.detectAndCompute(self.grey, np.ones_like(self.grey))
        return np.array([point.pt for point in points], np.float32), descriptors


def shift(before: View, now: View) -> float | None:
    """Return the mean shift in pixels, or None if the pictures have too little in common."""
    if not _comparable(before, now):
        return None
    in_place = _agreement(before.edges, now.edges)
    agreeing, voters = np.sum(in_place > _AGREES), np.isfinite(in_place).sum()
    if agreeing >= max(_MIN_VOTES, _MOSTLY_IN_PLACE * voters):
        return 0.0
    most_votes, pixels = 0, None
    for motion in _motions(before, now):
        size = now.grey.shape[::-1]
        warped = cv2.warpPerspective(before.grey, motion, size, borderMode=cv2.BORDER_REPLICATE)
        moved = _agreement(_edges(warped), now.edges)
        votes = _prefer(moved, in_place)
        if votes.sum() > most_votes and _outvotes(votes, _prefer(in_place, moved)):
            most_votes, pixels = votes.sum(), _mean_distance(motion, votes)
    return 0.0 if pixels is None and agreeing >= _MIN_VOTES else pixels


def stays(before: View, now: View) -> bool:
    """Say, far more cheaply than `shift`, whether a fair part of the picture is in place."""
    if not _comparable(before, now):
        return False
    in_place = _agreement(before.edges, now.edges)
    return bool(np.sum(in_place > _AGREES) >= _PARTLY_IN_PLACE * np.isfinite(in_place).sum())


def _comparable(before: View, now: View) -> bool:
    return before.grey.shape == now.grey.shape and min(now.grey.shape) >= 2 * _CELL


def _edges(grey: NDArray[Any]) -> _Field:
    """Give each pixel its edge's direction, doubled so that dark and light may swap."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.0)
    across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    power = across**2 + down**2 + _FAINT**2
    field = np.dstack([(across**2 - down**2) / power, 2 * across * down / power])
    return np.asarray(cv2.GaussianBlur(field, (0, 0), 1.0), np.float32)


def _agreement(one: _Field, other: _Field) -> _Field:
    """Return each cell's correlation, or NaN where either picture is blank."""
    cells = one.shape[1] // _CELL, one.shape[0] // _CELL

    def mean(first: _Field, second: _Field) -> _Field:
        product = (first * second).sum(axis=2)
        return np.asarray(cv2.resize(product, cells, interpolation=cv2.INTER_AREA), np.float32)

    own, others = mean(one, one), mean(other, other)
    blank = np.minimum(own, others) < _MIN_EDGES
    return np.asarray(mean(one, other) / np.sqrt(np.where(blank, np.nan, own * others)))


def _prefer(one: _Field, other: _Field) -> NDArray[np.bool_]:
    return (one > _AGREES) & (one > np.nan_to_num(other) + _MARGIN)


def _outvotes(moved: NDArray[np.bool_], in_place: NDArray[np.bool_]) -> bool:
    if moved.sum() < _MIN_VOTES or _span(moved) < _MIN_SPAN:
        return False
    if moved.sum() >= _ODDS * in_place.sum():
        return True
    # Objects that were laid out by the overlay seem to be in place, amid all that has moved.
    return bool(moved.sum() >= 2 * in_place.sum() and _span(moved) >= 3 * _span(in_place))


def _motions(before: View, now: View) -> Iterator[_Motion]:
    # A bare table has edges, and next to no features.
    strengths = [np.linalg.norm(view.edges, axis=2) for view in (before, now)]
    window = cv2.createHanningWindow(now.grey.shape[::-1], cv2.CV_32F)
    (across, down), _ = cv2.phaseCorrelate(strengths[0], strengths[1], window)
    slide = np.array([[1, 0, across], [0, 1, down], [0, 0, 1]])
    yield slide
    with suppress(cv2.error):  # it does not converge
        yield _refined(slide, *strengths)

    (places, described), (new_places, newly_described) = before.features, now.features
    if min(len(places), len(new_places)) < 2:
        return
    candidates = cv2.BFMatcher().knnMatch(described, newly_described, k=2)
    matches = [best for best, second in candidates if best.distance < 0.8 * second.distance]
    old = places[[match.queryIdx for match in matches]]
    new = new_places[[match.trainIdx for match in matches]]
    # A patterned object may have more features than all that lies behind it.
    for _ in range(_MOST_LAYERS):
        if len(old) < 4:
            return
        rigid, explained = cv2.estimateAffinePartial2D(old, new)
        if rigid is None:
            return
        yield np.vstack([rigid, [0, 0, 1]])
        if (homography := cv2.findHomography(old, new, cv2.RANSAC, 2.0)[0]) is not None:
            yield np.asarray(homography, np.float64)
        rest = explained.ravel() == 0
        old, new = old[rest], new[rest]


def _refined(slide: _Motion, before: _Field, now: _Field) -> _Motion:
    """Add the turn and the perspective that a slide lacks, at half the size."""
    halving = np.diag([0.5, 0.5, 1])
    motion: Any = (halving @ slide @ np.linalg.inv(halving)).astype(np.float32)
    halves = cv2.pyrDown(before), cv2.pyrDown(now)
    rounds = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4
    for blur in (15, 3):
        everywhere = np.ones_like(halves[1], np.uint8)
        _, motion = cv2.findTransformECC(
            *halves, motion, cv2.MOTION_HOMOGRAPHY, rounds, everywhere, blur
        )
    return np.asarray(np.linalg.inv(halving) @ motion @ halving, np.float64)


def _span(votes: NDArray[np.bool_]) -> float:
    hull = cv2.convexHull(np.argwhere(votes).astype(np.int32))
    return float(cv2.contourArea(hull) / votes.size)


def _mean_distance(motion: _Motion, votes: NDArray[np.bool_]) -> float:
    """Measure where the motion was seen, since a homography is wild elsewhere."""
    centres = (np.argwhere(votes)[:, ::-1] + 0.5) * _CELL
    origins = cv2.perspectiveTransform(centres[None], np.linalg.pinv(motion))[0]
    return float(np.linalg.norm(origins - centres, axis=1).mean() * STATED_WIDTH / _WIDTH)
