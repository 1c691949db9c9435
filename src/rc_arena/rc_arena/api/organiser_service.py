"""Serves the calls that an organiser makes from another machine."""

import asyncio
import shutil
from pathlib import Path
from typing import BinaryIO

from rc_arena.api.auth import caller
from rc_arena.api.rpc import Context, statuses, write
from rc_arena.errors import ConflictError
from rc_arena.ledger.backups import copy_ledger, draft_beside
from rc_arena.results.amendments import set_excluded
from rc_core.models import Line, Model, parse
from rc_core.proto.v1 import organisers_pb2 as pb

BLOCK_BYTES = 256 * 1024
# What the copy must leave free for the ledger itself.
SPARE_BYTES = 256 * 10**6

# ruff: noqa: N802 - gRPC finds handlers by the names in the .proto


class _Exclusion(Model):
    """Validates a request to exclude a pair, or to count it again."""

    pair: Line
    excluded: bool
    reason: Line


class OrganiserService:
    """Answers an organiser's calls.

    It opens the ledger as the commands do, so that no site waits behind it.
    """

    def __init__(self, ledger: Path) -> None:
        self._ledger = ledger
        self._sending = asyncio.Lock()

    async def Backup(self, _: pb.BackupRequest, context: Context) -> None:
        async with statuses(context):
            if self._sending.locked():
                raise ConflictError('the arena is sending another backup')
            async with self._sending:
                with await asyncio.to_thread(self._open_copy) as copy:
                    while data := await asyncio.to_thread(copy.read, BLOCK_BYTES):
                        await write(context, pb.BackupBlock(data=data))

    async def SetExcluded(self, request: pb.Exclusion, context: Context) -> pb.Amended:
        async with statuses(context):
            asked, account = parse(_Exclusion, request), caller()
            assert account is not None
            reason = f'{asked.reason} ({account.name}, token {account.id})'
            arguments = self._ledger, asked.pair, asked.excluded, reason
            amended = await asyncio.to_thread(set_excluded, *arguments)
            return pb.Amended(pair=amended.trial, excluded_with=amended.excluded_with)

    def _open_copy(self) -> BinaryIO:
        """It has no name by then, so nothing is left of it however the call ends."""
        if shutil.disk_usage(self._ledger).free < self._ledger.stat().st_size + SPARE_BYTES:
            raise ConflictError("the arena's disk has no room for a copy of the ledger")
        with draft_beside(self._ledger) as draft:
            copy_ledger(self._ledger, draft)
            return draft.open('rb')
