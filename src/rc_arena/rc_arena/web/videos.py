"""Reads parts of videos back from the arena's store."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Protocol

from rc_arena.settings import ArenaSettings
from rc_arena.stores import S3Store

_BLOCK_BYTES = 256 * 1024


class Videos(Protocol):
    def open(self, key: str, start: int, stop: int) -> IO[bytes]:
        """A stream from `start` that reaches `stop` at least, or an OSError."""


class _Folder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def open(self, key: str, start: int, stop: int) -> IO[bytes]:
        stream = (self._folder / key).open('rb')
        stream.seek(start)
        return stream


class _Bucket(S3Store):
    """Passed on and never linked to, so the bucket stays private."""

    def open(self, key: str, start: int, stop: int) -> IO[bytes]:
        key = f'{self._prefix}/{key}'.lstrip('/')
        try:
            stream: IO[bytes] = self._client.get_object(
                Bucket=self._bucket, Key=key, Range=f'bytes={start}-{stop - 1}'
            )['Body']
        except Exception as error:
            raise OSError(f'the bucket {self._bucket} failed: {error}') from error
        return stream


def open_videos(settings: ArenaSettings) -> Videos:
    bucket = settings.recordings_bucket
    return _Bucket(bucket) if bucket else _Folder(settings.recordings_folder)


def blocks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    with closing(stream):
        while size and (block := stream.read(min(size, _BLOCK_BYTES))):
            size -= len(block)
            yield block
