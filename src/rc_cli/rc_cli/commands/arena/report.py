"""Implements `colosseum arena report`."""

import base64
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from rc_arena.settings import ArenaSettings
from rc_cli.json_option import json_flag
from rc_cli.output.options import arena_argument
from rc_cli.output.tables import show_heading, show_json, show_notes
from rc_core.errors import UserError
from rc_core.models import Model
from rc_policy_sdk.agents.endpoint import Endpoint, Picture, ProviderError, Request, Tool
from rc_policy_sdk.agents.providers import open_endpoint, provider_options

_DEADLINE_SECONDS, _RETRIES, _LONGEST_REPLY = 300.0, 3, 50_000


@click.command()
@arena_argument
@click.option('--policy', help='Only this one. With --model, its report is written anew.')
@provider_options('--model')
@click.option(
    '--limit',
    type=click.IntRange(0),
    default=500,
    show_default=True,
    help='The most tasks that the model sorts in this run. Each is one request.',
)
@json_flag
def report(
    settings: ArenaSettings,
    policy: str | None,
    model: str | None,
    model_url: str | None,
    model_key_env: str | None,
    model_effort: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Show each policy's strengths and weaknesses.

    With --model, instructions, feedback, scores and one blurred frame of each trial go to that
    provider, and what it writes is checked and kept for the pages. Without it, nothing is sent.
    """
    from rc_arena.reports.runs import read_reports, sort_tasks, write_reports

    if model:
        endpoint = open_endpoint('--model', model, model_url, model_key_env, model_effort)
        writer, tell = _Writer(endpoint), partial(click.echo, err=True)
        sort_tasks(settings, policy, writer, limit, tell)
        write_reports(settings, policy, writer, tell)
    elif model_url or model_key_env or model_effort:
        raise UserError('give --model too, as PROVIDER:MODEL')
    reports = list(read_reports(settings, policy))
    if as_json:
        show_json({'reports': reports})
        return
    for each in reports:
        kind = '' if each['kind'] == 'real' else f' ({each["kind"]})'
        show_heading(f'{each["policy"]} on {each["embodiment"]}{kind}')
        show_notes(sorted(map(_described, each['claims'])) or ['Nothing stands out yet.'])
    if not reports:
        click.echo('No trial that counts is complete yet.')


@dataclass(frozen=True)
class _Writer:
    """Has a language model fill in the reports' forms."""

    endpoint: Endpoint

    @property
    def name(self) -> str:
        return self.endpoint.model

    def fill(self, system: str, text: str, jpeg: bytes | None, form: type[Model]) -> str:
        pictures = [Picture(base64.b64encode(jpeg).decode())] if jpeg else []
        tool = Tool(form.__name__.lower(), 'Gives your answer.', form.model_json_schema())
        request = Request(system, [text, *pictures], [tool], longest_reply=_LONGEST_REPLY)
        try:
            reply = self.endpoint.ask(request, time.monotonic() + _DEADLINE_SECONDS, _RETRIES)
        except ProviderError as error:
            raise UserError(f'{self.name}: {error}. What it gave before is kept') from None
        return next((arguments for name, arguments in reply.calls if name == tool.name), '')


def _described(claim: dict[str, Any]) -> str:
    marks = []
    if claim['written_by']:
        marks.append(f'written by {claim["written_by"]}')
    if claim['model_labelled']:
        marks.append('model-labelled')
    marks.append('see ' + ', '.join(each[:10] for each in claim['evaluations']))
    words = ' '.join(filter(None, (claim['text'], claim['record'])))
    return f'{claim["direction"].capitalize()}: {words} ({"; ".join(marks)})'


COMMANDS = (report,)
