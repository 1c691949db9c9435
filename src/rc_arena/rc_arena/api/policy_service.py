"""Serves the calls that policy teams make."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from google.protobuf.message import DecodeError

from rc_arena.api.auth import caller
from rc_arena.api.rpc import Context, first_message, statuses, write
from rc_arena.datasets.catalogue import check_tuning
from rc_arena.errors import ConflictError, ForbiddenError
from rc_arena.ledger.orders import Order
from rc_arena.ledger.policies import read_policy, register
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.admission import pass_check
from rc_arena.members.pool import PolicyPool
from rc_arena.records import Draw, Offer
from rc_arena.relay.format_check import check_format
from rc_arena.relay.slots import Slot
from rc_arena.results.credits import Balance, read_balance, spend
from rc_arena.settings import ArenaSettings
from rc_arena.trials.assignments import Assignments
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import policy_pb2
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.wire import OVERLAP_MARK, marked_revision

# Messages of a slot between two of the arena's. An episode's notes are the most that there can be.
MAX_UNASKED_MESSAGES = 5000

# ruff: noqa: N802 - gRPC finds handlers by the names in the .proto


class PolicyService:
    """Connects policies to the relay, and answers their teams about closures and credits."""

    def __init__(
        self,
        settings: ArenaSettings,
        assignments: Assignments,
        policies: PolicyPool,
        writer: LedgerWriter,
    ) -> None:
        self._settings = settings
        self._assignments = assignments
        self._policies = policies
        self._slots = policies.slots
        self._writer = writer

    async def Serve(self, messages: AsyncIterator[FromPolicy], context: Context) -> None:
        async with statuses(context):
            offer = _checked_offer(await first_message(messages, 'offer'))
            if account := caller():
                owner = {'organisation': account.organisation}
                offer = Offer(entries=tuple(e.model_copy(update=owner) for e in offer.entries))
            await self._writer.run(partial(_register, offer))
            slot = self._slots.join(offer)
            welcome = self._policies.eligibility.welcome
            notices = [notice for entry in offer.entries for notice in welcome(entry)]
            notices += self._assignments.camera_notices(offer.entries)
            slot.outbox.put_nowait(ToPolicy(accepted=ToPolicy.Accepted(notices=notices)))
            stream = _SlotStream(slot)
            listening = asyncio.create_task(stream.listen(messages))
            tasks = [listening, asyncio.create_task(stream.speak(context))]
            try:
                with self._slots.outages.stream(offer.entries[0].organisation):
                    await self._check_new(slot)
                    await listening
            finally:
                for task in tasks:
                    task.cancel()
                self._slots.leave(slot)

    async def AwaitClosure(
        self, pair: policy_pb2.PairKey, context: Context
    ) -> policy_pb2.PairClosed:
        async with statuses(context):
            if (account := caller()) and (draw := self._assignments.open_draw(pair.key)):
                await self._writer.run(partial(_require_part, account.organisation, draw))
            await self._assignments.await_closure(pair.key)
        return policy_pb2.PairClosed()

    async def Credits(self, _: policy_pb2.CreditsRequest, context: Context) -> policy_pb2.Balance:
        async with statuses(context):
            read = partial(read_balance, organisation=_organisation())
            return _balance(await self._writer.run(read))

    async def Spend(self, request: policy_pb2.Order, context: Context) -> policy_pb2.Balance:
        async with statuses(context):
            order = parse(Order, request)
            pay = partial(spend, organisation=_organisation(), order=order)
            return _balance(await self._writer.run(pay))

    async def _check_new(self, slot: Slot) -> None:
        for replica in slot.replicas:
            if caller() and replica.entry.key not in self._policies.eligibility.stages:
                finding = await check_format(replica, self._slots, self._settings.load_deadline)
                await self._writer.run(
                    partial(pass_check, policy=replica.entry.key, reason=finding)
                )
                await self._assignments.refresh_eligibility()


class _SlotStream:
    """Carries a slot's messages both ways."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._unasked = 0

    async def speak(self, context: Context) -> None:
        while True:
            message = await self._slot.outbox.get()
            self._unasked = 0
            await write(context, message)

    async def listen(self, messages: AsyncIterator[FromPolicy]) -> None:
        with suppress(DecodeError):
            async for message in messages:
                self._unasked += 1
                if self._unasked > MAX_UNASKED_MESSAGES:
                    raise UserError(f'{MAX_UNASKED_MESSAGES} messages came that were not asked for')
                self._slot.receive(message)
        self._slot.receive(None)


def _checked_offer(offer: policy_pb2.Offer) -> Offer:
    """Keep the results with and without overlap apart, whichever client made the offer."""
    for entry in offer.entries:
        if not entry.overlap and OVERLAP_MARK in entry.revision.split('+'):
            raise UserError(f'only a policy with overlap may have {OVERLAP_MARK!r} in its revision')
        entry.revision = marked_revision(entry.revision, entry.overlap)
    return parse(Offer, offer)


def _register(offer: Offer, ledger: Ledger) -> None:
    """All of the entries, or none."""
    with ledger.transaction():
        for entry in offer.entries:
            check_tuning(ledger, entry)
            register(ledger, entry)


def _require_part(organisation: str, draw: Draw, ledger: Ledger) -> None:
    entries = [read_policy(ledger, (draw.site.embodiment, label)) for label in draw.policies]
    if not any(entry and entry.organisation == organisation for entry in entries):
        raise ForbiddenError('no policy of your organisation is in that pair')


def _organisation() -> str:
    if (account := caller()) is None:
        raise ConflictError("a single lab's arena has no credits")
    return account.organisation


def _balance(balance: Balance) -> policy_pb2.Balance:
    return policy_pb2.Balance(
        earned=balance.earned,
        sponsored=balance.sponsored,
        spent=balance.spent,
        outstanding=[
            policy_pb2.Order(embodiment=embodiment, policy=policy, comparisons=count)
            for (embodiment, policy), count in balance.outstanding.items()
        ],
    )
