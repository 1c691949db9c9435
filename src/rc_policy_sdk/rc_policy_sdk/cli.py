"""The `colosseum-policy` command."""

import importlib
import logging
import sys
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from rc_core.cli import Group
from rc_core.errors import UserError
from rc_core.wire import DEFAULT_ARENA
from rc_policy_sdk.policy import Policy
from rc_policy_sdk.serving import serve


@click.group('colosseum-policy', cls=Group)
def main() -> None:
    """Offer a robot policy to an arena."""


@main.command('serve')
@click.option('--python', 'target', required=True, metavar='MODULE:OBJECT', help='The policy.')
@click.option('--name', required=True, help='Its name on the leaderboard.')
@click.option('--embodiment', required=True, help='The robot that it controls, such as so101.')
@click.option('--arena', default=DEFAULT_ARENA, show_default=True, metavar='HOST:PORT')
@click.option('--camera', 'cameras', multiple=True, help='A camera that it needs; repeatable.')
@click.option('--agent', is_flag=True, help='It is a language model, held to 30 calls.')
@click.option('--scripted', is_flag=True, help='It may run on simulated sites only.')
@click.option(
    '--show-errors',
    is_flag=True,
    help='Log a failure at once, not when its pair is closed. Unblinds whoever sees the log.',
)
def serve_command(target: str, **options: Any) -> None:
    """Serve a Python policy until Ctrl-C. It dials out, so no port is opened."""
    policy = _load(target)
    log = logging.getLogger('rc_policy_sdk')
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    serve(policy, **options)


def _load(target: str) -> Policy:
    module_name, _, attribute = target.partition(':')
    if not all(part.isidentifier() for part in f'{module_name}.{attribute}'.split('.')):
        raise UserError(f'--python takes module:object, such as my_policy:policy, not {target!r}')
    sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise UserError(f'cannot import {module_name}: {error}') from None
    try:
        policy: Policy = attrgetter(attribute)(module)
    except AttributeError:
        raise UserError(f'module {module_name} has no {attribute!r}') from None
    return policy


if __name__ == '__main__':
    main()
