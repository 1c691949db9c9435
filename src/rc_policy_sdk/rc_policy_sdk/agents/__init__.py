"""Offers language models as policies. The providers' SDKs are the optional extra `agents`."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from threading import Event

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_policy_sdk.agents.agent import Agent, probe
from rc_policy_sdk.agents.endpoint import Endpoint
from rc_policy_sdk.agents.hand_moves import check_profile
from rc_policy_sdk.agents.providers import open_endpoint, provider_options
from rc_policy_sdk.policy import Entry, joined_revision
from rc_policy_sdk.profiles.profile import Profile

__all__ = ['agent_entry', 'with_options']

# A 640x480 frame comes whole, and a 1280x720 one halved.
IMAGE_SIZE = 360, 480


# A decorator. `agent` is the `spec` of agent_entry, and the others are its keywords.
with_options = provider_options('--agent')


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
    profile: Profile | None = None,
) -> Entry:
    """`spec` is PROVIDER:MODEL. The name defaults to the model.

    The effort is added to the revision, and under another name so is a hash of the model's.
    The model sees `cameras`, or all of a site's. The first load makes a small request.
    With a `profile`, it moves hands, in that profile's convention.
    """
    if profile:
        check_profile(profile, load_embodiment(profile.embodiment))
        cameras = cameras or tuple(dict.fromkeys(profile.cameras.values()))
    endpoint = open_endpoint('--agent', spec, agent_url, agent_key_env, agent_effort)
    model = endpoint.model
    probe_once = cache(lambda: _probe_tools(endpoint))
    in_doubt = Event()

    def load() -> Agent:
        probe_once()
        return Agent(endpoint, cameras, in_doubt, profile)

    name = name or re.sub(r'[^A-Za-z0-9._+/:-]', '-', model).lstrip('._+/:-')[:64]
    which = '' if name == model else hashlib.sha256(model.encode()).hexdigest()[:8]
    return Entry(
        name,
        load,
        joined_revision(revision, which, agent_effort, profile.digest() if profile else ''),
        embodiment=embodiment,
        cameras=cameras,
        agent=True,
        scripted=scripted,
        image_size=IMAGE_SIZE,
        action_space='cartesian_position' if profile else 'joint_position',
    )


def _probe_tools(endpoint: Endpoint) -> None:
    """A model that can call tools may still answer once in words."""
    if probe(endpoint).calls:
        return
    reply = probe(endpoint)
    if reply.cut_off and not reply.calls:
        raise UserError(
            f"{endpoint.model}'s reply to a test request was cut off: raise its server's limit "
            'on tokens, or lower --agent-effort'
        )
    if not reply.calls:
        raise UserError(
            f'{endpoint.model} called no tool in two test requests: '
            'the model and its server must both support tool calls'
        )
