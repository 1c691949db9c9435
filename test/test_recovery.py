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


@pytest.fixture
def four_policies(lab, site):
    others = [lab.puppet(name).start() for name in ('okapi', 'tapir')]
    try:
        site.operator.trial(lambda state: state.request.pairs == 6)
        yield
    finally:
        for policy in others:
            policy.kill()
    site.operator.trial(lambda state: state.request.pairs == 1)


@pytest.mark.usefixtures('four_policies')
def test_a_scene_of_four_survives_a_power_cut_and_its_slips_are_put_right(lab, site):
    operator, task = site.operator, 'swing through a power cut'
    trial = operator.claim(task, timeout_steps=45, most_sides=4)
    operator.run_side(0.8)
    operator.start()
    operator.do('finish')
    operator.do('undo_finish', rollout_id=operator.phase('scoring').rollouts[-1].rollout_id)
    operator.run_side(0.1)
    operator.start()
    site.program.kill()
    site.program.start()

    state = operator.phase('preparing')
    assert (state.assignment_id, state.side, state.reruns_left) == (trial, 'C', 2)
    assert ([score.progress for score in state.scores], state.most_sides) == ([0.8, 0.1], 4)
    operator.run_side(0.8)
    operator.run_side(0.3)
    assert operator.phase('comparing').preferences == ['A', 'C', 'tie']
    operator.submit('A')
    operator.do('correct_preference', assignment_id=trial, preference='C')
    operator.trial(lambda state: state.last_trial.preference == 'C' and not state.uploads_waiting)

    assert lab.endings(trial) == [
        ('A', 'budget'),
        ('B', 'finished'),
        ('B', 'budget'),
        ('C', 'site_fault'),
        ('C', 'budget'),
        ('D', 'budget'),
    ]
    assert lab.scores(trial) == [('A', 0.8, 0), ('B', 0.1, 0), ('C', 0.8, 0), ('D', 0.3, 0)]
    assert lab.outcome(trial) == [('complete', 'A')]
    assert lab.query('select preference from states where id = ?', trial) == [('C',)]
    drawn = lab.query('select policy from sides where assignment_id = ? order by side', trial)
    a, b, c, d = (policy for (policy,) in drawn)
    assert len({a, b, c, d}) == 4
    assert lab.episodes(task) == [a, b, b, c, c, d]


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
