"""Defines `colosseum analyze`, which breaks results down and tests their ranking."""

from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.output import load, show_boards
from rc_cli.output.analysis_tables import show_analysis
from rc_cli.output.loading import is_ledger, load_with, user_errors
from rc_cli.output.options import EXISTING, method_option, plots_option, results_file, writing_plots
from rc_cli.output.tables import show_json
from rc_ranking import analyze, read_reference
from rc_ranking.boards import without_oversized_boards


@click.command('analyze')
@results_file
@method_option
@click.option(
    '--against',
    type=EXISTING,
    help='Another ranking to compare with: results, or a file of policy and score.',
)
@plots_option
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
        with writing_plots(plots):  # before the analysis, which is slow
            from rc_cli.output.plots import save_plots
    with user_errors():
        results, left_out = without_oversized_boards(results)
        for reason in left_out:
            click.echo(reason, err=True)
        analyses = analyze(results, method, reference=reference, repeats=repeats)
    if plots:
        with writing_plots(plots) as report:
            report(save_plots(analyses, plots))
    if as_json:
        show_json({'boards': [analysis.as_dict() for analysis in analyses]})
        return
    if not analyses:
        show_boards([], as_json=False)
    for analysis in analyses:
        reference_name = str(against) if against else analysis.board.method
        show_analysis(analysis, reference_name, model_labelled=is_ledger(file))
