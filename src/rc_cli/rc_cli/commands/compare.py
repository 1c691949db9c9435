"""Defines `colosseum compare`, which answers a lab's question about its policies."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from rc_cli.json_option import json_flag
from rc_cli.output.answers import answer_document, show_answer
from rc_cli.output.loading import load_contest, user_errors
from rc_cli.output.options import EXISTING, FILES_HELP, find_source, sheet_options
from rc_cli.output.progress import showing_progress
from rc_cli.output.source import Source, files_and_names
from rc_cli.output.tables import show_json
from rc_cli.question_options import (
    margin_option,
    threshold_option,
    time_limit_option,
    what_is_asked,
)
from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_ranking import Question, SheetOptions, ask
from rc_ranking.comparison.measures import MEASURES
from rc_ranking.files.header import listed
from rc_ranking.files.several_files import policy_names
from rc_ranking.labels import Labels

_POLICIES_NEEDED = {'better': 2, 'no-worse': 2, 'above': 1}
_NOT_SHOWN = 1


@click.command('compare', epilog=FILES_HELP)
@click.argument('arguments', metavar='[FILE]... POLICY...', nargs=-1)
@sheet_options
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
    help='Exit with 0 if this is shown of the first policy, with 1 if not, and with 2 on an error.',
)
@click.option('--embodiment', help='Use the trials of this robot alone.')
@click.option(
    '--track',
    type=click.Choice(['open', 'fine-tune']),
    help="Which of a ledger's trials to use.  [default: the first that has the policies]",
)
@json_flag
def command(
    arguments: tuple[str, ...],
    sheets: SheetOptions,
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

    Name more than two policies to find the best, or one to measure its mean score. With a file for
    each policy, their names can be left out.
    """
    if require == 'no-worse' and not margin:
        raise click.UsageError('--require no-worse needs a --margin above 0')
    if require == 'above' and threshold is None:
        raise click.UsageError('--require above needs a --threshold')
    with _errors_unlike_a_verdict() if require else nullcontext(), user_errors():
        files, names = files_and_names(arguments)
        source = find_source([EXISTING(file) for file in files], sheets)
        with showing_progress('Reading'):
            trials, dropped = load_contest(source, names, track)
        policies = tuple(names or _policies_of_files(source, trials.policy))
        if require and len(policies) != _POLICIES_NEEDED[require]:
            needed = 'one policy' if require == 'above' else 'two policies, the new one first'
            raise click.UsageError(f'--require {require} takes {needed}')
        asks = what_is_asked(policies, no_worse=require == 'no-worse')
        answer, found = ask(
            trials,
            Question(asks, policies, margin or 0, threshold),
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
        click.echo(f'The trials do not show that {found.policies[0]} is {require}.', err=True)
        raise SystemExit(_NOT_SHOWN)


def _policies_of_files(source: Source, known: Labels) -> list[str]:
    """Return the policies that are named after the files, in the order of the files."""
    names = policy_names(source.paths)
    if source.ledger or any(known.find(name) is None for name in names):
        raise click.UsageError(
            f'name the policies to compare. These results have: {listed(known.names) or "none"}'
        )
    return names


@contextmanager
def _errors_unlike_a_verdict() -> Iterator[None]:
    """Give every error an exit code of its own, so that a script cannot take it for a verdict."""
    try:
        yield
    except (click.ClickException, UserError) as error:
        failure = (
            error if isinstance(error, click.ClickException) else click.ClickException(str(error))
        )
        failure.show()
        raise SystemExit(EXIT_USER_ERROR) from None
    except (Exception, KeyboardInterrupt):  # noqa: BLE001 - Python and click would exit with 1
        traceback.print_exc()
        raise SystemExit(EXIT_USER_ERROR) from None
