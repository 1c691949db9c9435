"""Implements `colosseum arena audit`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rc_cli.json_option import json_flag
from rc_cli.output.options import results_argument
from rc_cli.output.tables import show_heading, show_json, show_notes, show_table
from rc_ranking import Flag

if TYPE_CHECKING:
    from rc_arena.ledger.shifts import ShiftEnding
    from rc_arena.ledger.slips import CorrectedSlip


@click.command()
@results_argument
@json_flag
def audit(ledger: Path, as_json: bool) -> None:
    """Flag sites that score at random, favour a policy or a side, or drop trials selectively.

    It also counts the slips that were put right, and lists each request to be unblinded. No policy
    of an open trial or shift is named, so this is safe to look at in mid-trial.
    """
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.audit import audit_ledger

    with snapshot(ledger) as opened:
        found = audit_ledger(opened)
    if as_json:
        show_json(asdict(found) | {'slips': [slip._asdict() for slip in found.slips]})
        return
    if not found.sites:
        click.echo('No trial that counts has ended yet.')
        return
    show_table(
        [
            'site',
            'organisation',
            'trials',
            'dropped',
            'lost',
            'unserved',
            'sides rerun',
            'unrelayed',
        ],
        [
            [
                *(s.site, s.organisation or '-', s.trials, _rate(s.dropped, s.trials)),
                *(_rate(s.lost, s.trials), _rate(s.unserved, s.trials)),
                *(_rate(s.rerun, s.sides), _rate(s.unrelayed, s.finished)),
            ]
            for s in found.sites
        ],
        names=2,
    )
    if found.policies:
        show_table(
            ['policy', 'embodiment', 'trials', 'dropped', 'rerun', 'absent'],
            [
                [p.policy, p.embodiment, p.pairs]
                + [_rate(count, p.pairs) for count in (p.dropped, p.rerun, p.absent)]
                for p in found.policies
            ],
            names=2,
        )
    if found.slips:
        _show_slips(found.slips)
    unsafe = [slip for slip in found.slips if slip.kind == 'unsafe']
    show_notes(
        [
            *found.notes,
            *(
                f'At {s.site}, side {s.side} of {s.trial[:12]} was first called unsafe.'
                for s in unsafe
            ),
            *filter(None, map(_unblinding, found.shifts)),
        ]
    )
    if not found.flags:
        click.echo('Nothing is flagged. A site with few trials cannot be, whatever it does.')
        return
    show_heading('Flags: each is a reason to look, and no proof')
    show_notes(map(_described, found.flags))
    click.echo('To act: colosseum arena pause SITE, or exclude --site SITE, with a --reason.')


def _rate(count: int, of: int) -> str:
    return f'{count} ({count / of:.0%})' if count else '0'


def _show_slips(slips: Sequence['CorrectedSlip']) -> None:
    columns = {
        'finish': 'Finish undone',
        'unsafe': 'unsafe undone',
        'preference': 'preference changed',
        'scene': 'scene struck',
        'late': 'too late',
    }
    counts = Counter[tuple[str, str]](
        (slip.site, slip.kind if slip.counts else 'late') for slip in slips
    )
    sites = sorted({slip.site for slip in slips})
    rows = [[site, *(counts[site, kind] for kind in columns)] for site in sites]
    show_table(['site', *columns.values()], rows)


def _unblinding(ending: 'ShiftEnding') -> str:
    """Describe an end of a shift that let the operator learn the names and go on."""
    from rc_arena.ledger.shift_views import IDLE_MINUTES

    when = f'{datetime.fromisoformat(ending.at):%Y-%m-%d %H:%M} UTC'
    how = 'at the site' if ending.asked_by == 'site' else 'by a command'
    named = f'{when}, {how} (trials named: {ending.trials})'
    if ending.cause == 'unblinded':
        return f'The operator at {ending.site} was unblinded on {named}.'
    pause = ending.resumed_after
    if ending.cause == 'ended' and pause is not None and pause < IDLE_MINUTES:
        return (
            f'The shift at {ending.site} was ended on {named}, but went on {pause:.0f} min later.'
        )
    return ''


def _described(flag: Flag) -> str:
    where = f' on {flag.embodiment}' if flag.embodiment else ''
    chance = 'p < 0.001' if flag.p_value < 0.001 else f'p = {flag.p_value:.3f}'
    return f'{flag.kind}{where} ({chance}): {flag.words}'


COMMANDS = (audit,)
