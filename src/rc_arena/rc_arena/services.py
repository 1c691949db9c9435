"""The gRPC services: messages become records, and refusals become status codes."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode

from rc_arena.clerk import Clerk
from rc_arena.datasets.catalogue import check_tuning
from rc_arena.desk import Desk
from rc_arena.errors import ConflictError, NameTakenError, NotFoundError, describe
from rc_arena.ledger import Ledger
from rc_arena.records import Cause, Claim, Offer
from rc_arena.relay import Relay
from rc_arena.rollout import Rollout
from rc_arena.roster import Roster, Slot
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import policy_pb2, site_pb2
from rc_core.records import Assignment, Attempt, Closure, Score, Site

FIRST_MESSAGE_DEADLINE = 60.0
MAX_JOINTS = 64

Context = grpc.aio.ServicerContext[Any, Any]

_CODES = {
    NotFoundError: StatusCode.NOT_FOUND,
    ConflictError: StatusCode.FAILED_PRECONDITION,
    NameTakenError: StatusCode.ALREADY_EXISTS,
}
_log = logging.getLogger('rc_arena')

# ruff: noqa: N802 - gRPC finds handlers by the names in the .proto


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


async def _first(messages: AsyncIterator[Any], field: str) -> Any:
    async with asyncio.timeout(FIRST_MESSAGE_DEADLINE):
        message = await anext(messages, None)
    if message is None or not message.HasField(field):
        raise UserError(f'the first message must be an {field}')
    return getattr(message, field)


class SiteService:
    def __init__(self, desk: Desk, roster: Roster, relay: Relay) -> None:
        self._desk = desk
        self._roster = roster
        self._relay = relay

    async def Watch(self, request: site_pb2.Site, context: Context) -> None:
        async with statuses(context):
            site, told = parse(Site, request), None
            with self._desk.presence(site):
                while True:
                    if (demand := self._desk.demand(site)) == told:
                        await self._roster.changes.wait()
                    else:
                        told = demand
                        await write(context, site_pb2.Demand(**demand.model_dump(mode='json')))

    async def Resume(self, request: site_pb2.Site, context: Context) -> site_pb2.Assignment:
        async with statuses(context):
            return _message(self._desk.resume(parse(Site, request)))

    async def Claim(self, request: site_pb2.ClaimRequest, context: Context) -> site_pb2.Assignment:
        async with statuses(context):
            return _message(await self._desk.claim(parse(Claim, request)))

    async def ReportAttempt(self, request: site_pb2.Attempt, context: Context) -> site_pb2.Receipt:
        async with statuses(context):
            if len(request.limits) > MAX_JOINTS:
                raise UserError(f'limits: more than {MAX_JOINTS} joints')
            await self._desk.report(parse(Attempt, request))
        return site_pb2.Receipt()

    async def ReportScore(self, request: site_pb2.Score, context: Context) -> site_pb2.Receipt:
        async with statuses(context):
            await self._desk.report(parse(Score, request))
        return site_pb2.Receipt()

    async def ReportClosure(self, request: site_pb2.Closure, context: Context) -> site_pb2.Receipt:
        async with statuses(context):
            await self._desk.report(parse(Closure, request))
        return site_pb2.Receipt()

    async def Rollout(self, messages: AsyncIterator[site_pb2.FromSite], context: Context) -> None:
        async with statuses(context):
            opening = await _first(messages, 'open')
            rollout = self._relay.open(opening, *self._desk.find_ticket(opening.ticket))
            listening = asyncio.create_task(_listen_to_site(messages, rollout))
            try:
                while (answer := await rollout.outbox.get()) is not None:
                    if isinstance(answer, UserError):
                        raise answer
                    await write(context, answer)
            finally:
                listening.cancel()
                rollout.end(Cause.SITE_CLOSED)


class PolicyService:
    def __init__(self, desk: Desk, roster: Roster, clerk: Clerk) -> None:
        self._desk = desk
        self._roster = roster
        self._clerk = clerk

    async def Serve(self, messages: AsyncIterator[policy_pb2.FromPolicy], context: Context) -> None:
        async with statuses(context):
            offer = parse(Offer, await _first(messages, 'offer'))
            for step in (check_tuning, Ledger.register):
                for entry in offer.entries:
                    await self._clerk.run(partial(step, entry=entry))
            slot = self._roster.join(offer)
            speaking = asyncio.create_task(_speak_to_policy(context, slot))
            try:
                with suppress(DecodeError):
                    async for message in messages:
                        slot.receive(message)
            finally:
                speaking.cancel()
                self._roster.leave(slot)

    async def AwaitClosure(self, pair: policy_pb2.PairKey, _: Context) -> policy_pb2.PairClosed:
        await self._desk.await_closure(pair.key)
        return policy_pb2.PairClosed()


def _message(assignment: Assignment) -> site_pb2.Assignment:
    return site_pb2.Assignment(**assignment.model_dump(mode='json'))


async def write(context: Context, message: object) -> None:
    """A write fails only when the caller has gone, and then gRPC cancels its handler."""
    with suppress(grpc.aio.BaseError, grpc.aio.InternalError, asyncio.InvalidStateError):
        await context.write(message)


async def _listen_to_site(messages: AsyncIterator[site_pb2.FromSite], rollout: Rollout) -> None:
    with suppress(grpc.aio.BaseError, DecodeError):
        async for message in messages:
            rollout.from_site(message)
    rollout.end(Cause.SITE_CLOSED)


async def _speak_to_policy(context: Context, slot: Slot) -> None:
    await write(context, policy_pb2.ToPolicy(accepted=policy_pb2.ToPolicy.Accepted()))
    while True:
        await write(context, await slot.outbox.get())
