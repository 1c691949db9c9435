"""Answers the arena's messages by calling a policy."""

import traceback
from collections.abc import Callable

from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.wire import pose_layout
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import read_query, valid_text, write_chunk, write_note
from rc_policy_sdk.policy import Note, TooLateError

MAX_FAILURE_CHARACTERS = 10_000

# Whatever a policy raises fails its episode alone, even a loader's sys.exit().
_FAILURES = (Exception, SystemExit)


class Episodes:
    """Runs the episodes of one connection, one after another."""

    def __init__(
        self,
        loader: PolicyLoader,
        send: Callable[[FromPolicy], None],
        on_fault: Callable[[ToPolicy.Begin, str], None],
    ) -> None:
        self._loader = loader
        self._send = send
        self._on_fault = on_fault
        self._begin = ToPolicy.Begin()
        self._failed = False
        self._warm_up: list[ToPolicy] = []  # of the episode that is running
        self._withdrawn_for: list[list[ToPolicy]] = []  # a failed warm-up of each such site

    @property
    def may_recover(self) -> bool:
        """Only between episodes, for another site may still be drawing the policy."""
        return bool(self._withdrawn_for) and not self._warm_up

    def answer(self, message: ToPolicy, received_at: float) -> None:
        if message.HasField('end'):
            if message.end.withdrawn and self._failed and not self._loader.shared:
                self._withdrawn_for.append(self._warm_up)
            self._failed, self._warm_up = False, []
            self._send(FromPolicy(ended=FromPolicy.Ended()))
            self.unload_if_shared()
        elif not self._failed:
            if message.HasField('begin'):
                self._begin = message.begin
            if self._begin.warm_up or message.HasField('begin'):
                self._warm_up.append(message)
            try:
                self._run(self._begin, message, received_at, self._send)
            except _FAILURES:
                self._failed = True
                text = self._report_exception()[-MAX_FAILURE_CHARACTERS:]
                self._send(FromPolicy(failure=FromPolicy.Failure(message=text)))

    def unload_if_shared(self) -> None:
        if self._loader.shared and self._loader.occupied:
            try:
                self._loader.close()
            except _FAILURES:
                self._report_exception()

    def has_recovered(self) -> bool:
        """Whether the very warm-up that failed would now pass, as when a server is back."""
        return any(map(self._passes, self._withdrawn_for))

    def _passes(self, warm_up: list[ToPolicy]) -> bool:
        try:
            for message in warm_up:
                self._run(warm_up[0].begin, message, 0.0, lambda _: None)
        except _FAILURES:
            return False
        return True

    def _report_exception(self) -> str:
        text = valid_text(traceback.format_exc())
        self._on_fault(self._begin, text)
        return text

    def _run(
        self,
        begin: ToPolicy.Begin,
        message: ToPolicy,
        received_at: float,
        send: Callable[[FromPolicy], None],
    ) -> None:
        call = message.query.observation.call
        entry = self._loader.entries[begin.entry]

        def record(note: Note) -> None:
            send(FromPolicy(note=write_note(note, call)))

        if message.HasField('begin'):
            self._loader.begin(entry)
            send(FromPolicy(begun=FromPolicy.Begun()))
        elif message.HasField('query'):
            observation = read_query(message.query, begin, entry, received_at, record)
            try:
                reply = self._loader.load(entry)(observation)
            except TooLateError:
                if begin.warm_up:
                    raise
            else:
                chunk = write_chunk(reply, call, len(begin.robot.joints), pose_layout(begin.robot))
                send(FromPolicy(chunk=chunk))
