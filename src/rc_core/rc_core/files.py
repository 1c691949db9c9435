"""Names the default data folders, and writes files privately or so that they outlast a crash."""

import hashlib
import os
from pathlib import Path

from rc_core.errors import UserError


def state_folder() -> Path:
    return Path.home() / '.local/state/robocolosseum'


def site_folder(name: str) -> Path:
    return Path.home() / '.local/share/robocolosseum/sites' / name


def create_private(path: Path, content: bytes) -> None:
    """Write a new file that nobody else can read at any moment. Nothing is overwritten."""
    try:
        with open(path, 'xb', opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise UserError(f'cannot create {path}: {error.strerror}') from None


def sha256(path: Path) -> str:
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a draft, so that after a power cut the file is either whole or absent."""
    sync(draft)
    draft.replace(path)
    sync(path.parent)
