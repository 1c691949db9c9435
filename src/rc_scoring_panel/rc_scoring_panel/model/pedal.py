"""Decides what a foot pedal may do. It sends one key, and only ever starts or finishes."""

import math
from collections.abc import Callable

from rc_core import clock

COMMANDS = ('start', 'finish')
# Seconds without a press or a release, before a press counts. The first is longer than the delay
# before a held key repeats. The second is longer than a bounce, or the gap between two repeats.
REST_BEFORE_START, REST_BEFORE_FINISH = 1.0, 0.15
# After a Start, so that a double press does not end the rollout.
SHORTEST_ROLLOUT = 1.5
# After a rollout, a press was meant to finish it.
LATE_PRESS = 3.0

# The steps around a rollout need these.
_NEEDED = ('Enter', 'Tab', 'Backtab', 'Backspace', 'Y', 'N', *'0123456789')


def why_unfit(key: str) -> str:
    """Say why a pedal may not send this key, if it may not."""
    if key in _NEEDED or '+' in key[:-1]:
        return f'The panel needs {key} for other steps. Set the pedal to another key, such as F9.'
    return ''


class Pedal:
    """Tells a deliberate press from a repeat, a bounce, a double press and a late one."""

    def __init__(self, now: Callable[[], float] = clock.now) -> None:
        self._now = now
        self._command = ''
        self._moved_at = self._started_at = self._running_at = -math.inf

    @property
    def in_play(self) -> bool:
        """Say whether its key now counts as the pedal alone, whatever else that key may do."""
        return self._command in COMMANDS or self._now() - self._running_at < LATE_PRESS

    def follow(self, command: str) -> None:
        """Take the command of the step that the panel shows."""
        if 'finish' in (command, self._command):
            self._running_at = self._now()
        self._command = command

    def note_movement(self) -> None:
        """Take a release, a repeat, or a press that is not for the panel."""
        self._moved_at = self._now()

    def press(self) -> bool:
        """Take a press, and say whether it takes the step."""
        now = self._now()
        rest, self._moved_at = now - self._moved_at, now
        if self._command == 'finish':
            return rest >= REST_BEFORE_FINISH and now - self._started_at >= SHORTEST_ROLLOUT
        late = now - self._running_at < LATE_PRESS
        if self._command != 'start' or late or rest < REST_BEFORE_START:
            return False
        self._started_at = now
        return True
