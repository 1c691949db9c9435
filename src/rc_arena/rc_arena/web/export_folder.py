"""Replaces the exported files in a folder, and leaves every other file there alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from rc_core.errors import UserError

_LIST = '.colosseum-files'
_DRAFT = '.colosseum-draft'
_LOCK = '.colosseum-lock'


@contextmanager
def replacing_export(folder: Path) -> Iterator[Path]:
    """Gives an empty folder, whose files replace the earlier export if the block ends well."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / _DRAFT
    with FileLock(folder / _LOCK):
        # A killed export's draft may hold what has since been taken down.
        if draft.exists():
            shutil.rmtree(draft)
        draft.mkdir()
        try:
            yield draft
            _move_in(draft, folder)
        finally:
            shutil.rmtree(draft)


def _move_in(draft: Path, folder: Path) -> None:
    old, new = _listed(folder), _files(draft)
    if taken := sorted(name for name in new - old if (folder / name).exists()):
        raise UserError(
            f"{folder} has {taken[0]}, which is not on an earlier export's list of files: "
            'name another folder, or move everything out of this one'
        )
    # Listed first, so that the next export knows every file if this one is killed.
    _write_list(old | new, draft, folder)
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it holds other files
                (folder / parent).rmdir()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    _write_list(new, draft, folder)


def _files(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob('*') if path.is_file()}


def _listed(folder: Path) -> set[str]:
    listing = folder / _LIST
    names = listing.read_text().splitlines() if listing.exists() else []
    return {name for name in names if _stays_inside(Path(name))}


def _stays_inside(path: Path) -> bool:
    return bool(path.parts) and not path.is_absolute() and '..' not in path.parts


def _write_list(names: set[str], draft: Path, folder: Path) -> None:
    (draft / _LIST).write_text(''.join(f'{name}\n' for name in sorted(names)))
    (draft / _LIST).replace(folder / _LIST)
