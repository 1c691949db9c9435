"""Lists and hashes the files of a dataset of demonstrations, and checks copies against that."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from rc_core.errors import UserError
from rc_core.models import Model, parse

BLOCK_BYTES = 256 * 1024
MAX_FILES = 20_000
# A copy must not take the last of a disk, which may hold a ledger.
SPARE_BYTES = 256 * 1024**2

_FOLDERS = ('data', 'meta', 'videos')
_SUFFIXES = ('.json', '.jsonl', '.mp4', '.parquet')
# No part starts with a dot or holds a backslash or a colon, so on no system does it lead out.
_PATH = re.compile(rf'({"|".join(_FOLDERS)})(/\w[\w .,+=@()-]*)+')
_UNFINISHED = '.unfinished'


def checked_hash(text: str) -> str:
    if not re.fullmatch(r'[0-9a-fA-F]{64}', text):
        raise UserError(
            f"{text[:80]!r} is not a dataset's hash, which has 64 hex digits: "
            'see `colosseum-policy dataset list`'
        )
    return text.lower()


def checked_path(path: str) -> str:
    if len(path) > 200 or not (_PATH.fullmatch(path) and path.endswith(_SUFFIXES)):
        raise UserError(f'a dataset cannot hold a file named {path[:200]!r}')
    return path


class File(Model):
    """Identifies one file by its path, size and hash."""

    path: Annotated[str, AfterValidator(checked_path)]
    size: Annotated[int, Field(ge=0)]
    sha256: Annotated[str, AfterValidator(checked_hash)]

    @classmethod
    def of(cls, folder: Path, path: str) -> 'File':
        digest, size = hashlib.sha256(), 0
        for block in read_blocks(folder / path):
            digest.update(block)
            size += len(block)
        return cls(path=path, size=size, sha256=digest.hexdigest())


class Manifest(Model):
    """Lists a dataset's files."""

    files: Annotated[tuple[File, ...], Field(min_length=1, max_length=MAX_FILES)]

    @classmethod
    def of(cls, folder: Path) -> 'Manifest':
        with file_errors():
            files = [File.of(folder, path) for path in dataset_paths(folder)]
        if not files:
            raise UserError(f'{folder} holds no dataset: nothing in {", ".join(_FOLDERS)}')
        return parse(cls, {'files': files})

    @property
    def hash(self) -> str:
        """That of `sha256sum`'s listing, so that anyone can check it without this code."""
        files = sorted(self.files, key=lambda file: file.path)
        listing = ''.join(f'{file.sha256}  {file.path}\n' for file in files)
        return hashlib.sha256(listing.encode()).hexdigest()

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def lacking(self, folder: Path) -> list[File]:
        """The files that the folder does not have, or has with other content."""
        with file_errors():
            return [
                file
                for file in self.files
                if not (folder / file.path).is_file() or File.of(folder, file.path) != file
            ]


# A file's bytes from an offset on.
Fetch = Callable[[File, int], Iterable[bytes]]


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f'{error.filename or "a dataset"}: {error.strerror or error}') from None


def dataset_paths(folder: Path) -> list[str]:
    """What counts as content: not a README, a cache, `.git` or an editor's backup."""
    with file_errors():
        tops = (top for top in _FOLDERS if (folder / top).is_dir())
        found = (path for top in tops for path in _walk(folder, top))
        paths = sorted(islice(found, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise UserError(f'{folder} has more than the limit of {MAX_FILES} files')
    return paths


def _walk(folder: Path, inside: str) -> Iterator[str]:
    """Follows links, of which a snapshot in Hugging Face's cache consists."""
    for child in (folder / inside).iterdir():
        path = f'{inside}/{child.name}'
        if child.name.startswith('.'):
            continue
        if child.is_dir():
            if (folder / inside).resolve().is_relative_to(child.resolve()):
                raise UserError(f'{child} is a link to a folder that holds it')
            yield from _walk(folder, path)
        elif child.name.endswith(_SUFFIXES):
            if not child.is_file():
                raise UserError(f'{child} is a broken link, or no plain file')
            yield checked_path(path)


def read_blocks(path: Path, offset: int = 0) -> Iterator[bytes]:
    with path.open('rb') as stream:
        stream.seek(offset)
        yield from iter(partial(stream.read, BLOCK_BYTES), b'')


def copy_files(files: list[File], fetch: Fetch, folder: Path) -> None:
    """A file gets its name once it is whole and right. A second call resumes a broken-off one."""
    unfinished = folder / _UNFINISHED
    with file_errors():
        unfinished.mkdir(parents=True, exist_ok=True)
        begun = sum(part.stat().st_size for part in unfinished.iterdir())
        needed = sum(file.size for file in files) - begun + SPARE_BYTES
        if files and needed > (free := shutil.disk_usage(folder).free):
            raise UserError(f'{folder} needs {megabytes(needed)}, and {megabytes(free)} are free')
        for file in files:
            part = unfinished / file.sha256
            resumed = part.exists()
            if not (_complete(part, file, fetch) or (resumed and _complete(part, file, fetch))):
                raise UserError(f'{file.path} does not match its hash: its source has changed')
            (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
            part.replace(folder / file.path)
        shutil.rmtree(unfinished)


def _complete(part: Path, file: File, fetch: Fetch) -> bool:
    """Whether the part is now the file. If not, it is gone."""
    digest = hashlib.sha256()
    part.touch()
    # Not opened to append: two copies at once then write the same bytes to the same places.
    with part.open('r+b') as stream:
        while block := stream.read(BLOCK_BYTES):
            digest.update(block)
        for block in fetch(file, stream.tell()):
            digest.update(block)
            stream.write(block)
            if stream.tell() > file.size:
                break
        stream.flush()
        os.fsync(stream.fileno())
    if not (right := digest.hexdigest() == file.sha256):
        part.unlink()
    return right


def megabytes(size: int) -> str:
    return f'{size / 1e6:,.1f} MB'
