"""Holds one rollout's stream to the arena's relay."""

import threading
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

import grpc

from rc_core.proto.v1 import robot_pb2, site_pb2, site_pb2_grpc
from rc_core.records import Ending

# No rollout can outlast this, whatever an arena's own deadlines are.
STREAM_DEADLINE = 6 * 3600.0
# While the relay misses these, it takes the network for stalled, and does not time the policy.
PULSE_PERIOD = 1.0
# For `on_message` to return. One that is solving a long chunk is left to finish by itself.
CLOSING_WAIT = 0.2

_REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION)


class RelayStream:
    """Calls `on_message` from its own thread, and last with None, when the stream is over."""

    def __init__(
        self,
        channel: grpc.Channel,
        opening: site_pb2.FromSite.Open,
        on_message: Callable[[site_pb2.ToSite | None], None],
    ) -> None:
        self._outgoing: SimpleQueue[site_pb2.FromSite | None] = SimpleQueue()
        self._outgoing.put(site_pb2.FromSite(open=opening))
        self._outgoing.put(site_pb2.FromSite())
        self._call = site_pb2_grpc.SitesStub(channel).Rollout(
            self._with_pulses(), timeout=STREAM_DEADLINE, wait_for_ready=True
        )
        self._reader = threading.Thread(target=self._read, args=(on_message,), daemon=True)
        self._reader.start()

    def send(self, observation: robot_pb2.Observation) -> None:
        self._outgoing.put(site_pb2.FromSite(observation=observation))

    def close(self) -> None:
        self._outgoing.put(None)
        self._call.cancel()
        self._reader.join(CLOSING_WAIT)

    def _with_pulses(self) -> Iterator[site_pb2.FromSite]:
        while True:
            try:
                message = self._outgoing.get(timeout=PULSE_PERIOD)
            except Empty:
                message = site_pb2.FromSite()
            if message is None:
                return
            yield message

    def _read(self, on_message: Callable[[site_pb2.ToSite | None], None]) -> None:
        try:
            for message in self._call:
                on_message(message)
        except grpc.RpcError as error:
            # The status is the arena's text, and none of that is shown at a site.
            if error.code() in _REFUSALS:
                ended = site_pb2.ToSite.Ended(ending=Ending.SITE_FAULT.value)
                on_message(site_pb2.ToSite(ended=ended))
        on_message(None)
