"""Converts between the gRPC contract's messages and a policy's own types."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rc_core.embodiment import Vector
from rc_core.poses import POSE_SIZE, PoseLayout
from rc_core.proto.v1 import policy_pb2, robot_pb2
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.wire import MAX_CHUNK_STEPS, MAX_NOTE_CHARACTERS, read_hands, row_width
from rc_policy_sdk.frames import decode_frames
from rc_policy_sdk.policy import Chunk, Entry, Note, Observation, Robot

# By whether the rows hold poses, and whether they are steps.
_MODES = {
    (False, False): robot_pb2.Chunk.MODE_POSITION,
    (False, True): robot_pb2.Chunk.MODE_STEP,
    (True, False): robot_pb2.Chunk.MODE_POSE,
    (True, True): robot_pb2.Chunk.MODE_POSE_STEP,
}


def write_entry(entry: Entry, load_seconds: float) -> policy_pb2.Entry:
    height, width = entry.image_size or (0, 0)
    return policy_pb2.Entry(
        name=entry.name,
        revision=entry.revision,
        embodiment=entry.embodiment,
        cameras=entry.cameras,
        agent=entry.agent,
        scripted=entry.scripted,
        action_space=entry.action_space,
        image_size=robot_pb2.ImageSize(height=height, width=width),
        load_seconds=load_seconds,
        tuned_on=entry.tuned_on.lower(),
        open_source=entry.open_source,
        overlap=entry.overlap,
    )


def read_robot(robot: robot_pb2.Robot) -> Robot:
    joints = robot.joints
    travel = np.array([(joint.calibrated_lower, joint.calibrated_upper) for joint in joints]).T
    limits = np.array([(joint.max_speed, joint.max_acceleration) for joint in joints]).T
    return Robot(
        embodiment=robot.embodiment,
        control_rate=robot.control_rate,
        joint_names=tuple(joint.name for joint in joints),
        lower=np.array([joint.lower for joint in joints]),
        upper=np.array([joint.upper for joint in joints]),
        home=np.array([joint.home for joint in joints]),
        kinds=tuple(joint.kind for joint in joints),
        calibrated_lower=travel[0] if travel.any() else None,
        calibrated_upper=travel[1] if travel.any() else None,
        max_speed=limits[0] if limits.all() else None,
        max_acceleration=limits[1] if limits.all() else None,
        hands=read_hands(robot.hands),
    )


def read_poses(observation: robot_pb2.Observation) -> Vector:
    return np.array(observation.poses, dtype=np.float64).reshape(-1, POSE_SIZE)


def read_tail(tail: robot_pb2.Chunk | None, robot: Robot) -> Vector | None:
    if tail is None or not tail.values:
        return None
    width = row_width(tail, len(robot.joint_names), robot.pose_layout)
    return np.array(tail.values, dtype=np.float64).reshape(-1, width)


def read_query(
    query: ToPolicy.Query,
    begin: ToPolicy.Begin,
    entry: Entry,
    received_at: float,
    record: Callable[[Note], None],
) -> Observation:
    """Every array is new, so that a policy may change it in place."""
    observation, needed = query.observation, entry.image_size or (0, 0)
    robot = read_robot(begin.robot)
    return Observation(
        instruction=query.instruction,
        positions=np.array(observation.positions, dtype=np.float64),
        images=decode_frames(observation.images, needed),
        step=observation.step,
        robot=robot,
        warm_up=begin.warm_up,
        max_steps=begin.max_steps or None,
        calls_left=query.calls_left or None,
        deadline=received_at + (query.seconds or math.inf),
        record=record,
        poses=read_poses(observation),
        tail=read_tail(query.tail, robot),
        delay=observation.delay,
    )


def valid_text(text: str) -> str:
    """A lone surrogate, as in a file name, is not valid in a protobuf string."""
    return text.encode(errors='replace').decode()


def write_note(note: Note, call: int) -> FromPolicy.Note:
    return FromPolicy.Note(
        call=call,
        text=valid_text(note.text[:MAX_NOTE_CHARACTERS]),
        input_tokens=note.input_tokens,
        output_tokens=note.output_tokens,
    )


def write_chunk(
    reply: ArrayLike | Chunk, call: int, joints: int, layout: PoseLayout | None = None
) -> robot_pb2.Chunk:
    """Rows travel flat, so only here can a transposed or batched array be told from a right one."""
    chunk = reply if isinstance(reply, Chunk) else Chunk(reply)
    if chunk.actions is None or isinstance(chunk.actions, dict):
        raise TypeError(f'a policy returns an array or a Chunk, not {type(chunk.actions).__name__}')
    actions = np.asarray(chunk.actions, dtype=np.float64)
    layout = layout if chunk.poses else None
    if chunk.poses and not (layout and layout.hands):
        raise ValueError(
            "the policy returned poses, and this site's robot names no hand. With a Cartesian "
            'action_space, it is not drawn for such a site'
        )
    width = layout.width if layout else joints
    if actions.size == 0:
        if not chunk.done:
            raise ValueError('the policy returned no actions, and is not done')
    elif actions.ndim not in (1, 2) or actions.shape[-1] != width:
        raise ValueError(
            f'the policy returned shape {actions.shape}, not (steps, {width}) or ({width},)'
        )
    elif actions.size > MAX_CHUNK_STEPS * width:
        raise ValueError(f'the policy returned {len(actions)} steps; at most {MAX_CHUNK_STEPS} fit')
    elif not np.isfinite(actions).all():
        raise ValueError('the policy returned a value that is not finite')
    elif layout and (fault := layout.fault(actions, chunk.relative)):
        raise ValueError(f"the policy's chunk cannot be run: {fault}")
    return robot_pb2.Chunk(
        call=call,
        mode=_MODES[bool(chunk.poses), bool(chunk.relative)],
        values=actions.ravel().tolist(),
        done=bool(chunk.done),
    )
