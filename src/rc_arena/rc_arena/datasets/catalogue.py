"""Which demonstrations the ledger has for each card, and where their files are."""

from pathlib import Path

from rc_arena.errors import ConflictError
from rc_arena.ledger.store import Ledger
from rc_arena.records import Entry
from rc_core.cards import Card
from rc_core.datasets.listings import Listing
from rc_core.datasets.manifests import checked_hash

MANIFEST = 'manifest.json'

_COLUMNS = ('hash', 'episodes', 'frames', 'bytes')


def dataset_folder(ledger_path: Path, dataset: str) -> Path:
    return ledger_path.resolve().with_name('demonstrations') / checked_hash(dataset)


def listing(ledger: Ledger, card: Card) -> Listing:
    rows = ledger.rows('demonstrations', card_version=card.version)
    return Listing(card=card, **{key: row[key] for row in rows[-1:] for key in _COLUMNS})


def listings(ledger: Ledger) -> list[Listing]:
    """Each version of each card, oldest first."""
    versions = ledger.db.execute('select version from cards order by seq').fetchall()
    return [listing(ledger, ledger.card(version)) for (version,) in versions]


def check_tuning(ledger: Ledger, entry: Entry) -> None:
    """Call before an entry is registered, which ties its name to its hash for good."""
    if ledger.rows('policies', **entry.model_dump(include={'name', 'revision', 'embodiment'})):
        return
    cards = [each for each in listings(ledger) if each.card.embodiment == entry.embodiment]
    if entry.tuned_on and entry.tuned_on not in (each.hash for each in cards):
        raise ConflictError(
            f'no card for {entry.embodiment} has the demonstrations {entry.tuned_on}, or they '
            'were replaced: see `colosseum-policy dataset list`'
        )
    named = ledger.db.execute(
        """select card_version from checkpoints
        where checkpoint = ? and campaign not in (select campaign from campaign_endings)""",
        [entry.label],
    ).fetchall()
    due = [each for each in cards if each.hash and (each.card.version,) in named]
    if due and entry.tuned_on not in (each.hash for each in due):
        raise ConflictError(
            f'a campaign runs {entry.label} on {due[0].card.name}, so it must be tuned on that '
            f"card's demonstrations, and say so with --tuned-on {due[0].hash}"
        )
