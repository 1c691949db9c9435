"""Hands recordings to the finisher, which runs only when nothing else wants the processor."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from rc_recorder import disk
from rc_recorder.pending import Shelf
from rc_runtime.recording_files import KEPT_BACK, Stage

LOOK_PERIOD = 1.0


class Backlog:
    def __init__(self, folder: Path, shelf: Shelf) -> None:
        self._folder, self._shelf = folder, shelf
        self._finisher: subprocess.Popen[str] | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._earlier: list[Path] = []
        self.notice = ''

    def start(self, earlier: list[Path]) -> None:
        """With what an earlier run left."""
        self._earlier = earlier
        self._thread.start()

    def close(self) -> None:
        """After the shelf's. Work that is cut short is done again at the next start."""
        while self._thread.is_alive():
            if self._finisher:
                self._finisher.kill()
            self._thread.join(0.1)

    def _run(self) -> None:
        while not self._shelf.closed:
            try:
                if self._work():
                    continue
            except OSError as error:
                self.notice = f'Recordings cannot be blurred: {error}.'
            self._shelf.wait(LOOK_PERIOD)
        self._dismiss()

    def _work(self) -> bool:
        shelf = self._shelf
        while self._earlier and not shelf.closed:
            if shelf.note(path := self._earlier.pop()) is Stage.KEPT_BACK:
                (path / KEPT_BACK).unlink()  # a restart is a second try
        # `colosseum recordings` may have changed these.
        kept = [path for path in shelf.at(Stage.KEPT_BACK) if shelf.note(path) is Stage.KEPT_BACK]
        self.notice = _kept_notice(kept[-1]) if kept else ''
        for path in shelf.at(Stage.UNFINISHED) + shelf.at(Stage.TO_BLUR):
            if shelf.note(path) not in (Stage.UNFINISHED, Stage.TO_BLUR):
                continue
            size = sum(file.stat().st_size for file in path.iterdir())
            if disk.free_bytes(self._folder) - 2 * size < disk.FLOOR:
                self.notice = 'Blurring waits for room on the disk.'
                continue
            self._advance(path)
            shelf.note(path)
            return True
        return False

    def _advance(self, path: Path) -> None:
        if self._finisher and self._finisher.poll() is not None:
            self._dismiss()
        finisher = self._finisher = self._finisher or _start_finisher()
        assert finisher.stdin
        assert finisher.stdout
        with suppress(BrokenPipeError):
            print(path, file=finisher.stdin, flush=True)
        if not finisher.stdout.readline():
            self._dismiss()
            if not self._shelf.closed:
                reason = f'the blurring process died with status {finisher.returncode}'
                (path / KEPT_BACK).write_text(reason)

    def _dismiss(self) -> None:
        if finisher := self._finisher:
            self._finisher = None
            with suppress(BrokenPipeError), finisher:
                finisher.kill()


def _start_finisher() -> subprocess.Popen[str]:
    finisher = subprocess.Popen(
        [sys.executable, '-P', '-m', 'rc_recorder.blur_worker'],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {'OPENBLAS_NUM_THREADS': '1'},
        # Out of Ctrl-C's reach. A session of its own would get its own share of the processor.
        process_group=0,
    )
    # Its disk requests are idle too.
    os.sched_setscheduler(finisher.pid, os.SCHED_IDLE, os.sched_param(0))
    return finisher


def _kept_notice(path: Path) -> str:
    return (
        f'A recording stays at the site, as it could not be blurred: '
        f'{(path / KEPT_BACK).read_text()}. Then run `colosseum recordings retry`.'
    )
