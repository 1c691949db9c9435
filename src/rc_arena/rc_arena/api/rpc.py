"""Turns refusals into gRPC status codes, and reads and writes streams, for every service."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import grpc
from grpc import StatusCode

from rc_arena.errors import ConflictError, ForbiddenError, NameTakenError, NotFoundError, describe
from rc_core.errors import UserError

FIRST_MESSAGE_DEADLINE = 60.0

Context = grpc.aio.ServicerContext[Any, Any]

_CODES = {
    ForbiddenError: StatusCode.PERMISSION_DENIED,
    NotFoundError: StatusCode.NOT_FOUND,
    ConflictError: StatusCode.FAILED_PRECONDITION,
    NameTakenError: StatusCode.ALREADY_EXISTS,
}
_log = logging.getLogger('rc_arena')


@asynccontextmanager
async def statuses(context: Context) -> AsyncIterator[None]:
    """Left to itself, gRPC would send an unforeseen error's text to the caller, and log it."""
    try:
        yield
    except UserError as error:
        # A client drops a status that outgrows its metadata, and would try again.
        await context.abort(_CODES.get(type(error), StatusCode.INVALID_ARGUMENT), str(error)[:500])
    except sqlite3.Error as error:
        _log.error('The ledger failed: %s', describe(error))
        await context.abort(StatusCode.UNAVAILABLE, 'the arena cannot use its ledger')
    except TimeoutError:
        await context.abort(StatusCode.DEADLINE_EXCEEDED, 'the first message did not come')
    except Exception as error:  # noqa: BLE001
        _log.error('A call failed in the arena: %s', describe(error))
        await context.abort(StatusCode.INTERNAL, 'the arena failed')


async def first_message(messages: AsyncIterator[Any], field: str) -> Any:
    async with asyncio.timeout(FIRST_MESSAGE_DEADLINE):
        message = await anext(messages, None)
    if message is None or not message.HasField(field):
        raise UserError(f'the first message must be an {field}')
    return getattr(message, field)


async def write(context: Context, message: object) -> None:
    """A write fails only when the caller has gone, and then gRPC cancels its handler."""
    with suppress(grpc.aio.BaseError, grpc.aio.InternalError, asyncio.InvalidStateError):
        await context.write(message)
