"""Enters and looks up task cards and their demonstrations."""

from rc_arena.ledger.store import Ledger, as_model
from rc_core.cards import Card
from rc_core.datasets.listings import Listing


def add_card(ledger: Ledger, card: Card) -> None:
    if not ledger.rows('cards', version=card.version):
        ledger.append('cards', {'version': card.version, 'card': card.model_dump_json()})


def read_card(ledger: Ledger, version: str) -> Card:
    return Card.model_validate_json(ledger.rows('cards', version=version)[0]['card'])


def read_cards(ledger: Ledger) -> dict[str, Card]:
    """Return each card by its version, oldest first."""
    return {row['version']: Card.model_validate_json(row['card']) for row in ledger.rows('cards')}


def add_demonstrations(ledger: Ledger, listing: Listing) -> None:
    sizes = listing.model_dump(exclude={'card'})
    ledger.append('demonstrations', {'card_version': listing.card.version, **sizes})


def read_listing(ledger: Ledger, card: Card) -> Listing:
    """Return a card with its newest demonstrations, if it has any."""
    rows = ledger.rows('demonstrations', card_version=card.version)
    newest = rows[-1] if rows else {}
    return as_model(Listing, newest | {'card': card})


def read_listings(ledger: Ledger) -> list[Listing]:
    """Return each version of each card, oldest first."""
    return [read_listing(ledger, card) for card in read_cards(ledger).values()]


def has_demonstrations(ledger: Ledger, dataset: str) -> bool:
    return bool(ledger.rows('demonstrations', hash=dataset))
