"""Hands recordings to the blur worker, which runs only when nothing else wants the processor."""

import threading
from pathlib import Path

from rc_core.child_process import ChildError, ChildProcess
from rc_recorder import disk
from rc_recorder.pending import PendingRecordings
from rc_runtime.recording_files import KEPT_BACK, Stage

LOOK_PERIOD = 1.0
# When the worker counts as hung. It needs about 1 s for each MB, but waits for a busy computer.
DEADLINE_SECONDS = 600.0
DEADLINE_SECONDS_PER_MB = 30.0


class BlurQueue:
    """Gives the blur worker the pending recordings, one by one."""

    def __init__(self, folder: Path, pending: PendingRecordings) -> None:
        self._folder = folder
        self._pending = pending
        self._worker = ChildProcess('rc_recorder.blur_worker', only_when_idle=True)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._earlier: list[Path] = []
        self.notice = ''

    def start(self, earlier: list[Path]) -> None:
        """Starts the work, with the recordings that an `earlier` run left."""
        self._earlier = earlier
        self._thread.start()

    def close(self) -> None:
        """Ends the work. Call it after closing the pending recordings.

        Work that is cut short is done again at the next start.
        """
        self._worker.close()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._pending.closed:
            try:
                self._take_in_earlier()
                self.notice = self._kept_back_notice()
                if self._advance_next():
                    continue
            except OSError as error:
                self.notice = f'Recordings cannot be blurred: {error}.'
            self._pending.wait(LOOK_PERIOD)

    def _take_in_earlier(self) -> None:
        while self._earlier and not self._pending.closed:
            path = self._earlier.pop()
            if self._pending.note(path) is Stage.KEPT_BACK:
                (path / KEPT_BACK).unlink()  # a restart is a second try

    def _kept_back_notice(self) -> str:
        # `colosseum recordings` may have changed these.
        for path in self._pending.at(Stage.KEPT_BACK):
            self._pending.note(path)
        kept = self._pending.at(Stage.KEPT_BACK)
        if not kept:
            return ''
        return (
            f'A recording stays at the site, as it could not be blurred: '
            f'{(kept[-1] / KEPT_BACK).read_text()}. Then run `colosseum recordings retry`.'
        )

    def _advance_next(self) -> bool:
        """Takes one recording to its next stage. Returns whether there was one."""
        pending = self._pending
        for path in pending.at(Stage.UNFINISHED) + pending.at(Stage.TO_BLUR):
            if pending.note(path) not in (Stage.UNFINISHED, Stage.TO_BLUR):
                continue
            size = sum(file.stat().st_size for file in path.iterdir())
            if disk.free_bytes(self._folder) - 2 * size < disk.FLOOR:
                self.notice = 'Blurring waits for room on the disk.'
                continue
            seconds = DEADLINE_SECONDS + DEADLINE_SECONDS_PER_MB * (size // 10**6)
            try:
                self._worker.call('advance', str(path), seconds=seconds).result()
            except ChildError as error:
                if not pending.closed:
                    (path / KEPT_BACK).write_text(f'the blurring process {error}')
            pending.note(path)
            return True
        return False
