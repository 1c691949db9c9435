"""Language models as policies. The providers' SDKs are the optional extra `agents`."""

import hashlib
import os
import re
from collections.abc import Sequence
from functools import cache
from threading import Event
from typing import NamedTuple

import click

from rc_core.errors import UserError
from rc_core.models import unknown
from rc_policy_sdk.agents.agent import Agent, probe
from rc_policy_sdk.agents.endpoint import Api, Endpoint
from rc_policy_sdk.policy import Entry, joined_revision

__all__ = ['OPTIONS', 'agent_entry']

# A 640x480 frame comes whole, and a 1280x720 one halved.
IMAGE_SIZE = 360, 480


class _Provider(NamedTuple):
    key_variable: str | None
    url: str | None


_PROVIDERS = {
    'anthropic': _Provider('ANTHROPIC_API_KEY', None),
    'openai': _Provider('OPENAI_API_KEY', None),
    'xai': _Provider('XAI_API_KEY', 'https://api.x.ai/v1'),
    'compatible': _Provider(None, None),
}

# Decorators. `agent` is the `spec` of agent_entry, and the others are its keywords.
OPTIONS = (
    click.option(
        '--agent',
        metavar='PROVIDER:MODEL',
        help=f'A language model. PROVIDER is one of {", ".join(_PROVIDERS)}.',
    ),
    click.option('--agent-url', metavar='URL', help="The API's base URL, if not the provider's."),
    click.option(
        '--agent-key-env',
        metavar='VARIABLE',
        help='The environment variable with the key. --agent-url gets no key without it.',
    ),
    click.option('--agent-effort', metavar='LEVEL', help="Reasoning effort, in the API's words."),
)


def agent_entry(
    spec: str,
    *,
    embodiment: str,
    name: str | None = None,
    revision: str = '',
    cameras: Sequence[str] = (),
    scripted: bool = False,
    agent_url: str | None = None,
    agent_key_env: str | None = None,
    agent_effort: str | None = None,
) -> Entry:
    """`spec` is PROVIDER:MODEL. The name defaults to the model.

    The effort is added to the revision, and under another name so is a hash of the model's.
    The model sees `cameras`, or all of a site's. The first load makes a small request.
    """
    provider, _, model = spec.partition(':')
    if not model:
        raise UserError('--agent takes PROVIDER:MODEL, such as compatible:my-model')
    if provider not in _PROVIDERS:
        raise UserError(unknown('provider', provider, _PROVIDERS))
    if provider == 'compatible' and not agent_url:
        raise UserError('compatible needs --agent-url, such as http://127.0.0.1:8000/v1')
    if agent_url and not re.match(r'https?://[\w\[][\w.:\[\]-]*(/|$)', agent_url):
        raise UserError('--agent-url must start with http:// or https:// and a host, with no login')
    known = _PROVIDERS[provider]
    key = _key(agent_key_env or (None if agent_url else known.key_variable))
    endpoint = Endpoint(_api(provider), model, agent_effort, agent_url or known.url, key)
    probe_once = cache(lambda: _probe_tools(endpoint))
    in_doubt = Event()

    def load() -> Agent:
        probe_once()
        return Agent(endpoint, cameras, in_doubt)

    name = name or re.sub(r'[^A-Za-z0-9._+/:-]', '-', model).lstrip('._+/:-')[:64]
    which = '' if name == model else hashlib.sha256(model.encode()).hexdigest()[:8]
    return Entry(
        name,
        load,
        joined_revision(revision, which, agent_effort),
        embodiment=embodiment,
        cameras=cameras,
        agent=True,
        scripted=scripted,
        image_size=IMAGE_SIZE,
    )


def _key(variable: str | None) -> str | None:
    if variable is None:
        return None
    # Not quoted, since it may be the key itself, given by mistake.
    if not re.fullmatch(r'[A-Z_][A-Z0-9_]*', variable):
        raise UserError('--agent-key-env takes the name of a variable, in capitals, and not a key')
    key = os.environ.get(variable, '').strip()
    if not re.fullmatch(r'[!-~]+', key):
        raise UserError(f'set the environment variable {variable} to the API key')
    return key


def _api(provider: str) -> Api:
    try:
        if provider == 'anthropic':
            from rc_policy_sdk.agents.anthropic_api import Messages

            return Messages()
        from rc_policy_sdk.agents.openai_api import ChatCompletions, Responses
    except ModuleNotFoundError as error:
        raise UserError(
            f'--agent needs the package {error.name}: install this one with the extra `agents`'
        ) from None
    return Responses() if provider == 'openai' else ChatCompletions()


def _probe_tools(endpoint: Endpoint) -> None:
    """A model that can call tools may still answer once in words."""
    if not (probe(endpoint).calls or probe(endpoint).calls):
        raise UserError(
            f'{endpoint.model} called no tool in two test requests: '
            'the model and its server must both support tool calls'
        )
