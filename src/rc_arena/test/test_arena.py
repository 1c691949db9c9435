import asyncio
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from rc_arena import background
from rc_arena.arena import Arena
from rc_arena.rating import refitter
from rc_arena.rating.boards import fit_board, pairs_by_board
from rc_arena.results import amendments
from rc_arena.results.tracks import read_results
from rc_arena.settings import ArenaSettings
from rc_arena.trials.assignments import Assignments
from rc_core.errors import UserError
from rc_core.models import parse
from rc_ranking import METHODS


def worker_of(lab):
    def workers():
        children = psutil.Process().children()
        alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
        return [child for child in alive if 'rc_arena.rating' in ' '.join(child.cmdline())]

    return lab.until(workers)[0]


def fitted_pairs(lab):
    return [board.pairs for fit in lab.fits[-1:] for board in fit.boards]


@pytest.mark.parametrize(
    ('setting', 'message'),
    [
        ({'listen': '0.0.0.0:17710'}, 'not a loopback address'),
        ({'listen': '[::]:17710'}, 'not a loopback address'),
        ({'listen': 'localhost.example.org:1'}, 'not a loopback address'),
        ({'listen': '17710'}, 'host:port'),
        ({'listen': '127.0.0.1:70000'}, 'host:port'),
        ({'method': 'drc'}, "did you mean 'dcr'"),
        ({'matchmaking': 'papers'}, "did you mean 'paper'"),
        ({'call_deadline': 0}, 'call_deadline'),
        ({'wait_cap': float('inf')}, 'wait_cap'),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(UserError, match=message):
        parse(ArenaSettings, setting)


def test_the_defaults():
    settings = ArenaSettings()
    assert settings.ledger.is_absolute()
    assert settings.listen.startswith('127.0.0.1:')
    assert (settings.call_deadline, settings.wait_cap) == (120, 1800)
    assert (settings.load_deadline, settings.offline_wait) == (600, 30)


def test_reading_needs_neither_grpc_nor_scipy():
    code = 'import sys, rc_arena.results, rc_arena.settings; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', code], text=True).split()
    assert not {'grpc', 'scipy', 'rclpy'} & set(loaded)


def test_a_busy_port_and_a_busy_ledger_are_clear_errors(lab, tmp_path):
    with socket.create_server(('127.0.0.1', 0)) as taken:
        listen = f'localhost:{taken.getsockname()[1]}'
        with pytest.raises(UserError, match='port is in use'):
            Arena(ArenaSettings(ledger=lab.ledger, listen=listen))
    lab.start()
    with pytest.raises(UserError, match='port is in use'):
        Arena(ArenaSettings(ledger=tmp_path / 'other.db', listen=lab.address))
    (tmp_path / 'link.db').symlink_to(lab.ledger)
    with pytest.raises(UserError, match='another arena is using the ledger'):
        Arena(ArenaSettings(ledger=tmp_path / 'link.db', listen='127.0.0.1:0'))


def test_what_is_not_a_ledger_is_left_alone(tmp_path):
    (tmp_path / 'notes.txt').write_text('not a database, but long enough to have a header')
    with closing(sqlite3.connect(tmp_path / 'other.db')) as db:
        db.execute('create table other (x)')
    for path in (tmp_path / 'notes.txt', tmp_path / 'other.db'):
        before = path.read_bytes()
        with pytest.raises(UserError, match=path.name):
            read_results(path)
        with pytest.raises(UserError, match=path.name):
            Arena(ArenaSettings(ledger=path, listen='127.0.0.1:0'))
        assert path.read_bytes() == before
    with pytest.raises(UserError, match='there is no ledger'):
        read_results(tmp_path / 'absent.db')


def test_results_are_the_completed_pairs_each_of_its_kind(lab):
    lab.start().raw('subject', agent=True)
    real, _ = lab.versus('subject')
    real.close_pair('abandoned')
    simulated = lab.site('sim', simulated=True)
    for site, marks in (
        (simulated, {'practice': True}),
        (simulated, {'scripted': True}),
        (real, {'scripted': True}),
        (real, {}),
    ):
        site.claim(**marks)
        site.complete('subject')
    real.claim()
    pairs = list(read_results(lab.ledger).pairs())
    assert [pair.kind for pair in pairs] == ['practice', 'simulated', 'scripted', 'real']
    for pair in pairs:
        a = pair.policy_a, pair.progress_a, pair.success_a, pair.agent_a, pair.preference == 'A'
        b = pair.policy_b, pair.progress_b, pair.success_b, pair.agent_b, pair.preference == 'B'
        assert {a, b} == {('subject', 1, True, True, True), ('rival', 0.25, False, False, False)}
        assert (pair.instruction, pair.difficulty) == (lab.instruction, 4)
    for method in METHODS:
        boards = [fit_board(*board, method, 0) for board in pairs_by_board(pairs).items()]
        assert [board.kind for board in boards] == ['real', 'simulated', 'scripted']
        assert {board.ratings[0].policy for board in boards} == {'subject'}


def test_fits_follow_the_ledger_and_outlast_their_process(lab, monkeypatch):
    monkeypatch.setattr(refitter, 'RETRY_SECONDS', 0.2)
    lab.start().raw('subject')
    worker = worker_of(lab)
    assert lab.until(lambda: lab.fits)[0].boards == ()
    assert worker_of(lab) == worker
    assert worker.nice() > os.nice(0) or worker.nice() == 19
    assert worker.environ()['OPENBLAS_NUM_THREADS'] == '1'

    worker.suspend()
    site, _ = lab.versus('subject')
    for _ in range(6):
        site.claim()
        site.complete('subject')
    worker.kill()
    lab.until(lambda: lab.arena.status().fit_failure)
    lab.until(lambda: fitted_pairs(lab) == [6])
    assert not lab.arena.status().fit_failure
    assert len(lab.fits) == 2
    assert [rating.policy for rating in lab.fits[-1].boards[0].ratings] == ['subject', 'rival']

    amendments.set_excluded(lab.ledger, site.pair.id, True, 'the lamp fell over')
    lab.until(lambda: fitted_pairs(lab) == [5])
    assert site.claim().id
    worker = worker_of(lab)
    lab.arena.close()
    assert not worker.is_running()


def test_a_fit_that_fails_says_how_and_names_no_policy(lab):
    lab.start().raw('subject')
    site, _ = lab.versus('subject')
    site.complete()
    with closing(sqlite3.connect(lab.ledger, isolation_level=None)) as db:
        db.execute(
            """insert into amendments (assignment_id, action, reason, side, progress, success)
            values (?, 'correct', 'written by hand', 'A', 7, 0)""",
            [site.pair.id],
        )
    failure = lab.until(lambda: lab.arena.status().fit_failure)
    assert failure.startswith('the real board of so101 has no ranking')
    assert 'progress is outside 0 to 1' in failure
    assert 'subject' not in failure
    simulated = lab.site('sim', simulated=True)
    simulated.claim()
    simulated.complete()
    lab.until(lambda: [len(board.ratings) for board in lab.fits[-1].boards] == [0, 2])
    assert site.claim().id
    with pytest.raises(UserError, match='progress is outside 0 to 1'):
        read_results(lab.ledger)


@pytest.mark.parametrize('error', [KeyError, asyncio.CancelledError])
def test_a_background_task_that_fails_is_reported_and_goes_on(lab, monkeypatch, caplog, error):
    monkeypatch.setattr(background, 'RETRY_SECONDS', 0.01)
    starts = []

    async def fail_three_times(_):
        starts.append(None)
        if len(starts) <= 3:
            raise error('subject')
        await asyncio.Event().wait()

    monkeypatch.setattr(Assignments, 'expire_stale', fail_three_times)
    lab.start().raw('subject')
    lab.until(lambda: len(starts) == 4)
    (failure,) = lab.arena.status().task_failures
    assert failure.startswith(f'expiring trials failed, and is tried again: {error.__name__} at ')
    assert caplog.text.count(failure) == 1
    assert 'subject' not in caplog.text
    assert lab.versus('subject')[0].pair.id
    monkeypatch.setattr(background, 'SHOWN_SECONDS', 0)
    assert not lab.arena.status().task_failures
