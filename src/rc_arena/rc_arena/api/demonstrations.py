"""Serves the demonstrations. It shares the relay's event loop, so the disk is read on threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from rc_arena.api.rpc import Context, statuses, write
from rc_arena.datasets.catalogue import MANIFEST, dataset_folder
from rc_arena.errors import NotFoundError
from rc_arena.ledger.cards import has_demonstrations, read_listings
from rc_arena.ledger.writer import LedgerWriter
from rc_core.datasets.manifests import BLOCK_BYTES, Manifest, checked_hash, checked_path
from rc_core.proto.v1 import demonstrations_pb2 as pb

T = TypeVar('T')

# ruff: noqa: N802 - gRPC finds handlers by the names in the .proto


class DemonstrationService:
    """Lists the cards, and sends the files of their demonstrations."""

    def __init__(self, writer: LedgerWriter, ledger_path: Path) -> None:
        self._writer = writer
        self._ledger_path = ledger_path
        # Its own, so that a slow disk holds up nothing but downloads.
        self._readers = ThreadPoolExecutor(2, 'demonstrations')

    async def ListCards(self, _: pb.ListCardsRequest, context: Context) -> pb.CardList:
        async with statuses(context):
            cards = await self._writer.run(read_listings)
            return pb.CardList(rows=[each.model_dump(mode='json') for each in cards])

    async def GetManifest(self, request: pb.ManifestRequest, context: Context) -> pb.Manifest:
        def load(path: Path) -> pb.Manifest:
            return pb.Manifest(**Manifest.model_validate_json(path.read_bytes()).model_dump())

        async with statuses(context):
            await self._check_registered(request.hash)
            return await self._read(request.hash, MANIFEST, load)

    async def ReadFile(self, request: pb.ReadFileRequest, context: Context) -> None:
        offset = request.offset

        def load(path: Path) -> bytes:
            with path.open('rb') as stream:
                stream.seek(min(offset, path.stat().st_size))
                return stream.read(BLOCK_BYTES)

        async with statuses(context):
            await self._check_registered(request.hash)
            while data := await self._read(request.hash, checked_path(request.path), load):
                await write(context, pb.FileBlock(data=data))
                offset += len(data)

    async def _check_registered(self, text: str) -> None:
        dataset = checked_hash(text)
        if not await self._writer.run(lambda ledger: has_demonstrations(ledger, dataset)):
            raise NotFoundError(f'the arena has no demonstrations with the hash {dataset}')

    async def _read(self, dataset: str, path: str, load: Callable[[Path], T]) -> T:
        job = self._readers.submit(lambda: load(dataset_folder(self._ledger_path, dataset) / path))
        try:
            return await asyncio.wrap_future(job)
        except OSError:
            raise NotFoundError(
                f'the arena cannot read {path} of these demonstrations: '
                'if they have that file, ask the organiser to register them again'
            ) from None
