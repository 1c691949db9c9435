"""Scenarios that run under both front ends: `colosseum` and `ros2 launch`."""

from rc_arena.results.tracks import read_results
from rc_ranking import rank


def whole_pair_reaches_the_ledger(lab, site):
    operator = site.operator
    pair = operator.claim('say done')
    operator.run_side(1.0, success=True)
    operator.run_side(0.4)
    operator.submit('A', 'B missed')

    assert lab.endings(pair) == [('A', 'done'), ('B', 'done')]
    assert lab.scores(pair) == [('A', 1.0, 1), ('B', 0.4, 0)]
    assert lab.outcome(pair) == [('complete', 'A')]
    # The score went to the policy that really ran as A.
    ran = lab.episodes('say done')[-2:]
    drawn = lab.query('select policy from sides where assignment_id = ? order by side', pair)
    assert [policy for (policy,) in drawn] == list(ran)
    (board,) = rank(read_results(lab.ledger))
    assert board.kind == 'simulated'
    assert {rating.policy for rating in board.ratings} == set(ran)


def killed_node_leaves_the_arm_holding(lab, site, executable):
    operator = site.operator
    pair = operator.claim('swing')
    operator.start_swinging()
    site.node(executable).kill()

    held = operator.held_pose()
    state = operator.trial(lambda state: state.phase == 'preparing')
    assert (state.assignment_id, state.side) == (pair, 'A')
    # The node is back, and nothing has moved by itself: no resuming, and no homing.
    safety = operator.safety(lambda state: not state.blockers)
    assert safety.mode == ('disarmed' if executable == 'policy_bridge' else 'stopped')
    assert abs(operator.held_pose() - held).max() < 0.01

    operator.start()
    operator.do('finish')
    operator.score(0.5)
    operator.drop()
    assert lab.endings(pair) == [('A', 'site_fault'), ('A', 'finished')]
    first, again = lab.episodes('swing')[-2:]
    assert first == again
