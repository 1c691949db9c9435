"""Processes die in mid-rollout, and nothing moves, is lost or is counted twice."""

import sqlite3
from contextlib import closing

import pytest

from harness import scenarios


@pytest.mark.parametrize('executable', ['safety_monitor', 'trial_manager', 'policy_bridge'])
def test_killed_node_leaves_the_arm_holding(lab, site, executable):
    scenarios.killed_node_leaves_the_arm_holding(lab, site, executable)


def test_killed_policy_loses_and_leaves_the_arm_holding(lab, site):
    operator = site.operator
    pair = operator.claim('swing')
    operator.start_swinging()
    lab.policies[lab.episodes('swing')[-1]].kill()
    operator.held_pose()
    assert operator.safety().mode == 'disarmed'
    operator.score(0.2)
    operator.drop()
    assert lab.endings(pair) == [('A', 'policy_fault')]


def test_frozen_driver_latches_a_stop_and_the_side_runs_again(lab, site):
    operator = site.operator
    pair = operator.claim('swing')
    operator.start_swinging()
    driver = site.node('driver')
    driver.suspend()
    try:
        assert 'joints' in operator.safety(lambda state: state.stop_reason).stop_reason
    finally:
        driver.resume()
    operator.held_pose()
    assert operator.safety(lambda state: not state.blockers).mode == 'stopped'
    operator.drop()
    assert lab.endings(pair) == [('A', 'site_fault')]


def test_restarted_site_resumes_without_running_a_finished_side_again(lab, site):
    operator = site.operator
    pair = operator.claim('swing through a power cut', timeout_steps=60)
    operator.run_side(0.8)
    operator.start()
    site.program.kill()
    site.program.start()

    state = operator.phase('preparing')
    assert (state.assignment_id, state.side, state.scores[0].progress) == (pair, 'B', 0.8)
    operator.run_side(0.1)
    operator.submit('A')
    assert lab.endings(pair) == [('A', 'budget'), ('B', 'site_fault'), ('B', 'budget')]
    a, b, b_again = lab.episodes('swing through a power cut')
    assert a != b == b_again


def test_a_result_arrives_late_and_counts_once_however_often_it_is_sent(lab, site):
    operator = site.operator
    pair = operator.claim('say done')
    operator.run_side(0.5)
    operator.start()
    operator.phase('scoring')
    lab.arena.stop()
    operator.score(0.9)
    operator.do('submit', preference='B')
    operator.trial(lambda state: state.phase == 'idle' and state.uploads_waiting >= 2)
    site.program.stop()
    assert lab.outcome(pair) == []

    # As if every receipt had been lost: side A's records are now sent a second time.
    with closing(sqlite3.connect(site.folder / 'data' / 'journal.db')) as journal, journal:
        journal.execute('update reports set delivered = 0')
    lab.arena.start()
    site.program.start()
    state = operator.trial(lambda state: state.arena_online and not state.uploads_waiting)
    assert 'refused' not in state.notice
    assert lab.endings(pair) == [('A', 'done'), ('B', 'done')]
    assert lab.scores(pair) == [('A', 0.5, 0), ('B', 0.9, 0)]
    assert lab.outcome(pair) == [('complete', 'B')]
