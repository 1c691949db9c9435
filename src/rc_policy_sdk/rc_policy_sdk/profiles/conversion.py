"""Converts between a robot's values and a model's, as a profile describes them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rc_core.backend import Frame
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_policy_sdk.policy import Robot
from rc_policy_sdk.profiles.profile import ImageFormat, Profile

# Models overshoot, and their own clients clip. But clipping a value that is this many whole
# ranges out would hide a mistake in units from the safety monitor.
_MOST_OVERSHOOT = 3


class Conversion:
    """Converts positions and actions. For each joint, model = scale x robot + shift."""

    def __init__(self, profile: Profile, robot: Robot) -> None:
        self._profile = profile
        self._names = names = robot.joint_names
        kinds = np.array(robot.kinds)
        angles = np.isin(kinds, ('arm', 'finger'))
        self._grippers = kinds == 'gripper'
        self._steps = (kinds == 'arm') & (profile.action_space == 'joint_velocity')
        self._scale, self._shift = np.ones(len(names)), np.zeros(len(names))
        self._low, self._high = np.full(len(names), -np.inf), np.full(len(names), np.inf)

        if profile.units == 'degrees':
            self._scale[angles] = 180 / np.pi
        elif profile.units == 'percent':
            lower, upper = _travel(robot, angles)
            self._scale[angles] = 200 / (upper - lower)
            self._shift[angles] = -100 * (upper + lower) / (upper - lower)
            self._low[angles], self._high[angles] = -100, 100
        signs = np.array([profile.signs.get(name, 1) for name in names])
        offsets = np.array([profile.offsets.get(name, 0.0) for name in names])
        self._scale *= signs
        self._shift = self._shift * signs + offsets
        self._low += offsets
        self._high += offsets
        if gripper := profile.gripper:
            self._scale[self._grippers] = gripper.open - gripper.closed
            self._shift[self._grippers] = gripper.closed
            ends = sorted((gripper.closed, gripper.open))
            self._low[self._grippers], self._high[self._grippers] = ends

    def to_model(self, positions: Vector) -> Vector:
        return np.asarray(np.clip(self._scale * positions + self._shift, self._low, self._high))

    def actions_to_model(self, rows: Vector) -> Vector:
        velocities = rows * self._scale / (self._profile.velocity_step or 1)
        return np.where(self._steps, velocities, self.to_model(rows))

    def to_robot(self, actions: Vector) -> Vector:
        """Rows of positions; for joint_velocity, the arm's values are steps."""
        low, high = np.where(self._steps, -1, self._low), np.where(self._steps, 1, self._high)
        clipped = np.clip(actions, low, high)
        far_out = np.abs(actions - clipped) > _MOST_OVERSHOOT * (high - low)
        if far_out.any():
            row, joint = np.argwhere(far_out)[0]
            raise UserError(
                f'{self._names[joint]} is {actions[row, joint]:.4g}, where the profile expects '
                f'{low[joint]:g} to {high[joint]:g}: its units must be wrong'
            )
        gripper = self._profile.gripper
        if gripper and gripper.threshold is not None:
            ends = np.where(clipped > gripper.threshold, high, low)
            clipped = np.where(self._grippers, ends, clipped)
        return self.unclipped(clipped)

    def unclipped(self, actions: Vector) -> Vector:
        steps = actions * (self._profile.velocity_step or 0)
        return np.asarray(np.where(self._steps, steps, actions - self._shift) / self._scale)


def _travel(robot: Robot, joints: NDArray[np.bool_]) -> tuple[Vector, Vector]:
    lower, upper = robot.calibrated_lower, robot.calibrated_upper
    if lower is None or upper is None or (upper <= lower)[joints].any():
        raise UserError(
            "units of percent depend on each arm's calibrated travel, which this site does not give"
        )
    return lower[joints], upper[joints]


class Resampler:
    """Stretches one episode's chunks from the model's rate to the robot's."""

    def __init__(self) -> None:
        self._owed = 0.0  # of a step: rounding each chunk alone would change the speed

    def resample(self, rows: Vector, rate: float, control_rate: float) -> Vector:
        if rate == control_rate:
            return rows
        duration = len(rows) * control_rate / rate
        if duration < 1:
            raise UserError(
                f'{len(rows)} steps at {rate:g} Hz are less than one of the robot, '
                f'at {control_rate:g} Hz'
            )
        count = int(duration + self._owed + 0.5)
        self._owed += duration - count
        # A row is the target for the end of its step.
        own = np.arange(1, len(rows) + 1) / len(rows)
        return interpolate(rows, own, np.arange(1, count + 1) / count)


def interpolate(rows: Vector, own_times: Vector, times: Vector) -> Vector:
    return np.column_stack([np.interp(times, own_times, column) for column in rows.T])


def fit_image(frame: Frame, image: ImageFormat | None) -> Frame:
    """Padding is black and centred, and gives the same pixels as openpi's."""
    height, width, _ = frame.shape
    if image is None or (width, height) == (image.width, image.height):
        return frame
    size = image.width, image.height
    if image.fit == 'pad':
        ratio = max(width / image.width, height / image.height)
        size = max(1, int(width / ratio)), max(1, int(height / ratio))
    canvas = Image.new('RGB', (image.width, image.height))
    corner = (image.width - size[0]) // 2, (image.height - size[1]) // 2
    canvas.paste(Image.fromarray(frame).resize(size, Image.Resampling.BILINEAR), corner)
    return np.array(canvas)
