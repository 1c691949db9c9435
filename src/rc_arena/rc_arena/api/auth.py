"""Checks every RPC of a shared arena first: who calls, in which role, and how much."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import grpc
from grpc import StatusCode

from rc_arena.ledger.tokens import Account, is_shared, read_accounts
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.accounts import token_hash
from rc_core.client.invitations import Role

# For each token. A bridge has a stream for each of its 64 slots, and more to await closures.
MAX_OPEN_CALLS = 512
CALLS_A_SECOND = 100.0
CALLS_IN_A_BURST = 2000.0

# A service that is not listed here is refused to all.
ROLES: dict[str, Role] = {
    'robocolosseum.v1.Sites': 'site',
    'robocolosseum.v1.Recordings': 'site',
    'robocolosseum.v1.Policies': 'policy',
    'robocolosseum.v1.Demonstrations': 'policy',
    'robocolosseum.v1.Organisers': 'organiser',
}
PUBLIC_SERVICE = 'grpc.health.v1.Health'
_UNKNOWN = "the token is missing, unknown or revoked: ask the arena's organiser for an invitation"
_HANDLERS: dict[str, Any] = {
    'unary_unary': grpc.unary_unary_rpc_method_handler,
    'unary_stream': grpc.unary_stream_rpc_method_handler,
    'stream_unary': grpc.stream_unary_rpc_method_handler,
    'stream_stream': grpc.stream_stream_rpc_method_handler,
}

_caller: ContextVar[Account | None] = ContextVar('caller', default=None)


def caller() -> Account | None:
    """Whose call is being served. None in a single lab."""
    return _caller.get()


def calling_site() -> str | None:
    """The one site that the caller may act for. None in a single lab, where it may for any."""
    account = _caller.get()
    return account.name if account else None


@dataclass
class _Use:
    """Counts one token's calls."""

    account: Account | None
    ended: bool = False
    open_calls: int = 0  # with those whose request is still on its way
    served: set[asyncio.Task[Any]] = field(default_factory=set)
    allowance: float = CALLS_IN_A_BURST
    counted_at: float = field(default_factory=time.monotonic)

    def take_call(self) -> bool:
        now = time.monotonic()
        refilled = self.allowance + (now - self.counted_at) * CALLS_A_SECOND
        self.allowance, self.counted_at = min(refilled, CALLS_IN_A_BURST), now
        if self.allowance < 1 or self.open_calls >= MAX_OPEN_CALLS:
            return False
        self.allowance -= 1
        self.open_calls += 1
        _this_call().add_done_callback(self._count_out)
        return True

    def end(self) -> None:
        if not self.ended:
            self.ended = True
            for call in self.served:
                call.cancel()

    def _count_out(self, _: object) -> None:
        self.open_calls -= 1


class AuthInterceptor(grpc.aio.ServerInterceptor):
    """Refuses calls without a valid token, or beyond a token's limits.

    It keeps nothing for a caller without a token.
    """

    def __init__(self, writer: LedgerWriter) -> None:
        self._writer = writer
        self._by_hash: dict[str, _Use] = {}
        self._single_lab = _Use(None)

    @property
    def shared(self) -> bool:
        return self._single_lab.ended

    async def refresh(self) -> None:
        """A revoked token loses its open streams, as do all when a single lab becomes shared."""
        shared, accounts = await self._writer.run(lambda lg: (is_shared(lg), read_accounts(lg)))
        if shared:
            self._single_lab.end()
        for revoked in self._by_hash.keys() - accounts.keys():
            self._by_hash.pop(revoked).end()
        for new in accounts.keys() - self._by_hash.keys():
            self._by_hash[new] = _Use(accounts[new])

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        service = handler_call_details.method.lstrip('/').partition('/')[0]
        if service == PUBLIC_SERVICE:
            return await continuation(handler_call_details)
        needed = ROLES.get(service)
        if not self.shared and needed in ('site', 'policy'):
            use = self._single_lab
        else:
            header = dict(handler_call_details.invocation_metadata).get('authorization', '')
            found = self._by_hash.get(token_hash(header.removeprefix('Bearer ')))
            if found is None or found.account is None:
                return _refusal(StatusCode.UNAUTHENTICATED, _UNKNOWN)
            use = found
            if found.account.role != needed:
                words = f'an invitation with the role {found.account.role} does not serve here'
                return _refusal(StatusCode.PERMISSION_DENIED, words)
            if not use.take_call():
                limits = f'{CALLS_A_SECOND:g} calls a second, and {MAX_OPEN_CALLS} at once'
                return _refusal(StatusCode.RESOURCE_EXHAUSTED, f'a token may make {limits}')
        handler = await continuation(handler_call_details)
        return handler and _on_behalf(use, handler)


def _on_behalf(use: _Use, handler: Any) -> Any:
    kind = next(kind for kind in _HANDLERS if getattr(handler, kind))
    behaviour = getattr(handler, kind)

    async def serve(request: Any, context: Any) -> Any:
        if not use.ended:
            _caller.set(use.account)
            use.served.add(call := _this_call())
            try:
                return await _finish(behaviour(request, context), context)
            except asyncio.CancelledError:
                if not use.ended:
                    raise
            finally:
                use.served.discard(call)
        return await context.abort(StatusCode.UNAUTHENTICATED, _UNKNOWN)

    return _HANDLERS[kind](serve, handler.request_deserializer, handler.response_serializer)


def _this_call() -> asyncio.Task[Any]:
    """gRPC runs a call's interceptors and its handler in one task."""
    task = asyncio.current_task()
    assert task is not None
    return task


async def _finish(work: Any, context: Any) -> Any:
    if not inspect.isasyncgen(work):
        return await work
    async for message in work:
        await context.write(message)
    return None


def _refusal(code: StatusCode, words: str) -> Any:
    """As a stream, so that nothing of the request is read."""

    async def refuse(_: Any, context: Any) -> None:
        await context.abort(code, words)

    return grpc.stream_stream_rpc_method_handler(refuse)
