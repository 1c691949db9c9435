"""A slow link: a TCP proxy on loopback that paces each direction."""

import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

BLOCK_BYTES = 8192
# A sleep overshoots, and without this much credit the link would be slower than it is meant to be.
_SLACK = 0.001


@contextmanager
def slow_link(port: int, bits_per_second: float) -> Iterator[int]:
    """The port that leads to `port`. It holds one block of each direction at most."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(('127.0.0.1', port)) as far:
                back = threading.Thread(
                    target=_pace, args=(far, self.request, bits_per_second), daemon=True
                )
                back.start()
                _pace(self.request, far, bits_per_second)
                back.join()

    with socketserver.ThreadingTCPServer(('127.0.0.1', 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _pace(source: socket.socket, sink: socket.socket, bits_per_second: float) -> None:
    free_at = 0.0
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while block := source.recv(BLOCK_BYTES):
            free_at = max(free_at, time.perf_counter() - _SLACK) + len(block) * 8 / bits_per_second
            time.sleep(max(0.0, free_at - time.perf_counter()))
            sink.sendall(block)
        sink.shutdown(socket.SHUT_WR)
