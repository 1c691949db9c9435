"""The next policy loads ahead of its scene, and nothing that befalls it there costs an attempt."""

import pytest

from harness.trial_rig import SCENE, Rig
from rc_core.records import Ending, Slip
from rc_trial_manager.preloader import PRELOAD_TIMEOUT, SILENCE_TIMEOUT

pytestmark = pytest.mark.quick


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, SCENE)
    yield rig
    rig.journal.close()


def tick(rig, seconds=0.0, *, heard=True, may_load=True):
    rig.time += seconds
    if heard and rig.loaded:
        rig.trial.runner.on_bridge(rig.id, 0, loaded=True)
    rig.trial.check_deadlines()
    rig.trial.runner.preload(may_load=may_load)


def test_each_policy_loads_once_and_before_the_last_side_is_scored(rig):
    tick(rig, may_load=False)
    assert rig.loads == []
    tick(rig)
    for number, side in enumerate('ABCD', 1):
        tick(rig, 30)
        assert (rig.trial.phase, rig.trial.runner.rollout) == ('preparing', None)
        rig.run(Ending.DONE)
        tick(rig)
        assert (rig.trial.phase, rig.loads) == ('scoring', list('abcd')[: number + 1])
        rig.trial.score(side, 0, False, [False, False])
    assert not rig.loaded
    assert [ticket for ticket, _ in rig.tickets] == list('abcd')


def test_a_loaded_policy_cannot_be_started_before_the_scene_is_confirmed(rig):
    tick(rig)
    rig.trial.runner.on_bridge(rig.id, 0, loaded=True, ready=True)
    assert rig.trial.phase == 'preparing'
    rig.trial.confirm_scene()
    tick(rig)
    assert rig.trial.phase == 'loading'


@pytest.mark.parametrize('loss', ['an ending', 'silence', 'a long break', 'a restart'])
def test_a_policy_that_is_lost_while_it_waits_costs_nothing(rig, loss):
    tick(rig)
    tick(rig)
    first = rig.id
    if loss == 'an ending':
        rig.trial.runner.on_ending(first, Ending.ARENA_FAULT, 'the policy is offline')
    elif loss == 'silence':
        tick(rig, SILENCE_TIMEOUT + 1, heard=False)
    elif loss == 'a long break':
        tick(rig, PRELOAD_TIMEOUT + 1)
    else:
        rig.restart()
    tick(rig)
    assert (rig.loaded, rig.trial.phase, rig.outbox()) == (loss == 'a restart', 'preparing', [])
    assert 'offline' not in rig.trial.notice
    assert rig.run(Ending.DONE) != first
    assert (rig.loads, len(rig.outbox())) == (['a', 'a'], 1)


def test_a_bridge_that_died_just_before_the_scene_was_confirmed_is_asked_once_more(rig):
    tick(rig)
    rig.trial.confirm_scene()
    tick(rig, SILENCE_TIMEOUT + 1, heard=False)
    assert (rig.trial.phase, rig.loads, rig.outbox()) == ('loading', ['a', 'a'], [])
    tick(rig, SILENCE_TIMEOUT + 1, heard=False)
    assert [attempt.ending for attempt in rig.outbox()] == [Ending.SITE_FAULT]


def test_homing_after_a_break_loads_the_policy_again(rig):
    for seconds in (0, 0, PRELOAD_TIMEOUT + 1, 3600):
        tick(rig, seconds)
    assert not rig.loaded
    for _ in range(3):
        rig.trial.runner.on_slow_move()
        tick(rig)
    assert (rig.loaded, rig.loads) == (True, ['a', 'a'])


def test_the_loaded_policy_follows_the_side_that_is_due(rig):
    rollout = rig.run(Ending.FINISHED)
    tick(rig)
    rig.trial.retract(rollout, Slip.FINISH)
    tick(rig, may_load=False)
    assert not rig.loaded
    tick(rig)
    assert rig.loads == ['a', 'b', 'a']
    rig.trial.drop(True, 'the table fell')
    assert not rig.loaded
