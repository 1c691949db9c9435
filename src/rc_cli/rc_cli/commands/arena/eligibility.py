"""Pauses and resumes sites, admits and holds new policies, and grants credits."""

import json
from pathlib import Path
from typing import Any

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import ledger_argument, reason_option, table

_embodiment = click.option('--embodiment', help='Needed if the policy has joined for several.')


@click.command()
@click.argument('site')
@ledger_argument
@reason_option
def pause(site: str, ledger: Path, reason: str) -> None:
    """Draw nothing more for a site. Its operator is shown the reason."""
    from rc_arena.ledger.store import writing
    from rc_arena.members.site_pauses import set_paused

    with writing(ledger) as opened:
        set_paused(opened, site, True, reason)
    click.echo(f'Paused {site}')


@click.command()
@click.argument('site')
@ledger_argument
@reason_option
def resume(site: str, ledger: Path, reason: str) -> None:
    """Serve a paused site again, with a clean count."""
    from rc_arena.ledger.store import writing
    from rc_arena.members.site_pauses import set_paused

    with writing(ledger) as opened:
        set_paused(opened, site, False, reason)
    click.echo(f'Resumed {site}')


@click.command()
@click.argument('policy')
@ledger_argument
@_embodiment
@reason_option
def admit(policy: str, ledger: Path, embodiment: str | None, reason: str) -> None:
    """Let a new or held policy into ranked pairs, without further supervised ones."""
    click.echo(f'Admitted {_set_stage(ledger, policy, embodiment, "admitted", reason)}')


@click.command()
@click.argument('policy')
@ledger_argument
@_embodiment
@reason_option
def hold(policy: str, ledger: Path, embodiment: str | None, reason: str) -> None:
    """Stop drawing a policy. Its results stay."""
    click.echo(f'Holding {_set_stage(ledger, policy, embodiment, "held", reason)}')


def _set_stage(path: Path, label: str, embodiment: str | None, stage: str, reason: str) -> str:
    from rc_arena.ledger.admissions import Stage
    from rc_arena.ledger.store import writing
    from rc_arena.members.accounts import require_shared
    from rc_arena.members.admission import find_policy, set_stage

    with writing(path) as ledger:
        require_shared(ledger)
        policy = find_policy(ledger, label, embodiment)
        set_stage(ledger, policy, Stage(stage), reason)
    return f'{label} on {policy[0]}'


@click.command()
@click.argument('organisation')
@click.argument('weekly', type=int)
@ledger_argument
@reason_option
def sponsor(organisation: str, weekly: int, ledger: Path, reason: str) -> None:
    """Pay a team without a robot WEEKLY credits, now and each week. 0 ends its allowance."""
    from rc_arena.ledger.store import writing
    from rc_arena.results.credits import set_allowance

    with writing(ledger) as opened:
        set_allowance(opened, organisation, weekly, reason)
    click.echo(f'{organisation} gets {weekly} credits a week')


@click.command()
@ledger_argument
@json_flag
def standings(ledger: Path, as_json: bool) -> None:
    """Show each organisation's credits, each policy's stage of entry, and the paused sites."""
    from rc_arena.ledger.admissions import read_standing_admissions
    from rc_arena.ledger.sites import read_paused
    from rc_arena.ledger.store import snapshot
    from rc_arena.members.accounts import require_shared
    from rc_arena.results.credits import read_balance

    with snapshot(ledger) as opened:
        balances = {name: read_balance(opened, name) for name in require_shared(opened)}
        stages = [each._asdict() for each in read_standing_admissions(opened).values()]
        for row in stages:
            row['stage'] = row['stage'].value
        document: dict[str, list[dict[str, Any]]] = {
            'credits': [
                {'organisation': name}
                | {key: getattr(balance, key) for key in ('earned', 'sponsored', 'spent', 'left')}
                for name, balance in balances.items()
            ],
            'policies': stages,
            'paused': [{'paused site': s, 'reason': why} for s, why in read_paused(opened).items()],
        }
    tables = [table(rows) for rows in document.values() if rows]
    click.echo(json.dumps(document) if as_json else '\n\n'.join(tables))


COMMANDS = pause, resume, admit, hold, sponsor, standings
