"""Ends a lab's run: prints its question's answer, and has the report written."""

import shlex
from collections.abc import Callable
from pathlib import Path

import click

from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.questions import Asked, read_closed
from rc_arena.ledger.store import Ledger, snapshot
from rc_arena.results.questions import study_of
from rc_arena.settings import ArenaSettings
from rc_cli.lab.lab_file import Lab
from rc_cli.lab.question import standing
from rc_cli.lab_location import LAB_NAME
from rc_cli.output.answers import answer_document, show_answer
from rc_cli.output.tables import show_json
from rc_core.trials.assignment import scene_seed
from rc_ranking import Kind

WriteReport = Callable[[ArenaSettings, Path, Kind, int], None]


def conclude(lab: Lab, write_report: WriteReport, as_json: bool, asked: Asked, kind: Kind) -> None:
    """Say only that trials are held back if any are, or an older answer would pass for theirs."""
    with snapshot(lab.settings.ledger) as ledger:
        study = study_of(ledger, asked, kind)
        seeds = _seeds(ledger, asked) if kind == 'simulated' else []
    held = standing(lab.settings.ledger, asked, kind).scenes - len(study)
    answer, evidence = study.answer(), study.evidence(kind, asked.terms.on)
    report = None
    if held:
        file = '' if lab.path == Path(LAB_NAME) else f' {shlex.quote(str(lab.path))}'
        click.echo(
            f'Trials held back to keep you blind: {held}. Run this again to go on. To stop here, '
            f'run `colosseum arena end-shift{file}`, and then `colosseum report{file}`.',
            err=True,
        )
    elif not study:
        click.echo('The question has no trial yet, so there is no report.', err=True)
    else:
        if not as_json:
            show_answer(answer, evidence)
        write_report(lab.settings, lab.report, kind, asked.number)
        report = str(lab.report)
        click.echo(f'The report is at {lab.report.as_uri()}', err=as_json)
    if as_json:
        state = {'number': asked.number, 'held': held, 'report': report, 'seeds': seeds}
        show_json(answer_document(answer, evidence) | state)


def _seeds(ledger: Ledger, asked: Asked) -> list[int]:
    ran = {trial.id for trial in read_ended(ledger) if trial.kind == 'simulated' and trial.complete}
    return [scene_seed(trial) for trial in read_closed(ledger, asked.number) if trial in ran]
