"""Translates all that passes in one call: the state and the tail to a model, its actions back."""

import math
from collections.abc import Callable

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.poses import PoseLayout, make_pose
from rc_policy_sdk.policy import Observation
from rc_policy_sdk.profiles.conversion import Conversion, interpolate
from rc_policy_sdk.profiles.franka import POSES
from rc_policy_sdk.profiles.pose_conversion import PoseConversion
from rc_policy_sdk.profiles.profile import Parts, Profile


class Translation:
    """Joins a profile's conversions of joints and of poses, for one observation."""

    def __init__(self, profile: Profile, observation: Observation, step_share: float = 1.0) -> None:
        self._profile, self._observation = profile, observation
        robot = observation.robot
        self._joints = Conversion(profile, robot)
        self._layout = PoseLayout(robot.joint_names, robot.hands)
        self._poses = profile.poses and PoseConversion(
            profile.poses, robot.hands, observation.poses, step_share
        )
        self.columns = profile.columns(robot.joint_names, robot.hands)
        self._shown = self._joints.to_model(observation.positions)
        self._values = self.columns.join(
            self._shown, self._poses.state() if self._poses else np.empty(0)
        )

    @property
    def positions(self) -> Vector:
        """The measured state, laid out as an action is."""
        return self._values[self.columns.own]

    def state(self, parts: Parts) -> Vector:
        values: list[float] = []
        for part in parts:
            if not isinstance(part, str):
                values.append(part)
            elif part in POSES:
                values.extend(POSES[part](self._observation.positions))
            else:
                values.extend(self._values[self.columns.find([part])])
        return np.array(values)

    @property
    def delay(self) -> int:
        """The observation's delay, in the model's steps."""
        return self._model_steps(self._observation.delay)

    def tail(self) -> Vector | None:
        """The rows that have not run yet, as the model would return them now."""
        rows, profile = self._observation.tail, self._profile
        if rows is None or not len(rows):
            return None
        # A row is the target for the end of its step. Past the last, that one holds.
        own = np.arange(1, len(rows) + 1) / self._observation.robot.control_rate
        times = np.arange(1, self._model_steps(len(rows)) + 1) / profile.rate
        if not (self._poses and profile.sends_poses):
            return self._joints.actions_to_model(interpolate(rows, own, times))
        poses, others = self._resampled(
            *self._layout.split(rows), lambda rows: interpolate(rows, own, times)
        )
        joints = np.tile(self._observation.positions, (len(others), 1))
        joints[:, self._layout.others] = others
        convert = self._poses.steps_to_model if profile.relative else self._poses.targets_to_model
        return self.columns.join(self._joints.to_model(joints), convert(poses))[:, self.columns.own]

    def to_robot(self, actions: Vector, resample: Callable[[Vector], Vector]) -> Vector:
        """Give the rows of a chunk. `resample` takes rows from the model's rate to the robot's."""
        if not (self._poses and self._profile.sends_poses):
            return self._joints.to_robot(resample(actions))
        joints, values = self.columns.split(actions, self._shown)
        relative = self._profile.relative
        convert = self._poses.steps_to_robot if relative else self._poses.targets_to_robot
        poses, joints = self._resampled(convert(values), joints, resample)
        rows = self._layout.join(poses, self._joints.to_robot(joints)[:, self._layout.others])
        if fault := self._layout.fault(rows, relative):
            raise UserError(f'the reply cannot be run: {fault} (poses.lengths)')
        return rows

    def _model_steps(self, steps: int) -> int:
        return math.ceil(steps * self._profile.rate / self._observation.robot.control_rate - 1e-9)

    def _resampled(
        self, poses: Vector, joints: Vector, resample: Callable[[Vector], Vector]
    ) -> tuple[Vector, Vector]:
        """Turn the short way: angles wrap, and a quaternion and its negative are one rotation."""
        turns = poses[..., 3:]
        agree = (turns[1:] * turns[:-1]).sum(axis=-1, keepdims=True) >= 0
        aligned = poses.copy()
        aligned[1:, :, 3:] *= np.cumprod(np.where(agree, 1, -1), axis=0)
        poses, joints = self._layout.split(resample(self._layout.join(aligned, joints)))
        return make_pose(poses[..., :3], poses[..., 3:]), joints
