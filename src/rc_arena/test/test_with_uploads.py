"""A site's own uploader, against the arena."""

import random
import sqlite3
from contextlib import closing

import pytest

from rc_core.recordings import MAX_PIECE_BYTES

pytest.importorskip('rc_recorder')

from rc_recorder.pending import PendingRecordings
from rc_recorder.uploads import Uploads
from rc_runtime.recording_files import BLURRED, UNBLURRED, VIDEO, Stage, stage

CONTENT = random.Random(0).randbytes(12 * MAX_PIECE_BYTES + 1)


def copy(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


def test_only_blurred_files_go_and_outlast_a_restart_and_a_restore(lab, tmp_path):
    lab.start().raw('one')
    site, _ = lab.versus('one')
    folder, pending = tmp_path / 'site', PendingRecordings()
    # Nothing waits behind the first, which the ledger never hears of.
    paths = [folder / name for name in ('f' * 32, site.attempt('A').id, site.attempt('B').id)]
    unknown, half_blurred, blurred = paths
    for path in paths:
        path.mkdir(parents=True)
        (path / BLURRED).write_bytes(CONTENT)
        (path / VIDEO).write_bytes(b'video')
    (half_blurred / UNBLURRED).write_bytes(b'faces')
    copy(lab.ledger, tmp_path / 'backup.db')
    for path in paths:
        pending.note(path)
    uploads = lab.stack.enter_context(closing(Uploads(lab.address, folder, pending)))
    lab.stack.callback(pending.close)
    uploads.allowed = True

    store = tmp_path / 'arena-recordings'
    lab.until(lambda: any(store.glob('.incoming/*')))
    lab.arena.close()
    lab.start()
    lab.until(lambda: stage(blurred) is Stage.UPLOADED)
    assert (store / blurred.name / BLURRED).read_bytes() == CONTENT
    assert (stage(unknown), stage(half_blurred)) == (Stage.TO_UPLOAD, Stage.TO_BLUR)
    stored = lab.rows('select rollout_id, name, sha256 from recordings')
    assert [row['rollout_id'] for row in stored] == [blurred.name] * 2

    lab.arena.close()
    copy(tmp_path / 'backup.db', lab.ledger)
    lab.start()
    uploads.reconnected()
    lab.until(lambda: lab.rows('select rollout_id, name, sha256 from recordings') == stored)
