"""A whole pair, and each row of the blame table."""

import json

import pytest

from harness import scenarios
from rc_msgs.msg import SideScore


def test_whole_pair_reaches_the_ledger(lab, site):
    scenarios.whole_pair_reaches_the_ledger(lab, site)


def test_finish_and_a_spent_budget_are_scored_as_usual(lab, site):
    operator = site.operator
    pair = operator.claim('swing', timeout_steps=75)
    operator.start()
    operator.do('finish')
    operator.score(1.0, success=True)
    operator.run_side(1.0, success=True)
    operator.submit('tie')

    assert lab.endings(pair) == [('A', 'finished'), ('B', 'budget')]
    assert lab.scores(pair) == [('A', 1.0, 1), ('B', 1.0, 1)]
    sql = "select steps, limits, clamps from attempts where assignment_id = ? and side = 'B'"
    ((steps, limits, clamps),) = lab.query(sql, pair)
    assert steps == 75
    assert json.loads(limits)[0]['max_speed'] == 2.5
    assert json.loads(clamps)['acceleration'] > 0


@pytest.mark.parametrize('fault', ['crash', 'send nan', 'send degrees', 'hang'])
def test_a_policy_fault_is_a_failure_with_the_progress_made(lab, site, fault):
    operator = site.operator
    pair = operator.claim(fault)
    operator.start()
    assert operator.phase('scoring').finished[-1].verdict == 'failed'
    assert not operator.ask('score', score=SideScore(side='A', progress=1.0, success=True)).success
    operator.score(0.3)
    operator.drop()
    if fault == 'hang':
        lab.policies[lab.episodes(fault)[-1]].kill()

    assert lab.endings(pair) == [('A', 'policy_fault')]
    assert lab.scores(pair) == [('A', 0.3, 0)]
    assert lab.outcome(pair) == [('abandoned', '')]


def test_a_stop_for_unsafe_motion_and_a_collision_score_zero(lab, own_site):
    # The guard is told that the table is lower than it is, so that the arm can hit it.
    operator = own_site(surface={'height': -0.2}).operator
    pair = operator.claim('hit the table')
    operator.start()
    operator.console.stop()
    operator.phase('explaining')
    operator.do('explain_stop', unsafe_motion=True)
    assert operator.phase('preparing').side == 'B'
    assert 'Stop' in operator.ask('confirm_scene').message
    operator.start()
    operator.phase('comparing')
    assert operator.safety().mode == 'stopped'
    operator.submit('tie')

    assert lab.endings(pair) == [('A', 'unsafe_motion'), ('B', 'collision')]
    assert lab.scores(pair) == [('A', 0.0, 0), ('B', 0.0, 0)]


def test_outside_causes_rerun_the_side_until_the_pair_is_void(lab, site):
    operator = site.operator
    pair = operator.claim('swing until stopped')
    operator.start()
    operator.do('finish')
    operator.score(0.7)

    operator.start_swinging()
    operator.console.stop()
    operator.held_pose()
    operator.do('explain_stop', unsafe_motion=False)

    operator.start()
    operator.present = False
    assert 'scoring panel' in operator.safety(lambda state: state.stop_reason).stop_reason
    assert not operator.ask('reset').success
    operator.present = True

    operator.start()
    lab.arena.kill()
    assert len(operator.phase('voiding').rollouts) == 4
    operator.do('drop_pair')
    assert 'void' in operator.phase('idle').notice
    lab.arena.start()
    operator.trial(lambda state: not state.uploads_waiting)

    reruns = [('B', 'outside_stop'), ('B', 'site_fault'), ('B', 'arena_fault')]
    assert lab.endings(pair) == [('A', 'finished'), *reruns]
    assert lab.outcome(pair) == [('void', '')]
    assert lab.scores(pair) == [('A', 0.7, 0)]
    a, *b = lab.episodes('swing until stopped')
    assert len(b) == 3
    assert set(b) == set(lab.policies) - {a}


def test_a_late_stop_and_a_mark_on_a_scored_side_reach_the_ledger(lab, site):
    operator = site.operator
    pair = operator.claim('say done')
    operator.run_side(1.0, success=True)
    operator.start()
    a, b = operator.phase('scoring').rollouts
    operator.console.stop()
    assert operator.phase('explaining').late_stop == b.rollout_id
    operator.do('explain_stop', unsafe_motion=True)
    operator.do('mark_unsafe', rollout_id=a.rollout_id)
    operator.submit('tie')

    assert lab.endings(pair) == [('A', 'done'), ('B', 'done')]
    sql = 'select ending from counted_attempts where assignment_id = ?'
    assert lab.query(sql, pair) == [('unsafe_motion',)] * 2
    sql = 'select progress, success from last_scores where assignment_id = ?'
    assert lab.query(sql, pair) == [(0.0, 0)] * 2


def test_a_lost_scene_voids_the_pair_and_keeps_its_score(lab, site):
    operator = site.operator
    pair = operator.claim('say done')
    operator.run_side(0.6)
    operator.drop(scene_lost=True)
    assert lab.outcome(pair) == [('void', '')]
    assert lab.scores(pair) == [('A', 0.6, 0)]


def test_pair_requests_decide_whether_a_pair_is_on_offer(lab, site):
    operator = site.operator
    task = operator.trial(lambda state: state.request.pairs == 1).task
    task.instruction, task.difficulty, task.timeout_steps = 'swing', 1, 10
    lab.policies['quokka'].stop()
    operator.trial(lambda state: state.request.pairs == 0)
    assert 'fewer than two' in operator.ask('define_task', task=task).message
    lab.start_policies()
    operator.trial(lambda state: state.request.pairs == 1)
