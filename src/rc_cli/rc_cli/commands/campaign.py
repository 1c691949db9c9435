"""Defines `colosseum campaign`, which starts, follows and ends the fine-tune track's campaigns."""

import json
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE, LEDGER_DEFAULT, ledger_argument, reason_option, table
from rc_core.models import read_yaml


@click.group('campaign', epilog=LEDGER_DEFAULT)
def command() -> None:
    """Start, follow and end campaigns of the fine-tune track."""


@command.command()
@click.argument('file', type=FILE)
@ledger_argument
def start(file: Path, ledger: Path) -> None:
    """Enter the campaign in FILE (YAML). The arena may be running, or be started later."""
    from rc_arena.campaigns.admin import CampaignFile, start_campaign

    campaign = read_yaml(CampaignFile, file)
    start_campaign(ledger, campaign, file.parent)
    trials = campaign.trials * sum(map(len, campaign.cards.values()))
    click.echo(f'Campaign {campaign.name} offers {trials} trials to the site {campaign.site}.')
    _show(_read_status(ledger, campaign.name))


@command.command()
@ledger_argument
@json_flag
def status(ledger: Path, as_json: bool) -> None:
    """Show what is left of each card. It names no policy, so an operator may look."""
    rows = _read_status(ledger)
    if as_json:
        click.echo(json.dumps({'cards': rows}))
    else:
        _show(rows)


@command.command()
@click.argument('name')
@ledger_argument
@reason_option
def end(name: str, ledger: Path, reason: str) -> None:
    """Offer no more of a campaign's trials. Its complete blocks still count."""
    from rc_arena.campaigns.admin import end_campaign

    end_campaign(ledger, name, reason)
    click.echo(f'Ended {name}')


def _read_status(ledger: Path, campaign: str | None = None) -> list[dict[str, object]]:
    from rc_arena.campaigns.schedule import read_schedules
    from rc_arena.ledger.store import snapshot

    with snapshot(ledger) as opened:
        schedules = read_schedules(opened)
    return [
        {
            'campaign': each.campaign,
            'site': each.site,
            'card': each.card.name,
            'version': each.card.version,
            'demonstrations': each.demonstrations or None,
            'trials': each.trials,
            'left': each.left(simulated=False),
            'left_in_simulation': each.left(simulated=True),
            'ended': each.ended,
        }
        for each in schedules
        if campaign in (None, each.campaign)
    ]


def _show(rows: list[dict[str, object]]) -> None:
    shown = [
        row
        | {
            'demonstrations': str(row['demonstrations'] or 'none')[:12],
            'ended': 'yes' if row['ended'] else 'no',
        }
        for row in rows
    ]
    click.echo(table(shown) or 'There is no campaign.')
    if any(not (row['demonstrations'] or row['ended']) for row in rows):
        click.echo(
            'Only scripted policies run on a card without demonstrations: '
            'see `colosseum dataset register --help`.'
        )
