"""Defines `colosseum report`, which writes a lab's results as one HTML file."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from rc_arena.settings import ArenaSettings
from rc_arena.summary.assembly import Summary, summarise
from rc_arena.summary.subject import Choice, subject_of_file
from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE, find_settings
from rc_cli.output.loading import user_errors
from rc_cli.output.options import FILES_HELP, files_argument, find_source, sheet_options
from rc_cli.output.source import Source
from rc_cli.output.tables import show_json
from rc_cli.question_options import margin_option, time_limit_option
from rc_core.errors import UserError
from rc_core.files import put_in_place
from rc_ranking import KINDS, Kind, SheetOptions, read_trials
from rc_ranking.comparison.measures import MEASURES


@click.command('report', epilog=FILES_HELP)
@files_argument
@click.option(
    '-o', '--output', type=FILE, default='report.html', show_default=True, help='The file to write.'
)
@click.option(
    '--policy',
    'policies',
    multiple=True,
    metavar='NAME',
    help='Report on these alone. Of two, the second is the baseline.',
)
@click.option('--baseline', metavar='NAME', help='The policy to mark regressions against.')
@click.option(
    '--on',
    'measure',
    type=click.Choice(MEASURES, case_sensitive=False),
    help='What to compare.  [default: the first that any trial has]',
)
@time_limit_option
@margin_option
@click.option('--embodiment', help='The robot, if there are several.')
@click.option(
    '--kind',
    type=click.Choice([kind for kind in KINDS if kind != 'practice']),
    help='Which trials.  [default: the first that there are]',
)
@click.option('--track', type=click.Choice(['open', 'fine-tune']), help="A ledger's track.")
@click.option('--question', type=click.IntRange(1, 10**9), help='An earlier question, from 1.')
@click.option('--all-trials', is_flag=True, help="Use every trial, and not only a question's.")
@click.option('--videos/--no-videos', default=True, help='Whether the file holds videos.')
@sheet_options
@json_flag
def command(
    files: tuple[Path, ...],
    sheets: SheetOptions,
    output: Path,
    videos: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Write one HTML file that says which policy is better, on which tasks, and why.

    A ledger's report is about what the lab ran last: its question, or else all of its trials on
    that robot.
    """
    choice = Choice(**chosen)
    if choice.question and choice.asks_anew:
        raise click.UsageError('--question has its own policies, measure and margin')
    source = find_source(files, sheets)
    if source.ledger:
        summary = _report_on_ledger(find_settings(next(iter(files), None)), output, choice, videos)
    else:
        summary = _report_on_files(source, output, choice)
    if as_json:
        show_json({'report': str(output)} | asdict(summary))
        return
    click.echo(f'{summary.verdict.sentence}\nWrote {output}')
    if summary.left_out and not choice.policies:
        click.echo(
            f'Not in it: {"; ".join(summary.left_out)}. `colosseum report --help` shows how to '
            'choose others.',
            err=True,
        )


def write_ledger_report(settings: ArenaSettings, output: Path, kind: Kind, question: int) -> None:
    """Write the report on a lab's question, whatever trials have followed its answer."""
    _report_on_ledger(settings, output, Choice(kind=kind, question=question), videos=True)


def _report_on_ledger(
    settings: ArenaSettings, output: Path, choice: Choice, videos: bool
) -> Summary:
    from rc_arena.ledger.ended import read_ended
    from rc_arena.ledger.shifts import count_held
    from rc_arena.ledger.store import snapshot
    from rc_arena.summary.from_ledger import LedgerSubjects
    from rc_arena.summary.rendering import render_report

    with snapshot(settings.ledger) as ledger, user_errors():
        subjects = LedgerSubjects(ledger, read_ended(ledger), settings)
        subjects.check_not_held(choice)
        subject, held = subjects.subject(choice), sum(count_held(ledger).values())
    with user_errors():
        summary = summarise(subject)
    media: Mapping[str, object] = {}
    recorded = any(side.rollout for scene in summary.scenes for side in scene.sides)
    if recorded and find_spec('rc_recorder') is None:
        click.echo('The report has no videos or plots, since those need the full build.', err=True)
    elif recorded:
        from rc_arena.summary.media import embedded_media

        media = embedded_media(settings, summary.scenes, videos=videos)
    _write(output, render_report(summary, settings.ledger.name, media, held))
    return summary


def _report_on_files(source: Source, output: Path, choice: Choice) -> Summary:
    from rc_arena.summary.rendering import render_report

    with user_errors():
        summary = summarise(subject_of_file(read_trials(source.paths, source.options), choice))
    _write(output, render_report(summary, ', '.join(path.name for path in source.paths)))
    return summary


def _write(output: Path, page: str) -> None:
    """Replace an earlier report in one step, and never a file of another kind."""
    from rc_arena.summary.rendering import is_report

    draft = output.with_name(f'.{output.name}.{os.getpid()}')
    try:
        if output.exists() and not is_report(output):
            raise UserError(f'{output} exists and is no report: move it, or give -o another name')
        output.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(page, encoding='utf-8', errors='replace')
            put_in_place(draft, output)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f'cannot write {output}: {error.strerror}') from None
