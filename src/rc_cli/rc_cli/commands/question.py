"""Defines `colosseum question`, with which one lab states what its trials are to find out."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE, FILE_OR_FOLDER, LEDGER_DEFAULT, find_ledger, ledger_argument
from rc_cli.output.answers import answer_document, describe_question, show_answer
from rc_cli.output.loading import user_errors
from rc_cli.output.options import results_argument
from rc_cli.output.tables import show_heading, show_json, show_notes
from rc_cli.question_options import (
    margin_option,
    threshold_option,
    time_limit_option,
    what_is_asked,
)
from rc_core.task_files import read_tasks
from rc_ranking import Kind, Question
from rc_ranking.comparison.measures import Measure

if TYPE_CHECKING:
    from rc_arena.ledger.questions import Asked

DEFAULT_MARGIN = 0.1


@click.group('question', epilog=LEDGER_DEFAULT)
def command() -> None:
    """Have one lab's trials answer a question, and stop when they have."""


@command.command()
@click.argument('policies', metavar='POLICY...', nargs=-1, required=True)
@click.option('--tasks', type=FILE, help='A list of tasks. The arena draws one for each scene.')
@click.option('--no-worse', is_flag=True, help='Is the first of two within --margin, or ahead?')
@margin_option
@threshold_option
@click.option(
    '--on',
    'measure',
    type=click.Choice(['progress', 'success', 'time'], case_sensitive=False),
    help='The score.  [default: success for one policy, and else progress]',
)
@time_limit_option
@click.option('--embodiment', help='The robot, if these names are served for several.')
@click.option('--ledger', type=FILE_OR_FOLDER, metavar='LEDGER', help="The arena's ledger.")
def ask(
    policies: tuple[str, ...],
    tasks: Path | None,
    no_worse: bool,
    margin: float | None,
    threshold: float | None,
    measure: str | None,
    time_limit: float | None,
    embodiment: str | None,
    ledger: Path | None,
) -> None:
    """Ask for one policy's success rate, whether the first of two is better, or which is best.

    The policies must have been served. From now on the arena's draws serve this question. Without
    --margin or --threshold, the margin is 10%, so that equal policies too get a verdict.
    """
    from rc_arena.results import questions

    if no_worse and (len(policies) != 2 or not margin):
        raise click.UsageError('--no-worse takes two policies, the new one first, and a --margin')
    if margin is None:
        margin = DEFAULT_MARGIN if threshold is None else 0
    if len(policies) == 1 and not margin and threshold is None:
        raise click.UsageError("one policy's rate needs a --margin above 0, or a --threshold")
    with user_errors():
        question = Question(what_is_asked(policies, no_worse=no_worse), policies, margin, threshold)
        chosen = Measure(measure or ('success' if len(policies) == 1 else 'progress'), time_limit)
    listed = read_tasks(tasks) if tasks else ()
    asked = questions.ask(find_ledger(ledger), question, chosen, listed, embodiment)
    show_heading(_heading(asked))
    show_notes(
        [
            f"The arena draws each scene's task from your list of {len(listed)}."
            if listed
            else 'Without --tasks, the operator chooses the tasks, and the answer holds for those.',
            'The panel shows about how many trials remain, and says when to stop.',
            '`colosseum question answer` gives the answer, or the best guess so far.',
        ]
    )


@command.command()
@results_argument
@click.option('--number', type=click.IntRange(1, 10**9), help='An earlier question, from 1.')
@json_flag
def answer(ledger: Path, number: int | None, as_json: bool) -> None:
    """Give the answer, or else the best guess and how sure it is."""
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.questions import find_question, study_of

    # Of the trials that are held back, this shows only what the panel does.
    with snapshot(ledger, see_held=True) as opened:
        asked = find_question(opened, number)
        kind: Kind = 'real'
        whole = study_of(opened, asked, kind)
        if not whole and (rehearsal := study_of(opened, asked, 'simulated')):
            kind, whole = 'simulated', rehearsal
    with snapshot(ledger) as opened:
        study = study_of(opened, asked, kind)
    found, evidence = study.answer(), study.evidence(kind, asked.terms.on)
    held = max(0, len(whole) - len(study))
    stop = whole.may_stop() if held else found.verdict is not None
    if as_json:
        state = {'number': asked.number, 'ended': asked.ended, 'held': held, 'stop': stop}
        show_json(answer_document(found, evidence) | state)
        return
    show_heading(_heading(asked))
    if held and stop:
        show_heading('The trials that are held back have answered it. End the shift to see how.')
    elif not study:
        show_heading('All of its trials are held back.' if held else 'It has no trials yet.')
    else:
        notes = () if kind == 'real' else (f'These are {kind} trials.',)
        show_answer(found, replace(evidence, notes=(*notes, *evidence.notes)))


@command.command()
@ledger_argument
def end(ledger: Path) -> None:
    """Draw no more trials for the open question. Its answer can still be read."""
    from rc_arena.results import questions

    click.echo(f'Ended question {questions.end(ledger).number}.')


def _heading(asked: 'Asked') -> str:
    words = describe_question(asked.terms.question, asked.terms.on)
    return f'Question {asked.number}{" (ended)" if asked.ended else ""}: {words}'
