"""Defines `colosseum finetune`, which scores the trials on task cards."""

import io
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import create_file
from rc_cli.output.fine_tune_tables import show_scores, show_trials
from rc_cli.output.loading import load_card_trials, load_fine_tune
from rc_cli.output.options import EXISTING, plots_option, results_file, writing_plots
from rc_core.errors import UserError
from rc_ranking import write_rollouts


@click.command('finetune')
@results_file
@click.option(
    '--against',
    type=EXISTING,
    help="The open track's results, or a file of policy and score.  [default: a ledger's pairs]",
)
@plots_option
@click.option('--campaign', help='Use this campaign of a ledger alone.')
@click.option('--list', 'listing', is_flag=True, help="List a ledger's trials with ids instead.")
@click.option(
    '--export',
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a ledger's counted trials to this new CSV file.",
)
@json_flag
def command(
    file: Path,
    against: Path | None,
    plots: Path | None,
    campaign: str | None,
    listing: bool,
    export: Path | None,
    as_json: bool,
) -> None:
    """Score the fine-tune track, from a ledger or a file with a row for each rollout."""
    if listing and (against or plots):
        raise click.UsageError('--list shows no scores, so it takes neither --against nor --plots')
    if export:
        _export(file, campaign, export)
    if listing:
        show_trials(load_card_trials(file, campaign), as_json)
        return
    scores = load_fine_tune(file, against, campaign)
    if plots:
        with writing_plots(plots) as report:
            from rc_cli.output.fine_tune_plots import save_plots

            report(save_plots(scores, plots))
    show_scores(scores, as_json)


def _export(ledger: Path, campaign: str | None, output: Path) -> None:
    if output.suffix.lower() != '.csv':
        raise UserError(f'--export writes CSV: end the name {output} in .csv')
    text = io.StringIO(newline='')
    counted = [rollout for trial, rollout in load_card_trials(ledger, campaign) if trial.counts]
    write_rollouts(counted, text)
    create_file(output, text.getvalue())
    click.echo(f'Wrote {output}', err=True)
