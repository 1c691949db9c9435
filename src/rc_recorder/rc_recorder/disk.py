"""Keeps recordings from filling the disk that the site's journal needs."""

import shutil
from pathlib import Path

GIGABYTE = 10**9
# With less than this free, no new trial begins. The open one has the rest, down to the floor.
RESERVE = 2 * GIGABYTE
# Nothing of the recorder's is written below this.
FLOOR = GIGABYTE // 2


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def problem(folder: Path) -> str:
    """Why no new trial may begin, if so."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds unblurred faces
        free = free_bytes(folder)
        if free >= RESERVE:
            (folder / '.writable').touch()
            return ''
    except OSError as error:
        return f'recordings cannot be written to {folder} ({error.strerror}): mend that folder'
    return (
        f'the disk of {folder} has under {RESERVE // GIGABYTE} GB free: make room, '
        'for example with `colosseum recordings free`'
    )
