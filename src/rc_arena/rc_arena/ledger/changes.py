"""Tells those who follow a ledger whether it has changed. Each answer differs after a change."""

from rc_arena.ledger.rollouts import RELAY_TABLES
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import TRIAL_TABLES


def outside_writes(ledger: Ledger) -> int:
    """Follow the commits of all other connections, such as an organiser's commands."""
    return int(ledger.value('pragma data_version'))


def last_closure(ledger: Ledger) -> int:
    return ledger.newest('closures')


def last_amendment(ledger: Ledger) -> int:
    return ledger.newest('amendments')


def last_eligibility_rows(ledger: Ledger) -> tuple[int, int]:
    return ledger.newest('admissions'), ledger.newest('pauses')


def last_settled_rows(ledger: Ledger) -> tuple[int, ...]:
    """Follow every table but those that grow while a trial is open."""
    growing = TRIAL_TABLES.union(RELAY_TABLES.values())
    settled = [table for table in ledger.tables() if table not in growing]
    return last_closure(ledger), *map(ledger.newest, settled)
