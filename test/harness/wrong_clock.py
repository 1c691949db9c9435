"""Sets the arena's date, in this process, without touching the machine's."""

from datetime import datetime, timedelta, timezone

from rc_arena import clock

YEAR = timedelta(days=365)


class WrongClock:
    """Its date is off by `error`. Time that `passes` moves the true date and the uptime too."""

    def __init__(self, monkeypatch):
        self.error = self.passed = timedelta()
        uptime = clock._uptime
        monkeypatch.setattr(clock, 'now', lambda: self.true_date() + self.error)
        monkeypatch.setattr(clock, '_uptime', lambda: uptime() + self.passed)

    def true_date(self):
        return datetime.now(timezone.utc) + self.passed

    def passes(self, **span):
        self.passed += timedelta(**span)
