"""Finds the values that the parts of a profile's `state` and `actions` name."""

from collections.abc import Iterable, Sequence

import numpy as np

from rc_core.embodiment import Vector
from rc_core.models import unknown
from rc_core.poses import Hand, PoseLayout


class Columns:
    """Numbers a model's values: first each joint, and then each hand's pose.

    `own` lists those of an action, in the order that `all` stands for. That is the joints' order,
    and with actions that are poses, each hand's pose takes the place of its joints.
    """

    def __init__(
        self, joint_names: tuple[str, ...], hands: Sequence[Hand], pose_size: int, as_poses: bool
    ) -> None:
        self._joint_names = joint_names
        self.names = list(joint_names)
        self._of_hands: dict[str, list[int]] = {}
        for hand in hands:
            pose = list(range(len(self.names), len(self.names) + pose_size))
            self.names += [f'{hand.name}.position'] * 3 + [f'{hand.name}.rotation'] * len(pose[3:])
            self._of_hands[hand.name] = pose
            self._of_hands |= {f'{hand.name}.position': pose[:3], f'{hand.name}.rotation': pose[3:]}
        moved = hands if as_poses else ()
        places = {index: [index] for index in PoseLayout(joint_names, moved).others}
        for hand in moved:
            places[min(map(joint_names.index, hand.joints))] = self._of_hands[hand.name]
        self.own = [column for place in sorted(places) for column in places[place]]
        self._pose_shape = len(hands), pose_size

    def find(self, parts: Iterable[str | float]) -> list[int]:
        """Raises a ValueError for a part that names nothing."""
        return [column for part in parts for column in self._find(str(part))]

    def join(self, joints: Vector, poses: Vector) -> Vector:
        """Give all the values, from ... x joints and ... x hands x a pose's values."""
        return np.concatenate([joints, poses.reshape(*joints.shape[:-1], -1)], axis=-1)

    def split(self, actions: Vector, joints: Vector) -> tuple[Vector, Vector]:
        """Give the joints and the poses of rows of actions. `joints` fills in those they lack."""
        count = len(self._joint_names)
        values = np.zeros((len(actions), len(self.names)))
        values[:, :count] = joints
        values[:, self.own] = actions
        return values[:, :count], values[:, count:].reshape(len(actions), *self._pose_shape)

    def _find(self, part: str) -> list[int]:
        if part == 'all':
            return self.own
        if part in self._of_hands:
            return self._of_hands[part]
        ends, names = part.split('..', 1), self._joint_names
        for end in ends:
            if end not in names:
                raise ValueError(f'{part}: {unknown("joint", end, [*names, *self._of_hands])}')
        first, last = names.index(ends[0]), names.index(ends[-1])
        if first > last:
            raise ValueError(f'{part}: {ends[0]} comes after {ends[-1]}')
        return list(range(first, last + 1))
