"""Measures the gaps between pairs of solids along a path of poses."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rc_core.embodiment import Vector
from rc_guard.engine import mujoco
from rc_guard.solids import SURFACE_INSET, Solids

Indices = NDArray[np.intp]

# No gap is measured beyond this many metres.
_RANGE = 10.0
_NEXT_AXIS, _LAST_AXIS = np.array([1, 2, 0]), np.array([2, 0, 1])
_EVERY_AXIS = np.ones(3)


class Pairs:
    """Holds pairs of solids, the smaller one first, with what it takes to measure them quickly."""

    def __init__(self, solids: Solids, pairs: Indices) -> None:
        self.solids = solids
        model = solids.model
        # An obstacle comes second, however small it is.
        sizes = np.where(np.isin(range(model.ngeom), solids.robot), model.geom_rbound, np.inf)
        order = np.argsort(sizes[pairs], axis=1)
        self.first, self.second = np.take_along_axis(pairs, order, axis=1).T
        self.inset = np.where(self.second == solids.surface, SURFACE_INSET, 0.0)
        self.radius = model.geom_rbound[self.first]
        self.box_centre, self.box_half = np.hsplit(model.geom_aabb[self.second], 2)
        # For each of the model's joints: 1 if it moves only the first solid, -1 only the second.
        self.signs = 1.0 * solids.moved_by[self.first] - solids.moved_by[self.second]
        self.hinges = model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE
        self.turning = (np.abs(self.signs) * self.hinges * self.radius[:, None]).T
        self._states: list[mujoco.MjData] = []

    def __len__(self) -> int:
        return len(self.first)

    def states(self, count: int) -> list[mujoco.MjData]:
        """Scratch space for that many poses, which the next caller overwrites."""
        while len(self._states) < count:
            self._states.append(mujoco.MjData(self.solids.model))
        return self._states[:count]


@dataclass(frozen=True)
class Gaps:
    """Holds the gaps of some pairs at some poses of a sweep, a row for each."""

    pose: Indices
    pair: Indices
    distance: Vector  # m, negative for an overlap
    point: Vector  # on the first solid, nearest to the second
    normal: Vector  # the direction in which the first solid would leave the second

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> 'Gaps':
        return Gaps(*(column[rows] for column in vars(self).values()))


class Sweep:
    """Places the solids at each of some poses. It is valid until the same pairs' next sweep."""

    def __init__(self, pairs: Pairs, poses: Vector) -> None:
        self._pairs = pairs
        model = pairs.solids.model
        self._positions = pairs.solids.joint_map(poses)
        self._states = pairs.states(len(poses))
        for state, positions in zip(self._states, self._positions, strict=True):
            state.qpos[:] = positions
            mujoco.mj_kinematics(model, state)
        self._centres = np.array([state.geom_xpos for state in self._states])
        self._axes = np.array([s.geom_xmat for s in self._states]).reshape(len(poses), -1, 3, 3)
        # Every centre along every solid's axes, since one product is quicker than picking first.
        along = self._centres @ self._axes.transpose(0, 2, 1, 3).reshape(len(poses), 3, -1)
        # Poses x (centre * count + solid) x 3.
        along = along.reshape(len(poses), -1, 3)
        count = model.ngeom
        own = along.take(pairs.second * count + pairs.second, axis=1)
        self._offsets = along.take(pairs.first * count + pairs.second, axis=1) - own

    def least_distances(self) -> Vector:
        """A lower bound for every pose and pair: from a ball round one to a box round the other."""
        pairs = self._pairs
        outside = np.maximum(np.abs(self._offsets - pairs.box_centre) - pairs.box_half, 0)
        least: Vector = lengths(outside) - (pairs.radius + math.sqrt(2) * pairs.inset)
        return least

    def most_travel(self) -> Vector:
        """An upper bound on how far each pair moves past each other, from each pose to the next."""
        turned = np.abs(self._positions[1:] - self._positions[:-1]) @ self._pairs.turning
        travel: Vector = lengths(self._offsets[1:] - self._offsets[:-1]) + turned
        return travel

    def gaps(self, pose: Indices, pair: Indices) -> Gaps:
        pairs, model = self._pairs, self._pairs.solids.model
        ends = np.zeros((len(pair), 6))
        firsts, seconds = pairs.first[pair].tolist(), pairs.second[pair].tolist()
        distance = np.array(
            [
                mujoco.mj_geomDistance(model, self._states[index], first, second, _RANGE, end)
                for index, first, second, end in zip(
                    pose.tolist(), firsts, seconds, ends, strict=True
                )
            ]
        )
        between = ends[:, :3] - ends[:, 3:]
        normal = between * (np.sign(distance) / np.maximum(lengths(between), 1e-12))[:, None]
        # Across the table's edge, the insets of its top and of its front both count.
        inset = pairs.inset[pair] * np.maximum(np.abs(normal) @ _EVERY_AXIS, 1)
        return Gaps(pose, pair, distance - inset, ends[:, :3], normal)

    def gaps_under(self, limits: Vector) -> Gaps:
        """Every gap that is smaller than its pair's limit."""
        gaps = self.gaps(*np.nonzero(self.least_distances() < limits))
        return gaps[gaps.distance < limits[gaps.pair]]

    def travel(self, gaps: Gaps) -> Vector:
        """How each gap's point has moved, against the second solid, since the pose before."""
        solids = np.array([self._pairs.first[gaps.pair], self._pairs.second[gaps.pair]])
        now, before = (gaps.pose, solids), (gaps.pose - 1, solids)
        local = (gaps.point - self._centres[now])[..., None, :] @ self._axes[now]
        earlier = self._centres[before] + (local @ self._axes[before].swapaxes(2, 3))[..., 0, :]
        moved: Vector = earlier[1] - earlier[0]
        return moved

    def jacobians(self, gaps: Gaps) -> tuple[Vector, Vector]:
        """How each gap's point moves and turns for a unit of each of the embodiment's joints.

        Both are gaps x 3 x joints, and relative to the second solid.
        """
        pairs = self._pairs
        axes = np.array([state.xaxis for state in self._states])[gaps.pose]
        anchors = np.array([state.xanchor for state in self._states])[gaps.pose]
        axes = axes * pairs.signs[gaps.pair, :, None]
        turning = axes * pairs.hinges[:, None]
        moving = cross(turning, gaps.point[:, None] - anchors) + (axes - turning)
        matrix = pairs.solids.joint_map.matrix.T
        return moving.swapaxes(1, 2) @ matrix, turning.swapaxes(1, 2) @ matrix


def cross(first: Vector, second: Vector) -> Vector:
    """Along the last axis, at a fraction of numpy.cross's cost."""
    forward = first.take(_NEXT_AXIS, axis=-1) * second.take(_LAST_AXIS, axis=-1)
    backward = first.take(_LAST_AXIS, axis=-1) * second.take(_NEXT_AXIS, axis=-1)
    return forward - backward


def lengths(vectors: Vector) -> Vector:
    """Along the last axis, at a fraction of numpy.linalg.norm's cost."""
    result: Vector = np.sqrt((vectors * vectors) @ _EVERY_AXIS)
    return result
