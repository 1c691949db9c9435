"""Implements `colosseum arena audit`."""

from dataclasses import asdict
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import ledger_argument
from rc_cli.output.tables import show_heading, show_json, show_notes, show_table
from rc_ranking import Flag


@click.command()
@ledger_argument
@json_flag
def audit(ledger: Path, as_json: bool) -> None:
    """Flag sites that score at random, favour a policy or a side, or drop pairs selectively.

    No policy of an open pair is named, so this is safe to look at in mid-trial.
    """
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.audit import audit_ledger

    with snapshot(ledger) as opened:
        found = audit_ledger(opened)
    if as_json:
        show_json(asdict(found))
        return
    if not found.sites:
        click.echo('No trial that counts has ended yet.')
        return
    show_table(
        ['site', 'organisation', 'trials', 'dropped', 'unserved', 'sides rerun', 'unrelayed'],
        [
            [
                *(s.site, s.organisation or '-', s.trials, _rate(s.dropped, s.trials)),
                _rate(s.unserved, s.trials),
                *(_rate(s.rerun, s.sides), _rate(s.unrelayed, s.finished)),
            ]
            for s in found.sites
        ],
        names=2,
    )
    if found.policies:
        show_table(
            ['policy', 'embodiment', 'pairs', 'dropped', 'rerun', 'absent'],
            [
                [p.policy, p.embodiment, p.pairs]
                + [_rate(count, p.pairs) for count in (p.dropped, p.rerun, p.absent)]
                for p in found.policies
            ],
            names=2,
        )
    show_notes(found.notes)
    if not found.flags:
        click.echo('Nothing is flagged. A site with few trials cannot be, whatever it does.')
        return
    show_heading('Flags: each is a reason to look, and no proof')
    show_notes(map(_described, found.flags))
    click.echo('To act: colosseum arena pause SITE, or exclude --site SITE, with a --reason.')


def _rate(count: int, of: int) -> str:
    return f'{count} ({count / of:.0%})' if count else '0'


def _described(flag: Flag) -> str:
    where = f' on {flag.embodiment}' if flag.embodiment else ''
    chance = 'p < 0.001' if flag.p_value < 0.001 else f'p = {flag.p_value:.3f}'
    return f'{flag.kind}{where} ({chance}): {flag.words}'


COMMANDS = (audit,)
