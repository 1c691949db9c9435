"""Decides which moment of the ledger may be published."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from rc_arena import clock
from rc_arena.ledger.changes import last_amendment, last_settled_rows
from rc_arena.ledger.store import snapshot
from rc_arena.ledger.tokens import is_shared
from rc_arena.ledger.trials import read_latest_time
from rc_arena.settings import ArenaSettings

_EPOCH = datetime.fromtimestamp(0, timezone.utc)


class Edition(NamedTuple):
    """Identifies the pages' content: equal editions have the same."""

    cutoff: datetime | None  # None in a single lab, which sees its ledger as it is
    newest_rows: tuple[int, ...] = ()


def cutoff_at(now: datetime, settings: ArenaSettings) -> datetime:
    """Gives the end of the last batch that is due. Batches count from 1970.

    So no restart can split one.
    """
    latest = now - timedelta(hours=settings.pages_delay_hours)
    return latest - (latest - _EPOCH) % timedelta(hours=settings.pages_batch_hours)


def publishing_clock(settings: ArenaSettings) -> clock.CautiousClock:
    """Return a clock on which no jump forward can cut the delay short."""
    with snapshot(settings.ledger) as ledger:
        reached = read_latest_time(ledger)
    return clock.CautiousClock(timedelta(hours=settings.pages_delay_hours), reached)


def due_edition(settings: ArenaSettings, now: datetime | None = None) -> Edition:
    with snapshot(settings.ledger) as ledger:
        if is_shared(ledger):
            # No newer trial may matter, not even to when a snapshot is built. A takedown does.
            cutoff = cutoff_at(now or clock.now(), settings)
            return Edition(cutoff, (last_amendment(ledger),))
        return Edition(None, last_settled_rows(ledger))
