"""Checks every message that passes through the relay, and rebuilds it field by field."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from rc_arena.records import Draw
from rc_core.embodiment import Kind
from rc_core.errors import UserError
from rc_core.models import Identifier, Model, parse
from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import Key
from rc_core.wire import (
    MAX_CHUNK_STEPS,
    MAX_IMAGE_SIDE,
    decode_frame,
    encode_frame,
    reduction,
    warm_up_frame,
)


class BadChunkError(Exception):
    """Says why a policy's answer was refused.

    The text is for the policy's team and the ledger, and never for a site.
    """


class _Joint(Model):
    name: Identifier
    kind: Kind
    lower: float
    upper: float
    home: float
    calibrated_lower: float
    calibrated_upper: float
    max_speed: Annotated[float, Field(ge=0)]
    max_acceleration: Annotated[float, Field(ge=0)]


class _Camera(Model):
    name: Identifier
    width: Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]
    height: Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]


class _Robot(Model):
    embodiment: Identifier
    control_rate: Annotated[float, Field(gt=0)]
    joints: Annotated[tuple[_Joint, ...], Field(min_length=1, max_length=64)]
    cameras: Annotated[tuple[_Camera, ...], Field(max_length=8)]


class _Open(Model):
    rollout_id: Key
    robot: _Robot


def checked_robot(opening: site_pb2.FromSite.Open, draw: Draw) -> robot_pb2.Robot:
    """Held against the site's claim: held against the policy, a refusal would differ by policy."""
    robot, site, budget = parse(_Open, opening).robot, draw.site, draw.budget
    task = draw.assignment.task
    if task.card and task.timeout_steps != task.card.timeout_steps(robot.control_rate):
        raise UserError("the trial was claimed with another timeout than its card's")
    if robot.embodiment != site.embodiment:
        raise UserError(f'the pair was claimed for the embodiment {site.embodiment}')
    if missing := set(site.cameras) - {camera.name for camera in robot.cameras}:
        raise UserError(f'the pair was claimed with the camera {min(missing)}, which is missing')
    checked = robot_pb2.Robot(**robot.model_dump())
    for camera in checked.cameras:
        factor = reduction(camera.height, camera.width, (budget.image_height, budget.image_width))
        camera.height //= factor
        camera.width //= factor
    return checked


def checked_observation(
    observation: robot_pb2.Observation, robot: robot_pb2.Robot, call: int
) -> robot_pb2.Observation:
    """A site's mistake must not reach the policy, which would be blamed for failing on it."""
    positions = observation.positions
    if len(positions) != len(robot.joints) or not all(map(math.isfinite, positions)):
        raise UserError('an observation needs one finite position for each joint')
    if sorted(i.camera for i in observation.images) != sorted(c.name for c in robot.cameras):
        raise UserError('an observation needs one image from each camera')
    images = [robot_pb2.Image(camera=i.camera, jpeg=i.jpeg) for i in observation.images]
    return robot_pb2.Observation(
        call=call, step=observation.step, positions=positions, images=images
    )


def decodable(images: Sequence[robot_pb2.Image]) -> bool:
    """Too slow for every call, so it is asked only when a policy has failed."""
    try:
        for image in images:
            decode_frame(image.jpeg)
    except ValueError:
        return False
    return True


def checked_chunk(chunk: robot_pb2.Chunk, joints: int, call: int) -> robot_pb2.Chunk:
    count = len(chunk.values)
    if chunk.mode not in robot_pb2.Chunk.Mode.values():
        raise BadChunkError(f'a chunk had the unknown mode {chunk.mode}')
    if count % joints:
        raise BadChunkError(f'a chunk had {count} values, which is not rows of {joints} joints')
    if count > MAX_CHUNK_STEPS * joints:
        raise BadChunkError(f'a chunk had {count // joints} rows; the limit is {MAX_CHUNK_STEPS}')
    if not count and not chunk.done:
        raise BadChunkError('a chunk had no rows, and was not done')
    if not all(map(math.isfinite, chunk.values)):
        raise BadChunkError('a chunk had a value that is not finite')
    return robot_pb2.Chunk(call=call, mode=chunk.mode, values=chunk.values, done=chunk.done)


def synthetic_observation(robot: robot_pb2.Robot) -> robot_pb2.Observation:
    """The robot at home, seen by cameras of the true sizes. Nothing in it comes from the task."""
    return robot_pb2.Observation(
        positions=[joint.home for joint in robot.joints],
        images=[
            robot_pb2.Image(camera=camera.name, jpeg=_gradient(camera.width, camera.height))
            for camera in robot.cameras
        ],
    )


@lru_cache(maxsize=16)
def _gradient(width: int, height: int) -> bytes:
    return encode_frame(warm_up_frame(height, width))
