"""Where the arena keeps recordings: a folder, or an S3-compatible store."""

from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from rc_core.errors import UserError
from rc_core.recordings import put_in_place, sync


class Store(Protocol):
    def put(self, file: Path, key: str) -> None:
        """Takes the file away once it is safely stored, or raises an OSError."""


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, file: Path, key: str) -> None:
        path = self._folder / key
        path.parent.mkdir(exist_ok=True)
        sync(self._folder)
        put_in_place(file, path)


class S3Store:
    """Its endpoint and credentials come from wherever AWS's own tools find them."""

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
        key = f'{self._prefix}/{key}'.lstrip('/')
        try:
            # boto3 sends a checksum with each part, and the store refuses a part that differs.
            self._client.upload_file(str(file), self._bucket, key)
            size = self._client.head_object(Bucket=self._bucket, Key=key)['ContentLength']
        except Exception as error:
            raise OSError(f'the bucket {self._bucket} failed: {error}') from error
        if size != file.stat().st_size:
            raise OSError(f'the bucket {self._bucket} kept only part of {key}')
        file.unlink()
