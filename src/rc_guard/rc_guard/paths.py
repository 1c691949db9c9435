"""Finds a clear path between two poses, as straight lines in joint space."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import lsq_linear

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.pushes import Mask
from rc_guard.guard import TOLERANCE, Guard

# A path keeps this many metres more than each clearance, so that the guard lets it be followed.
_ROOMY, _TIGHT = 0.008, 0.002
_RESOLUTION = 0.03  # rad between the poses that are checked
_BATCH = 12
_MOST_BATCHES = 1000  # for each way of searching, which then takes under half a second
_RETREAT_STEPS = 20
_RETREAT_STEP = 0.03  # rad
_RETREAT_GAIN = 0.003  # m by which each move tries to open each gap
_RETREAT_DAMPING = 0.02  # m of shortfall that count as much as a radian of movement
_UNDER_THE_TOP = 0.01  # m
_BRANCH_LENGTH = 0.8  # rad

NO_PATH = 'there is no clear path'  # how each NoPathError's message starts


class NoPathError(UserError):
    """Says what blocks the way between two poses."""

    def __init__(self, obstacle: str) -> None:
        super().__init__(f'{NO_PATH}: {obstacle}')


def find_path(
    guard: Guard, limited: Embodiment, start: Vector, goal: Vector, came_by: Sequence[Vector] = ()
) -> list[Vector]:
    """The poses from start to goal, within the limits. The same question gets the same path.

    `came_by` is a guarded path that ended at the start, which is retraced if no other is found.
    An arm whose start is exactly its goal stays still.
    """
    if touching := guard.touching(goal):
        raise NoPathError(f'at its end, {touching[0]}')
    if guard.solids.surface_has_edge:
        # The nearest way out of the surface's solid could lead up through the table's top.
        deep = np.where(guard.constraint == 'surface', -_UNDER_THE_TOP, -np.inf)
        if len(under := guard.sweep(start).gaps_under(deep).pair):
            raise NoPathError(guard.describe(under[0], 'is under'))
    return _Search(guard, limited, start, goal).path(came_by)


def check_path(guard: Guard, path: list[Vector]) -> None:
    """Raise NoPathError if the path leads into something, or deeper in than it starts."""
    floors = guard.floors_at(path[0], guard.least_gaps) - 4 * TOLERANCE
    for start, end in pairwise(path):
        if obstacle := _first_obstacle(guard, _line(start, end), floors):
            raise NoPathError(obstacle)


def _line(start: Vector, end: Vector) -> Vector:
    count = max(math.ceil(np.max(np.abs(end - start)) / _RESOLUTION), 1)
    return np.linspace(start, end, count + 1)[1:]


def _first_obstacle(guard: Guard, poses: Vector, floors: Vector) -> str:
    gaps = guard.sweep(poses).gaps_under(floors)
    return guard.describe(gaps.pair[0], 'would hit') if len(gaps.pair) else ''


class _Tree:
    """Holds the poses that a search has reached from one end, each with its parent."""

    def __init__(self, root: Vector) -> None:
        self.poses = [root]
        self._parents = [-1]

    def nearest(self, pose: Vector, weights: Vector) -> int:
        return int(np.argmin((np.array(self.poses) - pose) ** 2 @ weights))

    def add(self, pose: Vector, parent: int) -> int:
        self.poses.append(pose)
        self._parents.append(parent)
        return len(self.poses) - 1

    def way_to_root(self, node: int) -> list[Vector]:
        way = []
        while node >= 0:
            way.append(self.poses[node])
            node = self._parents[node]
        return way


class _Search:
    """Tries the straight line, and then RRT-Connect (Kuffner and LaValle, 2000)."""

    def __init__(self, guard: Guard, limited: Embodiment, start: Vector, goal: Vector) -> None:
        self._guard = guard
        self._start, self._goal = start, goal
        # A joint found outside its limits may come back, and go no further out.
        self._lower = np.minimum(limited.vector('lower'), start)
        self._upper = np.maximum(limited.vector('upper'), start)
        self._arm = limited.mask('arm')
        hands = list(filter(guard.solids.is_hand, guard.solids.robot))
        arms = np.unique(guard.solids.arm_joints[hands], axis=0)
        self._trunk = arms.sum(axis=0) > 1
        for joints in arms:
            if np.array_equal(start[joints], goal[joints]):
                self._arm &= ~joints
        self._floors = guard.clearance
        self._random = np.random.default_rng(0)
        self._batches = 0

    def path(self, came_by: Sequence[Vector]) -> list[Vector]:
        # First away from whatever it is close to, so that nothing is scraped along.
        roomy = self._guard.clearance + _ROOMY
        way_out = self._retreat(self._start, self._guard.floors_at(self._goal, roomy))
        self._keep_gaps(_TIGHT, way_out[-1], self._goal)
        obstacle = self._obstacle(way_out[-1], self._goal)
        if not obstacle:
            return [*way_out, self._goal]
        way_in = self._retreat(self._goal, roomy)[::-1]
        # Nobody expects a trunk to swing, so it does only if nothing else will do.
        limbs = self._arm & ~self._trunk
        for extra, wandering in ((_ROOMY, limbs), (_TIGHT, limbs), (_TIGHT, self._arm)):
            self._keep_gaps(extra, way_out[-1], way_in[0])
            if detour := self._connect(way_out[-1], way_in[0], wandering):
                return [*way_out[:-1], *self._straightened(self._shortened(detour)), *way_in[1:]]
        if way_back := self._retraced(came_by):
            return way_back
        raise NoPathError(f'{obstacle}, and no way round was found')

    def _keep_gaps(self, extra: float, start: Vector, goal: Vector) -> None:
        guard = self._guard
        floors = guard.floors_at(goal, guard.floors_at(start, guard.clearance + extra))
        self._floors = floors - TOLERANCE

    def _retraced(self, came_by: Sequence[Vector]) -> list[Vector]:
        """Back the way it came, as far as the first pose from which the goal is in a clear line."""
        way = [self._start, *reversed(came_by)]
        stride = math.ceil(len(way) / _MOST_BATCHES)
        for last in [*range(stride, len(way), stride), len(way) - 1]:
            self._keep_gaps(0, way[last], self._goal)
            if not self._obstacle(way[last], self._goal):
                return [*way[: last + 1], self._goal]
        return []

    def _retreat(self, pose: Vector, wanted: Vector) -> list[Vector]:
        """Small moves that open the gaps to the wanted ones, as far as that can be done."""
        guard, way = self._guard, [pose]
        # No gap is opened at the cost of another's margin, which a sagging arm needs.
        tight = guard.clearance + _TIGHT
        floors = guard.floors_at(pose, tight)
        for _ in range(_RETREAT_STEPS if self._arm.any() else 0):
            sweep = guard.sweep(pose)
            gaps = sweep.gaps_under(wanted + _ROOMY / 2)
            lacking = wanted[gaps.pair] - gaps.distance
            if not (lacking > 2 * TOLERANCE).any():
                break
            opening = (gaps.normal[:, None] @ sweep.jacobians(gaps)[0])[:, 0]
            # The same aim for all, or a large shortfall would be made up at a small gap's cost.
            move = self._opening_move(pose, opening, np.minimum(lacking, _RETREAT_GAIN))
            if np.abs(move).max() < 1e-3 or _first_obstacle(guard, pose + move, floors - TOLERANCE):
                break
            pose = pose + move
            floors = np.maximum(floors, guard.floors_at(pose, tight))
            way.append(pose)
        return way

    def _opening_move(self, pose: Vector, opening: Vector, lacking: Vector) -> Vector:
        """The small move of the arm's joints that leaves the least shortfall, by least squares."""
        joints, gaps = int(self._arm.sum()), len(lacking)
        # Each gap has a free variable for what it gains beyond its shortfall.
        system = np.block(
            [
                [opening[:, self._arm], -np.eye(gaps)],
                [_RETREAT_DAMPING * np.eye(joints), np.zeros((joints, gaps))],
            ]
        )
        lowest = np.maximum(self._lower - pose, -_RETREAT_STEP)[self._arm]
        highest = np.minimum(self._upper - pose, _RETREAT_STEP)[self._arm]
        bounds = np.r_[lowest, np.zeros(gaps)], np.r_[highest, np.full(gaps, np.inf)]
        solution = lsq_linear(system, np.r_[lacking, np.zeros(joints)], bounds, method='bvls')
        move = np.zeros_like(pose)
        move[self._arm] = solution.x[:joints]
        return move

    def _obstacle(self, start: Vector, end: Vector) -> str:
        poses = _line(start, end)
        # Each batch is spread over the whole line, so that a blocked one is soon found out.
        batches = math.ceil(len(poses) / _BATCH)
        for first in range(batches):
            self._batches += 1
            if obstacle := _first_obstacle(self._guard, poses[first::batches], self._floors):
                return obstacle
        return ''

    def _connect(self, start: Vector, goal: Vector, wandering: Mask) -> list[Vector]:
        trees = [_Tree(start), _Tree(goal)]
        weights = np.where(self._arm, 1.0, 0.1)
        turn = self._batches = 0
        while self._batches < _MOST_BATCHES:
            tree, other = trees[turn], trees[1 - turn]
            parent, pose = self._branch(tree, other.poses[0], wandering, weights)
            if not self._obstacle(tree.poses[parent], pose):
                node = tree.add(pose, parent)
                for meeting in dict.fromkeys([0, other.nearest(pose, weights)]):
                    if not self._obstacle(pose, other.poses[meeting]):
                        way = tree.way_to_root(node)[::-1] + other.way_to_root(meeting)
                        return way[::-1] if turn else way
            turn = 1 - turn
        return []

    def _branch(
        self, tree: _Tree, far_end: Vector, wandering: Mask, weights: Vector
    ) -> tuple[int, Vector]:
        """A node of the tree, and a pose to try from it. The other joints head for the far end."""
        random = self._random
        anywhere = np.where(wandering, random.uniform(self._lower, self._upper), far_end)
        if random.random() < 0.5:
            # Among many joints, moving only some finds more gaps than moving all.
            parent = int(random.integers(len(tree.poses)))
            aim = far_end if random.random() < 0.5 else anywhere
            moves = random.random(len(aim)) < random.uniform(0.1, 0.7)
            aim = np.where(moves, aim, tree.poses[parent])
        else:
            parent, aim = tree.nearest(anywhere, weights), anywhere
        move = aim - tree.poses[parent]
        length = _BRANCH_LENGTH * random.uniform(0.2, 1.5)
        return parent, tree.poses[parent] + move * length / max(np.abs(move).max(), length)

    def _shortened(self, path: list[Vector]) -> list[Vector]:
        short, index = [path[0]], 0
        while index < len(path) - 1:
            reach = len(path) - 1
            while reach > index + 1 and self._obstacle(path[index], path[reach]):
                reach -= 1
            index = reach
            short.append(path[index])
        return short

    def _straightened(self, path: list[Vector]) -> list[Vector]:
        """Take back as much of each joint's swing out and back as is not needed, largest first."""
        self._batches = 0
        for index in range(1, len(path) - 1):
            before, after = path[index - 1], path[index + 1]
            direct = np.clip(path[index], np.minimum(before, after), np.maximum(before, after))
            swing = path[index] - direct
            for joint in np.argsort(-np.abs(swing)):
                for share in (1.0, 0.5):
                    if abs(swing[joint]) < 3 * _RESOLUTION or self._batches > _MOST_BATCHES / 2:
                        break
                    pose = path[index].copy()
                    pose[joint] -= share * swing[joint]
                    if not (self._obstacle(before, pose) or self._obstacle(pose, after)):
                        path[index] = pose
                        break
        return path
