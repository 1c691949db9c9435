"""Serves the calls that sites make, and turns their messages into records."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

import grpc
from google.protobuf.message import DecodeError

from rc_arena.api.auth import caller, calling_site
from rc_arena.api.rpc import Context, first_message, statuses, write
from rc_arena.errors import ForbiddenError
from rc_arena.ledger import trials
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.records import Cause, Claim, KnownSite, ShiftEnd
from rc_arena.relay.session import RelaySession
from rc_arena.relay.slots import SlotRegistry
from rc_arena.trials.assignments import Assignments
from rc_arena.trials.sealed_draws import is_own_id, seal
from rc_arena.trials.shifts import Shifts
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import site_pb2
from rc_core.records import Assignment
from rc_core.wire import MAX_HOLDINGS, SITE_PROTOCOL, read_report, require_same_protocol

MAX_JOINTS = 64

# ruff: noqa: N802 - gRPC finds handlers by the names in the .proto


class SiteService:
    """Answers a site's claims and reports, and connects its rollouts to the relay."""

    def __init__(
        self, assignments: Assignments, shifts: Shifts, slots: SlotRegistry, writer: LedgerWriter
    ) -> None:
        self._shifts = shifts
        self._assignments = assignments
        self._slots = slots
        self._writer = writer

    async def Watch(self, request: site_pb2.Site, context: Context) -> None:
        async with statuses(context):
            site, told = _known_site(request), None
            with self._assignments.presence(site), self._slots.outages.stream(site.organisation):
                while True:
                    if (demand := self._assignments.demand(site)) == told:
                        await self._slots.changes.supply.wait()
                    else:
                        told = demand
                        fields = demand.model_dump(mode='json')
                        await write(context, site_pb2.Demand(**fields, protocol=SITE_PROTOCOL))

    async def Resume(self, request: site_pb2.Site, context: Context) -> site_pb2.Assignment:
        async with statuses(context):
            return await self._sealed(self._assignments.resume(_known_site(request)))

    async def Claim(self, request: site_pb2.ClaimRequest, context: Context) -> site_pb2.Assignment:
        async with statuses(context):
            site = _known_site(request.site)
            claim = parse(Claim, request).model_copy(update={'site': site})
            return await self._sealed(await self._assignments.claim(claim))

    async def Report(self, request: site_pb2.TrialReport, context: Context) -> site_pb2.Receipt:
        async with statuses(context):
            if len(request.attempt.limits) > MAX_JOINTS:
                raise UserError(f'limits: more than {MAX_JOINTS} joints')
            report = read_report(request)
            counts = await self._assignments.report(report, calling_site(), request.reports_before)
        return site_pb2.Receipt(too_late=not counts)

    async def EndShift(self, request: site_pb2.ShiftEnd, context: Context) -> site_pb2.Receipt:
        async with statuses(context):
            _require_own_name(request.site)
            end = parse(ShiftEnd, request)
            await self._shifts.end(end.site, end.unblind, end.operator)
        return site_pb2.Receipt()

    async def Lacking(self, request: site_pb2.Holdings, context: Context) -> site_pb2.Holdings:
        async with statuses(context):
            require_same_protocol(site=request.protocol, arena=SITE_PROTOCOL)
            _require_own_name(request.site)
            if len(request.reports) > MAX_HOLDINGS:
                raise UserError(f'ask about {MAX_HOLDINGS} assignments at a time, or fewer')
            lacking = await self._writer.run(partial(_lacking, request))
            return site_pb2.Holdings(site=request.site, reports=lacking, protocol=SITE_PROTOCOL)

    async def Reinstate(self, request: site_pb2.SealedDraw, context: Context) -> site_pb2.Receipt:
        async with statuses(context):
            _require_own_name(request.site)
            await self._assignments.reinstate(request.seal, request.site)
        return site_pb2.Receipt()

    async def Rollout(self, messages: AsyncIterator[site_pb2.FromSite], context: Context) -> None:
        async with statuses(context):
            opening = await first_message(messages, 'open')
            rollout = await self._assignments.relay.open(opening, calling_site())
            listening = asyncio.create_task(_listen(messages, rollout))
            try:
                while (answer := await rollout.outbox.get()) is not None:
                    if isinstance(answer, UserError):
                        raise answer
                    await write(context, answer)
            finally:
                listening.cancel()
                rollout.end(Cause.SITE_CLOSED)

    async def _sealed(self, assignment: Assignment) -> site_pb2.Assignment:
        sealed = await self._writer.run(partial(seal, assignment_id=assignment.id))
        return site_pb2.Assignment(**assignment.model_dump(mode='json'), seal=sealed)


def _lacking(held: site_pb2.Holdings, ledger: Ledger) -> dict[str, int]:
    key, lacking = trials.read_seal_key(ledger), trials.lacking(ledger, held.site, held.reports)
    return {each: count for each, count in lacking.items() if is_own_id(key, each)}


def _require_own_name(name: str) -> None:
    if (own := calling_site()) not in (None, name):
        raise ForbiddenError(f'this invitation is for the site named {own}: set `name` to that')


def _known_site(message: site_pb2.Site) -> KnownSite:
    """Check a site's version and name, and add what its token says of it."""
    require_same_protocol(site=message.protocol, arena=SITE_PROTOCOL)
    site = parse(KnownSite, message)
    _require_own_name(site.name)
    account = caller()
    marks = account.model_dump(include={'organisation', 'supervises'}) if account else {}
    return site.model_copy(update=marks)


async def _listen(messages: AsyncIterator[site_pb2.FromSite], rollout: RelaySession) -> None:
    with suppress(grpc.aio.BaseError, DecodeError):
        async for message in messages:
            rollout.from_site(message)
    rollout.end(Cause.SITE_CLOSED)
