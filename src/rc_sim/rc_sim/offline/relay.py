"""Calls a policy in this process, and answers a site in the relay's messages."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector
from rc_core.proto.v1 import robot_pb2
from rc_core.proto.v1.site_pb2 import ToSite
from rc_core.records import Ending
from rc_core.tail import Tail
from rc_core.wire import read_hands
from rc_policy_sdk.messages import read_poses, read_tail, write_chunk
from rc_policy_sdk.policy import Observation, Policy, Robot, TooLateError
from rc_sim.task import TASK

LATE_CALLS_IN_A_HANG = 3


class LocalRelay:
    """Takes the arena's place for one rollout. The world waits for it, so it has no deadline."""

    def __init__(
        self,
        policy: Policy,
        embodiment: Embodiment,
        take_pictures: Callable[[], dict[str, Frame]],
        max_steps: int,
        max_calls: int | None = None,
        *,
        overlap: bool = False,
    ) -> None:
        """`take_pictures` gives the policy's images. Only an agent has `max_calls`."""
        self._policy = policy
        self._robot = Robot.of(embodiment)
        self._take_pictures = take_pictures
        self._max_calls = max_calls
        self._late_in_a_row = 0
        self._tail = Tail(len(embodiment.joints), self._robot.pose_layout)
        self.overlap = overlap
        self.max_steps = max_steps
        self.calls = 0
        self.error: Exception | None = None  # what the policy failed with

    def open(self, home: Vector, hands: Sequence[robot_pb2.Hand]) -> ToSite:
        """Take the site's word for the start pose and the hands."""
        self._robot = replace(self._robot, home=home.copy(), hands=read_hands(hands))
        return ToSite(ready=ToSite.Ready())

    def answer(self, seen: robot_pb2.Observation) -> ToSite:
        """Answer an observation, to which it adds the images."""
        calls_left = None if self._max_calls is None else self._max_calls - self.calls
        if calls_left == 0:
            return ToSite(ended=ToSite.Ended(ending=Ending.BUDGET.value))
        robot = self._robot
        observation = Observation(
            TASK.instruction,
            np.array(seen.positions),
            self._take_pictures(),
            seen.step,
            robot,
            max_steps=self.max_steps,
            calls_left=calls_left,
            poses=read_poses(seen),
            tail=read_tail(self._tail.at(seen.step), robot),
            delay=min(seen.delay, self._tail.steps_left(seen.step)),
        )
        self.calls += 1
        try:
            reply = self._policy(observation)
            chunk = write_chunk(reply, seen.call, len(robot.joint_names), robot.pose_layout)
        except TooLateError as error:
            self._late_in_a_row += 1
            if self._late_in_a_row < LATE_CALLS_IN_A_HANG:
                return ToSite(late=ToSite.Late(call=seen.call))
            return self._fail(error)
        except Exception as error:  # noqa: BLE001 - whatever a policy raises fails its rollout
            return self._fail(error)
        self._late_in_a_row = 0
        if self.overlap:
            self._tail.replace(chunk, seen.step)
            chunk.overlap = calls_left != 1
        return ToSite(chunk=chunk)

    def _fail(self, error: Exception) -> ToSite:
        self.error = error
        return ToSite(ended=ToSite.Ended(ending=Ending.POLICY_FAULT.value))
