"""Keeps a server running, and its snapshot up to date. Each is a fork of this idle process.

So a build takes no time from a request and gives all its memory back, and neither one's death
costs the arena a restart.
"""

import errno
import importlib
import itertools
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path

import waitress

from rc_arena.errors import describe
from rc_arena.recording_store import open_store
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_arena.web.schedule import Edition, due_edition
from rc_core.client.address import Address
from rc_core.errors import UserError

USUAL_PORT = 17711
POLL_SECONDS = 1.0
RETRY_SECONDS = 30.0

_log = logging.getLogger('rc_arena.web')


def serve_pages(settings: ArenaSettings) -> None:
    """Until an exception, such as a signal's SystemExit."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.pages))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='colosseum-pages-')))
        stack.callback(_end_children)
        app = create_app(
            folder / 'newest', open_store(settings), local_only=settings.pages == 'auto'
        )
        serve = partial(
            waitress.serve,
            app,
            sockets=[listener],
            threads=8,
            connection_limit=500,
            channel_timeout=30,
            asyncore_use_poll=True,
            max_request_header_size=16 * 1024,
            max_request_body_size=1024,
            ident='colosseum',
        )
        logging.getLogger('waitress.queue').setLevel(logging.ERROR)
        server = _fork(serve)
        host, port = listener.getsockname()[:2]
        print(f'The pages are at http://{f"[{host}]" if ":" in host else host}:{port}/', flush=True)
        for _ in _refresh(settings, folder):
            time.sleep(POLL_SECONDS)
            if not server.is_alive():
                _log.error("The pages' server died; starting it again.")
                server = _fork(serve)


def _listen(text: str) -> socket.socket:
    address = Address('127.0.0.1', USUAL_PORT) if text == 'auto' else Address.parse(text)
    family = socket.AF_INET6 if ':' in address.host else socket.AF_INET
    try:
        return socket.create_server((address.host.strip('[]'), address.port), family=family)
    except OSError as error:
        if text == 'auto' and error.errno == errno.EADDRINUSE:
            return socket.create_server((address.host, 0))
        raise UserError(f'pages: cannot listen on {address}: {error.strerror}') from None


def _refresh(settings: ArenaSettings, folder: Path) -> Iterator[None]:
    """Yields whenever there is nothing to do but wait."""
    built = None
    for number in itertools.count():
        while (edition := _look(settings)) in (None, built):
            yield
        assert edition
        for name in ('baselines', 'dcr.fit'):  # once here, and not in every fork
            importlib.import_module(f'rc_ranking.models.{name}')
        started, draft = time.monotonic(), folder / str(number)
        builder = _fork(partial(_build, settings, edition, draft))
        builder.join(POLL_SECONDS)
        while builder.is_alive():
            yield
        # A ledger that never rests gets half a core at most.
        rest_until = 2 * time.monotonic() - started
        if builder.exitcode:
            _log.error('The pages are stale: their snapshot could not be built.')
            shutil.rmtree(draft, ignore_errors=True)
            rest_until += RETRY_SECONDS
        else:
            _publish(draft)
            built = edition
        while time.monotonic() < rest_until:
            yield


def _look(settings: ArenaSettings) -> Edition | None:
    """The arena creates the ledger, and it is the arena that reports one that it cannot open."""
    with suppress(UserError):
        return due_edition(settings)
    return None


def _build(settings: ArenaSettings, edition: Edition, draft: Path) -> None:
    try:
        build_snapshot(settings, edition.cutoff, draft)
    except Exception as error:  # noqa: BLE001 - its text could name a policy of an open pair
        sys.exit(f'{describe(error)}; `colosseum arena publish` gives the whole message.')


def _publish(draft: Path) -> None:
    """The snapshot before stays, for the requests that have begun on it."""
    newest, link = draft.with_name('newest'), draft.with_name('next')
    kept = draft.name, newest.resolve().name
    link.symlink_to(draft.name)
    link.replace(newest)
    for old in draft.parent.glob('[0-9]*'):
        if old.name not in kept:
            shutil.rmtree(old)


def _fork(work: Callable[[], object]) -> BaseProcess:
    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    def run() -> None:
        # With the mask that it inherits, a child ends only with its parent or at its hand.
        threading.Thread(target=follow_parent, daemon=True).start()
        work()

    process = multiprocessing.get_context('fork').Process(target=run)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return process


def _end_children() -> None:
    for child in multiprocessing.active_children():
        child.kill()
        child.join()
