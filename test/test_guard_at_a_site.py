"""The guard on a running simulated site: what the ledger holds, and what the operator can set."""

import json

import pytest

from harness import wait_for
from rc_core.embodiment import load_embodiment


def test_a_dive_for_the_table_is_recorded_and_is_no_failure(lab, site):
    operator = site.operator
    pair = operator.claim('hit the table', timeout_steps=90)
    operator.run_side(0.25)
    operator.run_side(0.5)
    operator.submit('B')
    assert lab.endings(pair) == [('A', 'budget'), ('B', 'budget')]
    assert lab.scores(pair) == [('A', 0.25, 0), ('B', 0.5, 0)]
    sql = 'select clamps, surface_height from attempts where assignment_id = ?'
    for clamps, height in lab.query(sql, pair):
        assert json.loads(clamps)['surface'] > 30
        assert height == 0

    operator.do('park')
    operator.safety(lambda state: state.mode == 'parking')
    assert not operator.safety(lambda state: state.mode == 'disarmed').stop_reason
    assert operator.held_pose() == pytest.approx(load_embodiment('so101').parking_pose, abs=0.03)
    operator.do('open_gripper')
    operator.safety(lambda state: state.mode == 'opening')
    assert operator.held_pose()[-1] > 0.95
    assert 'stands on its surface' in operator.ask('set_surface', height=-0.1).message


def test_the_operators_height_is_checked_and_outlasts_the_monitor(own_site):
    site = own_site(embodiment='droid')
    operator = site.operator
    assert operator.safety(lambda state: not state.blockers).surface_height == 0
    assert 'in the home pose' in operator.ask('set_surface', height=0.5).message
    assert 'metres' in operator.ask('set_surface', height=-3.0).message
    assert not operator.ask('set_surface', height=float('nan')).success
    # At home the fingertips are in the air, above the shoulder.
    assert operator.ask('set_surface', from_hand=True).message.startswith('0.3')
    assert operator.safety().surface_height == 0

    operator.do('set_surface', height=-0.04)
    monitor = site.node('safety_monitor')
    monitor.kill()
    wait_for(lambda: not monitor.is_running(), 'the monitor to end')
    after = operator.safety().clock
    assert operator.safety(lambda state: state.clock > after + 0.5).surface_height == -0.04
