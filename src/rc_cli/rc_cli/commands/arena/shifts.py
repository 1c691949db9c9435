"""Implements the commands that name the trials of an operator's shift."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rc_cli.ledger_options import ledger_argument
from rc_cli.output.held_trials import by_site
from rc_core.errors import UserError

if TYPE_CHECKING:
    from rc_arena.ledger.shifts import Cause

_site = click.option('--site', help="Only this site's shift.")


@click.command('end-shift')
@ledger_argument
@_site
def end_shift(ledger: Path, site: str | None) -> None:
    """Say that the operator has finished, so that the trials of their shift are named."""
    _end(ledger, 'ended', site)


@click.command()
@ledger_argument
@_site
def unblind(ledger: Path, site: str | None) -> None:
    """Name the trials so far, though the operator will go on. The audit shows the request."""
    _end(ledger, 'unblinded', site)


def _end(path: Path, cause: 'Cause', site: str | None) -> None:
    from rc_arena.ledger.shifts import count_held, end_shifts
    from rc_arena.ledger.store import writing

    with writing(path) as ledger:
        held = count_held(ledger)
        if held and site not in (None, *held):
            raise UserError(f'{site!r} has no trial that is held back; these are: {by_site(held)}')
        named = end_shifts(ledger, cause, 'command', site)
    click.echo(f'Trials now named: {by_site(named)}.' if named else 'No trial is held back.')


COMMANDS = end_shift, unblind
