"""Defines the arguments, options and output that the commands on a ledger share."""

from collections.abc import Sequence
from datetime import timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tabulate import tabulate

from rc_arena.settings import CONFIG_NAME, DEFAULT_LEDGER, ArenaSettings, read_settings
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.yaml_files import names_a_yaml_file

if TYPE_CHECKING:
    from rc_arena.ledger.ended import EndedTrial

_AFTER_MINUTES = '', ':%S', ':%S%z', ':%S.%f%z'
_DATES_WITH_TIMES = [f'%Y-%m-%d{gap}%H:%M{rest}' for gap in 'T ' for rest in _AFTER_MINUTES]

FILE = click.Path(dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(path_type=Path)
LEDGER_DEFAULT = (
    f"LEDGER is a ledger, or an arena's folder or config. It defaults to ./{CONFIG_NAME} if there "
    f'is one, and else to {DEFAULT_LEDGER}.'
)


def config_here() -> Path | None:
    return Path(CONFIG_NAME) if Path(CONFIG_NAME).exists() else None


def find_ledger(given: Path | None) -> Path:
    return find_settings(given).ledger


def find_settings(given: Path | None) -> ArenaSettings:
    """A bare ledger gets the defaults."""
    path = given or config_here() or DEFAULT_LEDGER
    is_config = path.is_dir() or names_a_yaml_file(path)
    return read_settings(path) if is_config else parse(ArenaSettings, {'ledger': path})


ledger_argument = click.argument(
    'ledger', type=FILE_OR_FOLDER, required=False, callback=lambda _, __, path: find_ledger(path)
)
reason_option = click.option('--reason', required=True, help='Why; the ledger keeps it.')
at_option = click.option(
    '--at',
    type=click.DateTime(['%Y-%m-%d', *_DATES_WITH_TIMES]),
    callback=lambda _, __, at: at and at.replace(tzinfo=at.tzinfo or timezone.utc),
    metavar='TIME',
    help='As the ledger stood then, such as 2026-03-01T12:00. Without a zone it is UTC.',
)


def table(rows: list[dict[str, Any]]) -> str:
    # Or an id such as 12e345678901 would be shown as a number.
    return tabulate(rows, headers='keys', disable_numparse=True) if rows else ''


def trial_marks(trial: 'EndedTrial') -> dict[str, object]:
    excluded, corrected = trial.exclusion is not None, bool(trial.corrections)
    return {'outcome': trial.state, 'excluded': excluded, 'corrected': corrected}


def trial_outcome(trial: 'EndedTrial') -> str:
    amended = [mark for mark, value in trial_marks(trial).items() if value is True]
    return ', '.join([trial.state, *amended])


def show_amended(excluded: bool, trial: str, excluded_with: Sequence[str]) -> None:
    click.echo(f'{"Excluded" if excluded else "Restored"} {trial}')
    if excluded_with and not excluded:
        click.echo(f'It is still excluded with all of its {" and its ".join(excluded_with)}.')


def create_file(path: Path, text: str) -> None:
    """An export never overwrites."""
    try:
        with path.open('xb') as stream:
            stream.write(text.encode())
    except OSError as error:
        raise UserError(f'cannot create {path}: {error.strerror}') from None
