"""A rollout that the operator marks unsafe counts as a stop for unsafe motion does."""

import json
import sqlite3

import pytest

from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.store import snapshot
from rc_arena.published.evaluations import read_published
from rc_arena.results.amendments import correct
from rc_arena.results.incidents import find_incidents
from rc_arena.results.status import read_status
from rc_core.errors import UserError


@pytest.fixture
def site(lab):
    lab.start()
    lab.raw('one')
    lab.raw('two')
    site = lab.site()
    site.claim()
    return site


def finish(site):
    site.attempt('B')
    site.score('B', 0.5)
    site.close_pair('complete', 'B')


@pytest.mark.parametrize('ending', ['done', 'budget', 'policy_fault', 'site_fault', 'outside_stop'])
def test_every_reader_sees_a_marked_rollout_as_one_that_was_stopped(lab, site, ending):
    site.mark(site.attempt('A', ending, steps=5))
    site.score('A', 0)
    finish(site)
    site.claim()
    site.attempt('A', 'unsafe_motion', steps=5)
    site.score('A', 0)
    finish(site)

    with snapshot(lab.ledger) as opened:
        ended = read_ended(opened), read_rollouts(opened)
        sides = [
            each['sides'][0] | {'policy': ''} for each in read_published(opened, *ended).evaluations
        ]
        incidents = [each.sides[0]._replace(policy='') for each in find_incidents(*ended)]
    assert sides[0] == sides[1]
    assert sides[0]['ending'] == 'unsafe_motion'
    assert incidents[0] == incidents[1]
    assert read_status(lab.ledger)['sites'][0]['reruns'] == 0
    assert lab.rows('select ending from attempts order by seq')[0] == {'ending': ending}


def test_no_later_rerun_stands_in_for_a_marked_rollout(lab, site, refusal):
    first = site.attempt('A', 'site_fault', steps=5)
    site.attempt('A', 'done', steps=90)
    site.score('A', 1)
    site.mark(first)
    assert 'must first be scored zero' in refusal(site.close_pair, 'void')[1]
    site.score('A', 0, revision=1)
    finish(site)

    with snapshot(lab.ledger) as opened:
        published = read_published(opened, read_ended(opened), read_rollouts(opened))
        side = published.evaluations[0]['sides'][0]
    assert (side['ending'], side['steps'], side['progress']) == ('unsafe_motion', 5, 0)
    with pytest.raises(UserError, match='progress is zero'):
        correct(lab.ledger, site.pair.id, 'A', progress=0.5, success=False, reason='a plea')


def test_a_mark_is_kept_once_and_ends_its_ticket_even_after_a_restart(lab, site, refusal):
    attempt = site.attempt('A', 'site_fault', steps=5)
    site.mark(attempt)
    lab.arena.close()
    lab.start()
    site.mark(attempt)
    assert 'finished' in refusal(site.open('A').read)[1]
    assert [mark.rollout_id for mark in site.stub.Resume(site.me).marks] == [attempt.id]
    assert not site.lacking({site.pair.id: 2})
    with pytest.raises(sqlite3.IntegrityError, match='append-only'):
        lab.rows('delete from unsafe_marks')


def test_a_mark_is_refused_after_the_closure_and_for_another_trials_rollout(lab, site, refusal):
    attempt = site.attempt('A', 'done', steps=5)
    site.close_pair()
    assert 'closed' in refusal(site.mark, attempt)[1]
    site.claim()
    assert 'no rollout of this trial' in refusal(site.mark, attempt)[1]
    assert lab.rows('select * from unsafe_marks') == []


def test_an_attempt_keeps_the_guards_clamps_and_tells_no_surface_from_one_at_zero(lab, site):
    auth = {'body': 1, 'surface': 2, 'keep_out': 3}
    site.attempt('A', clamps=auth, surface_height=0.0)
    site.attempt('B')
    a, b = lab.rows('select clamps, surface_height from attempts')
    assert json.loads(a['clamps']).items() >= auth.items()
    assert (a['surface_height'], b['surface_height']) == (0.0, None)
    resumed = site.stub.Resume(site.me).attempts
    assert [attempt.HasField('surface_height') for attempt in resumed] == [True, False]
