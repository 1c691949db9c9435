"""Defines `colosseum compare`, which answers a lab's question about its policies."""

from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.output.answers import answer_document, show_answer
from rc_cli.output.loading import load_contest, user_errors
from rc_cli.output.options import results_file
from rc_cli.output.tables import show_json
from rc_cli.question_options import (
    margin_option,
    threshold_option,
    time_limit_option,
    what_is_asked,
)
from rc_ranking import Question, ask
from rc_ranking.comparison.measures import MEASURES

_POLICIES_NEEDED = {'better': 2, 'no-worse': 2, 'above': 1}


@click.command('compare')
@results_file
@click.argument('policies', metavar='POLICY...', nargs=-1, required=True)
@click.option(
    '--on',
    'measure',
    type=click.Choice(MEASURES, case_sensitive=False),
    help='What to compare; choose before looking.  [default: the first that any trial has]',
)
@time_limit_option
@margin_option
@threshold_option
@click.option(
    '--require',
    type=click.Choice(list(_POLICIES_NEEDED)),
    help='Exit with 0 only if this is shown of the first policy.',
)
@click.option('--embodiment', help='Use the trials of this robot alone.')
@click.option(
    '--track',
    type=click.Choice(['open', 'fine-tune']),
    help="Which of a ledger's trials to use.  [default: the first that has the policies]",
)
@json_flag
def command(
    file: Path,
    policies: tuple[str, ...],
    measure: str | None,
    time_limit: float | None,
    margin: float | None,
    threshold: float | None,
    require: str | None,
    embodiment: str | None,
    track: str | None,
    as_json: bool,
) -> None:
    """Say whether one policy is better. Look as often as you like, and stop when it is.

    Name more than two policies to find the best, or one to measure its mean score.
    """
    if require and len(policies) != _POLICIES_NEEDED[require]:
        needed = 'one policy' if require == 'above' else 'two policies, the new one first'
        raise click.UsageError(f'--require {require} takes {needed}')
    if require == 'no-worse' and not margin:
        raise click.UsageError('--require no-worse needs a --margin above 0')
    if require == 'above' and threshold is None:
        raise click.UsageError('--require above needs a --threshold')
    with user_errors():
        asks = what_is_asked(policies, no_worse=require == 'no-worse')
        question = Question(asks, policies, margin or 0, threshold)
        trials, dropped = load_contest(file, policies, track)
        answer, found = ask(
            trials,
            question,
            measure=measure,
            time_limit=time_limit,
            embodiment=embodiment,
            dropped=dropped,
        )
    if as_json:
        show_json(answer_document(answer, found))
    else:
        show_answer(answer, found)
    if require and answer.verdict != require:
        raise click.ClickException(f'the trials do not show that {answer.policy} is {require}')
