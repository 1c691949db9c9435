"""Keeps a click or a key that was meant for one step from landing on the next."""

from collections.abc import Callable

from rc_core import clock

# Longer than a double click, and than the time that a person needs to see a change.
SETTLE_TIME = 0.7


class Settling:
    """Tells whether input is to be ignored after a change of step.

    It is, until the operator has pressed nothing for SETTLE_TIME.
    """

    def __init__(self, now: Callable[[], float] = clock.now) -> None:
        self._now = now
        self.restart()

    @property
    def active(self) -> bool:
        return self._now() < self._until

    def restart(self) -> None:
        self._until = self._now() + SETTLE_TIME

    def note_press(self) -> None:
        if self.active:
            self.restart()
