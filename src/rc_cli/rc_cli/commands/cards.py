"""Defines `colosseum cards`, which shows the task cards."""

import click
import yaml

from rc_cli.json_option import json_flag
from rc_cli.output.tables import show_json, show_table
from rc_core.cards import Card, load_card, shipped_cards
from rc_core.embodiment import shipped_embodiments


@click.command('cards')
@click.argument('name', metavar='[CARD]', required=False)
@json_flag
def command(name: str | None, as_json: bool) -> None:
    """List the shipped task cards, or check and show one: by its name, or its YAML file."""
    if name is None:
        _list({name: load_card(name) for name in shipped_cards()}, as_json)
        return
    card = load_card(name)
    if card.embodiment not in shipped_embodiments():
        click.echo(
            f'{card.embodiment} is none of {", ".join(shipped_embodiments())}: this card is for '
            'a site with its own embodiment file of that name.',
            err=True,
        )
    fields = card.model_dump(mode='json')
    if as_json:
        show_json(fields | {'version': card.version})
    else:
        click.echo(f'# Version {card.version}')
        click.echo(yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=90), nl=False)


def _list(cards: dict[str, Card], as_json: bool) -> None:
    if as_json:
        listed = [
            {'card': name, 'version': card.version, **card.model_dump(mode='json')}
            for name, card in cards.items()
        ]
        show_json({'cards': listed})
        return
    rows = [
        [name, card.version, card.instruction, f'{card.timeout:g} s', len(card.conditions)]
        for name, card in cards.items()
    ]
    show_table(['card', 'version', 'instruction', 'timeout', 'conditions'], rows, names=3)
