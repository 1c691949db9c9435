"""Converts between the poses of a site's hands and a model's, as a profile describes them."""

from collections.abc import Sequence

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.poses import (
    IDENTITY,
    Hand,
    between,
    capped,
    compose,
    inverse,
    make_pose,
    step_between,
    stepped,
)
from rc_policy_sdk.profiles.pose_format import METRES, PoseFormat, Tool
from rc_policy_sdk.profiles.rotations import from_roll_pitch_yaw

# As for a joint's velocity: three whole ranges past its end, the units must be wrong.
_FASTEST = 7


class PoseConversion:
    """Converts poses, as ... x hands x values. `seen` are the hands' poses in the observation."""

    def __init__(
        self, form: PoseFormat, hands: Sequence[Hand], seen: Vector, step_share: float = 1.0
    ) -> None:
        """`step_share` is how much of a step the arm covers before the next."""
        self._format, self._seen, self._step_share = form, seen, step_share
        tools = [form.tools.get(hand.name, Tool()) for hand in hands]
        turns = from_roll_pitch_yaw(np.array([tool.roll_pitch_yaw for tool in tools], np.float64))
        self._tools = make_pose([tool.position for tool in tools], turns)
        self._bases = np.array([hand.base if form.origin == 'arm' else IDENTITY for hand in hands])
        self._metres = METRES[form.lengths]
        self._radians = np.pi / 180 if form.form.in_angles and form.angles == 'degrees' else 1.0

    def state(self) -> Vector:
        return self._write(self._in_base(self._seen))

    def targets_to_robot(self, values: Vector) -> Vector:
        poses, now = self._read(values), self._in_base(self._seen)
        if self._format.frame == 'hand':
            poses = compose(now, poses)
        elif self._format.rotation == 'none':
            poses = make_pose(poses[..., :3], now[..., 3:])
        return self._of_hands(poses)

    def targets_to_model(self, poses: Vector) -> Vector:
        own = self._in_base(poses)
        if self._format.frame == 'hand':
            own = compose(inverse(self._in_base(self._seen)), own)
        return self._write(own)

    def steps_to_robot(self, values: Vector) -> Vector:
        """Each step starts where the hand is expected by then, which decides its axes."""
        take = compose if self._format.frame == 'hand' else stepped
        hands, steps = self._seen, []
        for step in self._read(self._unscaled(values)):
            end = self._of_hands(take(self._in_base(hands), step))
            steps.append(step_between(hands, end))
            hands = between(hands, end, self._step_share)
        return np.array(steps)

    def steps_to_model(self, steps: Vector) -> Vector:
        hands, own = self._seen, []
        for step in steps:
            end = stepped(hands, step)
            before, after = self._in_base(hands), self._in_base(end)
            in_hand = self._format.frame == 'hand'
            own.append(compose(inverse(before), after) if in_hand else step_between(before, after))
            hands = between(hands, end, self._step_share)
        values = self._write(np.array(own))
        values[..., :3] /= self._format.shift_step or 1
        values[..., 3:] /= self._format.turn_step or 1
        return values

    def _unscaled(self, values: Vector) -> Vector:
        """A velocity that is longer than 1 is shortened, and keeps its direction, as on DROID."""
        parts = [values[..., :3], values[..., 3:]]
        for index, step in enumerate((self._format.shift_step, self._format.turn_step)):
            if step is None:
                continue
            if (fastest := np.abs(parts[index]).max()) > _FASTEST:
                raise UserError(
                    f"a hand's velocity is {fastest:.4g}, where the profile expects -1 to 1: "
                    'its units must be wrong'
                )
            parts[index] = step * capped(parts[index], 1)
        return np.concatenate(parts, axis=-1)

    def _in_base(self, hands: Vector) -> Vector:
        """Give the tools' poses in the model's base frame."""
        return compose(inverse(self._bases), compose(hands, self._tools))

    def _of_hands(self, tools: Vector) -> Vector:
        return compose(self._bases, compose(tools, inverse(self._tools)))

    def _read(self, values: Vector) -> Vector:
        turn = self._format.form.read(values[..., 3:] * self._radians)
        return make_pose(values[..., :3] * self._metres, turn)

    def _write(self, poses: Vector) -> Vector:
        turn = self._format.form.write(poses[..., 3:]) / self._radians
        return np.concatenate([poses[..., :3] / self._metres, turn], axis=-1)
