import math

import pytest

from rc_arena.relay import session as rollout_module
from rc_arena.relay import slots, validation
from rc_core.proto.v1 import policy_pb2, robot_pb2
from rc_core.wire import MAX_CHUNK_STEPS, MAX_MESSAGE_BYTES, WARM_UP_INSTRUCTION


def running(lab, offer=None, **settings):
    """A warmed-up rollout, and the policy at its other end."""
    policy = lab.start(**settings).raw('subject', **offer or {})
    site, side = lab.versus('subject')
    rollout = site.open(side)
    policy.warm_up()
    return site, side, rollout.ready(), policy


def exchange(rollout, policy, **chunk):
    rollout.observe()
    policy.answer(**chunk)
    return rollout.hear()


def test_the_policy_gets_the_assignments_instruction_and_the_site_its_own_call(lab):
    _, _, rollout, policy = running(lab)
    rollout.observe()
    query = policy.answer(values=[1, 2, 3, 4], mode='MODE_STEP', done=True)
    assert (query.instruction, query.observation.step) == (lab.instruction, 7)
    expected = robot_pb2.Chunk(call=rollout.calls, values=[1, 2, 3, 4], mode='MODE_STEP', done=True)
    assert rollout.read().chunk == expected
    rollout.close()
    assert policy.read() == policy_pb2.ToPolicy(end={})
    record = lab.record()
    assert (record['cause'], record['calls'], record['late_calls']) == ('site_closed', 1, 0)
    assert record['wait_seconds'] == record['max_latency'] > 0


def test_nothing_else_of_a_chunk_passes(lab):
    _, _, rollout, policy = running(lab)
    rollout.observe()
    chunk = robot_pb2.Chunk(call=policy.read().query.observation.call, values=[0, 0])
    chunk.MergeFromString(b'\x7a\x07subject')  # an unknown field
    assert b'subject' in policy_pb2.FromPolicy(chunk=chunk).SerializeToString()
    policy.say(chunk=chunk)
    answer = rollout.read()
    assert answer.HasField('chunk')
    assert b'subject' not in answer.SerializeToString()


@pytest.mark.parametrize(
    'chunk',
    [
        {'values': [0, 0, 0]},
        {'values': [0, math.nan]},
        {'values': [math.inf, 0], 'done': True},
        {'values': [0, 0] * (MAX_CHUNK_STEPS + 1)},
        {'values': []},
        {'mode': 7},
        {'call': 999},
    ],
    ids=['shape', 'nan', 'inf', 'long', 'empty', 'mode', 'call'],
)
def test_a_bad_chunk_is_the_policys_fault(lab, chunk):
    _, _, rollout, policy = running(lab)
    assert exchange(rollout, policy, values=[0, 0] * MAX_CHUNK_STEPS) == 'chunk'
    assert exchange(rollout, policy, values=[], done=True) == 'chunk'
    assert exchange(rollout, policy, **chunk) == 'REASON_POLICY_FAULT'
    assert lab.record()['cause'] == 'bad_reply'
    assert policy.read().end.fault == lab.record()['words'] != ''


def test_a_message_past_the_size_limit_is_the_policys_fault(lab):
    _, _, rollout, policy = running(lab)
    rollout.observe()
    policy.read()
    policy.say(failure={'message': 'x' * MAX_MESSAGE_BYTES})
    assert rollout.hear() == 'REASON_POLICY_FAULT'


FAULTS = {
    'crash': lambda policy: policy.say(failure={'message': 'subject ran out of memory'}),
    'disconnect': lambda policy: policy.close(),
    'bad_reply': lambda policy: policy.say(chunk={'call': 1, 'values': [0, 0]}),
}


@pytest.mark.parametrize('cause', FAULTS)
def test_a_fault_is_pushed_while_the_site_executes_a_chunk(lab, cause, caplog, capfd):
    _, _, rollout, policy = running(lab)
    assert exchange(rollout, policy) == 'chunk'
    FAULTS[cause](policy)
    assert rollout.hear() == 'REASON_POLICY_FAULT'
    assert list(rollout.call) == []
    assert not rollout.call.details()
    assert lab.record()['cause'] == cause
    assert ('subject' in lab.record()['words']) == (cause == 'crash')
    assert not caplog.text
    assert 'subject' not in ''.join(capfd.readouterr())


@pytest.mark.parametrize('cause', FAULTS)
def test_a_fault_before_the_first_real_observation_is_the_arenas(lab, cause):
    _, _, rollout, policy = running(lab)
    FAULTS[cause](policy)
    assert rollout.hear() == 'REASON_ARENA_FAULT'
    assert (lab.record()['cause'], lab.record()['calls']) == (cause, 0)


def test_warm_up_shows_nothing_of_the_task_and_its_failure_is_the_arenas(lab):
    policy = lab.start().raw('subject')
    site, side = lab.versus('subject')
    rollout = site.open(side)
    begin = policy.read().begin
    assert begin.robot == lab.robot
    assert begin.pair.key not in str(site.pair)
    policy.say(begun={})
    query = policy.answer(values=[math.nan, 0])
    assert query.instruction == WARM_UP_INSTRUCTION
    assert query.observation.positions == [0.25, 0.5]
    assert rollout.hear() == 'REASON_ARENA_FAULT'


def test_a_late_reply_is_discarded_and_three_in_a_row_are_a_hang(lab):
    site, _, rollout, policy = running(lab, call_deadline=0.75)
    demand = site.watch()
    assert next(demand).pairs == 1
    assert rollout.ask().late.call == rollout.calls
    policy.answer(values=[9, 9, 9])
    rollout.observe()
    policy.answer(values=[1, 1])
    assert rollout.read().chunk.values == [1, 1]
    assert [rollout.turn() for _ in range(3)] == ['late', 'late', 'REASON_POLICY_FAULT']
    record = lab.record()
    assert (record['cause'], record['calls'], record['late_calls']) == ('hang', 5, 4)
    assert next(demand).pairs == 0
    policy.say(ended={})
    assert next(demand).pairs == 1


def test_total_waiting_is_capped(lab):
    _, _, rollout, _ = running(lab, call_deadline=0.5, wait_cap=0.7)
    assert [rollout.turn(), rollout.turn()] == ['late', 'REASON_BUDGET']
    assert lab.record()['cause'] == 'wait_spent'


@pytest.mark.parametrize(('agent', 'last'), [(True, 'REASON_BUDGET'), (False, 'chunk')])
def test_only_an_agent_is_held_to_30_calls(lab, agent, last):
    lab.start().serve('subject', agent=agent)
    site, side = lab.versus('subject')
    rollout = site.open(side).ready()
    assert [rollout.turn() for _ in range(31)] == ['chunk'] * 30 + [last]


def test_the_budget_of_the_draw_outlasts_a_change_of_settings(lab):
    lab.start(call_deadline=50).serve('subject')
    site, side = lab.versus('subject')
    lab.arena.close()
    lab.start(call_deadline=5)
    assert site.open(side).read().ready.call_deadline == 50


def test_an_offline_policy_is_waited_for_and_then_given_up(lab):
    policy = lab.start(offline_wait=0.1).raw('subject')
    site, side = lab.versus('subject')
    policy.close()
    lab.until(lambda: lab.arena.status().policies == 1)
    assert site.open(side).hear() == 'REASON_ARENA_FAULT'
    assert lab.record()['cause'] == 'offline'
    lab.arena.close()
    lab.start()
    rollout = site.open(side)
    lab.until(lambda: lab.arena.status().rollouts)
    lab.serve('subject')
    assert rollout.hear() == 'ready'


def test_a_warm_up_that_never_ends_is_given_up_and_not_drawn_again(lab, refusal):
    lab.start(load_deadline=0.5).raw('subject')
    site, side = lab.versus('subject')
    assert site.open(side).hear() == 'REASON_ARENA_FAULT'
    assert lab.record()['cause'] == 'load_timeout'
    site.close_pair()
    assert refusal(site.claim)[0] == 'FAILED_PRECONDITION'


@pytest.mark.parametrize('calls', [3, 1], ids=['hang', 'stopped'])
def test_a_hung_slot_is_waited_for_no_longer_than_an_offline_one(lab, calls):
    site, side, rollout, _ = running(lab, call_deadline=0.05, offline_wait=0.05)
    for _ in range(calls):
        rollout.turn()
    rollout.close()
    lab.record()
    assert site.open(side).hear() == 'REASON_ARENA_FAULT'
    assert lab.until(lambda: lab.rows('select cause from rollouts')[1:]) == [{'cause': 'offline'}]


def test_a_slot_is_free_only_once_the_end_is_acknowledged(lab, monkeypatch):
    monkeypatch.setattr(slots, 'END_GRACE', 0.05)
    site, side, rollout, policy = running(lab, offline_wait=0.01)
    rollout.close()
    assert policy.read().HasField('end')
    again = site.open(side)
    lab.until(lambda: lab.arena.status().policies == 1 and lab.arena.status().rollouts)
    policy.say(chunk={'call': 3, 'values': [0, 0]})  # of the old episode, and harmless
    policy.say(ended={})
    policy.warm_up()
    assert exchange(again.ready(), policy) == 'chunk'


def test_sites_queue_for_a_slot_and_replicas_run_side_by_side(lab):
    lab.start().serve('subject')
    first, side = lab.versus('subject')
    rollouts = [first.open(side).ready()]
    for name in ('second', 'third'):
        site = lab.site(name)
        site.claim()
        rollouts.append(site.open(site.side_of('subject')))
        lab.until(lambda: lab.arena.status().rollouts == len(rollouts))
    lab.serve('subject', replica=True)
    assert [rollouts[1].ready().turn(), rollouts[0].turn()] == ['chunk', 'chunk']
    rollouts[0].close()
    assert rollouts[2].ready().turn() == 'chunk'


def test_a_new_open_replaces_the_old_stream(lab):
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    old = site.open(side).ready()
    assert site.open(side).ready().turn() == 'chunk'
    assert old.hear() == 'REASON_ARENA_FAULT'
    assert lab.record()['cause'] == 'replaced'


def test_a_silent_site_loses_the_slot(lab, monkeypatch):
    monkeypatch.setattr(rollout_module, 'SITE_SILENCE', 0.05)
    _, _, rollout, policy = running(lab)
    assert rollout.hear() == 'REASON_ARENA_FAULT'
    assert policy.read() == policy_pb2.ToPolicy(end={})


@pytest.mark.parametrize('report', ['attempt', 'closure'])
def test_a_report_frees_the_slot_of_a_stream_that_lingers(lab, report):
    site, side, rollout, policy = running(lab)
    site.attempt(side, 'site_fault')  # an earlier attempt, delivered late
    assert exchange(rollout, policy) == 'chunk'
    site.attempt(side) if report == 'attempt' else site.close_pair()
    assert policy.read().HasField('end')


def test_a_ticket_runs_only_an_unfinished_side_of_an_open_pair(lab, refusal):
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    assert refusal(site.open(side, ticket='0' * 32).read)[0] == 'NOT_FOUND'
    site.attempt(side, 'outside_stop')
    site.open(side).ready()
    site.attempt(side, 'policy_fault')
    assert refusal(site.open(side).read)[0] == 'FAILED_PRECONDITION'
    site.close_pair()
    assert refusal(site.open('B' if side == 'A' else 'A').read)[0] == 'NOT_FOUND'


def test_a_bad_robot_is_refused_in_the_same_words_on_both_sides(lab, refusal):
    lab.start().raw('subject', cameras=['front'])
    site, _ = lab.versus('subject')
    for change in (
        lambda robot: robot.ClearField('cameras'),
        lambda robot: robot.ClearField('joints'),
        lambda robot: setattr(robot, 'embodiment', 'droid'),
        lambda robot: setattr(robot.cameras[0], 'width', 100_000),
    ):
        robot = robot_pb2.Robot.FromString(lab.robot.SerializeToString())
        change(robot)
        a, b = (refusal(site.open(side, robot=robot).read) for side in 'AB')
        assert a == b
        assert a[0] == 'INVALID_ARGUMENT'


@pytest.mark.parametrize(
    'mistake',
    [
        {'positions': [0]},
        {'positions': [0, math.nan]},
        {'images': []},
        {'images': [{'camera': 'front', 'jpeg': b'not a picture'}]},
    ],
    ids=['joints', 'nan', 'camera', 'jpeg'],
)
def test_a_bad_observation_is_not_the_policys_fault(lab, refusal, mistake):
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    assert refusal(site.open(side).ready().ask, **mistake)[0] == 'INVALID_ARGUMENT'
    assert lab.record()['cause'] == 'site_error'


def test_an_observation_out_of_turn_is_refused(lab, refusal):
    _, _, rollout, _ = running(lab)
    rollout.observe()
    assert refusal(rollout.ask)[0] == 'INVALID_ARGUMENT'


def test_shutdown_is_never_the_policys_fault(lab, monkeypatch):
    monkeypatch.setattr(rollout_module, 'DISCONNECT_GRACE', 60)
    _, _, rollout, policy = running(lab)
    assert exchange(rollout, policy) == 'chunk'
    policy.close()  # the same Ctrl-C, a moment sooner
    lab.until(lambda: lab.arena.status().policies == 1)
    lab.arena.close()
    assert rollout.hear() == 'REASON_ARENA_FAULT'
    assert lab.record()['cause'] == 'shutdown'


def test_an_error_in_the_arena_is_told_without_its_text(lab, monkeypatch, caplog, refusal):
    def fail(*_):
        raise KeyError('subject')

    site, side, rollout, policy = running(lab)
    monkeypatch.setattr(validation, 'checked_chunk', fail)
    assert exchange(rollout, policy) == 'REASON_ARENA_FAULT'
    monkeypatch.setattr(validation, 'checked_robot', fail)
    assert refusal(site.open(side).read) == ('INTERNAL', 'the arena failed')
    assert caplog.text.count('KeyError') == 2
    assert 'subject' not in caplog.text
