"""Describes a task card with its demonstrations, as organisers and teams see it."""

import json

from tabulate import tabulate

from rc_core.cards import Card
from rc_core.datasets.manifests import megabytes
from rc_core.models import Model


class Listing(Model):
    """Holds a card, and the size and hash of its demonstrations."""

    card: Card
    hash: str = ''  # empty if it has none yet
    episodes: int = 0
    frames: int = 0
    bytes: int = 0


def describe(listings: list[Listing], as_json: bool) -> str:
    if as_json:
        cards = [
            each.model_dump(mode='json') | {'version': each.card.version, 'hash': each.hash or None}
            for each in listings
        ]
        return json.dumps({'cards': cards})
    rows = [
        {
            'card': f'{each.card.embodiment}/{each.card.name}',
            'version': each.card.version,
            'episodes': each.episodes,
            'size': megabytes(each.bytes),
            'hash': each.hash or 'none',
        }
        for each in listings
    ]
    return tabulate(rows, 'keys', disable_numparse=True) if rows else 'There is no card yet.'
