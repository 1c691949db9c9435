"""Hands recordings to the blur worker, which runs only when nothing else wants the processor."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from rc_recorder import disk
from rc_recorder.pending import PendingRecordings
from rc_runtime.recording_files import KEPT_BACK, Stage

LOOK_PERIOD = 1.0


class BlurQueue:
    """Starts the blur worker, and gives it the pending recordings one by one."""

    def __init__(self, folder: Path, pending: PendingRecordings) -> None:
        self._folder, self._pending = folder, pending
        self._worker: subprocess.Popen[str] | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._earlier: list[Path] = []
        self.notice = ''

    def start(self, earlier: list[Path]) -> None:
        """With what an earlier run left."""
        self._earlier = earlier
        self._thread.start()

    def close(self) -> None:
        """Call it after closing the pending recordings.

        Work that is cut short is done again at the next start.
        """
        while self._thread.is_alive():
            if self._worker:
                self._worker.kill()
            self._thread.join(0.1)

    def _run(self) -> None:
        while not self._pending.closed:
            try:
                if self._work():
                    continue
            except OSError as error:
                self.notice = f'Recordings cannot be blurred: {error}.'
            self._pending.wait(LOOK_PERIOD)
        self._dismiss()

    def _work(self) -> bool:
        pending = self._pending
        while self._earlier and not pending.closed:
            if pending.note(path := self._earlier.pop()) is Stage.KEPT_BACK:
                (path / KEPT_BACK).unlink()  # a restart is a second try
        # `colosseum recordings` may have changed these.
        kept = [
            path for path in pending.at(Stage.KEPT_BACK) if pending.note(path) is Stage.KEPT_BACK
        ]
        self.notice = _kept_notice(kept[-1]) if kept else ''
        for path in pending.at(Stage.UNFINISHED) + pending.at(Stage.TO_BLUR):
            if pending.note(path) not in (Stage.UNFINISHED, Stage.TO_BLUR):
                continue
            size = sum(file.stat().st_size for file in path.iterdir())
            if disk.free_bytes(self._folder) - 2 * size < disk.FLOOR:
                self.notice = 'Blurring waits for room on the disk.'
                continue
            self._advance(path)
            pending.note(path)
            return True
        return False

    def _advance(self, path: Path) -> None:
        if self._worker and self._worker.poll() is not None:
            self._dismiss()
        worker = self._worker = self._worker or _start_worker()
        assert worker.stdin
        assert worker.stdout
        with suppress(BrokenPipeError):
            print(path, file=worker.stdin, flush=True)
        if not worker.stdout.readline():
            self._dismiss()
            if not self._pending.closed:
                reason = f'the blurring process died with status {worker.returncode}'
                (path / KEPT_BACK).write_text(reason)

    def _dismiss(self) -> None:
        if worker := self._worker:
            self._worker = None
            with suppress(BrokenPipeError), worker:
                worker.kill()


def _start_worker() -> subprocess.Popen[str]:
    worker = subprocess.Popen(
        [sys.executable, '-P', '-m', 'rc_recorder.blur_worker'],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {'OPENBLAS_NUM_THREADS': '1'},
        # Out of Ctrl-C's reach. A session of its own would get its own share of the processor.
        process_group=0,
    )
    # Its disk requests are idle too.
    os.sched_setscheduler(worker.pid, os.SCHED_IDLE, os.sched_param(0))
    return worker


def _kept_notice(path: Path) -> str:
    return (
        f'A recording stays at the site, as it could not be blurred: '
        f'{(path / KEPT_BACK).read_text()}. Then run `colosseum recordings retry`.'
    )
