"""Checks every message that passes through the relay, and rebuilds it field by field."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated

import numpy as np
import simplejpeg
from pydantic import Field

from rc_arena.errors import describe
from rc_arena.records import Budget, Draw
from rc_core.embodiment import Kind, Vector, load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.hands import hands_of
from rc_core.models import Identifier, Model, parse
from rc_core.poses import POSE_SIZE, Hand, PoseLayout, step_between, to_rotation_vector
from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import Key
from rc_core.wire import (
    MAX_CHUNK_STEPS,
    MAX_IMAGE_SIDE,
    POSE_MODES,
    WARM_UP_DELAY,
    decode_frame,
    encode_frame,
    pose_layout,
    reduction,
    row_width,
    warm_up_frame,
)

LEAST_MOTION = 0.1  # radians
LEAST_SHIFT = 0.02  # metres, which is about as much at a hand
# In radians or metres. An honest reading passes its joint's limits by about 0.2 at most.
MAX_OVERSHOOT = math.pi
MAX_POSITION = 10_000.0  # whatever limits a site declares

_ONE_POSE = PoseLayout((), [Hand('hand', ())])
_log = logging.getLogger('rc_arena')


class BadChunkError(Exception):
    """Says why a policy's answer was refused.

    The text is for the policy's team and the ledger, and never for a site.
    """


class _Joint(Model):
    """Validates one joint of a site's robot."""

    name: Identifier
    kind: Kind
    lower: float
    upper: float
    home: Annotated[float, Field(ge=-MAX_POSITION, le=MAX_POSITION)]
    calibrated_lower: float
    calibrated_upper: float
    max_speed: Annotated[float, Field(ge=0)]
    max_acceleration: Annotated[float, Field(ge=0)]


class _Camera(Model):
    """Validates one camera of a site's robot."""

    name: Identifier
    width: Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]
    height: Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]


class _Hand(Model):
    """Validates one hand of a site's robot."""

    name: Identifier
    joints: Annotated[tuple[Identifier, ...], Field(min_length=1, max_length=64)]
    home: Annotated[tuple[float, ...], Field(min_length=POSE_SIZE, max_length=POSE_SIZE)]
    base: Annotated[tuple[float, ...], Field(min_length=POSE_SIZE, max_length=POSE_SIZE)]


class _Robot(Model):
    """Validates a site's description of its robot."""

    embodiment: Identifier
    control_rate: Annotated[float, Field(gt=0, le=10_000)]
    joints: Annotated[tuple[_Joint, ...], Field(min_length=1, max_length=64)]
    cameras: Annotated[tuple[_Camera, ...], Field(max_length=8)]
    hands: Annotated[tuple[_Hand, ...], Field(max_length=8)]


class _Open(Model):
    """Validates the message with which a site opens a rollout."""

    rollout_id: Key
    robot: _Robot


@contextmanager
def _blaming_the_site() -> Iterator[None]:
    """Make any error on a site's message the site's own, or it could pass for the arena's."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # noqa: BLE001
        _log.error("A site's message could not be read: %s", describe(error))
        raise UserError('the arena could not read what this site sent') from None


@_blaming_the_site()
def checked_robot(opening: site_pb2.FromSite.Open, budget: Budget) -> robot_pb2.Robot:
    """Return the robot as a policy is told of it, with its frames at the size that they travel."""
    robot = robot_pb2.Robot(**parse(_Open, opening).robot.model_dump())
    for camera in robot.cameras:
        factor = reduction(camera.height, camera.width, (budget.image_height, budget.image_width))
        camera.height //= factor
        camera.width //= factor
    listed = [name for hand in robot.hands for name in hand.joints]
    arm = {joint.name for joint in robot.joints if joint.kind == 'arm'}
    if len(arm.intersection(listed)) != len(listed):
        raise UserError("a hand's joints must be arm joints, and no other hand's")
    for hand in robot.hands:
        _check_poses([*hand.home, *hand.base], 2)
    return robot


def _check_poses(values: Sequence[float], count: int) -> None:
    if len(values) != count * POSE_SIZE or _ONE_POSE.fault(
        np.reshape(list(values), (count, POSE_SIZE)), steps=False
    ):
        raise UserError('each hand needs a pose, in metres and with a unit quaternion')


@_blaming_the_site()
def check_against_claim(robot: robot_pb2.Robot, draw: Draw) -> None:
    """Refuse a robot that is not the claimed one.

    It is never held against the policy's needs, or a refusal would tell which policy it is.
    """
    site, task = draw.site, draw.assignment.task
    task.check_robot(robot.control_rate, {joint.name: joint.home for joint in robot.joints})
    if robot.embodiment != site.embodiment:
        raise UserError(f'the pair was claimed for the embodiment {site.embodiment}')
    if missing := set(site.cameras) - {camera.name for camera in robot.cameras}:
        raise UserError(f'the pair was claimed with the camera {min(missing)}, which is missing')
    if not all(joint.lower <= joint.home <= joint.upper for joint in robot.joints):
        raise UserError("a joint's home is outside its limits")
    # A single lab may give a robot of its own any name.
    expected = _shipped_joints(site.embodiment) if site.organisation else None
    if expected and expected != [(joint.name, joint.kind) for joint in robot.joints]:
        names = ', '.join(name for name, _ in expected)
        raise UserError(f'in a shared arena, {site.embodiment} has the joints {names}')
    hands = [(hand.name, tuple(hand.joints)) for hand in robot.hands]
    if expected and hands and hands != _shipped_hands(site.embodiment):
        raise UserError(f'in a shared arena, {site.embodiment} has the hands of its shipped file')


@lru_cache(maxsize=16)
def _shipped_hands(embodiment: str) -> list[tuple[str, tuple[str, ...]]]:
    return [(hand.name, hand.joints) for hand in hands_of(load_embodiment(embodiment))]


@lru_cache(maxsize=16)
def _shipped_joints(embodiment: str) -> list[tuple[str, Kind]] | None:
    if embodiment not in shipped_embodiments():
        return None
    return [(joint.name, joint.kind) for joint in load_embodiment(embodiment).joints]


def digest(robot: robot_pb2.Robot) -> str:
    """Return a short text that differs if anything does that a policy is told of the robot."""
    return hashlib.sha256(robot.SerializeToString(deterministic=True)).hexdigest()[:16]


@_blaming_the_site()
def checked_observation(
    observation: robot_pb2.Observation, robot: robot_pb2.Robot, call: int
) -> robot_pb2.Observation:
    """A site's mistake must not reach the policy, which would be blamed for failing on it."""
    positions = observation.positions
    if len(positions) != len(robot.joints) or not all(map(math.isfinite, positions)):
        raise UserError('an observation needs one finite position for each joint')
    for joint, position in zip(robot.joints, positions, strict=True):
        near = joint.lower - MAX_OVERSHOOT <= position <= joint.upper + MAX_OVERSHOOT
        if not near or abs(position) > MAX_POSITION:
            raise UserError(f'the joint {joint.name} cannot be at {position:g}: check its units')
    _check_poses(observation.poses, len(robot.hands))
    if sorted(i.camera for i in observation.images) != sorted(c.name for c in robot.cameras):
        raise UserError('an observation needs one image from each camera')
    images = [robot_pb2.Image(camera=i.camera, jpeg=i.jpeg) for i in observation.images]
    sizes = {camera.name: (camera.width, camera.height) for camera in robot.cameras}
    for image in images:
        _check_size(image, *sizes[image.camera])
    return robot_pb2.Observation(
        call=call,
        step=observation.step,
        positions=positions,
        images=images,
        poses=observation.poses,
    )


def _check_size(image: robot_pb2.Image, width: int, height: int) -> None:
    try:
        sent_height, sent_width, *_ = simplejpeg.decode_jpeg_header(image.jpeg)
    except (KeyError, ValueError):  # the first is for a sampling that simplejpeg does not know
        raise UserError('an image was not a valid JPEG') from None
    if (sent_width, sent_height) != (width, height):
        raise UserError(
            f'an image from {image.camera} was {sent_width}x{sent_height}, not {width}x{height}'
        )


@_blaming_the_site()
def decodable(images: Sequence[robot_pb2.Image]) -> bool:
    """Too slow for every call, so it is asked only when a policy has failed."""
    try:
        for image in images:
            decode_frame(image.jpeg)
    except ValueError:
        return False
    return True


def checked_chunk(chunk: robot_pb2.Chunk, robot: robot_pb2.Robot, call: int) -> robot_pb2.Chunk:
    count, layout = len(chunk.values), pose_layout(robot)
    width = row_width(chunk, len(robot.joints), layout)
    if chunk.mode not in robot_pb2.Chunk.Mode.values():
        raise BadChunkError(f'a chunk had the unknown mode {chunk.mode}')
    if count % width:
        raise BadChunkError(f'a chunk had {count} values, which is not whole rows of {width}')
    if count > MAX_CHUNK_STEPS * width:
        raise BadChunkError(f'a chunk had {count // width} rows; the limit is {MAX_CHUNK_STEPS}')
    if not count and not chunk.done:
        raise BadChunkError('a chunk had no rows, and was not done')
    if not all(map(math.isfinite, chunk.values)):
        raise BadChunkError('a chunk had a value that is not finite')
    if chunk.mode in POSE_MODES:
        rows = np.reshape(list(chunk.values), (-1, width))
        if fault := layout.fault(rows, chunk.mode == robot_pb2.Chunk.MODE_POSE_STEP):
            raise BadChunkError(f'a chunk was refused: {fault}')
    return robot_pb2.Chunk(call=call, mode=chunk.mode, values=chunk.values, done=chunk.done)


def moves(
    chunk: robot_pb2.Chunk,
    observation: robot_pb2.Observation,
    start: robot_pb2.Observation,
    robot: robot_pb2.Robot,
) -> bool:
    """Tell whether a chunk sends a hand, or any joint but a gripper, well away from its start."""
    kinds, origin = np.array([joint.kind for joint in robot.joints]), np.array(start.positions)
    layout = pose_layout(robot)
    targets = np.reshape(list(chunk.values), (-1, row_width(chunk, len(kinds), layout)))
    if chunk.mode in POSE_MODES:
        poses, targets = layout.split(targets)
        kinds, origin = kinds[layout.others], origin[layout.others]
        if _hands_move(poses, chunk.mode == robot_pb2.Chunk.MODE_POSE_STEP, observation, start):
            return True
    with np.errstate(over='ignore'):
        if chunk.mode == robot_pb2.Chunk.MODE_STEP:
            reached = np.array(observation.positions) + targets.cumsum(axis=0)
            targets = np.where(kinds == 'arm', reached, targets)
        far = np.abs(targets - origin) >= LEAST_MOTION
    return bool(far[:, kinds != 'gripper'].any())


def _hands_move(
    poses: Vector, steps: bool, observation: robot_pb2.Observation, start: robot_pb2.Observation
) -> bool:
    def way(step: Vector) -> Vector:
        return np.concatenate([step[..., :3], to_rotation_vector(step[..., 3:])], axis=-1)

    origin, seen = (np.reshape(list(one.poses), (-1, POSE_SIZE)) for one in (start, observation))
    if steps:  # small turns add up nearly as shifts do
        gone = way(step_between(origin, seen)) + way(poses).cumsum(axis=0)
    else:
        gone = way(step_between(origin, poses))
    return bool((np.abs(gone) >= np.repeat([LEAST_SHIFT, LEAST_MOTION], 3)).any())


@_blaming_the_site()
def synthetic_observation(robot: robot_pb2.Robot) -> robot_pb2.Observation:
    """The robot at home, seen by cameras of the true sizes. Nothing in it comes from the task."""
    return robot_pb2.Observation(
        positions=[joint.home for joint in robot.joints],
        poses=[value for hand in robot.hands for value in hand.home],
        delay=WARM_UP_DELAY,
        images=[
            robot_pb2.Image(camera=camera.name, jpeg=_gradient(camera.width, camera.height))
            for camera in robot.cameras
        ],
    )


@lru_cache(maxsize=16)
def _gradient(width: int, height: int) -> bytes:
    return encode_frame(warm_up_frame(height, width))
