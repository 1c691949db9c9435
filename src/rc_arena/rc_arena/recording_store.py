"""Keeps the arena's recordings in a folder, or in an S3-compatible store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import urlsplit

from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.files import put_in_place, sync


class Store(Protocol):
    """Puts files under keys, and reads parts of them back."""

    def put(self, file: Path, key: str) -> None:
        """Takes the file away once it is safely stored, or raises an OSError."""

    def open(self, key: str, start: int, stop: int) -> IO[bytes]:
        """A stream from `start` that reaches `stop` at least, or an OSError."""


class FolderStore:
    """Keeps recordings in a local folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, file: Path, key: str) -> None:
        path = self._folder / key
        path.parent.mkdir(exist_ok=True)
        sync(self._folder)
        put_in_place(file, path)

    def open(self, key: str, start: int, stop: int) -> IO[bytes]:
        stream = (self._folder / key).open('rb')
        stream.seek(start)
        return stream


class S3Store:
    """Keeps recordings in a bucket.

    Its endpoint and credentials come from wherever AWS's own tools find them.
    """

    def __init__(self, url: str) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ModuleNotFoundError:
            raise UserError(f'{url} needs boto3: install the extra `s3`') from None
        parts = urlsplit(url)
        self._bucket, self._prefix = parts.netloc, parts.path.strip('/')
        config = Config(connect_timeout=10, retries={'mode': 'standard', 'total_max_attempts': 2})
        try:
            self._client = boto3.Session().client('s3', config=config)
        except Exception as error:  # noqa: BLE001 - boto3's errors share no base
            raise UserError(f'cannot use {url}: {error}') from None

    def put(self, file: Path, key: str) -> None:
        with self._using(key) as key:
            # boto3 sends a checksum with each part, and the store refuses a part that differs.
            self._client.upload_file(str(file), self._bucket, key)
            size = self._client.head_object(Bucket=self._bucket, Key=key)['ContentLength']
        if size != file.stat().st_size:
            raise OSError(f'the bucket {self._bucket} kept only part of {key}')
        file.unlink()

    def open(self, key: str, start: int, stop: int) -> IO[bytes]:
        with self._using(key) as key:
            stream: IO[bytes] = self._client.get_object(
                Bucket=self._bucket, Key=key, Range=f'bytes={start}-{stop - 1}'
            )['Body']
        return stream

    @contextmanager
    def _using(self, key: str) -> Iterator[str]:
        try:
            yield f'{self._prefix}/{key}'.lstrip('/')
        except Exception as error:
            raise OSError(f'the bucket {self._bucket} failed: {error}') from error


def open_store(settings: ArenaSettings) -> Store:
    bucket = settings.recordings_bucket
    return S3Store(bucket) if bucket else FolderStore(settings.recordings_folder)
