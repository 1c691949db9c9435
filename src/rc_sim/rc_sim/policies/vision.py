"""Finds the cube and the target in the picture from the rig's camera, by colour and outline."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from rc_core.backend import Frame
from rc_core.embodiment import Vector
from rc_sim.rig import Rig

_RED, _GREEN = 0, 1
_FEWEST_PIXELS = 20
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_YAWS = np.linspace(0, np.pi / 2, 30, endpoint=False)


@dataclass(frozen=True)
class Cube:
    """Says where the cube lies on the table, and how it is turned."""

    place: Vector  # x and y
    yaw: float


def find_target(image: Frame, rig: Rig) -> Vector | None:
    spots = _spots(image, _GREEN, rig)
    return None if spots is None else rig.camera.locate(spots.mean(axis=0), 0)


def find_cube(image: Frame, rig: Rig) -> Cube | None:
    """The place and yaw of the cube on the table whose outline best matches the red patch."""
    spots = _spots(image, _RED, rig)
    if spots is None:
        return None
    middle = spots.mean(axis=0)
    place = rig.camera.locate(middle, rig.cube_side / 2)
    seen = (spots @ _DIRECTIONS).max(axis=0)
    outlines = np.array([_outline(Cube(place, yaw), rig) for yaw in _YAWS])
    # Each candidate may shift, and grow or shrink by the blur of its edge.
    freedoms = np.column_stack([*_DIRECTIONS, np.ones_like(_ANGLES)])
    changes, misfits, *_ = np.linalg.lstsq(freedoms, (seen - outlines).T, rcond=None)
    best = misfits.argmin()
    return Cube(rig.camera.locate(middle + changes[:2, best], rig.cube_side / 2), _YAWS[best])


def _outline(cube: Cube, rig: Rig) -> Vector:
    """How far the cube's picture extends in each direction."""
    cos, sin = math.cos(cube.yaw), math.sin(cube.yaw)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    corners = rig.cube_side * _CORNERS @ turn + np.append(cube.place, 0)
    return np.asarray((rig.camera.project(corners) @ _DIRECTIONS).max(axis=0))


def _spots(image: Frame, channel: int, rig: Rig) -> Vector | None:
    """The pixels in which one colour dominates, as `Camera.project` would give them."""
    rival = np.maximum(image[..., channel - 1], image[..., channel - 2])
    rows, columns = np.nonzero(image[..., channel] > 1.6 * rival + 15)
    height, width = image.shape[:2]
    # What spreads over a tenth of the picture is no object on the table.
    if len(rows) < _FEWEST_PIXELS or np.ptp(rows) * np.ptp(columns) > height * width / 10:
        return None
    focal = height / 2 / math.tan(rig.camera.vertical_field / 2)
    return np.asarray((np.column_stack([columns, rows]) + 0.5 - (width / 2, height / 2)) / focal)
