"""Enters and looks up the files of the recordings that are stored."""

from typing import NamedTuple

from rc_arena.ledger.store import Ledger


class StoredFile(NamedTuple):
    """Holds the size and the digest of a stored file."""

    bytes: int
    sha256: str


def add_file(ledger: Ledger, rollout_id: str, name: str, file: StoredFile) -> None:
    ledger.append('recordings', {'rollout_id': rollout_id, 'name': name, **file._asdict()})


def read_file(ledger: Ledger, rollout_id: str, name: str) -> StoredFile | None:
    rows = ledger.rows('recordings', rollout_id=rollout_id, name=name)
    return StoredFile(rows[0]['bytes'], rows[0]['sha256']) if rows else None


def read_files(ledger: Ledger, name: str) -> dict[str, StoredFile]:
    """Return the files of this name, by the id of their rollout."""
    query = 'select rollout_id, bytes, sha256 from recordings where name = :name'
    rows = ledger.execute(query, name=name)
    return {rollout: StoredFile(size, sha256) for rollout, size, sha256 in rows}


def stored_bytes(ledger: Ledger) -> int:
    return int(ledger.value('select total(bytes) from recordings'))
