"""Serves the pages from one child process, while another builds their snapshots.

So a build takes no time from a request, and neither one's death costs the arena a restart.
"""

import errno
import logging
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

from waitress.server import create_server

from rc_arena.recording_store import open_store
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.publisher import SnapshotPublisher
from rc_core.child_process import ChildError, ChildProcess
from rc_core.client.address import Address
from rc_core.errors import UserError

USUAL_PORT = 17711
POLL_SECONDS = 0.5
# A server that takes longer to start, or to say that it runs, has hung.
SERVER_DEADLINE = 60.0

_log = logging.getLogger('rc_arena.web')


def serve_pages(settings: ArenaSettings) -> None:
    """Keeps the pages served and up to date, until an exception such as a signal's SystemExit."""
    open_store(settings)  # so that a mistake in the settings ends this process, and not a child
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.pages))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix='colosseum-pages-'))
        publisher = stack.enter_context(closing(SnapshotPublisher(settings, Path(folder))))
        server = ChildProcess(__name__, descriptors=[listener.fileno()])
        stack.callback(server.close)
        arguments = settings.model_dump_json(), str(publisher.newest), listener.fileno()
        print(f'The pages are at {_url(listener)}', flush=True)
        while True:
            publisher.update()
            try:
                server.call('keep_serving', *arguments, seconds=SERVER_DEADLINE).result()
            except ChildError as error:
                _log.error("The pages' server %s; starting it again.", error)
            time.sleep(POLL_SECONDS)


def keep_serving(settings_json: str, snapshot: str, listener: int) -> None:
    """Starts the server in the child process. Later calls check that it still runs."""
    if not _server_thread(settings_json, snapshot, listener).is_alive():
        raise SystemExit(1)


@cache
def _server_thread(settings_json: str, snapshot: str, listener: int) -> threading.Thread:
    settings = ArenaSettings.model_validate_json(settings_json)
    app = create_app(Path(snapshot), open_store(settings), local_only=settings.pages == 'auto')
    logging.getLogger('waitress.queue').setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[socket.socket(fileno=listener)],
        threads=8,
        connection_limit=500,
        channel_timeout=30,
        asyncore_use_poll=True,
        max_request_header_size=16 * 1024,
        max_request_body_size=1024,
        ident='colosseum',
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    return thread


def _listen(text: str) -> socket.socket:
    address = Address('127.0.0.1', USUAL_PORT) if text == 'auto' else Address.parse(text)
    family = socket.AF_INET6 if ':' in address.host else socket.AF_INET
    try:
        return socket.create_server((address.host.strip('[]'), address.port), family=family)
    except OSError as error:
        if text == 'auto' and error.errno == errno.EADDRINUSE:
            return socket.create_server((address.host, 0))
        raise UserError(f'pages: cannot listen on {address}: {error.strerror}') from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        host = f'[{host}]'
    return f'http://{host}:{port}/'
