"""Holds back what the process prints, from C too, while it could unblind an operator."""

import ctypes
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from rc_core.cli import without_escapes

POLL_SECONDS = 0.2

# About the connection, or about a trial that may be named, so it is not held back.
news = logging.getLogger('rc_policy_sdk.news')

# Holds back all that is printed from now on, until what it returns is called.
Hold = Callable[[], Callable[[], None]]


def hold_nothing() -> Callable[[], None]:
    return lambda: None


class _Spool:
    """Passes a growing file on to the terminal, up to the earliest hold."""

    def __init__(self, file: BinaryIO, terminal: TextIO) -> None:
        self._file, self._terminal = file, terminal
        self._holds: list[int] = []
        self._lock = threading.Lock()
        self.closed = threading.Event()

    def hold(self) -> Callable[[], None]:
        with self._lock:
            start = self._size()
            self._holds.append(start)

        def release() -> None:
            with self._lock:
                self._holds.remove(start)

        return release

    def follow(self) -> None:
        while not self.closed.wait(POLL_SECONDS):
            self.pass_on()

    def pass_on(self) -> bool:
        """Returns whether nothing is held back."""
        _flush()
        with self._lock:
            size = self._size()
            end = min(self._holds, default=size)
        while block := self._file.read(min(end - self._file.tell(), 1 << 20)):
            with suppress(OSError):  # a closed terminal is no reason to stop serving
                self._terminal.buffer.write(block)
                self._terminal.flush()
        return end == size

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size


@contextmanager
def hold_output() -> Iterator[Hold]:
    """Standard output and error go to a file, which outlives even a crash, and on to stderr."""
    descriptor, name = tempfile.mkstemp('.log', f'colosseum-policy-{os.getpid()}-')
    path, all_shown = Path(name), False
    try:
        with path.open('rb', buffering=0) as file, os.fdopen(os.dup(2), 'w') as terminal:
            spool = _Spool(file, terminal)
            follower = threading.Thread(target=spool.follow, daemon=True)
            follower.start()
            try:
                with _redirected(descriptor), _news_to(terminal):
                    yield spool.hold
            finally:
                spool.closed.set()
                follower.join()
                all_shown = spool.pass_on()
    finally:
        os.close(descriptor)
        if all_shown:
            path.unlink()
        else:
            news.warning(
                'What was printed during a trial or a shift that is still open is in %s', path
            )


@contextmanager
def _redirected(descriptor: int) -> Iterator[None]:
    _flush()
    with ExitStack() as stack:
        for number in (1, 2):
            saved = os.dup(number)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, number)
            os.dup2(descriptor, number)
        stack.callback(_flush)
        yield


@contextmanager
def _news_to(terminal: TextIO) -> Iterator[None]:
    handler = logging.StreamHandler(without_escapes(terminal))
    news.addHandler(handler)
    news.propagate = False
    try:
        yield
    finally:
        news.propagate = True
        news.removeHandler(handler)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    if os.name == 'posix':
        libc = ctypes.CDLL(None)
        # Not fflush(NULL), which waits for any thread that is reading a file.
        name = '__stdoutp' if sys.platform == 'darwin' else 'stdout'
        libc.fflush(ctypes.c_void_p.in_dll(libc, name))
