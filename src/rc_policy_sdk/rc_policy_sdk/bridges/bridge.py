"""Converts an observation, asks a model, and converts its reply, whatever the protocol."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from rc_core.backend import Frame
from rc_core.embodiment import Vector, load_embodiment
from rc_core.errors import UserError
from rc_core.wire import MAX_CHUNK_STEPS
from rc_policy_sdk.bridges.arrays import read_array
from rc_policy_sdk.policy import Chunk, Entry, Observation, Robot
from rc_policy_sdk.profiles.conversion import Conversion, Resampler, fit_image
from rc_policy_sdk.profiles.diagnosis import GRIPPER_SCALE, Diagnosis, Reply
from rc_policy_sdk.profiles.profile import Profile, joint_indices


@dataclass(frozen=True, eq=False)
class Inputs:
    """Holds an observation under the model's names, and in its units."""

    source: Observation
    images: dict[str, Frame]
    positions: Vector
    state: dict[str, Vector]  # as the profile divides it, if it does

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
        conversion = Conversion(profile, robot)
        self.sent = self._prepare(observation, conversion)

        reply = self._client.infer(self.sent)
        done = False
        if isinstance(reply, Chunk):
            if reply.relative:
                raise UserError('with a profile, its action_space says what is relative')
            if reply.done and np.size(reply.actions) == 0:
                return reply
            done, reply = reply.done, reply.actions
        self.received = self._gather(reply, robot)
        if not np.isfinite(self.received).all():
            raise UserError('the model returned a value that is not finite')
        # A failure here is not scored, as every trial in the wrong units would be.
        if observation.warm_up:
            reason = self._misfit(observation, self.received, conversion)
            if reason:
                raise UserError(f'the profile does not fit the model. Likely: {reason}')
        run = self.received[: profile.steps]
        rows = self._resampler.resample(run, profile.rate, robot.control_rate)
        return Chunk(
            conversion.to_robot(rows),
            relative=profile.action_space == 'joint_velocity',
            done=done and len(run) == len(self.received),
        )

    def _misfit(self, observation: Observation, actions: Vector, conversion: Conversion) -> str:
        replies, gripper = [Reply(observation.positions, actions)], self.profile.gripper
        diagnosis = Diagnosis(self._robot, self.profile, replies)
        if reason := diagnosis.plain_mistake():
            return reason
        if not (gripper and diagnosis.gripper_may_be_a_fraction()):
            return ''
        # 0.9 of 100 is also a closed gripper. But shown 100, such a model does not start there.
        pose = np.where(
            self._robot.mask('gripper'), gripper.open > gripper.closed, observation.positions
        )
        reply = self._client.infer(self._prepare(replace(observation, positions=pose), conversion))
        if isinstance(reply, Chunk):
            if reply.done:
                return ''
            reply = reply.actions
        replies.append(Reply(pose, self._gather(reply, observation.robot)))
        confirmed = Diagnosis(self._robot, self.profile, replies).gripper_may_be_a_fraction()
        return GRIPPER_SCALE if confirmed else ''

    def _prepare(self, observation: Observation, conversion: Conversion) -> Inputs:
        profile, positions = self.profile, observation.positions
        images = {
            key: fit_image(observation.images[camera], profile.image_format(key))
            for key, camera in profile.cameras.items()
        }
        state = {key: conversion.state(parts, positions) for key, parts in profile.state.items()}
        return Inputs(observation, images, conversion.to_model(positions), state)

    def _gather(self, reply: object, robot: Robot) -> Vector:
        """Steps x joints, in the robot's order and still in the model's units."""
        wanted = self.profile.actions
        parts = reply if isinstance(reply, Mapping) else {next(iter(wanted)): reply}
        columns: dict[int, Vector] = {}
        for key, names in wanted.items():
            if key not in parts:
                raise UserError(f'the reply has no {key!r}, only {list(parts)!r:.500}')
            joints = joint_indices(names, robot.joint_names)
            array = read_array(parts[key])
            batch_of_one = array.ndim == 3 and len(array) == 1
            rows = np.atleast_2d(array[0] if batch_of_one else array)
            if rows.shape[1:] != (len(joints),) or not 1 <= len(rows) <= MAX_CHUNK_STEPS:
                raise UserError(
                    f'{key!r} has shape {array.shape}, where the profile expects '
                    f'(steps, {len(joints)}) with 1 to {MAX_CHUNK_STEPS} steps'
                )
            columns |= zip(joints, rows.T, strict=True)
        if len({len(column) for column in columns.values()}) > 1:
            raise UserError(f'{", ".join(wanted)} differ in their number of steps')
        return np.column_stack([columns[joint] for joint in sorted(columns)])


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
    }


def bridge_entry(
    name: str, profile: Profile, connect: Callable[[], Client], weights: str = ''
) -> Entry:
    """A profile changes what a model does, so it is part of the revision, as `weights` are."""
    settings = profile.model_dump_json(exclude_defaults=True)
    formats = [profile.image_format(key) for key in profile.cameras]
    sizes = [(image.height, image.width) for image in formats if image]
    largest = max((h for h, _ in sizes), default=0), max((w for _, w in sizes), default=0)
    return Entry(
        name,
        lambda: Bridge(profile, connect()),
        hashlib.sha256((weights + settings).encode()).hexdigest()[:8],
        embodiment=load_embodiment(profile.embodiment).name,
        cameras=tuple(dict.fromkeys(profile.cameras.values())),
        image_size=largest if sizes and all(formats) else None,
        action_space=profile.action_space,
    )
