"""Enters and looks up the ends of operators' shifts. A shift begins with a trial, and no row."""

from dataclasses import dataclass
from typing import Literal

from rc_arena.ledger.shift_views import AT_WORK, UNENDED
from rc_arena.ledger.store import Ledger

Cause = Literal['ended', 'unblinded', 'idle']
Asker = Literal['site', 'command', '']


@dataclass(frozen=True)
class ShiftEnding:
    """Says when and why a site's held trials were named."""

    site: str
    at: str  # ISO 8601, in UTC
    cause: Cause
    asked_by: Asker
    trials: int
    resumed_after: float | None  # minutes until a person's next trial there was closed


def count_held(ledger: Ledger) -> dict[str, int]:
    """Count the trials that are held back, by site."""
    return dict(ledger.execute('select site, count(*) from held_trials group by site').fetchall())


def end_shifts(
    ledger: Ledger, cause: Cause, asked_by: Asker, site: str | None = None, operator: str = ''
) -> dict[str, int]:
    """End one site's shift, or every site's. Return how many trials that names, by site."""
    with ledger.transaction():
        held = {name: count for name, count in count_held(ledger).items() if site in (None, name)}
        _add_endings(ledger, held, cause, asked_by, operator)
    return held


def end_idle_shifts(ledger: Ledger) -> None:
    """Enter the ends that the clock has made, or a site's next trial would hide theirs again."""
    query = f'select site, count(*) from ({UNENDED}) where site not in ({AT_WORK}) group by site'
    if idle := dict(ledger.execute(query).fetchall()):
        with ledger.transaction():
            _add_endings(ledger, idle, 'idle', '')


def last_ending(ledger: Ledger) -> int:
    return ledger.newest('shift_endings')


def read_endings(ledger: Ledger) -> list[ShiftEnding]:
    """Return the ends that named any trial, oldest first."""
    rows = ledger.execute(
        """select site, recorded_at, cause, asked_by, trials, (
            select round(1440 * (julianday(closures.recorded_at) - julianday(own.recorded_at)), 1)
            from closures cross join assignments trial on id = assignment_id
            where closures.seq > last_closure and trial.site = own.site and not scripted
            order by closures.seq limit 1)
        from shift_endings own where trials order by seq"""
    )
    return [ShiftEnding(*row) for row in rows]


def _add_endings(
    ledger: Ledger, trials: dict[str, int], cause: Cause, asked_by: Asker, operator: str = ''
) -> None:
    common = {'last_closure': ledger.newest('closures'), 'cause': cause, 'asked_by': asked_by}
    for site, count in trials.items():
        ledger.append(
            'shift_endings', common | {'site': site, 'trials': count, 'operator': operator}
        )
