"""Shows on standard error how far a slow command has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 5.0
_TICK_SECONDS = 0.5


@contextmanager
def showing_progress(first_step: str) -> Iterator[Callable[[str], None]]:
    """Give a function that names the step under way. Work that ends within 2 s shows nothing.

    A terminal gets one line with a clock, which is wiped at the end. A log gets a few lines.
    """
    progress = _OnTerminal(first_step) if sys.stderr.isatty() else _InLog()
    try:
        yield progress.say
    finally:
        progress.close()


class _InLog:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS

    def say(self, step: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f'{step}...', file=sys.stderr, flush=True)

    def close(self) -> None:
        """Does nothing: its lines stay."""


class _OnTerminal:
    def __init__(self, step: str) -> None:
        self._step = step
        self._done = threading.Event()
        self._clock = threading.Thread(target=self._tick, daemon=True)
        self._clock.start()

    def say(self, step: str) -> None:
        self._step = step

    def close(self) -> None:
        self._done.set()
        self._clock.join()

    def _tick(self) -> None:
        started, line = time.monotonic(), ''
        while not self._done.wait(_TICK_SECONDS if line else _QUIET_SECONDS):
            line = f'{self._step}... {time.monotonic() - started:.0f} s'.ljust(len(line))
            _write_over(line)
        if line:
            _write_over(' ' * len(line))
            _write_over('')


def _write_over(text: str) -> None:
    print(f'\r{text}', end='', file=sys.stderr, flush=True)
