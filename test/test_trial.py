"""A whole pair, and each row of the blame table."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from std_msgs.msg import Bool

from harness import destroy, scenarios, wait_for
from harness.scripted_site import ScriptedSite
from rc_arena.arena import Arena
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.restore import put_back
from rc_arena.ledger.store import snapshot
from rc_arena.results.tracks import results_in
from rc_arena.settings import ArenaSettings
from rc_msgs.msg import SideScore
from rc_runtime import qos, topics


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


@pytest.mark.parametrize('profile', [qos.PULSE, qos.STATE], ids=['pulse', 'state'])
def test_a_late_external_stop_asks_too_and_its_side_cannot_be_preferred(lab, site, profile):
    operator = site.operator
    button = operator.node.create_publisher(Bool, topics.EXTERNAL_STOP, profile)
    pair = operator.claim('say done')
    operator.run_side(0.0)
    operator.start()
    _, b = operator.phase('scoring').rollouts

    def asked():
        button.publish(Bool(data=True))
        state = operator.trial()
        return state.phase == 'explaining' and state.late_stop

    assert wait_for(asked, 'the question about the rollout') == b.rollout_id
    button.publish(Bool(data=False))
    operator.do('explain_stop', unsafe_motion=True)
    operator.phase('comparing')
    assert 'cannot be preferred' in operator.ask('submit', preference='B').message
    operator.submit('A')
    operator.do('reset')
    destroy(operator.node, button)

    assert lab.endings(pair) == [('A', 'done'), ('B', 'done')]
    assert lab.query('select rollout_id from unsafe_marks where assignment_id = ?', pair) == [
        (b.rollout_id,)
    ]
    assert lab.outcome(pair) == [('complete', 'A')]


def test_a_v1_outbox_that_prefers_a_collision_is_delivered_and_replayed(tmp_path):
    ledger, backup = tmp_path / 'ledger.db', tmp_path / 'backup.db'
    for name in ('ledger', 'journal'):
        with closing(sqlite3.connect(tmp_path / f'{name}.db')) as db:
            db.executescript((Path(__file__).parent / 'data' / 'v1' / f'{name}.sql').read_text())
    # Side B of the open pair is still in the outbox. Let it have collided, and been preferred.
    with closing(sqlite3.connect(tmp_path / 'journal.db')) as db:
        db.executescript("""
            update reports set report = json_set(report, '$.ending', 'collision')
                where kind = 'attempt' and not delivered;
            update reports set report = json_set(report, '$.progress', 0)
                where kind = 'score' and not delivered;
            insert into reports (assignment_id, kind, report)
                select id, 'closure', json_object(
                    'assignment_id', id, 'outcome', 'complete', 'preference', 'B', 'feedback', '')
                from assignments where outcome is null;
            update assignments set outcome = 'complete';""")

    def results():
        with snapshot(ledger, see_held=True) as opened:
            return results_in(opened)

    def deliver():
        settings = ArenaSettings(ledger=ledger, listen='127.0.0.1:0')
        with (
            closing(Arena(settings, lambda _: None, lambda _: None)) as arena,
            closing(ScriptedSite(tmp_path, 'lab', arena.address)) as site,
        ):

            def delivered():
                site.turn()
                return len(results()) == 2 and not site.journal.uploads_waiting()

            wait_for(delivered, lambda: str(site.uplink.refused))
        *_, last = results().pairs()
        return last.progress_b, last.preference

    back_up(ledger, backup)
    assert deliver() == (0, 'B')
    put_back(backup, ledger, accept_loss=False)
    assert len(results()) == 1
    assert deliver() == (0, 'B')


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
