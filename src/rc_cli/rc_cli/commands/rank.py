"""`colosseum rank`."""

from pathlib import Path

import click

from rc_cli.results import load, show_boards
from rc_cli.results.loading import user_errors
from rc_cli.results.options import json_flag, method_option, results_file
from rc_ranking import rank


@click.command('rank')
@results_file
@method_option
@click.option('--exact', is_flag=True, help='Sample a DCR model with PyMC, and report convergence.')
@click.option('--progress-term', is_flag=True, help='Let task-bt use progress as well.')
@json_flag
def command(file: Path, method: str, exact: bool, progress_term: bool, as_json: bool) -> None:
    """Rank the policies in a results file, a ledger or a RoboArena dump."""
    with user_errors():
        boards = rank(load(file), method, exact=exact, progress_term=progress_term)
    show_boards(boards, as_json)
