"""Implements `colosseum arena list`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import table, trial_marks, trial_outcome
from rc_cli.output.options import results_argument
from rc_cli.output.tables import one_line
from rc_ranking import Scene

if TYPE_CHECKING:
    from rc_arena.ledger.ended import EndedSide, EndedTrial
    from rc_arena.ledger.slips import CorrectedSlip


@click.command('list')
@results_argument
@json_flag
def list_trials(ledger: Path, as_json: bool) -> None:
    """List the closed trials of the open track with their ids, oldest first.

    A policy that may not be named yet is shown as ?, so an operator can look up an id here.
    """
    from rc_arena.ledger.ended import read_ended
    from rc_arena.ledger.slips import read_slips_by_trial
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.tracks import as_scenes

    with snapshot(ledger) as opened:
        trials = [t for t in read_ended(opened) if t.closed and not t.card_version]
        scenes, slips = as_scenes(opened, trials), read_slips_by_trial(opened)
    if as_json:
        lists: dict[str, list[object]] = {'pairs': []}
        for trial in trials:
            document = _document(trial, scenes[trial.id], slips.get(trial.id, ()))
            lists.setdefault('pairs' if len(trial.sides) == 2 else 'scenes', []).append(document)
        click.echo(json.dumps(lists, default=lambda date: date.isoformat()))
        return
    only_pairs = all(len(trial.sides) == 2 for trial in trials)
    rows = [_row(trial, slips.get(trial.id, ()), only_pairs) for trial in trials]
    click.echo(table(rows) or 'No trial is closed yet.')


def _document(trial: 'EndedTrial', scene: Scene, slips: Sequence['CorrectedSlip']) -> object:
    document = {'id': trial.id} | trial_marks(trial)
    if slips:
        document['slips'] = [
            {'kind': s.kind, 'side': s.side, 'first': s.first, 'reason': s.reason} for s in slips
        ]
    if len(scene.sides) == 2:
        return document | vars(scene.as_pair())
    return document | vars(scene) | {'sides': [side._asdict() for side in scene.sides]}


def _row(trial: 'EndedTrial', slips: Sequence['CorrectedSlip'], only_pairs: bool) -> dict[str, Any]:
    sides: dict[str, str] = {side.side: _side(side, slips) for side in trial.sides}
    firsts = ''.join(f' (first {slip.first})' for slip in slips if slip.first)
    marks = [mark for mark in ('lost', 'struck') if getattr(trial, mark)]
    return {
        'id': trial.id[:12],
        'drawn (UTC)': f'{trial.drawn_at:%Y-%m-%d %H:%M}',
        'site': trial.site,
        'kind': trial.kind,
        'outcome': ', '.join([trial_outcome(trial), *marks]),
        **(sides if only_pairs else {'sides': '\n'.join(map(': '.join, sides.items()))}),
        'preferred': f'{trial.preference or ""}{firsts}',
        'instruction': one_line(trial.instruction),
    }


def _side(side: 'EndedSide', slips: Sequence['CorrectedSlip']) -> str:
    facts = []
    if side.progress is not None:
        facts.append('success' if side.success else f'{side.progress:.0%}')
    firsts = {'finish': 'first finished by a slip', 'unsafe': 'first called unsafe'}
    facts += [firsts[s.kind] for s in slips if s.kind in firsts and s.side == side.side]
    policy = side.policy or '?'
    return f'{policy} ({", ".join(facts)})' if facts else policy


COMMANDS = (list_trials,)
