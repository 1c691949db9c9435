"""`colosseum analyze`."""

from pathlib import Path

import click

from rc_cli.results import load, show_boards
from rc_cli.results.analysis_tables import show_analysis
from rc_cli.results.loading import load_with, user_errors
from rc_cli.results.options import EXISTING, json_flag, method_option, results_file
from rc_cli.results.tables import show_json
from rc_ranking import analyze, read_reference


@click.command('analyze')
@results_file
@method_option
@click.option(
    '--against',
    type=EXISTING,
    help='Another ranking to compare with: results, or a file of policy and score.',
)
@click.option(
    '--plots',
    type=click.Path(file_okay=False, path_type=Path),
    help='Write PNG plots into this folder.',
)
@click.option(
    '--repeats',
    type=click.IntRange(1, 1000),
    default=10,
    show_default=True,
    help='Random site splits, and replays of each matchmaking rule.',
)
@json_flag
def command(
    file: Path, method: str, against: Path | None, plots: Path | None, repeats: int, as_json: bool
) -> None:
    """Break results down by difficulty, category and agent, and test how stable the order is."""
    results = load(file)
    reference = load_with(read_reference, against) if against else None
    if plots:
        try:
            from rc_cli.results.plots import save_plots
        except ImportError as error:
            raise click.ClickException(f'--plots needs matplotlib ({error})') from None
    with user_errors():
        analyses = analyze(results, method, reference=reference, repeats=repeats)
    if plots:
        try:
            for path in save_plots(analyses, plots):
                click.echo(f'Wrote {path}', err=True)
        except OSError as error:
            raise click.ClickException(f'cannot write plots to {plots}: {error.strerror}') from None
    if as_json:
        show_json({'boards': [analysis.as_dict() for analysis in analyses]})
        return
    if not analyses:
        show_boards([], as_json=False)
    for analysis in analyses:
        show_analysis(analysis, str(against) if against else analysis.board.method)
