"""A network that can fail: a TCP proxy on loopback."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

_BLOCK_BYTES = 65536
_RESET_ON_CLOSE = struct.pack('ii', 1, 0)


class Proxy:
    def __init__(self, target):
        self._target = '127.0.0.1', int(target.rpartition(':')[2])
        self._server = socket.create_server(('127.0.0.1', 0))
        self.address = f'127.0.0.1:{self._server.getsockname()[1]}'
        self._sockets = set()
        self._reachable = True
        self._requests_flow, self._replies_flow = threading.Event(), threading.Event()
        self._requests_flow.set()
        self._replies_flow.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Break every connection. What is in flight is lost."""
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def stalled(self, *, replies_only=False):
        """Nothing passes, and nothing is lost."""
        flows = [self._replies_flow] if replies_only else [self._replies_flow, self._requests_flow]
        for flow in flows:
            flow.clear()
        try:
            yield
        finally:
            for flow in flows:
                flow.set()

    @contextmanager
    def unreachable(self):
        self._reachable = False
        self.cut()
        try:
            yield
        finally:
            self._reachable = True

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._server.accept()
                threading.Thread(target=self._connect, args=(near,), daemon=True).start()

    def _connect(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            for each in (near, far):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self._sockets.update((near, far))
            if self._reachable:
                replies = (far, near, self._replies_flow)
                back = threading.Thread(target=_carry, args=replies, daemon=True)
                back.start()
                _carry(near, far, self._requests_flow)
                back.join()
            self._sockets.difference_update((near, far))


def _carry(source, sink, flow):
    with suppress(OSError):
        while (block := source.recv(_BLOCK_BYTES)) and flow.wait():
            sink.sendall(block)
    for each in (source, sink):
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
