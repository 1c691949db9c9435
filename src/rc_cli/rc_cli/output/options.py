"""Defines the arguments and options that the results commands share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from rc_arena.settings import ArenaSettings
from rc_cli.ledger_options import FILE_OR_FOLDER, find_ledger, find_settings
from rc_cli.output.held_trials import tell_held_afterwards
from rc_ranking import DEFAULT_METHOD, METHODS


def _settings_for_results(given: Path | None) -> ArenaSettings:
    settings = find_settings(given)
    tell_held_afterwards(settings.ledger)
    return settings


EXISTING = click.Path(exists=True, path_type=Path)
# With any of these three, a command ends by saying how many trials a shift holds back.
results_file = click.argument(
    'file', type=EXISTING, callback=lambda _, __, path: tell_held_afterwards(path)
)
results_argument = click.argument(
    'ledger',
    type=FILE_OR_FOLDER,
    required=False,
    callback=lambda _, __, path: tell_held_afterwards(find_ledger(path)),
)
arena_argument = click.argument(
    'settings',
    metavar='[LEDGER]',
    type=FILE_OR_FOLDER,
    required=False,
    callback=lambda _, __, path: _settings_for_results(path),
)
method_option = click.option(
    '--method',
    type=click.Choice(METHODS, case_sensitive=False),
    default=DEFAULT_METHOD,
    show_default=True,
    help='How to rank.',
)
plots_option = click.option(
    '--plots',
    type=click.Path(file_okay=False, path_type=Path),
    help='Write PNG plots into this folder.',
)


@contextmanager
def writing_plots(folder: Path) -> Iterator[Callable[[Iterable[Path]], None]]:
    """Import and draw within this. It gives a function that reports each file as it is written."""

    def report(paths: Iterable[Path]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            click.echo(f'Wrote {path}', err=True)

    try:
        yield report
    except ImportError as error:
        raise click.ClickException(f'--plots needs matplotlib ({error})') from None
    except OSError as error:
        raise click.ClickException(f'cannot write plots to {folder}: {error.strerror}') from None
