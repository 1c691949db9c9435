"""Keeps one stream to the arena open, and runs its episodes on the calling thread."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from queue import Empty, SimpleQueue

import grpc

from rc_core.client.connection import arena_address, open_channel
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import FromPolicy, Offer, PairKey, ToPolicy
from rc_core.proto.v1.policy_pb2_grpc import PoliciesStub
from rc_policy_sdk.episodes import Episodes
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.output_hold import Hold, hold_nothing, news

RETRY_SECONDS = 0.25
RECOVERY_SECONDS = 10.0
# An arena that was started along with its policies needs about this long.
QUIET_START_SECONDS = 8.0

_REFUSALS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
)
_WITHDRAWN = (
    'It keeps failing before its trials, so the arena has stopped drawing it. '
    'Mend it, and start this command again.'
)
_WAITING = 'Waiting for the arena at %s. `colosseum-policy check-arena` tells what is in the way'
_log = logging.getLogger('rc_policy_sdk')

# Each message with the time of its receipt, and last None.
_Inbox = SimpleQueue[tuple[ToPolicy, float] | None]


class Slot:
    """Serves one episode at a time.

    It logs nothing of a trial that is still blind, unless told to `show_errors`.
    """

    def __init__(
        self,
        loader: PolicyLoader,
        offer: Offer,
        arena: str,
        show_errors: bool = False,
        hold_output: Hold = hold_nothing,
    ) -> None:
        self._loader = loader
        self._offer = offer
        self._arena = arena_address(arena)
        self._show_errors = show_errors
        self._hold_output = hold_output
        self._labels = ', '.join(entry.label for entry in loader.entries)
        self._stopped = threading.Event()
        self._outage_logged = False
        self._channel = open_channel(arena)
        self._stub = PoliciesStub(self._channel)

    def run(self) -> None:
        """Serve until closed. Raises a UserError if the arena refuses the offer or the token."""
        quiet_until = time.monotonic() + QUIET_START_SECONDS
        try:
            while not self._stopped.is_set():
                self._serve_connection()
                if self._stopped.wait(RETRY_SECONDS) or time.monotonic() < quiet_until:
                    continue
                if not self._outage_logged:
                    self._outage_logged = True
                    news.warning(_WAITING, self._arena)
        finally:
            self._loader.close()

    def close(self) -> None:
        """Safe from any thread."""
        self._stopped.set()
        self._channel.close()

    def _serve_connection(self) -> None:
        outbox: SimpleQueue[FromPolicy | None] = SimpleQueue()
        inbox = _Inbox()
        outbox.put(FromPolicy(offer=self._offer))
        try:
            stream = self._stub.Serve(iter(outbox.get, None))
        except ValueError:  # closed by another thread
            return
        threading.Thread(target=self._receive, args=(stream, inbox), daemon=True).start()
        episodes = Episodes(self._loader, outbox.put, self._report)
        try:
            self._answer(inbox, episodes)
        finally:
            stream.cancel()
            outbox.put(None)
        episodes.unload_if_shared()
        if stream.code() in _REFUSALS:
            raise UserError(f'the arena refused {self._labels!r}: {stream.details()}')
        if stream.code() is grpc.StatusCode.UNIMPLEMENTED:
            raise UserError(f'the server at {self._arena} is not an arena of this version')

    def _answer(self, inbox: _Inbox, episodes: Episodes) -> None:
        """Until the stream ends, or a withdrawn policy works again and can be offered anew."""
        while True:
            try:
                received = inbox.get(timeout=RECOVERY_SECONDS if episodes.may_recover else None)
            except Empty:
                # Going now would break an episode that another site has just begun.
                if episodes.has_recovered() and inbox.empty():
                    self._outage_logged = True  # or its going would be told as the arena's
                    return
                continue
            if received is None:
                return
            superseded = received[0].HasField('query') and not inbox.empty()
            if not superseded:
                episodes.answer(*received)

    def _receive(self, stream: Iterator[ToPolicy], inbox: _Inbox) -> None:
        """Faults are reported from here, so that a team hears of a load that never returns."""
        begin = ToPolicy.Begin()
        try:
            for message in stream:
                if message.HasField('accepted'):
                    self._outage_logged = False
                    news.info('Serving %s to the arena at %s', self._labels, self._arena)
                    for notice in message.accepted.notices:
                        news.warning('The arena says: %s', notice)
                    continue
                if message.begin.warm_up:
                    begin = message.begin
                    self._after_closure(begin.pair, self._hold_output())
                if message.end.fault:
                    self._report(begin, message.end.fault)
                if message.end.withdrawn:
                    self._report(begin, _WITHDRAWN)
                inbox.put((message, time.monotonic()))
        except (grpc.RpcError, ValueError):  # the latter, if the channel was closed just before
            pass  # the stream keeps its status
        finally:
            inbox.put(None)

    def _report(self, begin: ToPolicy.Begin, fault: str) -> None:
        """A traceback just as side A stops would tell an operator whose side A is."""
        label = self._loader.entries[begin.entry].label
        if self._show_errors:
            _log.error('An episode of %s failed:\n%s', label, fault)
        else:
            words = 'An episode of %s failed, and is now over:\n%s'
            # As news, or another trial that is left open would hold it back for good.
            self._after_closure(begin.pair, partial(news.error, words, label, fault))

    def _after_closure(self, pair: PairKey, action: Callable[[], None]) -> None:
        def wait() -> None:
            while not self._stopped.is_set():
                try:
                    self._stub.AwaitClosure(pair, wait_for_ready=True)
                except (grpc.RpcError, ValueError):
                    self._stopped.wait(RETRY_SECONDS)
                else:
                    action()
                    return

        threading.Thread(target=wait, daemon=True).start()
