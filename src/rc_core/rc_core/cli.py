"""Defines what `colosseum` and `colosseum-policy` share: how errors and users' text are printed."""

import os
import re
import stat
import sys
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, BinaryIO, TextIO, cast

import click

from rc_core.errors import UserError

_COLOURS = re.compile(r'\x1b\[[0-9;]*m')
_CONTROLS = re.compile(
    r"""
    [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]  # all but tabs and line ends
    | (?<!\A)\r(?!\n)                      # a progress bar may start its line again
    | [\u202a-\u202e\u2066-\u2069]         # these reverse the text that follows
    """,
    re.VERBOSE,
)


def plain_text(text: str) -> str:
    """Remove colours, and put `?` in place of each other control character."""
    return _CONTROLS.sub('?', _COLOURS.sub('', text))


class _PlainText:
    """Passes text on to a stream without its control characters."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(plain_text(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write(''.join(lines))

    @property
    def buffer(self) -> 'BinaryIO | _PlainBytes':
        """Take bytes, such as an export's. They stay whole if they are redirected into a file."""
        if _is_file(self._stream):
            return self._stream.buffer
        return _PlainBytes(self._stream.buffer)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _PlainBytes:
    """Passes UTF-8 on to a stream without its control characters."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, content: bytes) -> int:
        self._stream.write(plain_text(str(content, 'utf-8', 'replace')).encode())
        return len(content)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _is_file(stream: TextIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:
        return False


def without_escapes(stream: TextIO) -> TextIO:
    """Wrap a stream, so that nothing written to it can steer a terminal."""
    return cast(TextIO, _PlainText(stream))


class Group(click.Group):
    """Runs commands so that they print no terminal escapes, and a UserError as one message."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        kwargs['color'] = True  # or click would remove some escapes by itself, but only in a pipe
        with (
            redirect_stdout(without_escapes(sys.stdout)),
            redirect_stderr(without_escapes(sys.stderr)),
        ):
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
