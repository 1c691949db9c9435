"""Which moment of the ledger may be published."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from rc_arena.ledger.store import Ledger
from rc_arena.members.accounts import is_shared
from rc_arena.results.pairs import snapshot
from rc_arena.settings import ArenaSettings

_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_PUBLISHED_TABLES = (
    'closures',
    'amendments',
    'campaigns',
    'campaign_endings',
    'recordings',
    'labels',
    'reports',
)


class Edition(NamedTuple):
    """Equal editions have the same content."""

    cutoff: datetime | None  # None in a single lab, which sees its ledger as it is
    newest_rows: tuple[int, ...] = ()


def cutoff_at(now: datetime, settings: ArenaSettings) -> datetime:
    """Batches count from 1970, so that no restart can split one."""
    latest = now - timedelta(hours=settings.pages_delay_hours)
    return latest - (latest - _EPOCH) % timedelta(hours=settings.pages_batch_hours)


def due_edition(settings: ArenaSettings) -> Edition:
    with snapshot(settings.ledger) as db:
        if is_shared(db):
            # No newer trial may matter, not even to when a snapshot is built. A takedown does.
            cutoff = cutoff_at(datetime.now(timezone.utc), settings)
            return Edition(cutoff, (Ledger(db).newest('amendments'),))
        return Edition(None, tuple(map(Ledger(db).newest, _PUBLISHED_TABLES)))
