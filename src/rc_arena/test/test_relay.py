import math

import numpy as np
import pytest
from click.testing import CliRunner

from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.store import snapshot
from rc_arena.relay import session as rollout_module
from rc_arena.relay import slots, validation
from rc_arena.results.incidents import find_incidents
from rc_arena.trials import tickets
from rc_cli.main import main
from rc_core.proto.v1 import policy_pb2, robot_pb2
from rc_core.wire import MAX_CHUNK_STEPS, MAX_MESSAGE_BYTES, WARM_UP_INSTRUCTION, encode_frame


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
    assert exchange(rollout, policy, **chunk) == 'policy_fault'
    assert lab.record()['cause'] == 'bad_reply'
    assert policy.read().end.fault == lab.record()['words'] != ''


def test_a_message_past_the_size_limit_is_the_policys_fault(lab):
    _, _, rollout, policy = running(lab)
    rollout.observe()
    policy.read()
    policy.say(failure={'message': 'x' * MAX_MESSAGE_BYTES})
    assert rollout.hear() == 'policy_fault'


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
    assert rollout.hear() == 'policy_fault'
    assert list(rollout.call) == []
    assert not rollout.call.details()
    assert lab.record()['cause'] == cause
    assert ('subject' in lab.record()['words']) == (cause == 'crash')
    assert not caplog.text
    assert 'subject' not in ''.join(capfd.readouterr())


@pytest.mark.parametrize('cause', FAULTS)
def test_a_policy_that_fails_once_it_knows_the_timeout_loses(lab, cause):
    policy = lab.start().raw('subject')
    site, side = lab.versus('subject')
    rollout = site.open(side)
    policy.begin()
    policy.answer()
    policy.answer()
    assert policy.read().begin.max_steps == 800
    FAULTS[cause](policy)
    assert rollout.hear() == 'policy_fault'
    assert (lab.record()['cause'], lab.record()['calls']) == (cause, 0)


def test_a_single_lab_may_restart_its_bridge_before_start(lab):
    _, _, rollout, policy = running(lab)
    policy.close()
    assert rollout.hear() == 'arena_fault'


def test_a_policy_that_has_said_it_is_done_may_go(lab):
    _, _, rollout, policy = running(lab)
    assert exchange(rollout, policy, done=True) == 'chunk'
    FAULTS['crash'](policy)
    policy.close()
    lab.until(lambda: lab.arena.status().policies == 1)
    rollout.close()
    assert (lab.record()['cause'], lab.record()['ending']) == ('site_closed', None)


@pytest.mark.parametrize('told', ['site_fault', 'nothing'])
def test_a_side_that_the_relay_saw_fail_is_not_run_again(lab, told):
    site, side, rollout, policy = running(lab)
    rollout.observe()
    policy.read()
    FAULTS['crash'](policy)
    assert rollout.hear() == 'policy_fault'
    if told != 'nothing':
        site.attempt(side, told, id=rollout.id, calls=1)
    lab.arena.close()
    lab.start()
    again = site.open(side)
    assert again.hear() == 'policy_fault'
    site.attempt(side, 'policy_fault', id=again.id)
    site.score(side, 0.25)


@pytest.mark.parametrize(('values', 'progress'), [([0.9, 0.9], 1), ([0.1, 0], 0)])
def test_a_failure_that_the_relay_saw_outranks_the_sites_success(lab, values, progress):
    site, side, rollout, policy = running(lab)
    assert exchange(rollout, policy, values=values) == 'chunk'
    FAULTS['crash'](policy)
    assert rollout.hear() == 'policy_fault'
    for each in 'AB':
        site.attempt(each, **{'id': rollout.id} if each == side else {})
        site.score(each, 1)
    site.close_pair('complete', 'tie')
    site.close_pair('complete', 'tie')
    with snapshot(lab.ledger) as ledger:
        (trial,) = read_ended(ledger)
        (incidents,) = find_incidents([trial], read_rollouts(ledger))
    scores = {each.policy: (each.progress, each.success) for each in trial.sides}
    assert scores == {'subject': (progress, False), 'rival': (1, True)}
    assert len(trial.corrections) == 1
    assert incidents.sides['AB'.index(side)].unrelayed


@pytest.mark.parametrize('reported', [True, False])
def test_a_side_runs_three_times_at_most_whatever_its_site_reports(lab, refusal, reported):
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    for _ in range(4):  # the policy has seen nothing in these
        site.open(side).ready()
    for _ in range(3):
        assert site.open(side).ready().turn() == 'chunk'
        if reported:
            site.attempt(side, 'outside_stop')
    assert 'cut short 3 times' in refusal(site.open(side).read)[1]
    if reported:
        assert 'cut short 3 times' in refusal(site.attempt, side)[1]
    site.close_pair('void')


@pytest.mark.parametrize('reported', [True, False])
def test_compare_knows_of_reruns_whether_or_not_the_site_reports_them(lab, reported):
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    for _ in range(12):
        site.claim()
        side = site.side_of('subject')
        if reported:
            site.attempt(side, 'outside_stop', steps=50)
        else:
            for _ in range(2):
                site.open(side).ready().turn()
        site.complete('subject')
    site.claim()
    site.attempt('A')
    site.close_pair('abandoned')
    site.claim()
    site.close_pair('abandoned')
    told = CliRunner().invoke(main, ['compare', str(lab.ledger), 'subject', 'rival']).output
    told = ' '.join(told.split())
    assert 'No winner yet' in told
    assert 'subject in 12 trials, rival in 0. Trials dropped after a side had started: 1.' in told


def test_a_side_cannot_be_opened_without_end(lab, refusal, monkeypatch):
    monkeypatch.setattr(tickets, 'MAX_OPENINGS', 4)
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    for _ in range(4):
        site.open(side).ready()
    assert 'opened 4 times' in refusal(site.open(side).read)[1]
    site.attempt(side, 'site_fault')
    site.close_pair('void')


def crash_on_another_robot(lab, calls):
    """Run side A, and then open side B as a robot on which its policy crashes."""
    lab.start()
    policies = {name: lab.raw(name) for name in ('one', 'two')}
    site = lab.site()
    site.claim()
    first, second = (policies[name] for name in site.policies())
    rollout = site.open('A')
    first.warm_up()
    assert exchange(rollout.ready(), first) == 'chunk'
    site.attempt('A', id=rollout.id)
    other = robot_pb2.Robot.FromString(lab.robot.SerializeToString())
    other.joints[0].upper = 0.9
    rollout = site.open('B', robot=other)
    if calls:
        second.warm_up()
        rollout.ready().observe()
    second.read()
    FAULTS['crash'](second)
    assert rollout.hear() == 'site_fault'
    return site, rollout


def test_a_success_on_a_rollout_that_the_relay_ended_is_flagged(lab):
    site, rollout = crash_on_another_robot(lab, calls=1)
    site.attempt('B', id=rollout.id)
    for side in 'AB':
        site.score(side, 1)
    site.close_pair('complete', 'B')
    with snapshot(lab.ledger) as ledger:
        (trial,) = find_incidents(read_ended(ledger), read_rollouts(ledger))
    assert [side.unrelayed for side in trial.sides] == [False, True]


def test_a_policy_is_not_blamed_for_failing_on_another_robot_than_side_as(lab):
    site, _ = crash_on_another_robot(lab, calls=0)
    site.close_pair('abandoned')
    with snapshot(lab.ledger) as ledger:
        (trial,) = find_incidents(read_ended(ledger), read_rollouts(ledger))
    assert trial.dropped
    assert not any(side.absent for side in trial.sides)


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
    assert rollout.hear() == 'arena_fault'


def test_a_late_reply_is_discarded_and_three_in_a_row_are_a_hang(lab):
    site, _, rollout, policy = running(lab, call_deadline=0.75)
    demand = site.watch()
    assert next(demand).pairs == 1
    assert rollout.ask().late.call == rollout.calls
    policy.answer(values=[9, 9, 9])
    rollout.observe()
    policy.answer(values=[1, 1])
    assert rollout.read().chunk.values == [1, 1]
    assert [rollout.turn() for _ in range(3)] == ['late', 'late', 'policy_fault']
    record = lab.record()
    assert (record['cause'], record['calls'], record['late_calls']) == ('hang', 5, 4)
    assert next(demand).pairs == 0
    policy.say(ended={})
    assert next(demand).pairs == 1


def test_total_waiting_is_capped(lab):
    _, _, rollout, _ = running(lab, call_deadline=0.5, wait_cap=0.7)
    assert [rollout.turn(), rollout.turn()] == ['late', 'budget']
    assert lab.record()['cause'] == 'wait_spent'


@pytest.mark.parametrize(('agent', 'last'), [(True, 'budget'), (False, 'chunk')])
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
    assert site.open(side).hear() == 'arena_fault'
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
    assert site.open(side).hear() == 'arena_fault'
    assert lab.record()['cause'] == 'load_timeout'
    site.close_pair()
    assert refusal(site.claim)[0] == 'FAILED_PRECONDITION'


@pytest.mark.parametrize('calls', [3, 1], ids=['hang', 'stopped'])
def test_a_hung_slot_is_waited_for_no_longer_than_an_offline_one(lab, calls):
    _, _, rollout, _ = running(lab, call_deadline=0.05, offline_wait=0.05)
    other = lab.site('other')
    other.claim()
    for _ in range(calls):
        rollout.turn()
    rollout.close()
    lab.record()
    assert other.open(other.side_of('subject')).hear() == 'arena_fault'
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
    assert old.hear() == 'site_fault'
    assert lab.record()['cause'] == 'replaced'


def test_a_silent_site_loses_the_slot(lab, monkeypatch):
    monkeypatch.setattr(rollout_module, 'SITE_SILENCE', 0.05)
    _, _, rollout, policy = running(lab)
    assert rollout.hear() == 'site_fault'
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
        lambda robot: setattr(robot, 'control_rate', 1e308),
    ):
        robot = robot_pb2.Robot.FromString(lab.robot.SerializeToString())
        change(robot)
        a, b = (refusal(site.open(side, robot=robot).read) for side in 'AB')
        assert a == b
        assert a[0] == 'INVALID_ARGUMENT'


@pytest.mark.parametrize('step', ['check_size', 'decode_frame', 'warm_up_frame'])
def test_an_unforeseen_error_on_what_a_site_sent_is_the_sites(lab, refusal, monkeypatch, step):
    def fail(*_):
        raise OverflowError

    site, side, rollout, policy = running(lab)
    monkeypatch.setattr(validation, '_check_size' if step == 'check_size' else step, fail)
    if step == 'warm_up_frame':
        validation._gradient.cache_clear()
        rollout = site.open(side)
    else:
        rollout.observe()
    if step == 'decode_frame':
        policy.read()
        FAULTS['crash'](policy)
    assert refusal(rollout.read)[0] == 'INVALID_ARGUMENT'
    lab.until(lambda: lab.rows("select * from rollouts where cause = 'site_error'"))


def test_a_reading_may_be_well_outside_the_limits_but_not_absurd_within_them(lab, refusal):
    lab.start().serve('subject')
    site, side = lab.versus('subject')
    assert site.open(side).ready().ask(positions=[-3, 3]).HasField('chunk')
    boundless = robot_pb2.Robot.FromString(lab.robot.SerializeToString())
    boundless.joints[0].upper = 1e30
    rollout = site.open(side, robot=boundless).ready()
    assert 'elbow' in refusal(rollout.ask, positions=[1e29, 0])[1]
    boundless.joints[0].home = 1e29
    assert 'home' in refusal(site.open(side, robot=boundless).read)[1]


def oddly_sampled():
    """A JPEG whose header has a rare sampling of the colours, 4:4:1."""
    jpeg = bytearray(encode_frame(np.zeros((24, 32, 3), np.uint8)))
    jpeg[jpeg.index(b'\xff\xc0') + 11] = 0x14
    return bytes(jpeg)


@pytest.mark.parametrize(
    'mistake',
    [
        {'positions': [0]},
        {'positions': [0, math.nan]},
        {'positions': [0.0, 1e30]},
        {'positions': [-5.0, 0.0]},
        {'images': []},
        {'images': [{'camera': 'front', 'jpeg': b'not a picture'}]},
        {'images': [{'camera': 'front', 'jpeg': encode_frame(np.zeros((8, 8, 3), np.uint8))}]},
        {'images': [{'camera': 'front', 'jpeg': oddly_sampled()}]},
    ],
    ids=['joints', 'nan', 'huge', 'far', 'camera', 'jpeg', 'size', 'sampling'],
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
    assert rollout.hear() == 'arena_fault'
    assert lab.record()['cause'] == 'shutdown'


def test_an_error_in_the_arena_is_told_without_its_text(lab, monkeypatch, caplog, refusal):
    def fail(*_):
        raise KeyError('subject')

    site, side, rollout, policy = running(lab)
    monkeypatch.setattr(validation, 'checked_chunk', fail)
    assert exchange(rollout, policy) == 'arena_fault'
    monkeypatch.setattr(validation, 'checked_robot', fail)
    assert refusal(site.open(side).read) == ('INTERNAL', 'the arena failed')
    assert caplog.text.count('KeyError') == 2
    assert 'subject' not in caplog.text
