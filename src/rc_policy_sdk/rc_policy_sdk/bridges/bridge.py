"""Converts an observation, asks a model, and converts its reply, whatever the protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from rc_core.backend import Frame
from rc_core.embodiment import Vector, load_embodiment
from rc_core.errors import UserError
from rc_core.hands import hands_of
from rc_core.wire import MAX_CHUNK_STEPS
from rc_policy_sdk.bridges.arrays import read_array
from rc_policy_sdk.policy import Chunk, Entry, Observation, Robot
from rc_policy_sdk.profiles.columns import Columns
from rc_policy_sdk.profiles.conversion import Resampler, fit_image
from rc_policy_sdk.profiles.diagnosis import GRIPPER_SCALE, Diagnosis, Reply
from rc_policy_sdk.profiles.profile import Profile
from rc_policy_sdk.profiles.translation import Translation


@dataclass(frozen=True, eq=False)
class Inputs:
    """Holds an observation under the model's names, and in its units."""

    source: Observation
    images: dict[str, Frame]
    positions: Vector  # laid out as an action is
    state: dict[str, Vector]  # as the profile divides it, if it does
    # With overlap: the actions that have not run yet, and how many of them will have run by the
    # time of the reply. Both are at the model's own rate.
    tail: Vector | None = None
    delay: int = 0

    @property
    def whole_state(self) -> Vector:
        return np.concatenate(list(self.state.values()) or [self.positions])


class Client(Protocol):
    """Asks a model for actions, in one protocol."""

    def reset(self) -> None:
        """Begin an episode."""

    def infer(self, inputs: Inputs) -> object:
        """A mapping with the profile's action keys, or else the actions themselves."""

    def close(self) -> None: ...


class Bridge:
    """Makes a policy of a client and a profile. It keeps its last exchange, for `check`."""

    def __init__(self, profile: Profile, client: Client) -> None:
        self.profile = profile
        self.sent: Inputs | None = None
        self.received: Vector | None = None
        self._client = client
        self._robot = load_embodiment(profile.embodiment)
        self._resampler = Resampler()

    def reset(self) -> None:
        self._resampler = Resampler()
        self._client.reset()

    def close(self) -> None:
        self._client.close()

    def __call__(self, observation: Observation) -> Chunk:
        self.sent = self.received = None
        profile, robot = self.profile, observation.robot
        if robot.joint_names != self._robot.joint_names:
            raise UserError(f"this site's {robot.embodiment} has other joints than the profile's")
        profile.check_rate(robot.control_rate)
        if profile.poses:
            self._check_hands(robot)
        translation = Translation(profile, observation, self._robot.step_share)
        self.sent = self._prepare(observation, translation)

        reply = self._client.infer(self.sent)
        done = False
        if isinstance(reply, Chunk):
            if reply.relative or reply.poses:
                raise UserError('with a profile, its action_space says what is relative or a pose')
            if reply.done and np.size(reply.actions) == 0:
                return reply
            done, reply = reply.done, reply.actions
        self.received = self._gather(reply, translation.columns)
        if not np.isfinite(self.received).all():
            raise UserError('the model returned a value that is not finite')
        # A failure here is not scored, as every trial in the wrong units would be.
        if observation.warm_up:
            reason = self._misfit(observation, self.received)
            if reason:
                raise UserError(f'the profile does not fit the model. Likely: {reason}')
        run = self.received[: profile.steps]
        resample = partial(
            self._resampler.resample, rate=profile.rate, control_rate=robot.control_rate
        )
        return Chunk(
            translation.to_robot(run, resample),
            relative=profile.relative,
            poses=profile.sends_poses,
            done=done and len(run) == len(self.received),
        )

    def _check_hands(self, robot: Robot) -> None:
        if not robot.hands:
            raise UserError(f"this site's {robot.embodiment} names no hand, so it cannot run poses")
        own = [(hand.name, hand.joints) for hand in hands_of(self._robot)]
        if [(hand.name, hand.joints) for hand in robot.hands] != own:
            raise UserError(f"this site's {robot.embodiment} has other hands than the profile's")

    def _misfit(self, observation: Observation, actions: Vector) -> str:
        replies = [Reply(observation.positions, actions, observation.poses)]
        gripper, hands = self.profile.gripper, observation.robot.hands
        diagnosis = Diagnosis(self._robot, self.profile, replies, hands)
        if reason := diagnosis.plain_mistake():
            return reason
        if not (gripper and diagnosis.gripper_may_be_a_fraction()):
            return ''
        # 0.9 of 100 is also a closed gripper. But shown 100, such a model does not start there.
        pose = np.where(
            self._robot.mask('gripper'), gripper.open > gripper.closed, observation.positions
        )
        opened = replace(observation, positions=pose)
        translation = Translation(self.profile, opened)
        reply = self._client.infer(self._prepare(opened, translation))
        if isinstance(reply, Chunk):
            if reply.done:
                return ''
            reply = reply.actions
        replies.append(Reply(pose, self._gather(reply, translation.columns), observation.poses))
        confirmed = Diagnosis(self._robot, self.profile, replies, hands).gripper_may_be_a_fraction()
        return GRIPPER_SCALE if confirmed else ''

    def _prepare(self, observation: Observation, translation: Translation) -> Inputs:
        profile = self.profile
        images = {
            key: fit_image(observation.images[camera], profile.image_format(key))
            for key, camera in profile.cameras.items()
        }
        state = {key: translation.state(parts) for key, parts in profile.state.items()}
        return Inputs(
            observation, images, translation.positions, state, translation.tail(), translation.delay
        )

    def _gather(self, reply: object, layout: Columns) -> Vector:
        """A row a step, in the order of `all` and still in the model's units."""
        wanted = self.profile.actions
        parts = reply if isinstance(reply, Mapping) else {next(iter(wanted)): reply}
        columns: dict[int, Vector] = {}
        for key, names in wanted.items():
            if key not in parts:
                raise UserError(f'the reply has no {key!r}, only {list(parts)!r:.500}')
            own = layout.find(names)
            array = read_array(parts[key])
            batch_of_one = array.ndim == 3 and len(array) == 1
            rows = np.atleast_2d(array[0] if batch_of_one else array)
            if rows.shape[1:] != (len(own),) or not 1 <= len(rows) <= MAX_CHUNK_STEPS:
                raise UserError(
                    f'{key!r} has shape {array.shape}, where the profile expects '
                    f'(steps, {len(own)}) with 1 to {MAX_CHUNK_STEPS} steps'
                )
            columns |= zip(own, rows.T, strict=True)
        if len({len(column) for column in columns.values()}) > 1:
            raise UserError(f'{", ".join(wanted)} differ in their number of steps')
        return np.column_stack([columns[column] for column in layout.own])


def flat_request(
    inputs: Inputs, profile: Profile, state_key: str, instruction_key: str
) -> dict[str, Any]:
    """The two keys are a protocol's usual ones, for a profile that names none."""
    images = inputs.images
    if profile.channels_first:
        images = {key: image.transpose(2, 0, 1) for key, image in images.items()}
    state = inputs.state or {state_key: inputs.positions}
    return {
        **profile.constants,
        **({profile.images_key: images} if profile.images_key else images),
        **{key: values.astype(np.float32) for key, values in state.items()},
        profile.instruction_key or instruction_key: inputs.source.instruction,
        **_overlap_fields(inputs, profile),
    }


def _overlap_fields(inputs: Inputs, profile: Profile) -> dict[str, Any]:
    fields: dict[str, Any] = {profile.delay_key: inputs.delay} if profile.delay_key else {}
    if profile.tail_key and inputs.tail is not None:
        # The last action fills it up, since zeros would draw the model toward the zero pose.
        rows = np.arange(profile.tail_steps or len(inputs.tail))
        fields[profile.tail_key] = inputs.tail.take(rows, axis=0, mode='clip').astype(np.float32)
    return fields


def bridge_entry(
    name: str, profile: Profile, connect: Callable[[], Client], weights: str = ''
) -> Entry:
    formats = [profile.image_format(key) for key in profile.cameras]
    sizes = [(image.height, image.width) for image in formats if image]
    largest = max((h for h, _ in sizes), default=0), max((w for _, w in sizes), default=0)
    return Entry(
        name,
        lambda: Bridge(profile, connect()),
        profile.digest(weights),
        embodiment=load_embodiment(profile.embodiment).name,
        cameras=tuple(dict.fromkeys(profile.cameras.values())),
        image_size=largest if sizes and all(formats) else None,
        action_space=profile.action_space,
    )
