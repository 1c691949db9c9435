"""Scenes of several sides on a real arena: who is drawn, lost scenes, and slips."""

import pytest

from rc_arena.ledger.backups import back_up
from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.restore import put_back
from rc_arena.ledger.slips import read_slips
from rc_arena.ledger.store import snapshot
from rc_arena.results.audit import audit_ledger
from rc_arena.results.status import read_status
from rc_arena.results.tracks import read_results, results_to_compare
from rc_core.proto.v1 import site_pb2

POLICIES = ('one', 'two', 'three', 'four')


@pytest.fixture
def site(lab):
    lab.start()
    for name in POLICIES:
        lab.raw(name)
    return lab.site()


def finish(site, **progress):
    for side, made in progress.items():
        site.attempt(side, steps=60)
        site.score(side, made)


def strike(site, trial):
    return site.report(strike={'assignment_id': trial.id, 'reason': 'the lid was on'})


def prefer(site, trial, preference):
    return site.report(preference_change={'assignment_id': trial.id, 'preference': preference})


def compared(lab):
    with snapshot(lab.ledger) as ledger:
        return results_to_compare(ledger)


def test_a_claim_limits_the_sides_and_practice_stays_a_pair(site, refusal):
    def sides(**claim):
        site.claim(**claim)
        site.close_pair()
        return site.policies()

    assert [len(set(sides(most_sides=most))) for most in (0, 1, 2, 3, 8)] == [2, 2, 2, 3, 4]
    assert len(sides(most_sides=8, practice=True)) == 2
    assert len({sides(most_sides=4) for _ in range(10)}) > 2  # by chance, not once in 200 million
    assert 'most_sides' in refusal(site.claim, most_sides=9)[1]


def test_each_rollout_counts_once_and_a_preference_is_needed_only_for_a_tie(lab, site, refusal):
    site.claim(most_sides=4, timeout=20, timeout_steps=600)
    finish(site, A=1, B=0.5, C=0.5, D=0)
    site.close_pair('complete')
    site.claim(most_sides=4)
    finish(site, A=0, B=0.5, C=0.5, D=0)
    assert 'B, C or tie' in refusal(site.close_pair, 'complete')[1]
    site.close_pair('complete', 'C')
    results = read_results(lab.ledger)
    assert results.trials().tolist() == [2] * 4
    assert results.seconds[0].tolist() == [2] * 4
    assert results.preference[1].tolist() == [0, 0, 1, 0]


def test_a_lost_scene_keeps_its_finished_sides_and_compare_sees_the_others(lab, site, refusal):
    site.claim(most_sides=4)
    finish(site, A=0)
    assert 'must be scored' in refusal(site.close_pair, 'complete')[1]
    site.attempt('B')
    site.attempt('C', 'outside_stop', steps=5)
    for outcome in ('void', 'abandoned', 'complete'):
        assert 'must be scored' in refusal(site.close_pair, outcome)[1]
    site.score('B', 1)
    site.close_pair('complete')

    (scene,) = read_results(lab.ledger).scenes()
    assert [side.policy for side in scene.sides] == list(site.policies()[:2])
    status = read_status(lab.ledger)
    lost = {row['policy'] for row in status['policies'] if row['void'] and not row['completed']}
    assert lost == set(site.policies()[2:])
    whole, (dropped,) = compared(lab)
    assert len(whole) == 0
    assert [side.progress for side in dropped.sides] == [0, 1, None, None]


def test_an_undone_finish_is_a_rerun_and_is_had_once(lab, site, refusal):
    site.claim()
    slip = site.attempt('A', steps=2)
    site.retract(slip, 'finish')
    site.retract(slip, 'finish')  # from a site that missed its receipt
    assert 'has not finished' in refusal(site.score, 'A', 0)[1]
    assert 'once already' in refusal(site.retract, site.attempt('A', steps=90), 'finish')[1]
    site.score('A', 1)
    scored = site.attempt('B', steps=90)
    site.score('B', 0)
    assert 'has been scored' in refusal(site.retract, scored, 'finish', 1)[1]
    site.close_pair('complete')
    assert read_results(lab.ledger).rerun.tolist() == [[1, 0]]
    assert {row['ending'] for row in lab.rows('select ending from attempts')} == {'finished'}


def test_a_retraction_cannot_void_a_trial_or_undo_what_the_robot_reported(site, refusal):
    site.claim()
    for _ in range(2):
        site.attempt('A', 'site_fault', steps=5)
    assert 'too often' in refusal(site.retract, site.attempt('A', steps=5), 'finish')[1]
    collision = site.attempt('B', 'collision', steps=5)
    assert 'did not call' in refusal(site.retract, collision, 'unsafe')[1]
    assert 'not ended with Finish' in refusal(site.retract, collision, 'finish')[1]


def test_an_unsafe_that_is_taken_back_needs_a_new_score_and_can_be_given_again(lab, site, refusal):
    site.claim(most_sides=3)
    marked, stopped = (
        site.attempt('A', 'done', steps=9),
        site.attempt('B', 'unsafe_motion', steps=9),
    )
    twice = site.attempt('C', steps=9)
    for attempt in (marked, twice):
        site.mark(attempt)
    for attempt in (marked, stopped, twice):
        site.score(attempt.side, 0)
        site.retract(attempt, 'unsafe', revision=1)
    assert 'Finish stands' in refusal(site.retract, twice, 'finish', 1)[1]
    site.mark(twice, again=True)
    site.score('C', 0, revision=1)
    assert 'once already' in refusal(site.retract, twice, 'unsafe', 2)[1]
    site.attempt('B', steps=90)
    site.score('B', 0.5, revision=1)
    assert 'must be scored' in refusal(site.close_pair, 'complete')[1]
    site.score('A', 1, revision=1)
    site.close_pair('complete')

    results = read_results(lab.ledger)
    assert (results.progress.tolist(), results.rerun.tolist()) == ([[1, 0.5, 0]], [[0, 1, 0]])
    endings = [row['ending'] for row in lab.rows('select * from counted_attempts order by seq')]
    assert endings == ['done', 'outside_stop', 'unsafe_motion', 'finished']


@pytest.mark.parametrize('selective', [True, False])
def test_strikes_that_follow_one_policys_scores_are_flagged(lab, site, selective):
    for number in range(40):
        trial = site.claim(scripted=True, most_sides=4)
        drawn = site.policies()
        loser = 'one' if number % 2 else 'two'
        finish(site, **{'ABCD'[n]: float(not p.startswith(loser)) for n, p in enumerate(drawn)})
        site.close_pair('complete', 'tie')
        if (loser == 'one') if selective else (number % 4 < 2):
            strike(site, trial)
    with snapshot(lab.ledger) as ledger:
        flags = [flag for flag in audit_ledger(ledger).flags if flag.kind == 'selective-strikes']
    assert any(flag.policy.startswith('one') for flag in flags) if selective else not flags


@pytest.mark.parametrize('submitted', [False, True])
def test_a_struck_scene_leaves_the_ranking_but_not_a_comparison(lab, site, submitted):
    trial = site.claim(scripted=True, most_sides=3)
    finish(site, A=0, B=0.5, C=1)
    if submitted:
        site.close_pair('complete')
        assert not strike(site, trial).too_late
    else:
        site.close_pair('void', feedback='the lid was on', bad_scene=True)
    assert len(read_results(lab.ledger)) == 0
    assert [side.progress for side in compared(lab)[1][0].sides] == [0, 0.5, 1]
    with snapshot(lab.ledger) as ledger:
        (ended,), (slip,) = read_ended(ledger), read_slips(ledger)
    assert (ended.state, ended.struck, ended.given_up) == ('void', True, True)
    assert (slip.kind, slip.reason, slip.counts) == ('scene', 'the lid was on', True)


def test_a_slip_after_the_closure_counts_only_while_blind_even_after_a_restore(lab, site, refusal):
    back_up(lab.ledger, backup := lab.ledger.with_name('backup.db'))

    def submit():
        finish(site, A=0.5, B=0.5)
        site.close_pair('complete', 'A')

    corrected = site.claim(scripted=True)
    submit()
    assert not prefer(site, corrected, 'B').too_late
    assert 'corrected once' in refusal(prefer, site, corrected, 'tie')[1]
    named = site.claim()  # without an operator, so no shift holds its names back
    assert strike(site, corrected).too_late
    submit()
    assert prefer(site, named, 'B').too_late
    assert read_results(lab.ledger).preference.tolist() == [[0, 1], [1, 0]]

    lab.arena.close()
    put_back(backup, lab.ledger, accept_loss=False)
    lab.start()
    site.pair = corrected
    site.stub.Reinstate(site_pb2.SealedDraw(site='lab', seal=corrected.seal))
    submit()
    assert site.lacking({corrected.id: 7})
    assert not prefer(site, corrected, 'B').too_late
    assert strike(site, corrected).too_late
    assert not site.lacking({corrected.id: 7})
    assert read_results(lab.ledger).preference.tolist() == [[0, 1]]
    assert lab.rows('select preference from closures') == [{'preference': 'A'}]
