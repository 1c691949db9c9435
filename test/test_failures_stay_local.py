"""A board that cannot be fitted harms no other, and a takedown waits for no fit."""

import csv
import io
import sqlite3
from contextlib import closing, suppress

import psutil
import pytest

from harness import wait_for
from harness.published import PastArena, colosseum, completed, rows_of, visible
from rc_arena.arena import Arena
from rc_arena.rating import refitter
from rc_arena.recording_store import open_store
from rc_arena.results.tracks import read_results
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.publisher import SnapshotPublisher
from rc_ranking import Rollout, rollouts_of, score_fine_tune

TOO_MANY = 'policies on one board; the limit is 500'
SECRET = 'a "secret",\nin two lines'


def crowd_one_board(rows):
    """Move most pairs to a board of their own, on which each side has a new revision."""
    crowded = {pair['id'] for pair in rows['assignments'][20:]}
    for pair in rows['assignments'][20:]:
        pair['simulated'] = True
    for number, side in enumerate(rows['sides']):
        if side['assignment_id'] in crowded:
            side['policy'] += f'@{number}'


@pytest.fixture(scope='module')
def crowded(tmp_path_factory):
    return PastArena(tmp_path_factory.mktemp('crowded'), 300, crowd_one_board)


def children(module):
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if module in child.cmdline():
                found.append(child)
    return found


def test_a_board_with_too_many_policies_says_so_and_the_other_is_ranked(crowded):
    fits = []
    settings = ArenaSettings(ledger=crowded.settings.ledger, listen='127.0.0.1:0')
    with closing(Arena(settings, fits.append)) as arena:
        real, simulated = wait_for(lambda: fits, 'a fit')[0].boards
        assert (len(real.ratings), simulated.ratings) == (5, ())
        assert TOO_MANY in simulated.notes[0]
        assert arena.status().fit_failure.startswith('the simulated board of droid has no ranking')


def test_its_pages_say_so_and_keep_its_evaluations(crowded):
    pages = crowded.pages()
    real, simulated = pages.get('/api/index.json').json['boards']
    assert (len(real['leaders']), real['failure']) == (5, None)
    assert pages.get('/boards/droid/all/btd.html').status_code == 200
    for path in ('/', f'/evaluations/{simulated["slug"]}/all/1.html'):
        assert TOO_MANY in visible(pages.get(path).text)


def test_the_commands_go_on_without_it(crowded):
    ledger = crowded.settings.ledger
    (board,) = colosseum('rank', ledger, '--method', 'btd', '--json')['boards']
    assert board['kind'] == 'real'
    first, second, *_ = (rating['policy'] for rating in board['ratings'])
    assert first in colosseum('compare', ledger, first, second)
    assert TOO_MANY in colosseum('rank', ledger, '--method', 'btd')
    assert colosseum('arena', 'audit', ledger, '--json')['sites']
    reports = colosseum('arena', 'report', crowded.folder, '--json')['reports']
    assert {report['kind'] for report in reports} == {'real'}


def test_analyze_goes_on_without_it(crowded):
    told = colosseum('analyze', crowded.settings.ledger, '--method', 'btd', '--repeats', '1')
    assert TOO_MANY in told


def test_the_audit_says_that_it_left_it_out(crowded):
    ledger = crowded.settings.ledger
    assert TOO_MANY in colosseum('arena', 'audit', ledger, '--json')['notes'][0]
    assert TOO_MANY in ' '.join(colosseum('arena', 'audit', ledger).split())


def test_the_fine_tune_track_is_scored_without_it(crowded):
    rollouts = rollouts_of(
        [
            Rollout(policy=name, task='cube', success=True, embodiment='droid', kind='simulated')
            for name in ('one', 'two')
        ]
    )
    scores = score_fine_tune(rollouts, read_results(crowded.settings.ledger))
    assert len(scores.suites) == 1
    assert TOO_MANY in scores.notes[-1]


def test_a_failed_board_that_hangs_when_it_is_tried_again_holds_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(refitter, 'RETRY_SECONDS', 0.1)
    past, fits = PastArena(tmp_path, 300, crowd_one_board), []
    settings = ArenaSettings(ledger=past.settings.ledger, listen='127.0.0.1:0')
    with closing(Arena(settings, fits.append)):
        (first,) = wait_for(lambda: children('rc_arena.rating.worker'), 'the worker')
        (second,) = wait_for(lambda: set(children('rc_arena.rating.worker')) - {first}, 'a retry')
        second.suspend()
        before = fits[-1].boards[0].pairs
        with closing(sqlite3.connect(settings.ledger)) as db:
            query = "select assignment_id from closures where outcome = 'complete' order by seq"
            (trial,) = db.execute(query).fetchone()
        colosseum('arena', 'exclude', trial, past.folder, '--reason', 'the lamp fell over')
        wait_for(lambda: fits[-1].boards[0].pairs == before - 1, 'the next fit')


class Served:
    """The pages of a small arena, in which one pair has words and a video to take down."""

    def __init__(self, folder):
        self.arena = PastArena(folder / 'arena', 12, self._mark_one)
        (folder / 'snapshots').mkdir()
        self.publisher = SnapshotPublisher(self.arena.settings, folder / 'snapshots')
        self.get = (
            create_app(self.publisher.newest, open_store(self.arena.settings)).test_client().get
        )

    def _mark_one(self, rows):
        pair, closure = completed(rows)[0]
        pair['instruction'], closure['feedback'] = 'a secret task', SECRET
        attempt = [row for row in rows_of(rows, pair) if 'ending' in row][-1]
        file = {'name': 'rollout.mp4', 'bytes': 1, 'sha256': '0' * 64, 'rollout_id': attempt['id']}
        rows['recordings'].append(file | {'recorded_at': attempt['recorded_at']})
        self.trial = pair['id']

    def update_until(self, condition, what):
        return wait_for(lambda: self.publisher.update() or condition(), what, timeout=200)

    def builder(self):
        return self.update_until(lambda: children('rc_arena.web.publisher'), 'a build')[0]

    def amend(self, action):
        colosseum('arena', action, self.trial, self.arena.folder, '--reason', 'a face was missed')

    def about_the_trial(self, get):
        download = get('/downloads/results.csv').data.decode('utf-8-sig')
        return (
            get(f'/api/evaluation/{self.trial}.json').json | {'fitted_at': None},
            get('/api/evaluations/droid/all/1.json?words=secret').json['count'],
            get('/api/evaluations/droid/all/1.json?video=yes').json['count'],
            get(f'/videos/{self.trial}-b.mp4').status_code == 404,
            list(csv.reader(io.StringIO(download, newline=''))),
        )


@pytest.fixture
def served(tmp_path):
    served = Served(tmp_path)
    with closing(served.publisher):
        yield served


def test_a_takedown_needs_no_build_and_leaves_what_a_build_would(served):
    served.update_until(served.publisher.newest.exists, 'the pages')
    assert served.about_the_trial(served.get)[1:4] == (1, 1, False)
    served.amend('exclude')
    served.publisher.update()
    taken_down = served.about_the_trial(served.get)
    assert taken_down[1:4] == (0, 0, True)
    assert 'secret' not in str(taken_down)
    assert taken_down == served.about_the_trial(served.arena.pages().get)

    served.amend('restore')
    served.update_until(lambda: served.about_the_trial(served.get)[1], 'its return')


def test_a_build_that_began_before_an_exclusion_does_not_bring_the_trial_back(served, tmp_path):
    builder = served.builder()
    wait_for(lambda: (tmp_path / 'snapshots/fitting').read_text(), 'the ledger to be read')
    builder.suspend()
    served.amend('exclude')
    builder.resume()
    served.update_until(served.publisher.newest.exists, 'the pages')
    assert 'secret' not in str(served.about_the_trial(served.get))


def test_a_board_whose_fit_kills_the_build_is_left_out_of_the_next(served, tmp_path):
    builder = served.builder()
    wait_for(lambda: (tmp_path / 'snapshots/fitting').read_text(), 'the fit')
    builder.kill()
    served.update_until(served.publisher.newest.exists, 'the pages')
    assert 'no ranking: the fitting process died with status -9' in served.get('/').text
    assert served.get(f'/evaluation/{served.trial}.html').status_code == 200
