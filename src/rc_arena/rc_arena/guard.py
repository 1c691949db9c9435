"""Stands before every RPC of a shared arena: who calls, in which role, and how much."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import grpc
from grpc import StatusCode

from rc_arena.accounts import Account, is_shared, read_accounts, token_hash
from rc_arena.clerk import Clerk

# For each token. A bridge has a stream for each of its 64 slots, and more to await closures.
MAX_OPEN_CALLS = 512
CALLS_A_SECOND = 100.0
CALLS_IN_A_BURST = 2000.0

GUARD_TABLES = ('organisations', 'tokens', 'revocations')

# A service that is not listed here is refused to all.
_ROLES = {
    'robocolosseum.v1.Sites': {'site'},
    'robocolosseum.v1.Recordings': {'site'},
    'robocolosseum.v1.Policies': {'policy'},
    'robocolosseum.v1.Demonstrations': {'policy'},
    'robocolosseum.v1.Organisers': {'organiser'},
}
_PUBLIC = 'grpc.health.v1.Health'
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
    calls: set[asyncio.Task[Any]] = field(default_factory=set)
    allowance: float = CALLS_IN_A_BURST
    counted_at: float = field(default_factory=time.monotonic)

    def take_call(self) -> bool:
        now = time.monotonic()
        refilled = self.allowance + (now - self.counted_at) * CALLS_A_SECOND
        self.allowance, self.counted_at = min(refilled, CALLS_IN_A_BURST), now
        if self.allowance < 1 or len(self.calls) >= MAX_OPEN_CALLS:
            return False
        self.allowance -= 1
        return True


class Guard(grpc.aio.ServerInterceptor):
    def __init__(self, clerk: Clerk) -> None:
        self.shared = False
        self._clerk = clerk
        self._accounts: dict[str, Account] = {}
        self._use: dict[str, _Use] = {}

    async def refresh(self) -> None:
        """A revoked token loses its open streams too."""
        shared, accounts = await self._clerk.run(lambda lg: (is_shared(lg.db), read_accounts(lg)))
        self.shared, self._accounts = shared, accounts
        for revoked in self._use.keys() - accounts.keys():
            for call in self._use.pop(revoked).calls:
                call.cancel()

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        service = handler_call_details.method.lstrip('/').partition('/')[0]
        roles = _ROLES.get(service, set())
        if service == _PUBLIC or (not self.shared and roles != {'organiser'}):
            return await continuation(handler_call_details)
        header = dict(handler_call_details.invocation_metadata).get('authorization', '')
        key = token_hash(header.removeprefix('Bearer '))
        if key not in self._accounts:
            return _refusal(StatusCode.UNAUTHENTICATED, _UNKNOWN)
        if (role := self._accounts[key].role) not in roles:
            return _refusal(StatusCode.PERMISSION_DENIED, f"a {role}'s token does not serve here")
        if not self._use.setdefault(key, _Use()).take_call():
            limits = f'{CALLS_A_SECOND:g} calls a second, and {MAX_OPEN_CALLS} at once'
            return _refusal(StatusCode.RESOURCE_EXHAUSTED, f'a token may make {limits}')
        handler = await continuation(handler_call_details)
        return handler and self._on_behalf(key, handler)

    def _on_behalf(self, key: str, handler: Any) -> Any:
        kind = next(kind for kind in _HANDLERS if getattr(handler, kind))
        behaviour = getattr(handler, kind)

        async def serve(request: Any, context: Any) -> Any:
            task = asyncio.current_task()
            assert task is not None
            if key in self._accounts:
                _caller.set(self._accounts[key])
                (calls := self._use[key].calls).add(task)
                try:
                    return await _finish(behaviour(request, context), context)
                except asyncio.CancelledError:
                    if key in self._accounts:
                        raise
                finally:
                    calls.discard(task)
            return await context.abort(StatusCode.UNAUTHENTICATED, _UNKNOWN)

        return _HANDLERS[kind](serve, handler.request_deserializer, handler.response_serializer)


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
