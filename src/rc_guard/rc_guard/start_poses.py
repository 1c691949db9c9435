"""Decides whether a robot may start from a pose, and how it gets there.

An arm such as the SO-101 is folded until it lies on itself and on the table. Its solids, which are
larger than its parts, then overlap. Only the slow move to that start pose may lead into them.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.start_pose import pose_vector
from rc_guard.guard import TOLERANCE, Guard
from rc_guard.paths import find_path

# A folded arm has each joint this many radians from its `park` position, at most.
_FOLDED = 0.4
# Metres by which its solids may then overlap. Those of a hand fit more closely than a link's.
_LINKS_OVERLAP, _HAND_OVERLAP = 0.01, 0.003
_MOST_LIFT = 0.2  # rad by which a joint may stop short, so that the arm presses on nothing
_POSES_OF_A_FOLD = 21  # that are checked, from a folded pose to the parked one


@dataclass(frozen=True)
class Start:
    """Holds where the robot goes for one start pose, and the guard of that move."""

    goal: Vector  # the pose itself, unless a folded arm must stop short of it
    guard: Guard | None = None
    approach: Vector | None = None  # of a folded arm: the clear pose from which it folds


def plan_start(guard: Guard | None, limited: Embodiment, pose: Vector) -> Start:
    """Raise a UserError unless the pose is within the site's limits, and clear."""
    pose_vector(limited, dict(zip(limited.joint_names, pose, strict=True)))
    if guard is None or np.array_equal(pose, guard.robot.vector('home')):
        return Start(pose, guard)
    body = guard.constraint == 'body'
    floors = guard.clearance - guard.sink
    if limited.rests_on_itself:
        floors = np.where(body, guard.least_gaps, floors)
    approach = _unfolded(limited, pose) if guard.touching(pose) else None
    last_leg = pose[None]
    if approach is not None:
        _require(guard, approach, guard.least_gaps)
        floors = np.where(body, -_overlaps(guard), floors)
        last_leg = _line(_folded_as_far_as_fits(guard, pose, approach, floors), approach)
    kept = guard.clearance
    for each in last_leg:
        _require(guard, each, floors)
        kept = guard.floors_at(each, kept)
    eased = copy.copy(guard)
    eased.clearance = np.where(body, kept, guard.clearance)
    eased.least_gaps = np.minimum(eased.clearance - guard.sink, 0)
    return Start(last_leg[0], eased, approach)


def path_to_start(
    guard: Guard, limited: Embodiment, pose: Vector, start: Start, came_by: Sequence[Vector]
) -> list[Vector]:
    """Find the way from this pose. Only its last leg may lead into a folded arm's overlap."""
    if start.approach is None:
        return find_path(guard, limited, pose, start.goal, came_by)
    return [*find_path(guard, limited, pose, start.approach, came_by), start.goal]


def _unfolded(robot: Embodiment, pose: Vector) -> Vector | None:
    """Return a folded pose with the folding joints as they are when parked, or else None."""
    folding = np.array([joint.park is not None for joint in robot.joints])
    parked = np.where(folding, robot.parking_pose, pose)
    return parked if robot.rests_on_itself and np.abs(parked - pose).max() <= _FOLDED else None


def _line(folded: Vector, parked: Vector) -> Vector:
    return np.linspace(folded, parked, _POSES_OF_A_FOLD)


def _overlaps(guard: Guard) -> Vector:
    """Return how deep each pair of a folded arm's solids may overlap."""
    hands = list(filter(guard.solids.is_hand, guard.solids.robot))
    with_a_hand = np.isin(guard.pairs.first, hands) | np.isin(guard.pairs.second, hands)
    return np.where(with_a_hand, _HAND_OVERLAP, _LINKS_OVERLAP)


def _folded_as_far_as_fits(guard: Guard, pose: Vector, parked: Vector, floors: Vector) -> Vector:
    """Unfold until the floors hold and the hand is off the surface, if a little is enough."""
    line = _line(pose, parked)
    line = line[np.abs(line - pose).max(axis=1) <= _MOST_LIFT]
    floors = np.where(guard.constraint == 'surface', guard.clearance, floors)
    return next((each for each in line if not _worst(guard, each, floors)), pose)


def _worst(guard: Guard, pose: Vector, floors: Vector) -> str:
    gaps = guard.sweep(pose).gaps_under(floors - TOLERANCE)
    if not len(gaps.pair):
        return ''
    deepest = np.argmin(gaps.distance)
    verb = 'touches' if gaps.distance[deepest] < 0 else 'is too close to'
    return guard.describe(gaps.pair[deepest], verb)


def _require(guard: Guard, pose: Vector, floors: Vector) -> None:
    if contact := _worst(guard, pose, floors):
        raise UserError(f'in the start pose, {contact}')
