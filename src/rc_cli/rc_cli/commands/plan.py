"""Defines `colosseum plan`, which estimates how many pairs a ranking or a verdict needs."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rc_cli.json_option import json_flag
from rc_cli.output import load
from rc_cli.output.held_trials import tell_held_afterwards
from rc_cli.output.loading import user_errors
from rc_cli.output.options import EXISTING, method_option
from rc_cli.output.tables import percent, show_heading, show_json, show_notes, show_table
from rc_cli.share_option import Share
from rc_ranking import DEFAULT_RULE, RULES, Question, plan
from rc_ranking.analysis.planning import Field
from rc_ranking.comparison.budget import POWER, budget
from rc_ranking.comparison.forecast import MOST_TRIALS
from rc_ranking.models.methods import DCR_METHODS

_FOR_A_VERDICT = ('success', 'margin', 'require', 'unpaired')
_NO_VERDICT = (
    'An order that is probably right is not a verdict: `colosseum compare` needs several times '
    'as many trials. For those, give the success rates that you expect: '
    '`colosseum plan --success 0.7 0.5`.'
)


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
@click.option(
    '--success',
    type=Share(),
    nargs=2,
    metavar='P Q',
    help='Plan for `compare` instead, on policies with these success rates, the new one first.',
)
@click.option('--margin', type=Share(), help='With --success: as for `compare`.')
@click.option(
    '--require', type=click.Choice(['better', 'no-worse']), help='With --success: as for `compare`.'
)
@click.option('--unpaired', is_flag=True, help='With --success: the policies share no scenes.')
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
    success: tuple[float, float] | None,
    margin: float | None,
    require: str | None,
    unpaired: bool,
    as_json: bool,
) -> None:
    """Find by simulation how many pairs a ranking needs, or with --success, a verdict.

    With a FILE of results so far, simulate policies and tasks like its own.
    """
    context = click.get_current_context()
    given = {
        name
        for name in context.params
        if context.get_parameter_source(name) == ParameterSource.COMMANDLINE
    }
    if success:
        if given - {*_FOR_A_VERDICT, 'as_json', 'policies'} or (
            'policies' in given and policies != 2
        ):
            raise click.UsageError(
                '--success plans for two policies, and takes only --margin, --require, '
                '--unpaired and --json'
            )
        _plan_verdict(success, margin or 0, require, not unpaired, as_json)
        return
    if given.intersection(_FOR_A_VERDICT):
        raise click.UsageError('--margin, --require and --unpaired need --success')
    if file and given & {'policies', 'spread'}:
        raise click.UsageError('FILE gives the policies, so leave out --policies and --spread')
    if agreement < 1:
        agreement *= 100
    if agreement <= 50:
        raise click.ClickException('--agreement must be above 50% (chance) and below 100%')
    if file:
        tell_held_afterwards(file)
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
        if field.policies == 2:
            click.echo(_NO_VERDICT, err=True)
        return
    needed = f'More than {most_pairs:,} pairs'
    if found.pairs is not None:
        needed = f'About {found.pairs:,} pairs in all (standard error {found.standard_error})'
    if field.policies == 2:
        show_heading(f'{needed} put the better policy ahead {agreement:g}% of the time.')
        show_heading(_NO_VERDICT)
    else:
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
    if field.policies > 2:
        notes.append(
            'This counts pairs, each on a scene of its own. With more policies on a scene, the '
            'same order takes fewer scenes.'
        )
    notes.append('Halving the gaps between the policies takes about four times the pairs.')
    show_notes(notes)


def _plan_verdict(
    success: tuple[float, float], margin: float, require: str | None, paired: bool, as_json: bool
) -> None:
    if require != 'no-worse' and not margin and success[0] == success[1]:
        raise click.UsageError(
            'equal policies never have a winner: give a --margin within which they count as equal'
        )
    with user_errors():
        question = Question('no-worse' if require == 'no-worse' else 'better', ('P', 'Q'), margin)
        found = budget(question, *success, paired=paired)
    if as_json:
        show_json(asdict(found))
        return
    needed = f'More than {MOST_TRIALS:,}' if found.trials is None else f'{found.trials:,}'
    show_heading(
        f'{needed} trials of each policy give `compare` a verdict {POWER:.0%} of the time.'
    )
    notes = [f'Half of the time it comes by {found.median:,} trials.'] if found.median else []
    notes.append(
        f'This is for success rates of {100 * success[0]:g}% and {100 * success[1]:g}%, '
        'if you look after every trial and stop at the verdict.'
    )
    if paired:
        notes.append('Both policies run on each scene. If they do not, add --unpaired.')
    if found.trials is None:
        notes.append('A wider --margin ends the trials sooner.')
    show_notes(notes)
