"""Places one robot in its workspace, and lists the pairs of solids that must stay apart."""

from typing import NamedTuple

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.workspace import Mount, Workspace
from rc_guard.constraints import CONSTRAINTS, Spacing
from rc_guard.outlines import outlines
from rc_guard.solids import Solids
from rc_guard.sweep import Indices, Pairs, Sweep

# A gap may be this many metres short of what it should be, which absorbs rounding and curvature.
TOLERANCE = 0.0005
# Links that are at most this many joints apart and overlap at home are built into each other.
_NESTED_JOINTS = 3


class _Listed(NamedTuple):
    """Holds one pair of solids, with the constraint that keeps them apart."""

    constraint: str
    first: int
    second: int
    spacing: Spacing


def _pairs(solids: Solids, listed: list[_Listed]) -> Pairs:
    ends = [(each.first, each.second) for each in listed]
    return Pairs(solids, np.array(ends, dtype=np.intp).reshape(-1, 2))


def _nested(solids: Solids, pair: _Listed) -> bool:
    between = solids.arm_joints[pair.first] ^ solids.arm_joints[pair.second]
    return pair.constraint == 'body' and bool(between.sum() <= _NESTED_JOINTS)


def _clearance(pair: _Listed, at_home: float) -> float:
    """Home stays within reach, unless it lies inside an obstacle."""
    reachable = at_home if pair.constraint == 'body' else max(at_home, 0.0)
    return min(pair.spacing.clearance, reachable)


class Guard:
    """Measures the gaps that a robot must keep, and says in words what touches.

    `constraint`, and each field of a Spacing, has an entry for each pair.
    """

    def __init__(self, robot: Embodiment, workspace: Workspace) -> None:
        self.robot, self.workspace = robot, workspace
        self.solids = solids = Solids(robot, workspace)
        listed = [
            _Listed(name, *pair) for name, pairs in CONSTRAINTS.items() for pair in pairs(solids)
        ]
        self.pairs = _pairs(solids, listed)
        at_home = dict(zip(listed, self.distances(robot.vector('home')), strict=True))
        listed = [each for each in listed if at_home[each] > 0 or not _nested(solids, each)]

        self.pairs = _pairs(solids, listed)
        self.constraint = np.array([each.constraint for each in listed], dtype=str)
        self.passing_speed = np.array([each.spacing.passing_speed for each in listed])
        self.sink = np.array([each.spacing.sink for each in listed])
        self.clearance = np.array([_clearance(each, at_home[each]) for each in listed])
        self.least_gaps = np.minimum(self.clearance - self.sink, 0)  # of a pose that is allowed

    def sweep(self, poses: Vector) -> Sweep:
        return Sweep(self.pairs, np.atleast_2d(poses))

    def distances(self, pose: Vector, pairs: Indices | None = None) -> Vector:
        """The gaps of these pairs, or of all, in metres."""
        pairs = np.arange(len(self.pairs)) if pairs is None else pairs
        return self.sweep(pose).gaps(np.zeros_like(pairs), pairs).distance

    def floors_at(self, pose: Vector, wanted: Vector) -> Vector:
        """The wanted gaps, lowered to those of this pose where it has smaller ones."""
        close = self.sweep(pose).gaps_under(wanted)
        floors = wanted.copy()
        floors[close.pair] = close.distance
        return floors

    def touching(self, pose: Vector) -> list[str]:
        """Say in words what overlaps in this pose."""
        overlaps = self.sweep(pose).gaps_under(self.least_gaps - TOLERANCE)
        deepest_first = overlaps.pair[np.argsort(overlaps.distance)]
        return list(dict.fromkeys(self.describe(pair, 'touches') for pair in deepest_first))

    def contact_at_home(self) -> str:
        """Say what overlaps most deeply in the home pose, or nothing if that pose is clear."""
        touching = self.touching(self.robot.vector('home'))
        return f'in the home pose, {touching[0]}' if touching else ''

    def describe(self, pair: int, verb: str) -> str:
        first, second = int(self.pairs.first[pair]), int(self.pairs.second[pair])
        return f'{self.solids.name(first)} {verb} {self.solids.name(second)}'


def height_of_hand(
    robot: Embodiment, pose: Vector, edge: float | None, mounts: dict[str, Mount] | None = None
) -> float:
    """The height of the lowest point of a hand that is beyond the table's edge."""
    solids = Solids(robot, Workspace(mounts=mounts or {}))
    points = outlines(solids.model, solids.joint_map(pose))
    hands = np.vstack([points[solid] for solid in solids.robot if solids.is_hand(solid)])
    heights = hands[:, 2] if edge is None else hands[hands[:, 0] >= edge, 2]
    if not len(heights):
        raise UserError('no hand is over the surface: rest one on it, or type the height')
    return float(heights.min())
