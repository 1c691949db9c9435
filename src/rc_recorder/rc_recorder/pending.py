"""Tracks the recordings that still need something done, for all of the recorder's threads."""

import threading
from collections import Counter
from pathlib import Path

from rc_runtime.recording_files import Stage, stage


class PendingRecordings:
    """Holds the stage of each unfinished recording.

    Spares the threads a look at each of the thousands that are done.
    """

    def __init__(self) -> None:
        self._stages: dict[Path, Stage] = {}
        self._changed = threading.Condition()
        self.closed = False

    def note(self, path: Path) -> Stage:
        """Look at a recording that may have changed."""
        now = stage(path)
        with self._changed:
            if now in (Stage.EMPTY, Stage.UPLOADED):
                self._stages.pop(path, None)
            elif self._stages.get(path) is not now:
                self._stages[path] = now
                self._changed.notify_all()
        return now

    def at(self, wanted: Stage) -> list[Path]:
        with self._changed:
            return [path for path, now in self._stages.items() if now is wanted]

    def counts(self) -> Counter[Stage]:
        with self._changed:
            return Counter(self._stages.values())

    def wait(self, seconds: float) -> None:
        with self._changed:
            if not self.closed:
                self._changed.wait(seconds)

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
