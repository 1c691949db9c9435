"""Finds the files of a card's demonstrations, and checks what a checkpoint says it was tuned on."""

from pathlib import Path

from rc_arena.errors import ConflictError
from rc_arena.ledger.campaigns import read_campaigns, read_checkpoints
from rc_arena.ledger.cards import read_listings
from rc_arena.ledger.policies import read_policy
from rc_arena.ledger.store import Ledger
from rc_arena.records import Entry
from rc_core.datasets.manifests import checked_hash

MANIFEST = 'manifest.json'


def dataset_folder(ledger_path: Path, dataset: str) -> Path:
    return ledger_path.resolve().with_name('demonstrations') / checked_hash(dataset)


def check_tuning(ledger: Ledger, entry: Entry) -> None:
    """Call before an entry is registered, which ties its name to its hash for good."""
    if read_policy(ledger, entry.key):
        return
    cards = [each for each in read_listings(ledger) if each.card.embodiment == entry.embodiment]
    if entry.tuned_on and entry.tuned_on not in (each.hash for each in cards):
        raise ConflictError(
            f'no card for {entry.embodiment} has the demonstrations {entry.tuned_on}, or they '
            'were replaced: see `colosseum-policy dataset list`'
        )
    campaigns = read_campaigns(ledger)
    named_on = {
        each.card_version
        for each in read_checkpoints(ledger)
        if each.checkpoint == entry.label and not campaigns[each.campaign].ended
    }
    due = [each for each in cards if each.hash and each.card.version in named_on]
    if due and entry.tuned_on not in (each.hash for each in due):
        raise ConflictError(
            f'a campaign runs {entry.label} on {due[0].card.name}, so it must be tuned on that '
            f"card's demonstrations, and say so with --tuned-on {due[0].hash}"
        )
