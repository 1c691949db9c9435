"""Calls a policy in this process, and answers a site in the relay's messages."""

from collections.abc import Callable

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector
from rc_core.proto.v1.site_pb2 import ToSite
from rc_core.records import Ending
from rc_policy_sdk.messages import write_chunk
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
    ) -> None:
        """`take_pictures` gives the policy's images. Only an agent has `max_calls`."""
        self._policy = policy
        self._robot = Robot.of(embodiment)
        self._take_pictures = take_pictures
        self._max_calls = max_calls
        self._late_in_a_row = 0
        self.max_steps = max_steps
        self.calls = 0
        self.error: Exception | None = None  # what the policy failed with

    def answer(self, call: int, step: int, positions: Vector) -> ToSite:
        calls_left = None if self._max_calls is None else self._max_calls - self.calls
        if calls_left == 0:
            return ToSite(ended=ToSite.Ended(ending=Ending.BUDGET.value))
        observation = Observation(
            TASK.instruction,
            positions,
            self._take_pictures(),
            step,
            self._robot,
            max_steps=self.max_steps,
            calls_left=calls_left,
        )
        self.calls += 1
        try:
            chunk = write_chunk(self._policy(observation), call, len(positions))
        except TooLateError as error:
            self._late_in_a_row += 1
            if self._late_in_a_row < LATE_CALLS_IN_A_HANG:
                return ToSite(late=ToSite.Late(call=call))
            return self._fail(error)
        except Exception as error:  # noqa: BLE001 - whatever a policy raises fails its rollout
            return self._fail(error)
        self._late_in_a_row = 0
        return ToSite(chunk=chunk)

    def _fail(self, error: Exception) -> ToSite:
        self.error = error
        return ToSite(ended=ToSite.Ended(ending=Ending.POLICY_FAULT.value))
