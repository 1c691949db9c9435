"""What a site and the arena agree on about a rollout's recording."""

import hashlib
import os
from pathlib import Path

RECORDING_FILES = ('rollout.mcap', 'rollout.mp4')
MAX_FILE_BYTES = 8 * 10**9
MAX_PIECE_BYTES = 256 * 1024


def sha256(path: Path) -> str:
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()


def sync(path: Path) -> None:
    """A file's content, or a folder's list of names, is on the disk when this returns."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, path: Path) -> None:
    """After a power cut, the path is whole or absent."""
    sync(draft)
    draft.replace(path)
    sync(path.parent)
