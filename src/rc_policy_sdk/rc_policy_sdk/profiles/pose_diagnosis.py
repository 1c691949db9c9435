"""Finds what is wrong with the poses that a model returns, and the likely reason."""

from collections.abc import Iterator, Sequence

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.poses import IDENTITY, MAX_DISTANCE, MAX_SHIFT, Hand, step_between, to_rotation_vector
from rc_policy_sdk.profiles.pose_conversion import PoseConversion
from rc_policy_sdk.profiles.pose_format import METRES, PoseFormat
from rc_policy_sdk.profiles.rotations import ROTATIONS

# A first action that is further than this from the hand is a jump. DROID's operators led by 0.1 m.
_FAR = 0.12  # m
_TURNED = 0.5  # rad
_NOT_STEPS = 'absolute poses, taken for steps (action_space: cartesian_position)'


class PoseDiagnosis:
    """Finds faults in poses. A new scene may make a model jump, so most replies must agree."""

    def __init__(
        self,
        form: PoseFormat,
        hands: Sequence[Hand],
        relative: bool,
        replies: Sequence[tuple[Vector, Vector]],
    ) -> None:
        """A reply is the poses that were shown, and the model's steps x hands x values."""
        self._format, self._hands, self._relative, self._replies = form, hands, relative, replies
        self._all = np.concatenate([values for _, values in replies])

    def faults(self) -> Iterator[str]:
        if symptom := self._step_fault() if self._relative else self._jump(self._format):
            yield f'{symptom}. Likely: {self._misreading() or self._guess()}'

    def plain_mistake(self) -> str:
        """What no model with this profile would answer, even to a picture that means nothing."""
        if reason := self._misreading():
            return reason
        usual = np.abs(np.median(self._all, axis=0))  # so that one wild step proves nothing
        if self._format.shift_step:
            return self._guess() if usual.max() > 1.5 else ''
        metres = usual[:, :3].max() * METRES[self._format.lengths]
        return self._guess() if metres > (MAX_SHIFT if self._relative else MAX_DISTANCE) else ''

    def _jump(self, form: PoseFormat) -> str:
        """Say how far the first actions are from the hands, read as targets, if that is far."""
        try:
            firsts = [
                step_between(
                    seen, PoseConversion(form, self._hands, seen).targets_to_robot(rows[0])
                )
                for seen, rows in self._replies
            ]
        except UserError:
            return 'a rotation has no length'
        steps = np.array(firsts)
        shifts = np.median(np.linalg.norm(steps[..., :3], axis=-1), axis=0)
        turns = np.median(np.linalg.norm(to_rotation_vector(steps[..., 3:]), axis=-1), axis=0)
        for hand, shift, turn in zip(self._hands, shifts, turns, strict=True):
            if shift > _FAR or turn > _TURNED:
                return (
                    f'a jump from the current pose: {hand.name} starts {shift:.2f} m and '
                    f'{turn:.2f} rad away'
                )
        return ''

    def _step_fault(self) -> str:
        if not self._format.shift_step:
            # A step is a target that counts from the hand.
            return self._jump(self._format.model_copy(update={'frame': 'hand', 'tools': {}}))
        if (fastest := np.abs(self._all).max()) > 2:
            return f'a velocity is {fastest:.4g}, where -1 to 1 is expected'
        return ''

    def _misreading(self) -> str:
        """Another reading of the replies, if they start near the hands under it and not as is."""
        if self._relative:
            as_targets = self._format.model_copy(update={'frame': 'base'})
            return _NOT_STEPS if self._step_fault() and not self._jump(as_targets) else ''
        if self._jump(self._format):
            for key, value in self._other_readings():
                if not self._jump(self._format.model_copy(update={key: value})):
                    return self._reason(key, value)
        return ''

    def _other_readings(self) -> Iterator[tuple[str, str]]:
        form = self._format
        if form.frame == 'hand':
            # Any smaller unit would bring such a target near, and so proves nothing.
            yield 'frame', 'base'
            return
        yield from (('lengths', unit) for unit in METRES)
        yield from (('angles', unit) for unit in ('radians', 'degrees'))
        sizes = {name: other.size for name, other in ROTATIONS.items()}
        yield from (('rotation', name) for name in sizes if sizes[name] == form.form.size)
        if any(hand.base != IDENTITY for hand in self._hands):
            yield from (('origin', origin) for origin in ('robot', 'arm'))
        yield 'frame', 'hand'

    def _reason(self, key: str, value: str) -> str:
        if (key, value) == ('frame', 'hand'):
            return (
                'steps, or targets that count from the hand, taken for absolute poses '
                '(action_space: cartesian_velocity, or poses.frame: hand)'
            )
        return f'{value}, taken for {getattr(self._format, key)} (poses.{key}: {value})'

    def _guess(self) -> str:
        if self._format.shift_step:
            return 'absolute poses, or steps in their own units (no poses.shift_step)'
        if self._relative or self._format.frame == 'hand':
            return (
                'other units (poses.lengths, poses.angles), or velocities from -1 to 1 '
                '(cartesian_velocity, with poses.shift_step)'
            )
        if np.abs(self._all[..., :3]).max() * METRES[self._format.lengths] > MAX_DISTANCE:
            return 'other units (poses.lengths)'
        return (
            'another tool point (poses.tools) or rotation, or velocities taken for poses. If the '
            'model only starts from another pose, give that as --pose'
        )
