"""Makes a folder appear whole or not at all, and never in the place of a user's files."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rc_core.errors import UserError
from rc_core.files import put_in_place, sync


@contextmanager
def new_folder(given: Path) -> Iterator[Path]:
    """Gives an empty draft beside the folder, which takes its name if the block ends well."""
    folder = given.resolve()
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f'{given} is there already, and an export overwrites nothing')
        if folder == Path.cwd() or folder.is_mount():
            raise UserError(f'name a new folder inside {folder}, such as {given / "dataset"}')
        with _draft(folder.with_name(f'.{folder.name}.colosseum-draft'), given) as draft:
            yield draft
            for path in draft.rglob('*'):
                sync(path)
            put_in_place(draft, folder)  # which fails if the folder has been filled meanwhile
    except OSError as error:
        raise UserError(f'cannot write {given}: {error.strerror or error}') from None


@contextmanager
def _draft(holder: Path, given: Path) -> Iterator[Path]:
    """A killed export leaves its draft behind, and the next one for that folder removes it."""
    holder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(holder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f'another export is writing {given}') from None
        draft = holder / 'dataset'
        try:
            if draft.exists():
                shutil.rmtree(draft)
            draft.mkdir()
            yield draft
        finally:
            shutil.rmtree(holder, ignore_errors=True)
    finally:
        os.close(descriptor)
