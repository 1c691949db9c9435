"""Defines `colosseum plan`, which estimates how many pairs a ranking needs."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rc_cli.json_option import json_flag
from rc_cli.output import load
from rc_cli.output.loading import user_errors
from rc_cli.output.options import EXISTING, method_option
from rc_cli.output.tables import percent, show_heading, show_json, show_notes, show_table
from rc_ranking import DEFAULT_RULE, RULES, plan
from rc_ranking.analysis.planning import Field
from rc_ranking.models.methods import DCR_METHODS


class _Finite(click.FloatRange):
    """Takes a number in a range, and refuses NaN, which click lets through."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail('it is not a number.', param, ctx)
        return number


@click.command('plan', context_settings={'show_default': True})
@click.argument('file', type=EXISTING, required=False)
@click.option('--policies', type=click.IntRange(2, 100), default=8, help='How many, without FILE.')
@click.option(
    '--spread',
    type=_Finite(1, 1000),
    default=104,
    help='The standard deviation of their true ratings, without FILE.',
)
@click.option(
    '--agreement',
    type=_Finite(0.5, 100, min_open=True, max_open=True),
    default=90,
    help='The share of policy pairs wanted in true order, as 90 or 0.9.',
)
@method_option
@click.option('--rule', type=click.Choice(RULES), default=DEFAULT_RULE, help='How pairs are drawn.')
@click.option('--runs', type=click.IntRange(2, 2000), default=60, help='Arenas to simulate.')
@click.option('--most-pairs', type=click.IntRange(10, 50_000), default=5000, help='Give up here.')
@click.option('--embodiment', help='The board of FILE to plan for, if it has several.')
@json_flag
def command(
    file: Path | None,
    policies: int,
    spread: float,
    agreement: float,
    method: str,
    rule: str,
    runs: int,
    most_pairs: int,
    embodiment: str | None,
    as_json: bool,
) -> None:
    """Find by simulation how many pairs a ranking needs.

    With a FILE of results so far, simulate policies and tasks like its own.
    """
    source_of = click.get_current_context().get_parameter_source
    if file and ParameterSource.COMMANDLINE in map(source_of, ('policies', 'spread')):
        raise click.UsageError('FILE gives the policies, so leave out --policies and --spread')
    if agreement < 1:
        agreement *= 100
    if agreement <= 50:
        raise click.ClickException('--agreement must be above 50% (chance) and below 100%')
    with user_errors():
        field = Field.like(load(file), embodiment) if file else Field.normal(policies, spread)
        click.echo(f'Simulating {runs} arenas...', err=True)
        found = plan(
            field, agreement / 100, method=method, rule=rule, runs=runs, most_pairs=most_pairs
        )
    if 'success' in field.unrecorded and method in (*DCR_METHODS, 'progress'):
        method = 'btd'
    if as_json:
        setting = {'policies': field.policies, 'method': method, 'rule': rule}
        show_json(setting | {'unrecorded': field.unrecorded} | asdict(found))
        return
    needed = f'More than {most_pairs:,} pairs'
    if found.pairs is not None:
        needed = f'About {found.pairs:,} pairs in all (standard error {found.standard_error})'
    show_heading(f'{needed} put {agreement:g}% of policy pairs in true order.')
    show_table(
        ['pairs', 'in true order', '8 in 10 arenas'],
        [[p.pairs, percent(p.mean), f'{percent(p.low)}-{percent(p.high)}'] for p in found.curve],
        names=0,
    )
    source = f'like those of {file}' if file else f'with ratings spread by {spread:g}'
    notes = [f'{field.policies} policies {source}, ranked by {method}, drawn by the {rule} rule.']
    if field.unrecorded:
        notes.append(f'Like the file, the simulated pairs have no {" or ".join(field.unrecorded)}.')
    notes.append('Halving the gaps between the policies takes about four times the pairs.')
    show_notes(notes)
