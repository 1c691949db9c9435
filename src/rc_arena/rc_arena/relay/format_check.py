"""Tries a new policy on synthetic observations, before any operator's time is spent on it."""

import asyncio
import secrets

import numpy as np

from rc_arena.errors import ConflictError
from rc_arena.relay import validation
from rc_arena.relay.slots import Replica, SlotRegistry
from rc_core.embodiment import Embodiment, Vector, load_embodiment, shipped_embodiments
from rc_core.hands import hands_of, nominal_poses
from rc_core.proto.v1 import robot_pb2
from rc_core.proto.v1.policy_pb2 import FromPolicy, PairKey, ToPolicy
from rc_core.tail import Tail
from rc_core.wire import (
    POSE_MODES,
    WARM_UP_CALLS,
    WARM_UP_DELAY,
    WARM_UP_INSTRUCTION,
    hand_messages,
    pose_layout,
    robot_message,
)

_FRAME_SIZE = 480, 640


async def check_format(replica: Replica, slots: SlotRegistry, deadline: float) -> str:
    """Returns what was checked, or raises a ConflictError that says what is wrong."""
    if replica.entry.embodiment not in shipped_embodiments():
        return 'the arena does not know this robot, so the check falls to its first warm-up'
    while not replica.slot.free:
        await slots.changes.wait()
    replies: asyncio.Queue[FromPolicy | None] = asyncio.Queue()
    replica.slot.take(replies.put_nowait, lambda _: None)
    try:
        async with asyncio.timeout(deadline):
            await _warm_up(replica, load_embodiment(replica.entry.embodiment), replies)
    except (TimeoutError, validation.BadChunkError) as error:
        words = str(error) or f'it was not loaded and warmed up within {deadline:g} s'
        raise ConflictError(
            f'{replica.entry.label} failed the format check: {words}. '
            '`colosseum-policy check` says more'
        ) from None
    finally:
        replica.slot.end_episode(ToPolicy.End(), patience=deadline)
    return 'it passed the format check'


async def _warm_up(
    replica: Replica, embodiment: Embodiment, replies: asyncio.Queue[FromPolicy | None]
) -> None:
    async def ask(message: ToPolicy, due: str) -> FromPolicy:
        replica.slot.outbox.put_nowait(message)
        reply = await replies.get()
        if reply is not None and reply.HasField('failure'):
            last_line = reply.failure.message.strip().rpartition('\n')[2]
            raise validation.BadChunkError(last_line[:300] or 'it failed')
        if reply is None or reply.WhichOneof('body') != due:
            raise validation.BadChunkError(f'its answer was no {due}')
        return reply

    cameras = embodiment.with_cameras(replica.entry.cameras).cameras
    robot = robot_message(embodiment, dict.fromkeys(cameras, _FRAME_SIZE))
    for joint in robot.joints:  # as on an arm that is calibrated over its whole range
        joint.calibrated_lower, joint.calibrated_upper = joint.lower, joint.upper
    at_home = nominal_poses(embodiment, embodiment.vector('home'))
    robot.hands.extend(hand_messages(hands_of(embodiment), at_home))
    pair = PairKey(key=secrets.token_hex(32))
    begin = ToPolicy.Begin(robot=robot, pair=pair, entry=replica.index, warm_up=True)
    await ask(ToPolicy(begin=begin), 'begun')
    observation = await asyncio.to_thread(validation.synthetic_observation, robot)
    tail = Tail(len(robot.joints), pose_layout(robot))
    for call in range(1, WARM_UP_CALLS + 1):
        observation.call = call
        observation.delay = min(WARM_UP_DELAY, tail.steps_left(0))
        query = ToPolicy.Query(
            observation=observation, instruction=WARM_UP_INSTRUCTION, tail=tail.at(0)
        )
        reply = await ask(ToPolicy(query=query), 'chunk')
        chunk = validation.checked_chunk(reply.chunk, robot, call)
        if replica.entry.overlap:
            tail.replace(chunk, 0)
        rows = _joint_rows(chunk, robot)
        if joint_name := embodiment.in_wrong_units(rows, chunk.mode == robot_pb2.Chunk.MODE_STEP):
            raise validation.BadChunkError(
                f'{joint_name} is so far out of range that its units must be wrong'
            )


def _joint_rows(chunk: robot_pb2.Chunk, robot: robot_pb2.Robot) -> Vector:
    """Return a chunk's joint values. The joints that poses move are left at home."""
    if chunk.mode not in POSE_MODES:
        return np.reshape(chunk.values, (-1, len(robot.joints)))
    layout = pose_layout(robot)
    _, others = layout.split(np.reshape(chunk.values, (-1, layout.width)))
    rows = np.tile([joint.home for joint in robot.joints], (len(others), 1))
    rows[:, layout.others] = others
    return rows
