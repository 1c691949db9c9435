"""Measures the poses of a site's hands, and turns a policy's poses into rows of joints."""

from collections.abc import Mapping, Sequence

import numpy as np

from rc_core.embodiment import Embodiment
from rc_core.proto.v1 import robot_pb2
from rc_core.proto.v1.robot_pb2 import Chunk
from rc_core.wire import POSE_MODES, hand_messages
from rc_core.workspace import Mount
from rc_guard.kinematics.solver import Kinematics


class Hands:
    """Serves the policy bridge and offline rollouts alike. A robot may have no hands."""

    def __init__(self, robot: Embodiment, mounts: Mapping[str, Mount]) -> None:
        # Two, so that measuring never waits for another thread's long solve.
        self._measuring = Kinematics(robot, mounts)
        self._solving = Kinematics(robot, mounts)

    def described(self, home: Sequence[float]) -> list[robot_pb2.Hand]:
        return hand_messages(self._measuring.hands, self._measuring.poses(np.array(home)))

    def poses(self, positions: Sequence[float]) -> list[float]:
        return list(self._measuring.poses(np.array(positions)).ravel())

    def in_joints(self, chunk: Chunk, observed: Sequence[float]) -> Chunk:
        """Solve a chunk of poses from the positions that its policy observed. Others pass as is."""
        if chunk.mode not in POSE_MODES or not chunk.values:
            return chunk
        steps = chunk.mode == Chunk.MODE_POSE_STEP
        rows = np.reshape(list(chunk.values), (-1, self._solving.layout.width))
        solution = self._solving.solve(rows, np.array(observed), steps=steps)
        return Chunk(
            call=chunk.call,
            mode=Chunk.MODE_STEP if steps else Chunk.MODE_POSITION,
            values=solution.rows.ravel().tolist(),
            done=chunk.done,
            overlap=chunk.overlap,
            # Empty if all were reached, so that the site's topics do not mark a policy of poses.
            out_of_reach=solution.out_of_reach if any(solution.out_of_reach) else [],
        )
