"""Answers the arena's messages by calling a policy."""

import traceback
from collections.abc import Callable

from rc_core.proto.v1.policy_pb2 import FromPolicy, PairKey, ToPolicy
from rc_policy_sdk.messages import read_query, write_chunk
from rc_policy_sdk.policy import Policy

MAX_FAILURE_CHARACTERS = 10_000


class Episodes:
    """The episodes of one connection, one after another."""

    def __init__(self, policy: Policy, on_fault: Callable[[PairKey, str], None]) -> None:
        self._policy = policy
        self._on_fault = on_fault
        self._begin = ToPolicy.Begin()
        self._failed = False

    def answer(self, message: ToPolicy) -> FromPolicy | None:
        if message.HasField('end'):
            if message.end.fault and not self._failed:
                self._on_fault(self._begin.pair, message.end.fault)
            self._failed = False
            return FromPolicy(ended=FromPolicy.Ended())
        if self._failed:
            return None
        try:
            return self._run(message)
        except Exception:  # noqa: BLE001 - whatever a policy raises fails its episode alone
            self._failed = True
            # A lone surrogate, as in a file name, is not valid in a protobuf string.
            text = traceback.format_exc().encode(errors='replace').decode()
            self._on_fault(self._begin.pair, text)
            return FromPolicy(failure=FromPolicy.Failure(message=text[-MAX_FAILURE_CHARACTERS:]))

    def _run(self, message: ToPolicy) -> FromPolicy | None:
        if message.HasField('begin'):
            self._begin = message.begin
            if reset := getattr(self._policy, 'reset', None):
                reset()
            return FromPolicy(begun=FromPolicy.Begun())
        if message.HasField('query'):
            robot = self._begin.robot
            reply = self._policy(read_query(message.query, robot))
            call = message.query.observation.call
            return FromPolicy(chunk=write_chunk(reply, call, len(robot.joints)))
        return None
