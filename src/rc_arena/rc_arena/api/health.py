"""Serves gRPC's standard health check. Anyone may call it, so it holds very little per caller."""

import asyncio
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from rc_arena.api.auth import PUBLIC_SERVICE, ROLES
from rc_arena.api.rpc import Context, write
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter

MAX_READS = 2
MAX_WATCHES = 16
MIN_FREE_BYTES = 16 * 10**6
READ_DEADLINE = 1.0
PROBE_PERIOD = 1.0
PROBE_DEADLINE = 2.0


class Health:
    """Tells callers whether the arena is serving, and can write to its ledger."""

    def __init__(self, writer: LedgerWriter, ledger: Path) -> None:
        self._writer, self._ledger = writer, ledger
        self._stopping = asyncio.Event()
        self._probe: asyncio.Future[bool] | None = None
        self._probed_at = 0.0
        self._writable = True
        self._reads = asyncio.Semaphore(MAX_READS)
        self._watches = asyncio.Semaphore(MAX_WATCHES)

    def handlers(self) -> grpc.GenericRpcHandler:
        """As streams, or gRPC would wait for a request of any length before asking us."""
        handler = partial(
            grpc.stream_stream_rpc_method_handler,
            request_deserializer=HealthCheckRequest.FromString,
            response_serializer=HealthCheckResponse.SerializeToString,
        )
        methods = {'Check': handler(self._check), 'Watch': handler(self._watch)}
        return grpc.method_handlers_generic_handler(PUBLIC_SERVICE, methods)

    def stop(self) -> None:
        self._stopping.set()

    async def _check(self, requests: AsyncIterator[HealthCheckRequest], context: Context) -> None:
        if not await self._asks_about_us(requests):
            await context.abort(StatusCode.NOT_FOUND, 'the arena has no such service')
        await write(context, HealthCheckResponse(status=await self._status()))

    async def _watch(self, requests: AsyncIterator[HealthCheckRequest], context: Context) -> None:
        if self._watches.locked():
            await context.abort(StatusCode.RESOURCE_EXHAUSTED, 'too many watch: call Check')
        async with self._watches:
            known, told = await self._asks_about_us(requests), None
            while True:
                last = self._stopping.is_set()
                status = await self._status() if known else 'SERVICE_UNKNOWN'
                if status != told:
                    await write(context, HealthCheckResponse(status=(told := status)))
                if last:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), PROBE_PERIOD)

    async def _asks_about_us(self, requests: AsyncIterator[HealthCheckRequest]) -> bool:
        """In a crowd the request is left unread, so that nobody can shut a real check out."""
        if not self._reads.locked():
            with suppress(TimeoutError, DecodeError):
                async with self._reads, asyncio.timeout(READ_DEADLINE):
                    request = await anext(requests, None)
                    return request is None or request.service in ('', *ROLES)
        return True

    async def _status(self) -> str:
        """One caller a second waits for a write. The others get its last result."""
        idle = self._probe is None or self._probe.done()
        if idle and time.monotonic() > self._probed_at + PROBE_PERIOD:
            self._probed_at = time.monotonic()
            self._probe = probe = self._writer.run(self._write)
            probe.add_done_callback(lambda _: setattr(self, '_writable', probe.result()))
            await asyncio.wait([probe], timeout=PROBE_DEADLINE)
        waiting = self._probe is not None and not self._probe.done()
        stuck = waiting and time.monotonic() >= self._probed_at + PROBE_DEADLINE
        well = self._writable and not (stuck or self._stopping.is_set())
        return 'SERVING' if well else 'NOT_SERVING'

    def _write(self, ledger: Ledger) -> bool:
        try:
            ledger.probe()
            return shutil.disk_usage(self._ledger).free >= MIN_FREE_BYTES
        except (sqlite3.Error, OSError):
            return False
