"""Implements `colosseum arena`: runs an arena, and reads or amends its ledger."""

import importlib
import io
import json
import pkgutil
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from rc_arena.settings import ArenaSettings
from rc_cli.json_option import json_flag
from rc_cli.ledger_options import (
    FILE,
    FILE_OR_FOLDER,
    LEDGER_DEFAULT,
    at_option,
    config_here,
    create_file,
    ledger_argument,
    reason_option,
    show_amended,
    table,
)
from rc_cli.output.options import arena_argument, results_argument
from rc_cli.output.tables import one_line
from rc_core.errors import UserError
from rc_core.records import SIDES, Side
from rc_ranking import METHODS, rank

# Commands import the ledger themselves: `colosseum --help` must work without sqlite-utils.

_pair = click.argument('pair')
_target = click.argument('target', metavar='PAIR|NAME')
_of_site = click.option('--site', is_flag=True, help='All results of the site NAME.')
_of_organisation = click.option(
    '--organisation', is_flag=True, help='All results of the organisation NAME.'
)


@click.group('arena', epilog=LEDGER_DEFAULT)
def command() -> None:
    """Run an arena, and read or amend its ledger."""


@command.command()
@click.argument('config', type=FILE_OR_FOLDER, required=False)
def run(config: Path | None) -> None:
    """Run an arena until Ctrl-C, with the settings in CONFIG, else ./arena.yaml, else the defaults.

    CONFIG is a YAML file, or a folder that `init` made.
    """
    from rc_cli.deploy import processes, supervise
    from rc_cli.deploy.config import read_arena_config

    supervise.run(processes.arena_processes(read_arena_config(config or config_here())))


@command.command()
@results_argument
@json_flag
def status(ledger: Path, as_json: bool) -> None:
    """Count trials and reruns per site and per policy.

    A policy's counts leave out open trials and shifts, so this is safe to look at in mid-trial.
    """
    from rc_arena.results.status import read_status

    counts = read_status(ledger)
    if as_json:
        click.echo(json.dumps(counts))
    else:
        tables = [table(rows) for rows in counts.values() if rows]
        click.echo('\n\n'.join(tables) or 'No trial has been drawn yet.')


@command.command()
@arena_argument
@at_option
@click.option('--method', type=click.Choice(list(METHODS)), help="By default, the config's.")
@json_flag
def board(settings: ArenaSettings, at: datetime | None, method: str | None, as_json: bool) -> None:
    """Compute the leaderboard, as it is or as it once was."""
    from rc_arena.results.tracks import read_results
    from rc_cli.output import show_boards

    show_boards(rank(read_results(settings.ledger, at), method or settings.method), as_json)


@command.command()
@results_argument
@click.option('--output', '-o', type=FILE, help='A new file, instead of standard output.')
@at_option
def export(ledger: Path, output: Path | None, at: datetime | None) -> None:
    """Write the completed trials that are not excluded, as CSV: a row a pair, or else a rollout."""
    from rc_arena.results.tracks import export_results

    text = io.StringIO(newline='')
    export_results(ledger, text, at)
    if output is None:
        click.echo(text.getvalue().encode(), nl=False)
    else:
        create_file(output, text.getvalue())


@command.command()
@_pair
@results_argument
@json_flag
def transcript(pair: str, ledger: Path, as_json: bool) -> None:
    """Show what the agents of a closed trial were told, and what they answered."""
    from rc_arena.results.status import read_transcript

    notes = read_transcript(ledger, pair)
    if as_json:
        click.echo(json.dumps({'notes': notes}))
        return
    heading = 'Side {side}, {policy}, call {call}: {input_tokens} tokens in, {output_tokens} out'
    blocks = [
        '\n  '.join([heading.format(**note), *map(one_line, note['text'].splitlines())])
        for note in notes
    ]
    click.echo('\n\n'.join(blocks) or 'No policy of this trial kept a transcript.')


@command.command()
@results_argument
@json_flag
def tokens(ledger: Path, as_json: bool) -> None:
    """Add up each agent's tokens, over closed trials."""
    from rc_arena.results.status import read_token_use

    rows = read_token_use(ledger)
    if as_json:
        click.echo(json.dumps({'policies': rows}))
    else:
        click.echo(table(rows) or 'No closed trial has a transcript.')


@command.command()
@_target
@ledger_argument
@_of_site
@_of_organisation
@reason_option
def exclude(**options: Any) -> None:
    """Take a completed trial out of every ranking, or all that a site or an organisation has run.

    PAIR is its id, or the start of it.
    """
    _set_excluded(True, **options)


@command.command()
@_target
@ledger_argument
@_of_site
@_of_organisation
@reason_option
def restore(**options: Any) -> None:
    """Put an excluded trial back, or undo the exclusion of a site or an organisation."""
    _set_excluded(False, **options)


def _set_excluded(
    excluded: bool, target: str, ledger: Path, site: bool, organisation: bool, reason: str
) -> None:
    from rc_arena.results.amendments import set_all_excluded, set_excluded

    done = 'Excluded' if excluded else 'Restored'
    if site and organisation:
        raise UserError('give --site or --organisation, and not both')
    if not (site or organisation):
        show_amended(excluded, *set_excluded(ledger, target, excluded, reason))
        return
    changed, single = set_all_excluded(
        ledger, 'site' if site else 'organisation', target, excluded, reason
    )
    click.echo(f'{done} {changed} of the results of {target}.')
    if excluded:
        click.echo('Later ones will count: `colosseum arena pause` stops a site.')
    elif single:
        click.echo(f'Still excluded, each for a reason of its own: {single}.')


@command.command()
@_pair
@ledger_argument
@click.option('--side', type=click.Choice(SIDES), required=True)
@click.option('--progress', type=float, help='From 0 to 1, for a task without conditions.')
@click.option('--met', metavar='1,2|none', help='The conditions met, for a task that has some.')
@click.option('--success', type=bool, required=True, metavar='yes|no')
@reason_option
def correct(pair: str, ledger: Path, side: Side, met: str | None, **score: Any) -> None:
    """Replace one side's score. The ledger keeps the old one too."""
    from rc_arena.results import amendments

    if met is not None and not re.fullmatch(r'none|[0-9]{1,2}(,[0-9]{1,2})*', met):
        raise UserError(f'--met takes numbers such as 1,3, or none, and not {met!r}')
    numbers = None if met is None else [int(number) for number in re.findall('[0-9]+', met)]
    pair_id = amendments.correct(ledger, pair, side, met=numbers, **score)
    click.echo(f'Corrected side {side} of {pair_id}')


# Each module of this folder lists more commands in COMMANDS.
for _module in pkgutil.iter_modules(__path__, f'{__name__}.'):
    for _command in importlib.import_module(_module.name).COMMANDS:
        command.add_command(_command)
