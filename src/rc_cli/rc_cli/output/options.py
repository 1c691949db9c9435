"""Defines the arguments and options that the results commands share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

import click

from rc_arena.settings import ArenaSettings
from rc_cli.ledger_options import FILE_OR_FOLDER, find_ledger, find_settings
from rc_cli.output.held_trials import tell_held_afterwards
from rc_cli.output.source import Source
from rc_ranking import DEFAULT_METHOD, METHODS, SheetOptions


def _settings_for_results(given: Path | None) -> ArenaSettings:
    settings = find_settings(given)
    tell_held_afterwards(settings.ledger)
    return settings


def _read_columns(texts: Iterable[str]) -> dict[str, str | list[str]]:
    columns: dict[str, list[str]] = {}
    for text in texts:
        name, equals, heading = text.partition('=')
        name = name.strip().lower()
        if not equals:
            raise click.BadParameter(f'write NAME=HEADING, such as policy=model, not {text!r}')
        columns.setdefault(name, []).append(heading.strip())
    return {name: own[0] if len(own) == 1 else own for name, own in columns.items()}


def sheet_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to read sheets, and pass them as `sheets`."""

    @click.option(
        '--column',
        'columns',
        multiple=True,
        metavar='NAME=HEADING',
        callback=lambda _, __, texts: _read_columns(texts),
        help='Read a column from a heading of your own, as in policy=model. Repeat it for others.',
    )
    @click.option(
        '--success-word',
        'success_words',
        multiple=True,
        metavar='WORD',
        help='Your own word for a success. Any other is then a failure.',
    )
    @click.option(
        '--same-scenes',
        is_flag=True,
        help='Pair files by their scenes, or columns by their rows.',
    )
    @wraps(command)
    def with_sheets(
        columns: dict[str, str | list[str]],
        success_words: tuple[str, ...],
        same_scenes: bool,
        **others: object,
    ) -> None:
        command(sheets=SheetOptions(columns, success_words, same_scenes), **others)

    return with_sheets


def results_source(command: Callable[..., None]) -> Callable[..., None]:
    """Add any number of FILE arguments with the options for sheets, and pass them as `source`."""

    @files_argument
    @sheet_options
    @wraps(command)
    def with_source(files: tuple[Path, ...], sheets: SheetOptions, **others: object) -> None:
        command(source=find_source(files, sheets), **others)

    return with_source


def find_source(files: Sequence[Path], sheets: SheetOptions) -> Source:
    """Find the results, and have the command end by saying how many trials a shift holds back."""
    source = Source.find(files, sheets)
    tell_held_afterwards(source.paths[0])
    return source


EXISTING = click.Path(exists=True, path_type=Path)
FILES_HELP = (
    'FILE is a CSV file, a workbook, a RoboArena dump, a ledger or its config. Without one, the '
    "lab's ledger is read. Several sheets are read as one, and each that has no column policy is "
    'a policy of its own.'
)
files_argument = click.argument('files', metavar='[FILE]...', type=EXISTING, nargs=-1)
# With either of these two as well, a command ends by saying how many trials a shift holds back.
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
