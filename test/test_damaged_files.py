"""A ledger or a journal that is cut short, damaged, read-only or robbed of its lock file."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness.published import colosseum
from harness.released import DELIVERED, WAITING, deliver, progress, unpack
from rc_arena.arena import Arena
from rc_arena.ledger.schema import LEDGER_FORMAT
from rc_arena.ledger.store import writing
from rc_arena.ledger.tokens import read_organisations
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_trial_manager.journal import Journal

PAGE = 4096
READERS = 'arena status', 'arena list', 'arena audit', 'arena export', 'rank', 'finetune'


@pytest.fixture
def ledger(tmp_path):
    """A single lab's, which an arena has run on."""
    path = unpack('lab', tmp_path)
    LedgerWriter(path).close()
    Journal(path.with_name('site')).close()
    return path


def start(ledger):
    Arena(ArenaSettings(ledger=ledger, listen='127.0.0.1:0')).close()


def damage(path, table):
    with closing(sqlite3.connect(path)) as db:
        query = 'select rootpage from sqlite_master where tbl_name = ? and rootpage'
        pages = db.execute(query, [table]).fetchall()
    with path.open('r+b') as file:
        for (page,) in pages:
            file.seek((page - 1) * PAGE)
            file.write(b'\xff' * PAGE)


HARMS = {
    'emptied': lambda path: os.truncate(path, 0),
    'cut in its header': lambda path: os.truncate(path, 50),
    'cut in half': lambda path: os.truncate(path, path.stat().st_size // 2),
    'a damaged page': lambda path: damage(path, 'assignments'),
}


@pytest.mark.parametrize('harm', HARMS)
def test_a_harmed_ledger_gets_one_message_that_points_to_recovery(ledger, harm):
    HARMS[harm](ledger)
    before, message = ledger.read_bytes(), str(LEDGER_FORMAT.damaged(ledger))
    assert 'colosseum arena recover' in message
    with pytest.raises(UserError) as refusal:
        start(ledger)
    assert str(refusal.value) == message
    for command in READERS:
        assert message in colosseum(*command.split(), ledger, fails=True), command
    assert message in colosseum('arena', 'backup', ledger.with_name('new.db'), ledger, fails=True)
    assert message in colosseum('arena', 'exclude', 'abcdef', ledger, '--reason', 'x', fails=True)
    assert ledger.read_bytes() == before


@pytest.mark.parametrize('harm', HARMS)
def test_a_harmed_journal_gets_one_message_and_is_left_alone(ledger, harm):
    journal = ledger.with_name('site') / 'journal.db'
    HARMS[harm](journal)
    before = journal.read_bytes()
    with pytest.raises(UserError, match=r'journal\.db is damaged or cut short. Stop the site'):
        Journal(journal.parent)
    assert journal.read_bytes() == before
    journal.rename(journal.with_name('damaged.db'))
    Journal(journal.parent).close()


def test_damage_within_a_journals_seal_is_found(ledger):
    journal = ledger.with_name('site') / 'journal.db'
    with closing(sqlite3.connect(journal)) as db:
        (seal,) = db.execute("select report from reports where kind = 'seal'").fetchone()
    journal.write_bytes(journal.read_bytes().replace(seal[-100:].encode(), bytes(100)))
    with pytest.raises(UserError, match='is damaged'):
        Journal(journal.parent)


def test_damage_beneath_a_running_arena_is_told_once(ledger, caplog):
    def read_afresh(opened):
        opened.execute('pragma shrink_memory')
        return read_organisations(opened)

    async def read_twice(writer):
        for _ in range(2):
            with pytest.raises(sqlite3.DatabaseError):
                await writer.run(read_afresh)

    with closing(LedgerWriter(ledger)) as writer:
        damage(ledger, 'organisations')
        asyncio.run(read_twice(writer))
    assert caplog.messages == [str(LEDGER_FORMAT.damaged(ledger))]


def test_a_site_fills_an_emptied_ledger_again_without_a_backup(ledger):
    os.truncate(ledger, 0)
    empty = f'{ledger}.empty-backup'
    assert empty in colosseum('arena', 'status', ledger, fails=True)
    colosseum('arena', 'recover', empty, ledger, '--accept-loss')

    refused = deliver(ledger, pairs=4)
    assert progress(ledger) == [(1, 0.25), (0, 0.5), (0.5, 0.5), WAITING]  # without the amendments
    assert set(refused.values()) == {'the ledger lacks the campaign spring: start it again'}


def test_a_damaged_ledger_keeps_the_decisions_that_can_be_read(ledger):
    damage(ledger, 'assignments')
    colosseum('arena', 'recover', ledger.with_name('backup.db'), ledger)
    assert not deliver(ledger, pairs=3)
    assert progress(ledger) == [*DELIVERED, WAITING]


# Root may write anywhere, so it gives that right up for this process.
AS_A_READER = (
    ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] if os.geteuid() == 0 else []
)
READ = """
import os, sys
from rc_cli.main import main
folder, backup = sys.argv[1:]
assert not os.access(folder, os.W_OK)
for name in ('closed.db', 'copied.db'):
    for words in (['rank'], ['arena', 'status'], ['arena', 'backup', backup + name]):
        main([*words, f'{folder}/{name}'], standalone_mode=False)
"""


def test_a_ledger_is_read_in_a_read_only_folder(ledger, tmp_path):
    folder = tmp_path / 'archive'
    folder.mkdir()
    shutil.copy(ledger, folder / 'closed.db')
    with writing(ledger) as opened:
        opened.append('organisations', {'name': 'only_in_the_wal'})
        for suffix in ('', '-wal'):
            shutil.copy(f'{ledger}{suffix}', folder / f'copied.db{suffix}')
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    command = [*AS_A_READER, sys.executable, '-c', READ, folder, f'{tmp_path}/backup-of-']
    assert subprocess.check_output(command, text=True).count('Backed') == 2
    folder.chmod(0o755)
    with writing(tmp_path / 'backup-of-copied.db') as opened:
        assert read_organisations(opened) == ['only_in_the_wal']


@pytest.mark.parametrize('deleted', ['ledger.db.lock', 'ledger.db'])
def test_a_second_arena_is_refused_whichever_file_is_deleted(ledger, deleted):
    with closing(LedgerWriter(ledger)):
        ledger.with_name(deleted).unlink()
        with pytest.raises(UserError, match='another arena is using the ledger'):
            start(ledger)
        backup = ledger.with_name('backup.db')
        assert 'another arena' in colosseum('arena', 'recover', backup, ledger, fails=True)


def test_a_second_site_is_refused_though_the_lock_file_is_deleted(tmp_path):
    with closing(Journal(tmp_path)):
        (tmp_path / 'journal.lock').unlink()
        with pytest.raises(UserError, match='another site is already running'):
            Journal(tmp_path)


def test_only_the_arena_checkpoints(ledger):
    """That rules out SQLite's WAL-reset race, for the reason that rc_core.storage gives."""
    size = ledger.stat().st_size
    with closing(LEDGER_FORMAT.open_for_writing(ledger)) as arena:
        with writing(ledger) as organiser:
            organiser.append('organisations', {'name': 'x' * 1200 * PAGE})
        assert ledger.stat().st_size == size
        arena.execute("insert into organisations (name) values ('y')")
        assert ledger.stat().st_size > size
