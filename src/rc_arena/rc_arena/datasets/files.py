"""Finds and opens a dataset's files, and names the file in every error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from rc_core.errors import UserError

_LFS_POINTER = b'version https://git-lfs'


def parquet_files(paths: list[str], prefix: str) -> list[str]:
    return [path for path in paths if path.startswith(prefix) and path.endswith('.parquet')]


def require(paths: list[str], *needed: str) -> None:
    if missing := sorted(set(needed) - set(paths)):
        more = f', and {len(missing) - 1} more files' if len(missing) > 1 else ''
        raise UserError(f'it lacks {missing[0]}{more}')


@contextmanager
def reading(folder: Path, path: str) -> Iterator[None]:
    try:
        with (folder / path).open('rb') as stream:
            if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise UserError(f'{path} is only a pointer to its content: run `git lfs pull`')
        yield
    except (OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise UserError(f'{path}: {error}') from None
