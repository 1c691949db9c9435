"""Asks one model at one provider under a deadline, and keeps the key out of all that comes back."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol
from urllib.parse import urlsplit

from rc_core.client.address import Address

MAX_TEXT_CHARACTERS = 4000
# The deadline ends an SDK's retries, and their number never does.
UNTIL_THE_DEADLINE = 10_000

_UNAUTHORISED = 401
_WORTH_RETRYING = (408, 409, 429, *range(500, 600))
_PLAIN_HEADERS = (
    'accept',
    'accept-encoding',
    'anthropic-version',
    'connection',
    'content-length',
    'content-type',
    'host',
    'user-agent',
)


@dataclass(frozen=True)
class Tool:
    """Describes a function that the model may call."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Picture:
    """Holds an image for a request."""

    base64_jpeg: str

    @property
    def url(self) -> str:
        return f'data:image/jpeg;base64,{self.base64_jpeg}'


@dataclass(frozen=True)
class Request:
    """Holds one request, in no provider's own format."""

    system: str
    parts: Sequence[str | Picture]  # of one message from the user
    tools: Sequence[Tool]
    longest_reply: int = MAX_TEXT_CHARACTERS  # of a tool's arguments


@dataclass(frozen=True)
class Reply:
    """Holds one reply, in no provider's own format."""

    text: str
    calls: Sequence[tuple[str, str]]  # each tool's name, and its arguments as JSON
    refused: bool
    input_tokens: int
    output_tokens: int
    cut_off: bool = False  # by a limit on tokens, so its calls may be incomplete


class ProviderError(Exception):
    """Reports a failed request. Its text is free of the key."""


class UnavailableError(ProviderError):
    """Says that no reply came in time: the model is slow, rate limited or out of reach."""


class Api(Protocol):
    """Speaks one wire format, through its provider's own SDK."""

    @property
    def sdk(self) -> Any:
        """Both providers' modules have the same names for their errors and HTTP client."""

    async def ask(
        self, request: Request, model: str, effort: str | None, **client: Any
    ) -> Reply: ...


@dataclass(frozen=True)
class Endpoint:
    """Sends requests to one model at one provider."""

    api: Api
    model: str
    effort: str | None
    url: str | None  # None: the SDK's own
    key: str | None = field(repr=False)

    def ask(self, request: Request, deadline: float, retries: int = UNTIL_THE_DEADLINE) -> Reply:
        """Raises a ProviderError. It is cancelled at `deadline`, even in the middle of a reply."""
        statuses: list[int] = []
        try:
            reply = asyncio.run(self._ask(request, deadline, retries, statuses))
        except asyncio.TimeoutError:
            last = f'; the last answer was HTTP {statuses[-1]}' if statuses else ''
            raise UnavailableError(f'no reply came in time{last}') from None
        except self.api.sdk.APIConnectionError:
            raise UnavailableError('the provider cannot be reached') from None
        except self.api.sdk.APIStatusError as error:
            kind = UnavailableError if error.status_code in _WORTH_RETRYING else ProviderError
            # A provider quotes part of a key that it refuses.
            words = 'the key was refused' if error.status_code == _UNAUTHORISED else error.message
            raise kind(f'HTTP {error.status_code}: {self._clean(words)}') from None
        except Exception as error:  # noqa: BLE001 - an SDK does not check a reply's shape
            words = self._clean(f'{type(error).__name__}: {error}')
            raise ProviderError(f"the reply is not in this provider's format: {words}") from None
        calls = [(self._clean(n), self._clean(a, request.longest_reply)) for n, a in reply.calls]
        return replace(reply, text=self._clean(reply.text), calls=calls)

    async def _ask(
        self, request: Request, deadline: float, retries: int, statuses: list[int]
    ) -> Reply:
        async def note_status(response: Any) -> None:
            statuses.append(response.status_code)

        async def keep_own_headers(sent: Any) -> None:
            """An SDK adds what the environment holds for its own provider, whatever the URL."""
            for name in list(sent.headers):
                if name in credentials:
                    sent.headers[name] = credentials[name]
                elif name not in _PLAIN_HEADERS:
                    del sent.headers[name]

        # Given none, an SDK would send the provider's own key from the environment.
        key = self.key or 'none'
        credentials = {'authorization': f'Bearer {key}', 'x-api-key': key}
        # Either a redirect, or a proxy for a local server, would take the key somewhere else.
        http = self.api.sdk.DefaultAsyncHttpxClient(
            follow_redirects=False,
            trust_env=not Address(urlsplit(self.url or '').hostname or '', 0).loopback,
            event_hooks={
                'request': [keep_own_headers] if self.url else [],
                'response': [note_status],
            },
        )
        async with http:
            asking = self.api.ask(
                request,
                self.model,
                self.effort,
                api_key=key,
                base_url=self.url,
                max_retries=retries,
                timeout=None,
                http_client=http,
            )
            return await asyncio.wait_for(asking, deadline - time.monotonic())

    def _clean(self, text: object, longest: int = MAX_TEXT_CHARACTERS) -> str:
        clean = str(text).replace(self.key, '[key]') if self.key else str(text)
        return clean[:longest].encode(errors='replace').decode()
