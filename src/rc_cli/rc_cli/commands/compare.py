"""Defines `colosseum compare`, which tests whether one policy is better than another."""

from dataclasses import asdict
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.output.loading import load_contest, load_dropped_pairs, user_errors
from rc_cli.output.options import results_file
from rc_cli.output.tables import show_heading, show_json, show_notes
from rc_ranking import Comparison, compare
from rc_ranking.comparison.verdict import MEASURES, THRESHOLD


@click.command('compare')
@results_file
@click.argument('first', metavar='POLICY')
@click.argument('second', metavar='POLICY')
@click.option(
    '--on',
    'measure',
    type=click.Choice(MEASURES, case_sensitive=False),
    help='What to compare; choose before looking.  [default: the first that any trial has]',
)
@click.option('--embodiment', help='Use the trials of this robot alone.')
@click.option(
    '--track',
    type=click.Choice(['open', 'fine-tune']),
    help="Which of a ledger's trials to use.  [default: the first that has both policies]",
)
@json_flag
def command(
    file: Path,
    first: str,
    second: str,
    measure: str | None,
    embodiment: str | None,
    track: str | None,
    as_json: bool,
) -> None:
    """Say whether one policy is better. Look as often as you like, and stop when it is."""
    with user_errors():
        trials = load_contest(file, (first, second), track)
        dropped = load_dropped_pairs(file)
        found = compare(
            trials, first, second, measure=measure, embodiment=embodiment, dropped=dropped
        )
    if as_json:
        show_json(asdict(found))
        return
    where = '' if found.kind == 'real' else f' in {found.kind} trials'
    show_heading(
        f'{found.better} is better{where}. You may stop.'
        if found.better
        else 'No winner yet. Run more trials, or stop if the range below is narrow enough.'
    )
    show_notes([*_figures(found), *found.notes])


def _figures(found: Comparison) -> list[str]:
    if found.means is None:
        return []
    (first, second), (mean_first, mean_second) = found.policies, found.means
    return [
        f'Mean {found.measure}: {first} {mean_first:.1%}, {second} {mean_second:.1%} '
        f'(trials each: {found.trials}).',
        f'{first} less {second} is between {100 * found.low:+.1f} and {100 * found.high:+.1f} '
        'percentage points (95%, however often you look).',
        f'The evidence (e-value) is {found.evidence:.3g}; {THRESHOLD:.0f} names a winner.',
    ]
