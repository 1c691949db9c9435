"""Campaigns on a real arena: blocks, blinding, and what an organiser may change."""

from collections import Counter

import pytest

from rc_arena.campaigns.admin import CampaignFile, end_campaign, start_campaign
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.restore import put_back
from rc_arena.ledger.store import snapshot, writing
from rc_arena.ledger.trials import add_expiry
from rc_arena.results.status import read_status
from rc_arena.results.tracks import closed_card_trials, read_results, rollouts_in
from rc_core.cards import load_card
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import site_pb2
from rc_core.records import Task

NAME = 'so101/cube_on_target'
CARD = load_card(NAME)
HASH = 'ab' * 32
CHECKPOINTS = {'pi': 'pi-cube', 'groot': 'groot-cube', 'act': 'act-cube'}


def organise(lab, name='spring', trials=2, checkpoints=CHECKPOINTS, card=NAME):
    fields = {'name': name, 'site': 'lab', 'trials': trials, 'cards': {card: checkpoints}}
    start_campaign(lab.ledger, parse(CampaignFile, fields))


def register(lab):
    with writing(lab.ledger) as opened:
        sizes = {'episodes': 100, 'frames': 1, 'bytes': 1}
        opened.append('demonstrations', {'card_version': CARD.version, 'hash': HASH, **sizes})


@pytest.fixture
def site(lab):
    organise(lab)
    register(lab)
    lab.start()
    for label in CHECKPOINTS.values():
        lab.raw(label, tuned_on=HASH)
    return lab.site()


def claim(site, rate=30, most_sides=0, operator='', **options):
    task = Task.of_card(CARD, rate, **options)
    return site.claim(most_sides=most_sides, operator=operator, **task.model_dump(mode='json'))


def finish(site, sides):
    for side in sides:
        site.attempt(side, steps=60)
        site.score(side, 0.5, conditions_met=[False, True, True, False])


def run_trial(site, **options):
    claim(site, **options)
    site.attempt('A')
    site.score('A', 0.5, conditions_met=[False, True, True, False])
    site.close_pair('complete')
    return site.policies()[0]


def offer(site, condition=lambda request: True):
    stream = site.watch()
    try:
        return next(d.cards[0] for d in stream if d.cards and condition(d.cards[0]))
    finally:
        stream.cancel()


def test_a_marked_trial_is_a_safety_stop_that_cannot_be_voided(lab, site, refusal):
    claim(site)
    attempts = [site.attempt('A', 'site_fault', steps=5) for _ in range(3)]
    site.mark(attempts[-1])
    assert 'must be scored' in refusal(site.close_pair, 'void')[1]
    site.score('A', 0, conditions_met=[False] * 4)
    site.close_pair('complete')
    with snapshot(lab.ledger) as opened:
        ((_, rollout),) = closed_card_trials(opened)
    assert (rollout.safety_stop, rollout.progress) == (True, 0)


def test_each_block_runs_every_checkpoint_once_in_an_order_of_its_own(lab, site, refusal):
    organise(lab, 'summer', trials=18)
    order = [run_trial(site) for _ in range(60)]
    blocks = [tuple(order[start : start + 3]) for start in range(0, 60, 3)]
    assert all(sorted(block) == sorted(CHECKPOINTS.values()) for block in blocks)
    assert len(set(blocks)) > 2  # by chance, not once in 200 million runs
    assert refusal(claim, site)[1] == 'no campaign at this site has trials of cube_on_target left'
    assert len(read_results(lab.ledger)) == 0


def test_a_blocks_checkpoints_share_a_scene_and_a_lost_one_owes_the_rest(lab, site, refusal):
    assert len(claim(site, most_sides=8).tickets) == 3
    finish(site, 'A')
    site.attempt('B', 'outside_stop', steps=5)
    first, stopped, unseen = site.policies()
    assert 'must be scored' in refusal(site.close_pair, 'void')[1]
    site.close_pair('complete')
    assert offer(site).left == 5
    assert read_status(lab.ledger)['policies'] == []

    claim(site, most_sides=8)
    assert set(site.policies()) == {stopped, unseen}
    finish(site, 'AB')
    assert 'preference' in refusal(site.close_pair, 'complete', 'tie')[1]
    site.close_pair('complete')
    with snapshot(lab.ledger) as opened:
        counted = [rollout for trial, rollout in closed_card_trials(opened) if trial.counts]
    assert sorted((r.checkpoint, r.rerun, r.seconds) for r in counted) == sorted(
        [(first, False, 2), (stopped, True, 2), (unseen, False, 2)]
    )
    assert len(claim(site, most_sides=2).tickets) == 2


def test_of_a_scene_that_comes_late_only_the_repeated_checkpoint_is_left_out(lab, site):
    late = claim(site, most_sides=3)
    lab.arena.close()
    with writing(lab.ledger) as opened:
        add_expiry(opened, late.id)
    lab.start()
    for label in CHECKPOINTS.values():
        lab.raw(label, tuned_on=HASH)
    run_trial(site)
    site.pair = late
    finish(site, 'ABC')
    site.close_pair('complete')
    with snapshot(lab.ledger) as opened:
        assert sorted(rollouts_in(opened).policy.codes) == [0, 1, 2]
    assert offer(site).left == 3


def test_void_practice_and_simulated_trials_use_up_nothing(lab, site):
    claim(site)
    site.close_pair('void')
    run_trial(site, practice=True)
    run_trial(lab.site(simulated=True))
    assert offer(site).left == 6
    assert Counter(run_trial(site) for _ in range(6)) == dict.fromkeys(CHECKPOINTS.values(), 2)


def test_a_trial_that_has_run_cannot_be_dropped_and_has_no_side_b(site, refusal):
    assert len(claim(site).tickets) == 1
    assert 'no side B' in refusal(site.attempt, 'B')[1]
    assert refusal(site.open('B').read)[0] == 'NOT_FOUND'
    site.attempt('A')
    assert 'must be scored and submitted' in refusal(site.close_pair, 'abandoned')[1]


def test_the_cards_timeout_is_the_budget(site, refusal):
    claim(site, rate=300)
    assert 'another timeout' in refusal(site.open('A').read)[1]


def test_nothing_tells_who_has_run_until_the_block_is_complete(lab, site):
    for _ in range(2):
        run_trial(site)
        assert read_status(lab.ledger)['policies'] == []
    run_trial(site)
    run_trial(site)
    assert [row['completed'] for row in read_status(lab.ledger)['policies']] == [1, 1, 1]
    assert not any(name in str(offer(site)) for name in CHECKPOINTS.values())


def test_a_block_that_a_later_shift_completes_is_named_only_after_that_shift(lab, site):
    """The names of its earlier trials would tell who has just run."""
    for trials in (2, 1):
        for _ in range(trials):
            run_trial(site, operator='operator-0123abcd')
            assert read_status(lab.ledger)['policies'] == []
        site.stub.EndShift(site_pb2.ShiftEnd(site='lab'))
    assert [row['completed'] for row in read_status(lab.ledger)['policies']] == [1, 1, 1]


def test_a_card_waits_for_all_checkpoints_and_for_the_registered_data(lab, refusal):
    lab.start().raw('groot-cube')  # once a campaign names it, it would be refused
    organise(lab, checkpoints={'pi': 'pi-cube', 'groot': 'groot-cube'})
    register(lab)
    site = lab.site()
    assert '1 of its 2 checkpoints: not online' in refusal(claim, site)[1]
    lab.raw('pi-cube', tuned_on=HASH)
    assert '1 of its 2 checkpoints: not tuned on' in refusal(claim, site)[1]


def test_tuned_checkpoints_stay_out_of_the_open_track_and_other_sites(lab, site, refusal):
    assert 'fewer than two' in refusal(site.claim)[1]
    assert 'no campaign at this site' in refusal(claim, lab.site('other'))[1]


def test_an_ended_campaign_offers_nothing(lab, site, refusal):
    end_campaign(lab.ledger, 'spring', 'the robot broke')
    assert 'no campaign' in refusal(claim, site)[1]
    with pytest.raises(UserError, match="did you mean 'spring'"):
        end_campaign(lab.ledger, 'sprint', 'typed wrongly')


def test_the_ranking_is_told_how_many_conditions_each_task_had(lab):
    lab.start().raw('one')
    site, _ = lab.versus('one')
    site.complete()
    site.claim(conditions=['reaches', 'lifts'])
    for side in 'AB':
        site.attempt(side)
        site.score(side, 0.5, conditions_met=[True, False])
    site.close_pair('complete', 'tie')
    assert [pair.condition_count for pair in read_results(lab.ledger).pairs()] == [None, 2]


def test_the_last_score_counts_and_all_are_kept(lab, refusal):
    lab.start().raw('one')
    site, _ = lab.versus('one')
    for side in 'AB':
        site.attempt(side)
        site.score(side, 0.25)
    site.score('A', 0.75, revision=1)
    site.score('A', 0.25)  # the first again, from a site that missed its receipt
    assert 'revision 2' in refusal(site.score, 'A', 1, revision=1)[1]
    site.close_pair('complete', 'A')
    assert 'closed' in refusal(site.score, 'A', 1, revision=2)[1]
    assert read_results(lab.ledger).progress.tolist() == [[0.75, 0.25]]
    assert len(lab.rows('select * from scores')) == 3


@pytest.mark.parametrize(
    ('changes', 'words'),
    [
        ({'name': 'spring'}, 'resumes by itself'),
        ({'checkpoints': {'pi': 'pi-cube@2'}}, 'has pi-cube as pi on cube_on_target'),
        ({'checkpoints': {'PI': 'pi-cube'}}, 'PI is spelt pi in campaign spring'),
        ({'checkpoints': {'a': 'same', 'b': 'same'}}, 'the same checkpoint'),
        ({'checkpoints': {'a': 'one', 'A': 'two'}}, 'spelt both a and A'),
        ({'card': 'so101/cube_on_tagret'}, "did you mean 'so101/cube_on_target'"),
        ({'trials': 0}, 'trials'),
    ],
)
def test_a_bad_campaign_is_named_and_leaves_nothing_behind(lab, changes, words):
    organise(lab)
    with pytest.raises(UserError, match=words):
        organise(lab, **{'name': 'summer'} | changes)
    assert len(lab.rows('select * from campaigns')) == 1
    assert len(lab.rows('select * from checkpoints')) == 3


def test_a_trial_that_comes_after_its_replacement_counts_once(lab, site):
    late = claim(site)
    lab.arena.close()
    with writing(lab.ledger) as opened:
        add_expiry(opened, late.id)
    lab.start()
    for label in CHECKPOINTS.values():
        lab.raw(label, tuned_on=HASH)
    for _ in range(6):
        run_trial(site)
    site.pair = late
    site.attempt('A')
    site.score('A', 0, conditions_met=[False] * 4)
    site.close_pair('complete')
    assert offer(site).left == 0
    with snapshot(lab.ledger) as opened:
        rollouts = rollouts_in(opened)
    assert rollouts.progress.tolist() == [0.5] * 6
    assert 'after another of the same checkpoint and block: 1' in rollouts.notes[-1]


def test_a_campaign_that_is_started_again_with_fewer_trials_takes_the_old_ones(lab):
    lab.start()
    back_up(lab.ledger, backup := lab.ledger.with_name('backup.db'))
    organise(lab, trials=2)
    register(lab)
    for label in CHECKPOINTS.values():
        lab.raw(label, tuned_on=HASH)
    site, held = lab.site(), []
    for _ in range(4):
        run_trial(site)
        held.append(site.pair)
    lab.arena.close()
    lab.ledger.unlink()
    put_back(backup, lab.ledger, accept_loss=True)
    organise(lab, trials=1)
    lab.start()
    for trial in held:
        site.pair = trial
        site.stub.Reinstate(site_pb2.SealedDraw(site='lab', seal=trial.seal))
        site.attempt('A')
        site.score('A', 0, conditions_met=[False] * 4)
        site.close_pair('complete')
    assert offer(site).left == 0


def test_a_dropped_trial_makes_its_checkpoints_next_one_a_rerun(lab, site):
    claim(site)
    site.attempt('A', 'outside_stop', steps=5)
    site.close_pair('abandoned')
    (dropped,) = site.policies()
    order = [run_trial(site) for _ in range(6)]
    with snapshot(lab.ledger) as opened:
        assert rollouts_in(opened).rerun.nonzero()[0].tolist() == [order.index(dropped)]
