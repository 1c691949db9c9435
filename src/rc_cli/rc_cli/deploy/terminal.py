"""Passes the output of supervised processes to standard error, above a line of status."""

import os
import sys
from contextlib import suppress

from rc_core.cli import plain_text

_CLEAR_LINE = '\r\x1b[K'


class Terminal:
    """Keeps the newest status on a terminal's last line. A file gets a line for each instead."""

    def __init__(self) -> None:
        self._status = ''
        self._unfinished = ''  # the start of the next status
        self._mid_line = False

    def say(self, text: str) -> None:
        self._redraw(plain_text(text), self._status)

    def show_status(self, text: str) -> None:
        *lines, self._unfinished = (self._unfinished + plain_text(text)).split('\n')
        for line in lines:
            if sys.stderr.isatty():
                self._redraw('', line)
            else:
                self.say(f'{line}\n')

    def close(self) -> None:
        """Leaves the last status standing."""
        if self._status:
            self._redraw(f'{self._status}\n', '')

    def _redraw(self, text: str, status: str) -> None:
        erase = _CLEAR_LINE if self._status and not self._mid_line else ''
        self._status = status
        if text:
            self._mid_line = not text.endswith('\n')
        # A closed terminal must not get in the way of the shutdown.
        with suppress(OSError):
            os.write(
                sys.stderr.fileno(), f'{erase}{text}{"" if self._mid_line else status}'.encode()
            )
