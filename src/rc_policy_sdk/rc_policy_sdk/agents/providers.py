"""Turns PROVIDER:MODEL and its flags into an endpoint."""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from rc_core.errors import UserError
from rc_core.models import unknown
from rc_policy_sdk.agents.endpoint import Api, Endpoint


class _Provider(NamedTuple):
    """Says where a provider's key is found, and its URL if that is not the SDK's own."""

    key_variable: str | None
    url: str | None


_PROVIDERS = {
    'anthropic': _Provider('ANTHROPIC_API_KEY', None),
    'openai': _Provider('OPENAI_API_KEY', None),
    'xai': _Provider('XAI_API_KEY', 'https://api.x.ai/v1'),
    'compatible': _Provider(None, None),
}


def provider_options(flag: str) -> Callable[[Any], Any]:
    """A decorator that adds `flag`, and `flag` with -url, -key-env and -effort."""
    options = (
        click.option(
            flag,
            metavar='PROVIDER:MODEL',
            help=f'A language model. PROVIDER is one of {", ".join(_PROVIDERS)}.',
        ),
        click.option(
            f'{flag}-url', metavar='URL', help="The API's base URL, if not the provider's."
        ),
        click.option(
            f'{flag}-key-env',
            metavar='VARIABLE',
            help=f'The environment variable with the key. {flag}-url gets no key without it.',
        ),
        click.option(
            f'{flag}-effort', metavar='LEVEL', help="Reasoning effort, in the API's words."
        ),
    )

    def add_options(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def open_endpoint(
    flag: str, spec: str, url: str | None, key_variable: str | None, effort: str | None
) -> Endpoint:
    """It sends nothing yet. Errors name the options as `provider_options(flag)` does."""
    provider, _, model = spec.partition(':')
    if not model:
        raise UserError(f'{flag} takes PROVIDER:MODEL, such as compatible:my-model')
    if provider not in _PROVIDERS:
        raise UserError(unknown('provider', provider, _PROVIDERS))
    if provider == 'compatible' and not url:
        raise UserError(f'compatible needs {flag}-url, such as http://127.0.0.1:8000/v1')
    if url and not re.match(r'https?://[\w\[][\w.:\[\]-]*(/|$)', url):
        raise UserError(f'{flag}-url must start with http:// or https:// and a host, with no login')
    known = _PROVIDERS[provider]
    if not (key_variable or url):  # the provider's own key never goes to another URL
        key_variable = known.key_variable
    key = _key(flag, key_variable or None)
    return Endpoint(_api(flag, provider), model, effort, url or known.url, key)


def _key(flag: str, variable: str | None) -> str | None:
    if variable is None:
        return None
    # Not quoted, since it may be the key itself, given by mistake.
    if not re.fullmatch(r'[A-Z_][A-Z0-9_]*', variable):
        raise UserError(f'{flag}-key-env takes the name of a variable, in capitals, and not a key')
    key = os.environ.get(variable, '').strip()
    if not re.fullmatch(r'[!-~]+', key):
        raise UserError(f'set the environment variable {variable} to the API key')
    return key


def _api(flag: str, provider: str) -> Api:
    try:
        if provider == 'anthropic':
            from rc_policy_sdk.agents.anthropic_api import Messages

            return Messages()
        from rc_policy_sdk.agents.openai_api import ChatCompletions, Responses
    except ModuleNotFoundError as error:
        raise UserError(
            f'{flag} needs the package {error.name}: install this one with the extra `agents`'
        ) from None
    return Responses() if provider == 'openai' else ChatCompletions()
