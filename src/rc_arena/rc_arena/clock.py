"""Reads the date for the arena, whose clock may be wrong at any time."""

from datetime import datetime, timedelta, timezone

from rc_core import clock

_JITTER = timedelta(minutes=1)


def now() -> datetime:
    return datetime.now(timezone.utc)


def _uptime() -> timedelta:
    return timedelta(seconds=clock.now())


class CautiousClock:
    """Follows the date, but believes a jump forward only once it has lasted for `patience`.

    A clock that is ahead would otherwise make every result look old enough to publish.
    `reached` is a date that the clock has shown, in case it is behind at the start.
    """

    def __init__(self, patience: timedelta, reached: datetime) -> None:
        self._patience = patience
        # Each of these is a date less the uptime, which no setting of the clock changes.
        self._believed = now() - _uptime()
        self._at_start = max(now(), reached) - _uptime()
        self._agreed = _uptime()  # when the date was last believed

    def now(self) -> datetime:
        date, uptime = now(), _uptime()
        # A clock that falls behind and is put right has not jumped ahead. A jump that stops
        # short of the date at the start gains nothing from it, since that date may be wrong.
        if date > self._at_start + uptime - _JITTER:
            self._believed = max(self._believed, self._at_start)
        believed = self._believed + uptime
        if date > believed + _JITTER and uptime - self._agreed < self._patience:
            return believed
        self._believed, self._agreed = date - uptime, uptime
        return date
