"""Files that hold a secret."""

import os
from pathlib import Path

from rc_core.errors import UserError


def create_private(path: Path, content: bytes) -> None:
    """Nobody else can read it at any moment, and nothing is overwritten."""
    try:
        with open(path, 'xb', opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise UserError(f'cannot create {path}: {error.strerror}') from None
