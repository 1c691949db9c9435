"""What the first release stored opens whole, and gives the answers that it gave then."""

import csv
import io
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlite_utils import Database

from harness.published import colosseum
from harness.released import DELIVERED, WAITING, deliver, progress, unpack
from rc_arena.ledger.amendments import read_exclusions
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.restore import put_back
from rc_arena.ledger.schema import LEDGER_FORMAT, migrations
from rc_arena.ledger.store import snapshot, writing
from rc_cli.main import main
from rc_core import storage
from rc_core.errors import UserError
from rc_recorder.blur_worker import advance
from rc_runtime.recording_files import Stage, stage
from rc_runtime.recordings import Recording
from rc_trial_manager.journal import JOURNAL_FORMAT

# Sentences may be reworded, and a snapshot is dated.
CHANGEABLE = {'notes', 'thin', 'words', 'as_of', 'fitted_at'}


def assert_holds(now, then, place):
    """All that was there is there still. Keys may have been added."""
    if isinstance(then, dict):
        for key in then.keys() - CHANGEABLE:
            assert_holds(now[key], then[key], f'{place}: {key}')
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for new, old in zip(now, then, strict=True):
            assert_holds(new, old, place)
    else:
        assert now == (pytest.approx(then, abs=1e-3, rel=1e-4) if type(then) is float else then), (
            place
        )


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def ask(ledger, question):
    words = [str(ledger) if word == 'LEDGER' else word for word in question.split()]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert not result.exit_code, result.output
    return result.stdout


def assert_same_answers(ledger, about=''):
    for question, then in json.loads(ledger.with_name('answers.json').read_text()).items():
        if about not in question:
            continue
        if '--json' in question:
            assert_holds(json.loads(ask(ledger, question)), json.loads(then), question)
        elif then.startswith('policy'):  # a CSV file
            assert_holds(rows(ask(ledger, question)), rows(then), question)
        else:
            assert ask(ledger, question) == then, question


def dump(path):
    with closing(sqlite3.connect(f'file:{path}?mode=ro', uri=True)) as db:
        return [line for line in db.iterdump() if not line.startswith('INSERT INTO "_sqlite_m')]


@pytest.mark.parametrize('migrated', [False, True])
@pytest.mark.parametrize('name', ['lab', 'shared'])
def test_boards_exports_and_pages_are_as_they_were(tmp_path, name, migrated):
    ledger = unpack(name, tmp_path)
    if migrated:
        LEDGER_FORMAT.open_for_writing(ledger).close()
    before = ledger.read_bytes()

    assert_same_answers(ledger)
    then, now = ledger.with_name('pages'), tmp_path / 'pages'
    colosseum('arena', 'publish', now, ledger.parent)
    files = [file.relative_to(then) for file in then.rglob('[!.]*') if file.is_file()]
    assert {'.json', '.csv', '.html'} <= {file.suffix for file in files}
    for file in files:
        new, old = (now / file).read_bytes(), (then / file).read_bytes()
        if file.suffix == '.json':
            assert_holds(json.loads(new), json.loads(old), str(file))
        elif file.suffix == '.csv':
            assert_holds(rows(new.decode()), rows(old.decode()), str(file))
        elif file.suffix == '.mp4':
            assert new == old, file
    assert ledger.read_bytes() == before


def test_the_scope_of_an_exclusion_is_taken_from_its_reason(tmp_path):
    ledger = unpack('shared', tmp_path)
    with snapshot(ledger) as opened:
        scopes = sorted(scope for each in read_exclusions(opened).values() for scope in each)
    assert scopes == ['site', 'site', 'trial']
    assert 'Restored 2 ' in colosseum('arena', 'restore', 'host', ledger, '--site', '--reason', 'x')


def test_the_pair_of_a_hold_is_taken_from_its_reason():
    reasons = 'collision in the supervised pair 0123456789ab', 'it looks slow in most of its pairs'
    with closing(Database(memory=True)) as db:
        migrations.apply(db, stop_before='v2')
        for reason in reasons:
            hold = {'embodiment': 'so101', 'policy': 'pi', 'stage': 'held', 'reason': reason}
            db.table('admissions').insert(hold)
        migrations.apply(db)
        assert [row['unsafe_in'] for row in db.table('admissions').rows] == ['0123456789ab', None]


def test_a_waiting_outbox_is_delivered(tmp_path):
    ledger = unpack('lab', tmp_path)
    assert progress(ledger) == DELIVERED
    assert not deliver(ledger, pairs=3)
    assert progress(ledger) == [*DELIVERED, WAITING]


@pytest.mark.parametrize('ledger_is_migrated', [False, True])
def test_a_backup_is_migrated_and_its_site_sends_the_sealed_draws_again(
    tmp_path, ledger_is_migrated
):
    ledger = unpack('lab', tmp_path)
    if ledger_is_migrated:
        LEDGER_FORMAT.open_for_writing(ledger).close()
    recovery = put_back(ledger.with_name('backup.db'), ledger, accept_loss=False)
    carried = {'amendments': 3, 'labels': 1, 'notes': 1, 'rollouts': 10}
    assert recovery.carried == carried | ({'shift_endings': 1} if ledger_is_migrated else {})
    with closing(LEDGER_FORMAT.open_as_stored(ledger)) as stored:
        assert not LEDGER_FORMAT.migrations.pending(stored)
    assert progress(ledger) == DELIVERED[:1]

    assert not deliver(ledger, pairs=3)
    assert progress(ledger) == [*DELIVERED, WAITING]
    assert_same_answers(ledger, about='finetune LEDGER --list')


def test_an_open_trial_is_marked_and_submitted_and_outlasts_a_restore(tmp_path):
    """The dumps hold a complete pair, and an open one whose side B waits in the outbox."""
    for name in ('ledger', 'journal'):
        with closing(sqlite3.connect(tmp_path / f'{name}.db')) as db:
            db.executescript((Path(__file__).parent / f'data/v1/{name}.sql').read_text())

    def mark_a_and_submit(trial):
        trial.mark_unsafe(trial.assignment.standing('A').id)
        trial.submit('B', '')

    ledger, backup = tmp_path / 'ledger.db', tmp_path / 'backup.db'
    back_up(ledger, backup)
    assert dump(backup) == dump(ledger), 'the older release can still use this backup'
    assert not deliver(ledger, 2, tmp_path, mark_a_and_submit)
    assert progress(ledger) == [(1.0, 0.25), (0.0, 0.5)]

    put_back(backup, ledger, accept_loss=False)
    assert progress(ledger) == [(1.0, 0.25)]
    assert not deliver(ledger, 2, tmp_path)
    assert progress(ledger) == [(1.0, 0.25), (0.0, 0.5)]
    with snapshot(ledger) as opened:
        assert [len(opened.rows(name)) for name in ('attempts', 'unsafe_marks')] == [4, 1]


def test_recordings_play_and_one_that_waited_is_finished(tmp_path):
    folder = unpack('lab', tmp_path).parent
    at_site = sorted(folder.glob('site/recordings/[!.]*'), key=lambda path: stage(path).value)
    assert list(map(stage, at_site)) == [Stage.TO_BLUR, Stage.TO_UPLOAD]
    advance(at_site[0])
    assert stage(at_site[0]) is Stage.TO_UPLOAD
    (at_arena,) = folder.glob('arena-recordings/[!.]*')
    for path in (*at_site, at_arena):
        with closing(Recording(path)) as recording:
            assert [frame.shape for _, frame in recording.frames('front')] == [(48, 64, 3)] * 3


def test_a_ledger_is_not_migrated_beneath_a_program_that_has_it_open(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, 'MIGRATION_WAIT_SECONDS', 0.01)
    ledger = unpack('lab', tmp_path)
    before = dump(ledger)
    with closing(sqlite3.connect(ledger)) as older_arena:
        older_arena.execute('select * from assignments').fetchall()
        with pytest.raises(UserError, match='stop that first'), writing(ledger):
            pass
    assert dump(ledger) == before


# Migrates copies of a file, and kills each at a later statement that changes it, until one ends.
KILLER = """
import importlib, itertools, os, shutil, signal, sqlite3, sys
from pathlib import Path

source, connect = Path(sys.argv[1]), sqlite3.connect
file_format = getattr(importlib.import_module(sys.argv[2]), sys.argv[3])

def doomed_connect(*arguments, **options):
    def trace(sql):
        changes = sql.lower().startswith(('insert', 'update', 'alter', 'drop', 'commit'))
        if changes and next(statements) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    connection = connect(*arguments, **options)
    connection.execute('pragma cache_size = 1')  # so that pages reach the disk before the commit
    connection.set_trace_callback(trace)
    return connection

for last in itertools.count():
    copy = Path(shutil.copy(source, source.with_name(f'killed-{last}.db')))
    if not (child := os.fork()):
        statements, sqlite3.connect = itertools.count(), doomed_connect
        file_format.open_for_writing(copy).close()
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        copy.unlink()
        break
"""


@pytest.mark.parametrize(
    ('file', 'file_format', 'name'),
    [
        ('ledger.db', LEDGER_FORMAT, ('rc_arena.ledger.schema', 'LEDGER_FORMAT')),
        ('site/journal.db', JOURNAL_FORMAT, ('rc_trial_manager.journal', 'JOURNAL_FORMAT')),
    ],
    ids=['ledger', 'journal'],
)
def test_a_migration_that_is_killed_at_any_statement_loses_nothing(
    tmp_path, file, file_format, name
):
    source = unpack('lab', tmp_path).parent / file
    whole = Path(shutil.copy(source, tmp_path / 'whole.db'))
    before = dump(whole)
    file_format.open_for_writing(whole).close()
    after = dump(whole)
    assert after != before

    subprocess.run([sys.executable, '-c', KILLER, source, *name], check=True)
    killed = list(source.parent.glob('killed-*.db'))
    assert len(killed) > 8
    assert any(wal.stat().st_size for wal in source.parent.glob('killed-*-wal'))
    for copy in killed:
        assert dump(copy) == before
        file_format.open_for_writing(copy).close()
        assert dump(copy) == after
