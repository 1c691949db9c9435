"""Sends blurred recordings to the arena, piece by piece, whenever the upload gate allows."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

import grpc

from rc_core import clock
from rc_core.client.connection import open_channel
from rc_core.files import sha256
from rc_core.proto.v1.recordings_pb2 import RecordingPiece, RecordingProgress
from rc_core.proto.v1.recordings_pb2_grpc import RecordingsStub
from rc_core.recordings import MAX_PIECE_BYTES, RECORDING_FILES
from rc_recorder.pending import PendingRecordings
from rc_runtime.recording_files import UPLOADED, Stage, stage

RPC_DEADLINE = 60.0
LOOK_PERIOD = 0.5
# An arena limits each token's rate of calls, and most of it is left to the trials.
CALL_PERIOD = 0.025
FIRST_RETRY, LAST_RETRY = 1.0, 600.0


class _ClosedError(Exception):
    """Ends the upload in progress, because the recorder is closing."""


@dataclass(frozen=True)
class _Setback:
    """Holds when a failed upload is tried again, and what the operator is told."""

    delay: float
    until: float
    notice: str


class Uploads:
    """Uploads the blurred recordings on a thread of its own, and tries again after a failure."""

    def __init__(self, arena: str, folder: Path, pending: PendingRecordings) -> None:
        self._folder, self._pending = folder, pending
        self._channel = open_channel(arena)
        self._stub = RecordingsStub(self._channel)
        self.allowed = False  # while False, no further piece is sent
        self._recheck_due = False
        self._called_at = 0.0
        self._setbacks: dict[Path, _Setback] = {}
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def notice(self) -> str:
        # A copy, since the uploading thread changes them.
        for setback in list(self._setbacks.values()):
            if setback.notice:
                return setback.notice
        return ''

    def reconnected(self) -> None:
        """The arena may be back from a backup, or with a larger quota."""
        self._recheck_due = True

    def close(self) -> None:
        """Call it after closing the pending recordings."""
        self._channel.close()
        self._thread.join()

    def _run(self) -> None:
        while not self._pending.closed:
            try:
                if self._recheck_due:
                    self._recheck()
                for path in self._pending.at(Stage.TO_UPLOAD):
                    self._try(path)
            except _ClosedError:
                return
            self._pending.wait(LOOK_PERIOD)

    def _try(self, path: Path) -> None:
        setback = self._setbacks.get(path)
        if setback and clock.now() < setback.until:
            return
        try:
            if stage(path) is Stage.TO_UPLOAD:
                for file in _files(path):
                    self._send(file)
                (path / UPLOADED).touch()
            self._pending.note(path)
            self._setbacks.pop(path, None)
        except (grpc.RpcError, OSError) as error:
            delay = min(2 * setback.delay, LAST_RETRY) if setback else FIRST_RETRY
            # The first tries often come before the operator has explained a stop.
            notice = f'A recording waits to be uploaded: {_reason(error)}.' if delay > 10 else ''
            self._setbacks[path] = _Setback(delay, clock.now() + delay, notice)

    def _send(self, file: Path) -> None:
        piece = self._question(file)
        with file.open('rb') as content:
            while not (progress := self._call(piece)).stored:
                piece.offset = content.seek(progress.received)
                piece.data = content.read(MAX_PIECE_BYTES)

    def _recheck(self) -> None:
        """A restored ledger lacks only the latest, so this ends at the first that it has."""
        self._recheck_due = False
        self._setbacks.clear()
        try:
            marks = sorted(self._folder.glob(f'*/{UPLOADED}'), key=lambda m: -m.stat().st_mtime)
            for mark in marks:
                if all(map(self._is_stored, _files(mark.parent))):
                    break
                mark.unlink()
                self._pending.note(mark.parent)
        except (grpc.RpcError, OSError):
            self._recheck_due = True
            self._pending.wait(FIRST_RETRY)

    def _is_stored(self, file: Path) -> bool:
        try:
            return bool(self._call(self._question(file)).stored)
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise
            return False

    def _question(self, file: Path) -> RecordingPiece:
        self._await_turn()
        size, rollout_id = file.stat().st_size, file.parent.name
        return RecordingPiece(rollout_id=rollout_id, name=file.name, size=size, sha256=sha256(file))

    def _call(self, piece: RecordingPiece) -> RecordingProgress:
        time.sleep(max(0, self._called_at + CALL_PERIOD - clock.now()))
        self._await_turn()
        self._called_at = clock.now()
        try:
            progress: RecordingProgress = self._stub.Upload(piece, timeout=RPC_DEADLINE)
        except (grpc.RpcError, ValueError):  # the latter, if the channel was closed just before
            if self._pending.closed:
                raise _ClosedError from None
            raise
        return progress

    def _await_turn(self) -> None:
        while not (self.allowed or self._pending.closed):
            self._pending.wait(LOOK_PERIOD)
        if self._pending.closed:
            raise _ClosedError


def _files(path: Path) -> list[Path]:
    """A recording without pictures has no video."""
    return [path / name for name in RECORDING_FILES if (path / name).exists()]


def _reason(error: grpc.RpcError | OSError) -> str:
    return str(error.details() if isinstance(error, grpc.RpcError) else error)
