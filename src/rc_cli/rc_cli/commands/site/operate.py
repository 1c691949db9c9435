"""Implements `colosseum site operate`."""

import signal
from pathlib import Path

import click

from rc_core.backend import SIM_BACKEND
from rc_core.errors import UserError
from rc_core.records import MAX_TIMEOUT, MOST_SIDES

DEFAULT_WAIT = 30.0
MOST_SCENES = 10**6


@click.command()
@click.argument('config', type=click.Path(path_type=Path))
@click.option(
    '--scenes',
    type=click.IntRange(1, MOST_SCENES),
    help="How many trials.  [default: until the arena's question is answered]",
)
@click.option(
    '--sides',
    type=click.IntRange(2, MOST_SIDES),
    help="The most policies on one scene.  [default: the site's max_sides]",
)
@click.option(
    '--timeout',
    type=float,
    metavar='SECONDS',
    help="The task's timeout, in seconds of motion.  [default: the simulator's]",
)
@click.option(
    '--wait',
    type=float,
    metavar='SECONDS',
    default=DEFAULT_WAIT,
    show_default=True,
    help='How long to wait for each of the site, the arena and the policies.',
)
def operate(
    config: Path, scenes: int | None, sides: int | None, timeout: float | None, wait: float
) -> None:
    """Let a script run trials on a simulated site that is running.

    It sets the simulator's task or the question's, and scores each side from the scene's true
    state. It exits once the ledger has every trial, or the question is answered.
    """
    from rc_cli.deploy import supervise
    from rc_cli.deploy.config import read_site_config
    from rc_cli.deploy.scripted_operator import operator_process

    # Not with click's ranges, which let NaN through.
    if timeout is not None and not 1 <= timeout <= MAX_TIMEOUT:
        raise UserError(f'--timeout must be from 1 to {MAX_TIMEOUT:g} seconds')
    if not 1 <= wait <= 86400:
        raise UserError('--wait must be from 1 to 86400 seconds')
    site = read_site_config(config, check_arena=False)
    if site.backend != SIM_BACKEND:
        raise UserError(
            f'{config} has the backend {site.backend}, and a script may only operate the backend '
            f'{SIM_BACKEND}. A real robot needs a person beside it, at the panel'
        )
    script = operator_process(
        site,
        trials=scenes or MOST_SCENES,
        needs_question=scenes is None,
        sides=sides or 0,
        timeout=timeout or 0.0,
        wait=wait,
        exits=True,
    )
    if supervise.run([script]):
        raise SystemExit(128 + signal.SIGINT)
