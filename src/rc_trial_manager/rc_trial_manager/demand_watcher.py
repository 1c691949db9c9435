"""Follows what the arena can serve this site, on a thread of its own."""

import threading
from collections.abc import Callable

import grpc

from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import site_pb2, site_pb2_grpc
from rc_core.records import Demand
from rc_core.wire import SITE_PROTOCOL, require_same_protocol

RETRY_PERIOD = 1.0

# The arena has understood the call, and would give the same answer again.
REFUSALS = (
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.PERMISSION_DENIED,
)
_REFUSALS_OF_A_SITE = (grpc.StatusCode.ALREADY_EXISTS, grpc.StatusCode.UNAUTHENTICATED, *REFUSALS)


class DemandWatcher:
    """Reports each Demand, or why the site is offline, and tries again until it is closed."""

    def __init__(
        self,
        channel: grpc.Channel,
        address: str,
        site: site_pb2.Site,
        on_demand: Callable[[Demand], None],
        on_offline: Callable[[str], None],
    ) -> None:
        """Both functions are called on the watcher's thread."""
        self._channel = channel
        self._stub = site_pb2_grpc.SitesStub(channel)
        self._address = address
        self._site = site
        self._on_demand = on_demand
        self._on_offline = on_offline
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name='demand', daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the thread, by closing its channel."""
        self._closed.set()
        self._channel.close()
        self._thread.join()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._on_offline(self._follow())
            except ValueError:
                # gRPC raises this for a call on a channel that has just been closed.
                if not self._closed.is_set():
                    raise
            self._closed.wait(RETRY_PERIOD)

    def _follow(self) -> str:
        """Pass on one stream's demands, and return why it ended."""
        stream = self._stub.Watch(self._site)
        try:
            for message in stream:
                require_same_protocol(site=SITE_PROTOCOL, arena=message.protocol)
                self._on_demand(parse(Demand, message, 'its offer cannot be read'))
        except UserError as error:
            stream.cancel()
            return f'this site cannot work with the arena at {self._address}: {error}'
        except grpc.RpcError as error:
            if error.code() in _REFUSALS_OF_A_SITE:
                return f'the arena refuses this site: {error.details()}'
        return f'the arena at {self._address} cannot be reached'
