"""Dates a ledger's rows by their order, where the clock that stamped them was wrong."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlite_utils import Database

from rc_arena import clock

# Between two wrong stamps, a longer step is taken for another jump of the clock.
_LONGEST_STEP = timedelta(days=1)


def credible_dates(db: Database, stamps: Sequence[str]) -> list[datetime]:
    """Return the latest moment at which each of these rows, oldest first, may have been written.

    A stamp is wrong if it lies in the future, or before an earlier one that does not. A run of
    wrong stamps keeps its own pace, and ends at the next right stamp, or now.
    """
    now, times = clock.now(), list(map(datetime.fromisoformat, stamps))
    (created,) = db.execute('select recorded_at from main.seal_keys where seq = 1').fetchone()
    reached = datetime.fromisoformat(created)
    if reached > now:
        reached = min(times, default=now)
    right = []
    for time in times:
        right.append(reached <= time <= now)
        reached = time if right[-1] else reached

    dates: list[datetime] = []
    date, next_wrong = now, None
    for time, is_right in zip(reversed(times), reversed(right), strict=True):
        if is_right:
            date = time
        elif next_wrong and timedelta() < next_wrong - time < _LONGEST_STEP:
            date -= next_wrong - time
        next_wrong = None if is_right else time
        dates.append(date)
    return dates[::-1]


def last_closure_by(db: Database, moment: datetime) -> int:
    """Return the `seq` of the newest closure that had surely been written by then, or 0."""
    rows = db.execute("""
        select seq as closure, 0 as reading, recorded_at from main.closures
        union all select closure, seq, recorded_at from main.clock_readings
        order by closure, reading""").fetchall()
    dates = credible_dates(db, [stamp for *_, stamp in rows])
    return max((row[0] for row, date in zip(rows, dates, strict=True) if date <= moment), default=0)
