"""Keeps one stream to the arena open, and runs a policy on the calling thread."""

import logging
import threading
from collections.abc import Iterator
from queue import SimpleQueue

import grpc

from rc_core.address import Address
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import FromPolicy, Offer, PairKey, ToPolicy
from rc_core.proto.v1.policy_pb2_grpc import PoliciesStub
from rc_core.wire import CLIENT_OPTIONS
from rc_policy_sdk.episodes import Episodes
from rc_policy_sdk.policy import Policy

RETRY_SECONDS = 0.25

_REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION)
_log = logging.getLogger('rc_policy_sdk')


class Slot:
    """Logs nothing about an episode while its pair is open, unless told to `show_errors`."""

    def __init__(self, policy: Policy, offer: Offer, arena: str, show_errors: bool = False) -> None:
        self._policy = policy
        self._offer = offer
        self._arena = Address.parse(arena)
        self._show_errors = show_errors
        self._stopped = threading.Event()
        self._outage_logged = False
        self._channel = grpc.insecure_channel(f'dns:///{self._arena}', CLIENT_OPTIONS)
        self._stub = PoliciesStub(self._channel)

    def run(self) -> None:
        """Serve until closed. Raises a UserError if the arena refuses the offer."""
        while not self._stopped.is_set():
            self._serve_connection()
            if not self._stopped.wait(RETRY_SECONDS) and not self._outage_logged:
                self._outage_logged = True
                _log.warning('Waiting for the arena at %s', self._arena)

    def close(self) -> None:
        """Safe from any thread."""
        self._stopped.set()
        self._channel.close()

    def _serve_connection(self) -> None:
        outbox: SimpleQueue[FromPolicy | None] = SimpleQueue()
        inbox: SimpleQueue[ToPolicy | None] = SimpleQueue()
        outbox.put(FromPolicy(offer=self._offer))
        try:
            stream = self._stub.Serve(iter(outbox.get, None))
        except ValueError:  # closed by another thread
            return
        threading.Thread(target=_receive, args=(stream, inbox), daemon=True).start()
        episodes = Episodes(self._policy, self._report)
        try:
            for message in iter(inbox.get, None):
                if message.HasField('accepted'):
                    self._outage_logged = False
                    _log.info('Serving %s to the arena at %s', self._offer.name, self._arena)
                elif message.HasField('query') and not inbox.empty():
                    continue  # superseded while the policy was busy
                elif reply := episodes.answer(message):
                    outbox.put(reply)
        finally:
            stream.cancel()
            outbox.put(None)
        if stream.code() in _REFUSALS:
            raise UserError(f'the arena refused {self._offer.name!r}: {stream.details()}')
        if stream.code() is grpc.StatusCode.UNIMPLEMENTED:
            raise UserError(f'the server at {self._arena} is not an arena of this version')

    def _report(self, pair: PairKey, fault: str) -> None:
        if self._show_errors:
            _log.error('An episode failed:\n%s', fault)
        else:
            threading.Thread(target=self._report_later, args=(pair, fault), daemon=True).start()

    def _report_later(self, pair: PairKey, fault: str) -> None:
        """A traceback just as side A stops would tell an operator whose side A is."""
        while not self._stopped.is_set():
            try:
                self._stub.AwaitClosure(pair, wait_for_ready=True)
            except (grpc.RpcError, ValueError):
                self._stopped.wait(RETRY_SECONDS)
            else:
                _log.error('An episode failed, in a pair that is now closed:\n%s', fault)
                return


def _receive(stream: Iterator[ToPolicy], inbox: SimpleQueue[ToPolicy | None]) -> None:
    try:
        for message in stream:
            inbox.put(message)
    except grpc.RpcError:
        pass  # the stream keeps its status
    finally:
        inbox.put(None)
