"""Between the gRPC contract's messages and a policy's own types."""

import numpy as np
from numpy.typing import ArrayLike

from rc_core.proto.v1 import policy_pb2, robot_pb2
from rc_core.wire import MAX_CHUNK_STEPS, decode_frame
from rc_policy_sdk.policy import Chunk, Observation, Robot


def read_robot(robot: robot_pb2.Robot) -> Robot:
    joints = robot.joints
    travel = np.array([(joint.calibrated_lower, joint.calibrated_upper) for joint in joints]).T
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
    )


def read_query(query: policy_pb2.ToPolicy.Query, robot: robot_pb2.Robot) -> Observation:
    """Every array is new, so that a policy may change it in place."""
    observation = query.observation
    return Observation(
        instruction=query.instruction,
        positions=np.array(observation.positions, dtype=np.float64),
        images={image.camera: decode_frame(image.jpeg) for image in observation.images},
        step=observation.step,
        robot=read_robot(robot),
    )


def write_chunk(reply: ArrayLike | Chunk, call: int, joints: int) -> robot_pb2.Chunk:
    """Rows travel flat, so only here can a transposed or batched array be told from a right one."""
    chunk = reply if isinstance(reply, Chunk) else Chunk(reply)
    if chunk.actions is None or isinstance(chunk.actions, dict):
        raise TypeError(f'a policy returns an array or a Chunk, not {type(chunk.actions).__name__}')
    actions = np.asarray(chunk.actions, dtype=np.float64)
    if actions.size == 0:
        if not chunk.done:
            raise ValueError('the policy returned no actions, and is not done')
    elif actions.ndim not in (1, 2) or actions.shape[-1] != joints:
        raise ValueError(
            f'the policy returned shape {actions.shape}, not (steps, {joints}) or ({joints},)'
        )
    elif actions.size > MAX_CHUNK_STEPS * joints:
        raise ValueError(f'the policy returned {len(actions)} steps; at most {MAX_CHUNK_STEPS} fit')
    elif not np.isfinite(actions).all():
        raise ValueError('the policy returned a value that is not finite')
    return robot_pb2.Chunk(
        call=call,
        mode=robot_pb2.Chunk.MODE_STEP if chunk.relative else robot_pb2.Chunk.MODE_POSITION,
        values=actions.ravel().tolist(),
        done=bool(chunk.done),
    )
