"""Reads the text of launch arguments, and names the argument whose text is wrong."""

import re
from pathlib import Path

from rc_core.errors import UserError
from rc_core.records import MOST_SIDES

_PART = r'(?![0-9])\w+'
_NAMESPACE = re.compile(rf'/?({_PART}(/{_PART})*)?', re.ASCII)


def read_count(name: str, text: str) -> int:
    try:
        count = int(text)
    except ValueError:
        count = 0
    if count < 1:
        raise UserError(f'{name}:={text} is not a count: give a whole number, 1 or more')
    return count


def read_sides(name: str, text: str) -> int:
    if text not in map(str, range(2, MOST_SIDES + 1)):
        raise UserError(f'{name}:={text} is not a number of sides: give 2 to {MOST_SIDES}')
    return int(text)


def read_path(name: str, text: str) -> Path:
    """Expands a `~`, which the shell leaves as it is after `:=`."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise UserError(f'{name}:={text} starts in the home folder of an unknown user') from None


def read_folder(name: str, text: str) -> Path:
    """A folder to write to, which is made if it is missing."""
    folder = read_path(name, text)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f'{name}:={text} cannot be a folder: {error.strerror}') from None
    return folder


def read_namespace(name: str, text: str) -> str:
    if not _NAMESPACE.fullmatch(text):
        raise UserError(
            f'{name}:={text} is not a ROS namespace: use letters, digits and underscores, with '
            'single slashes between its parts, and start no part with a digit'
        )
    return text
