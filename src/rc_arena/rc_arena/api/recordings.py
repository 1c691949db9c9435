"""Receives recordings: resumably, verified, within a quota, and never at the ledger's cost."""

import asyncio
import logging
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from grpc import StatusCode
from pydantic import AfterValidator, Field

from rc_arena.api.auth import calling_site
from rc_arena.api.rpc import Context, statuses
from rc_arena.errors import ConflictError, NotFoundError
from rc_arena.ledger.recordings import StoredFile, add_file, read_file
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import require_own, trial_of_attempt
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.recording_store import open_store
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.files import sha256
from rc_core.models import Model, parse, unknown
from rc_core.proto.v1.recordings_pb2 import RecordingPiece, RecordingProgress
from rc_core.recordings import MAX_FILE_BYTES, MAX_PIECE_BYTES, RECORDING_FILES
from rc_core.records import Key

GIGABYTE = 10**9
# No piece is taken while the disk that it would go to has less than this free.
RESERVE = 2 * GIGABYTE
# An upload that nobody has added to for this long gives its share of the quota back.
ABANDONED_AFTER = 24 * 3600

T = TypeVar('T')
_log = logging.getLogger('rc_arena')


class FullError(Exception):
    """Says that there is no room for a recording."""


def _known_name(name: str) -> str:
    if name not in RECORDING_FILES:
        raise ValueError(unknown('file', name, RECORDING_FILES))
    return name


class _File(Model):
    """Validates what a site says of a file that it uploads."""

    rollout_id: Key
    name: Annotated[str, AfterValidator(_known_name)]
    size: int = Field(gt=0, le=MAX_FILE_BYTES)
    sha256: str = Field(pattern='^[0-9a-f]{64}$')


class RecordingService:
    """Stores the files that sites upload. Its disk and its store are kept off the event loop."""

    def __init__(self, settings: ArenaSettings, writer: LedgerWriter, stored: int) -> None:
        self._store = open_store(settings)
        self._quota = settings.recordings_quota_gb * GIGABYTE
        self._writer = writer
        # A file here is named rollout_name_hash_size, so that it is resumed only by itself.
        self._incoming = settings.recordings_folder / '.incoming'
        self._sizes = {
            path: int(path.name.split('_')[3]) for path in self._incoming.glob('*_*_*_*')
        }
        self._stored = stored
        self._busy: dict[tuple[str, str], asyncio.Task[RecordingProgress]] = {}
        self._threads = ThreadPoolExecutor(4, 'recordings')

    async def Upload(self, piece: RecordingPiece, context: Context) -> RecordingProgress:  # noqa: N802
        async with statuses(context):
            file = parse(_File, {name: getattr(piece, name) for name in _File.model_fields})
            if len(piece.data) > MAX_PIECE_BYTES or piece.offset + len(piece.data) > file.size:
                raise UserError(f'a piece has {MAX_PIECE_BYTES} bytes at most, within its file')
            try:
                return await self._in_turn(file, piece)
            except FullError as error:
                refusal = StatusCode.RESOURCE_EXHAUSTED, str(error)
            except OSError as error:
                _log.error('A recording could not be stored: %s', error)
                refusal = StatusCode.UNAVAILABLE, 'the arena cannot store recordings'
        await context.abort(*refusal)

    async def _in_turn(self, file: _File, piece: RecordingPiece) -> RecordingProgress:
        """One piece of a file at a time, which is seen through even if its sender gives up."""
        key = file.rollout_id, file.name
        while earlier := self._busy.get(key):
            await asyncio.wait([earlier])
        task = self._busy[key] = asyncio.create_task(self._receive(file, piece))
        task.add_done_callback(lambda _: self._busy.pop(key))
        return await asyncio.shield(task)

    async def _receive(self, file: _File, piece: RecordingPiece) -> RecordingProgress:
        if await self._writer.run(partial(_look_up, file=file, owner=calling_site())):
            return RecordingProgress(received=file.size, stored=True)
        path = self._incoming / f'{file.rollout_id}_{file.name}_{file.sha256}_{file.size}'
        if path not in self._sizes:
            if not piece.data:
                return RecordingProgress()
            await self._admit(file, path)
        received = await self._on_disk(self._append, path, piece)
        if received < file.size:
            return RecordingProgress(received=received)
        if await self._on_disk(sha256, path) != file.sha256:
            await self._drop(path)
            raise ConflictError('what arrived does not have the stated hash, and was discarded')
        await self._on_disk(self._store.put, path, f'{file.rollout_id}/{file.name}')
        stored = StoredFile(file.size, file.sha256)
        await self._writer.run(lambda ledger: add_file(ledger, file.rollout_id, file.name, stored))
        self._stored += file.size
        self._sizes.pop(path, None)
        return RecordingProgress(received=received, stored=True)

    async def _admit(self, file: _File, path: Path) -> None:
        """A file counts in full from its first piece, so that one that is begun can end."""
        superseded = f'{file.rollout_id}_{file.name}_'
        for other in await self._on_disk(_stale, list(self._sizes), superseded):
            await self._drop(other)
        if self._stored + sum(self._sizes.values()) + file.size > self._quota:
            raise FullError("the arena's quota for recordings is spent")
        self._sizes[path] = file.size

    def _append(self, path: Path, piece: RecordingPiece) -> int:
        """Unsynced: what a power cut loses is sent again, and what it garbles fails the hash."""
        self._incoming.mkdir(parents=True, exist_ok=True)
        if piece.data and shutil.disk_usage(self._incoming).free < RESERVE:
            raise FullError("the arena's disk is nearly full")
        with path.open('ab') as content:
            if content.tell() == piece.offset:
                content.write(piece.data)
            return content.tell()

    async def _drop(self, path: Path) -> None:
        self._sizes.pop(path, None)
        await self._on_disk(partial(path.unlink, missing_ok=True))

    def _on_disk(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._threads.submit(work, *arguments))


def _look_up(ledger: Ledger, file: _File, owner: str | None) -> bool:
    """Whether the file is stored already."""
    trial = trial_of_attempt(ledger, file.rollout_id)
    if trial is None:
        raise NotFoundError('the ledger has no attempt with this rollout')
    require_own(ledger, trial, owner)
    stored = read_file(ledger, file.rollout_id, file.name)
    if stored and stored != StoredFile(file.size, file.sha256):
        raise ConflictError('another recording of this rollout is stored already')
    return stored is not None


def _stale(paths: list[Path], superseded: str) -> list[Path]:
    oldest = time.time() - ABANDONED_AFTER
    stale = []
    for path in paths:
        with suppress(FileNotFoundError):
            if path.name.startswith(superseded) or path.stat().st_mtime < oldest:
                stale.append(path)
    return stale
