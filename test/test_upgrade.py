"""A v1 ledger and journal open whole.

They hold a complete pair, and an open one whose side B has run and is still in the site's outbox.
"""

import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import wait_for
from harness.scripted_site import ScriptedSite
from rc_arena.arena import Arena
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.restore import put_back
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.store import snapshot
from rc_arena.ledger.trials import read_open_draws
from rc_arena.published.evaluations import read_published
from rc_arena.results.incidents import find_incidents
from rc_arena.results.status import read_status
from rc_arena.results.tracks import closed_card_trials, read_results
from rc_arena.settings import ArenaSettings
from rc_core.records import Clamps

DUMPS = Path(__file__).with_name('data') / 'v1'


@pytest.fixture
def ledger(tmp_path):
    for name in ('ledger', 'journal'):
        with closing(sqlite3.connect(tmp_path / f'{name}.db')) as db:
            db.executescript((DUMPS / f'{name}.sql').read_text())
    return tmp_path / 'ledger.db'


def progress(ledger):
    return [(pair.progress_a, pair.progress_b) for pair in read_results(ledger).pairs()]


def deliver(ledger, act=lambda trial: None):
    """Run the site beside an arena until it has compared with the ledger and sent everything."""
    settings = ArenaSettings(ledger=ledger, listen='127.0.0.1:0')
    with (
        closing(Arena(settings, lambda _: None, lambda _: None)) as arena,
        closing(ScriptedSite(ledger.parent, 'lab', arena.address)) as site,
    ):
        act(site.trial)

        def delivered():
            site.turn()
            return len(progress(ledger)) == 2 and not site.journal.uploads_waiting()

        wait_for(delivered, lambda: site.trial.notice)


@pytest.mark.parametrize('at', [None, datetime(2999, 1, 1, tzinfo=timezone.utc)])
def test_readers_take_a_v1_ledger_as_it_is(ledger, at):
    before = ledger.read_bytes()
    with snapshot(ledger, at) as opened:
        ended = read_ended(opened), read_rollouts(opened)
        (evaluation,) = read_published(opened, *ended).evaluations
        (incidents,) = find_incidents(*ended)
        (draw,) = read_open_draws(opened)
        assert closed_card_trials(opened) == []
    assert [side['ending'] for side in evaluation['sides']] == ['budget', 'budget']
    assert [side.finished for side in incidents.sides] == [True, True]
    (attempt,) = draw.assignment.attempts
    assert (attempt.clamps, attempt.surface_height) == (Clamps(), None)
    assert read_status(ledger)['sites'][0]['open'] == 1
    assert progress(ledger) == [(1.0, 0.25)]
    assert ledger.read_bytes() == before


def test_a_v1_trial_is_marked_and_submitted_and_outlasts_a_restore_from_a_v1_backup(ledger):
    def mark_a_and_submit(trial):
        trial.mark_unsafe(trial.assignment.standing('A').id)
        trial.submit('B', '')

    backup = ledger.with_name('backup.db')
    back_up(ledger, backup)
    deliver(ledger, mark_a_and_submit)
    assert progress(ledger) == [(1.0, 0.25), (0.0, 0.5)]

    put_back(backup, ledger, accept_loss=False)
    assert progress(ledger) == [(1.0, 0.25)]
    deliver(ledger)
    assert progress(ledger) == [(1.0, 0.25), (0.0, 0.5)]
    with snapshot(ledger) as opened:
        assert [len(opened.rows(name)) for name in ('attempts', 'unsafe_marks')] == [4, 1]
