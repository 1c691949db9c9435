"""Enters and looks up the policies that have been offered."""

from rc_arena.errors import ConflictError, ForbiddenError
from rc_arena.ledger.store import Ledger, as_model
from rc_arena.records import Entry, PolicyKey

MAX_POLICIES_OF_AN_ORGANISATION = 1000

_IDENTITY = {'name', 'revision', 'embodiment'}
# These hold for all of a policy's results, so it cannot change them.
_MARKS = {'agent', 'scripted', 'tuned_on'}


def read_policies(ledger: Ledger) -> dict[PolicyKey, Entry]:
    """Return each policy, with as much of its first offer as the ledger keeps."""
    entries = [as_model(Entry, row) for row in ledger.rows('policies')]
    return {entry.key: entry for entry in entries}


def read_policy(ledger: Ledger, key: PolicyKey) -> Entry | None:
    embodiment, label = key
    name, _, revision = label.partition('@')
    rows = ledger.rows('policies', name=name, revision=revision, embodiment=embodiment)
    entry = as_model(Entry, rows[0]) if rows else None
    return entry if entry and entry.label == label else None  # 'name@' is no label


def register(ledger: Ledger, entry: Entry) -> None:
    """Enter a policy on its first offer, and refuse an offer that is at odds with the ledger."""
    if ledger.value(
        'select 1 from policies where name = :name collate nocase and organisation != :owner',
        name=entry.name,
        owner=entry.organisation,
    ):
        raise ForbiddenError('an offered name belongs to another organisation')
    known = read_policy(ledger, entry.key)
    if known is None:
        _check_new(ledger, entry)
        add_policy(ledger, entry)
    elif known.model_dump(include=_MARKS) != entry.model_dump(include=_MARKS):
        raise ConflictError(
            'the ledger has an offered name with other values of agent, scripted or tuned_on: '
            'offer the same, or choose a new name or revision'
        )


def add_policy(ledger: Ledger, entry: Entry) -> None:
    kept = {*_IDENTITY, *_MARKS, 'organisation', 'open_source'}
    ledger.append('policies', entry.model_dump(include=kept))


def _check_new(ledger: Ledger, entry: Entry) -> None:
    count = ledger.value(
        'select count(*) from policies where organisation = :owner', owner=entry.organisation
    )
    if entry.organisation and count >= MAX_POLICIES_OF_AN_ORGANISATION:
        raise ConflictError(f'an organisation may enter {count} policies at most')
    # The ranking takes such names for one policy, on whichever robot.
    if ledger.value(
        """select 1 from policies
        where name = :name collate nocase and revision = :revision collate nocase
            and (name, revision) != (:name, :revision)""",
        name=entry.name,
        revision=entry.revision,
    ):
        raise ConflictError('the ledger has an offered name in other letter case: use that')
