import sqlite3
from contextlib import closing

import pytest

from harness.trial_rig import PAIR, SITE, TASK, Rig
from rc_core.errors import UserError
from rc_core.records import (
    MAX_REVISIONS,
    Assignment,
    Attempt,
    Closure,
    Ending,
    Score,
    UnsafeMark,
)
from rc_trial_manager.journal import Journal
from rc_trial_manager.late_stop import LATE_STOP_WINDOW

pytestmark = pytest.mark.quick


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.journal.close()


def test_a_score_can_be_changed_until_the_pair_is_submitted(rig):
    for side in 'AB':
        rig.start()
        if side == 'B':
            with pytest.raises(UserError, match='not the next step'):
                rig.trial.score('A', 0, False, [False, False])
        rig.monitor('budget')
        rig.trial.score(side, 0, True, [True, True])
    rig.trial.score('A', 0, False, [False, True])
    rig.restart()
    assert rig.trial.assignment.score('A').progress == 0.5
    rig.trial.submit('B', '')
    scores = [(r.side, r.revision) for r in rig.outbox() if isinstance(r, Score)]
    assert scores == [('A', 0), ('B', 0), ('A', 1)]


@pytest.mark.parametrize(('sides', 'preference'), [('A', ''), ('ABC', 'C'), ('ABCDEFGH', 'H')])
def test_each_side_runs_in_turn_on_its_own_ticket_and_the_same_scene(tmp_path, sides, preference):
    digits = '12345678'[: len(sides)]
    rig = Rig(tmp_path, Assignment(id=PAIR.id, task=TASK, tickets=[d * 32 for d in digits]))
    with closing(rig.journal):
        for side in sides:
            assert (rig.trial.phase, rig.trial.side) == ('preparing', side)
            rig.run(Ending.DONE)
            rig.trial.score(side, 0, False, [True, False])
        rig.trial.submit(preference, '')
        assert rig.tickets == [(digit, 0x11111111) for digit in digits]
        assert (rig.outbox()[-1].preference, rig.trial.notice) == (
            preference,
            'The trial is saved.',
        )


def test_an_operator_keeps_one_pseudonym_that_another_site_does_not_share(rig, tmp_path):
    pseudonym = rig.journal.pseudonym('Night Shift')
    rig.restart()
    assert rig.journal.pseudonym(' night  shift ') == pseudonym != rig.journal.pseudonym('Day')
    with closing(Journal(tmp_path / 'other')) as other:
        assert other.pseudonym('Night Shift') != pseudonym


def test_a_pair_survives_a_restart_between_any_two_steps(rig):
    for side, met in (('A', [True, True]), ('B', [False, True])):
        rig.restart()
        rig.start()
        rig.monitor('budget')
        rig.restart()
        assert (rig.trial.phase, rig.trial.side) == ('scoring', side)
        rig.trial.score(side, 0.0, all(met), met)
    rig.restart()
    rig.trial.submit('A', 'clean')
    rig.restart()

    assert rig.trial.phase == 'idle'
    assert rig.tickets == [('a', 0x11111111), ('b', 0x11111111)]
    reports = rig.outbox()
    assert [type(report) for report in reports] == [Attempt, Score, Attempt, Score, Closure]
    assert (reports[1].progress, reports[3].progress, reports[4].preference) == (1.0, 0.5, 'A')


@pytest.mark.parametrize(
    ('first', 'cause', 'ending', 'phase'),
    [
        (Ending.FINISHED, 'disarmed', Ending.FINISHED, 'scoring'),
        (Ending.FINISHED, 'fault', Ending.SITE_FAULT, 'preparing'),
        (Ending.DONE, 'fault', Ending.DONE, 'scoring'),
        (Ending.FINISHED, 'collision', Ending.COLLISION, 'preparing'),
        (Ending.FINISHED, 'bad_chunk', Ending.POLICY_FAULT, 'scoring'),
        (Ending.POLICY_FAULT, 'fault', Ending.POLICY_FAULT, 'scoring'),
        (Ending.POLICY_FAULT, 'stopped', Ending.POLICY_FAULT, 'explaining'),
        (Ending.ARENA_FAULT, 'budget', Ending.BUDGET, 'scoring'),
        (Ending.ARENA_FAULT, 'disarmed', Ending.ARENA_FAULT, 'preparing'),
    ],
)
def test_blame_when_two_things_end_a_rollout_with_a_restart_between(
    rig, first, cause, ending, phase
):
    rig.start()
    rig.trial.runner.on_ending(rig.id, first, '')
    assert rig.disarmed == [rig.id]
    rig.restart()
    rig.monitor(cause)
    assert (rig.outbox()[0].ending, rig.trial.phase) == (ending, phase)


def test_a_restart_cannot_turn_a_stop_into_a_rerun(rig):
    rig.start()
    rig.restart()
    rig.monitor('stopped')
    rig.restart()
    rig.time += 100
    rig.trial.check_deadlines()
    assert rig.trial.phase == 'explaining'
    rig.trial.explain_stop(unsafe_motion=True)
    attempt, score = rig.outbox()
    assert (attempt.ending, attempt.steps, score.progress) == (Ending.UNSAFE_MOTION, 7, 0)


def test_finish_cannot_turn_a_fault_into_a_result(rig):
    rig.start()
    rig.trial.runner.on_ending(rig.id, Ending.ARENA_FAULT, '')
    rig.trial.finish()
    rig.monitor('disarmed')
    assert rig.outbox()[0].ending is Ending.ARENA_FAULT


def test_three_faults_before_any_motion_void_the_pair(rig):
    for _ in range(3):
        rig.start()
        rig.time += 4
        rig.trial.check_deadlines()
    *attempts, closure = rig.outbox()
    assert [attempt.ending for attempt in attempts] == [Ending.SITE_FAULT] * 3
    assert (closure.outcome, rig.trial.phase) == ('void', 'idle')
    assert {ticket for ticket, _ in rig.tickets} == {'a'}


def test_a_monitor_armed_for_no_running_rollout_is_disarmed(rig):
    rig.trial.confirm_scene()
    rig.monitor('')
    assert rig.disarmed == [rig.id]


def test_commands_out_of_turn_and_wrong_scores_change_nothing(rig):
    trial = rig.trial
    rig.start()
    rig.monitor('budget')
    for refused, why in (
        (trial.start, 'not the next step'),
        (trial.confirm_scene, 'not the next step'),
        (lambda: trial.drop(True, ''), 'not the next step'),
        (lambda: trial.submit('A', ''), 'not the next step'),
        (lambda: trial.score('B', 0, False, [True, True]), 'has not finished'),
        (lambda: trial.score('A', 1, True, [True, False]), 'full progress'),
        (lambda: trial.score('A', 1, False, [True]), '2 conditions'),
        (lambda: trial.score('A', float('nan'), False, []), 'finite'),
    ):
        with pytest.raises(UserError, match=why):
            refused()
    assert (trial.phase, len(rig.outbox())) == ('scoring', 1)


def test_a_simulated_pair_cannot_be_finished_on_a_real_robot(rig):
    with pytest.raises(UserError, match='open trial of the simulated'):
        rig.restart(SITE.model_copy(update={'simulated': False}))


def test_two_sites_cannot_share_a_journal(rig):
    with pytest.raises(UserError, match='already running'):
        Journal(rig.folder)


def test_a_journal_from_a_later_release_is_refused(rig):
    rig.journal.close()
    with closing(sqlite3.connect(rig.folder / 'journal.db')) as db, db:
        db.execute("update _sqlite_migrations set name = 'v99' where name = 'v1'")
    with pytest.raises(UserError, match='newer'):
        Journal(rig.folder)


@pytest.mark.parametrize(('unsafe', 'ending'), [(True, 'unsafe_motion'), (False, 'finished')])
def test_a_stop_while_braking_after_finish_can_condemn_the_side_but_not_rerun_it(
    rig, unsafe, ending
):
    rig.start()
    rig.trial.finish()
    rig.monitor('stopped')
    rig.trial.explain_stop(unsafe)
    assert rig.outbox()[0].ending == ending


def test_finish_is_refused_once_the_monitor_has_gone_silent(rig):
    rig.start()
    rig.time += 1
    with pytest.raises(UserError, match='silent'):
        rig.trial.finish()


def test_a_break_before_start_costs_no_attempt(rig):
    rig.trial.confirm_scene()
    for _ in range(600):
        rig.time += 1
        rig.trial.runner.on_bridge(rig.id, 0, ready=True)
        rig.trial.check_deadlines()
    assert (rig.trial.phase, rig.outbox()) == ('preparing', [])


def test_an_ending_that_cannot_be_written_is_kept_until_it_can(rig):
    rig.start()
    rig.journal._db.execute('pragma query_only = on')
    rig.monitor('collision')
    rig.time += 10
    rig.trial.check_deadlines()
    assert 'cannot be written' in rig.trial.notice
    rig.journal._db.execute('pragma query_only = off')
    rig.trial.check_deadlines()
    attempt, score = rig.outbox()
    assert (attempt.ending, score.progress) == (Ending.COLLISION, 0)


@pytest.mark.parametrize('ending', [e for e in Ending if e.verdict.value != 'zero'])
def test_a_mark_fails_the_side_once_however_it_ended(rig, ending):
    rollout = rig.run(ending)
    rig.restart()
    rig.trial.mark_unsafe(rollout)
    rig.restart()
    with pytest.raises(UserError, match='already counts'):
        rig.trial.mark_unsafe(rollout)
    with pytest.raises(UserError, match='progress is zero'):
        rig.trial.score('A', 0, False, [True, False])
    attempt, mark, score = rig.outbox()
    assert (attempt.ending, mark.rollout_id, score.progress) == (ending, rollout, 0)
    assert (rig.trial.phase, rig.trial.side) == ('preparing', 'B')


def test_a_mark_outweighs_the_score_of_a_later_rerun_even_at_the_last_revision(rig):
    first = rig.run(Ending.SITE_FAULT)
    rig.run(Ending.DONE)
    for _ in range(MAX_REVISIONS):
        rig.trial.score('A', 1, True, [True, True])
    with pytest.raises(UserError, match='at most'):
        rig.trial.score('A', 1, True, [True, True])
    rig.run(Ending.DONE)
    rig.trial.score('B', 1, True, [True, True])
    rig.trial.mark_unsafe(first)
    assert rig.trial.assignment.standing('A').id == first
    rig.trial.submit('B', '')
    *_, mark, score, _ = rig.outbox()
    assert (mark.rollout_id, score.side, score.progress, score.success) == (first, 'A', 0, False)
    with pytest.raises(UserError, match='no trial is open'):
        rig.trial.mark_unsafe(rig.id)


@pytest.mark.parametrize('ending', [Ending.UNSAFE_MOTION, Ending.COLLISION, Ending.DONE])
@pytest.mark.parametrize(('unsafe', 'allowed'), [('A', 'B'), ('A', 'tie'), ('B', 'A')])
def test_an_unsafe_side_cannot_be_preferred_to_a_safe_one(rig, ending, unsafe, allowed):
    for side in 'AB':
        rig.run(ending if side == unsafe else Ending.POLICY_FAULT)
        if rig.trial.phase == 'scoring':
            rig.trial.score(side, 0, False, [False, False])
    if ending is Ending.DONE:
        rig.trial.mark_unsafe(rig.trial.assignment.standing(unsafe).id)
    with pytest.raises(UserError, match=f'side {unsafe} .* cannot be preferred'):
        rig.trial.submit(unsafe, '')
    rig.trial.submit(allowed, '')
    assert [r.preference for r in rig.outbox() if isinstance(r, Closure)] == [allowed]


def test_either_of_two_unsafe_sides_can_be_preferred(rig):
    rig.run(Ending.COLLISION)
    rig.run(Ending.UNSAFE_MOTION)
    rig.trial.submit('A', '')
    assert rig.outbox()[-1].preference == 'A'


def test_a_mark_lets_go_of_its_own_sides_rerun_and_of_no_other(rig):
    a = rig.run(Ending.DONE)
    rig.trial.score('A', 1, True, [True, True])
    b = rig.run(Ending.SITE_FAULT)
    rig.trial.confirm_scene()
    rig.trial.mark_unsafe(a)
    assert (rig.trial.phase, rig.loaded) == ('loading', True)
    rig.trial.mark_unsafe(b)
    assert (rig.trial.phase, rig.loaded) == ('comparing', False)


def test_a_mark_is_refused_for_what_never_moved_and_while_the_robot_may_move(rig):
    rig.trial.confirm_scene()
    rig.trial.runner.on_ending(rig.id, Ending.ARENA_FAULT, '')
    for rollout, why in ((rig.id, 'never started'), ('nonsense', 'no rollout')):
        with pytest.raises(UserError, match=why):
            rig.trial.mark_unsafe(rollout)
    first = rig.run(Ending.SITE_FAULT)
    rig.start()
    with pytest.raises(UserError, match='press Stop'):
        rig.trial.mark_unsafe(first)
    assert [type(report) for report in rig.outbox()] == [Attempt, Attempt]


@pytest.mark.parametrize('unsafe', [True, False])
def test_the_third_rerun_ending_waits_for_the_operators_word(rig, unsafe):
    for _ in range(3):
        last = rig.run(Ending.SITE_FAULT)
    rig.restart()
    rig.trial.check_deadlines()
    with pytest.raises(UserError, match='the trial is voiding'):
        rig.trial.confirm_scene()
    if unsafe:
        rig.trial.mark_unsafe(last)
        assert (rig.trial.side, rig.trial.assignment.score('A').progress) == ('B', 0)
    else:
        rig.trial.drop(scene_lost=False, reason='')
        assert rig.outbox()[-1].outcome == 'void'


@pytest.mark.parametrize('ending', [Ending.DONE, Ending.POLICY_FAULT, Ending.SITE_FAULT])
@pytest.mark.parametrize('while_braking', [True, False])
@pytest.mark.parametrize('unsafe', [True, False])
def test_a_late_stop_asks_once_and_keeps_the_first_ending(rig, ending, while_braking, unsafe):
    rig.start()
    rig.trial.runner.on_ending(rig.id, ending, '')
    if while_braking:
        rig.trial.runner.on_stop()
    rig.monitor('disarmed')
    if not while_braking:
        rig.time += LATE_STOP_WINDOW
        rig.trial.runner.on_stop()
    rig.restart()
    assert (rig.trial.phase, rig.trial.late_stop.id) == ('explaining', rig.id)
    assert rig.journal.open_trial().rollout is None
    rig.trial.explain_stop(unsafe)
    rig.trial.runner.on_stop()
    rig.restart()
    assert rig.trial.phase != 'explaining'
    attempt, *rest = rig.outbox()
    assert attempt.ending is ending
    assert [type(report) for report in rest] == ([UnsafeMark, Score] if unsafe else [])


@pytest.mark.parametrize('since', ['a long time', 'homing', 'an answer'])
def test_a_stop_that_is_not_for_the_last_rollout_asks_nothing(rig, since):
    if since == 'an answer':
        rig.start()
        rig.monitor('stopped')
        rig.trial.explain_stop(unsafe_motion=False)
    else:
        rig.run(Ending.SITE_FAULT)
    if since == 'homing':
        rig.trial.runner.on_slow_move()
    if since == 'a long time':
        rig.time += LATE_STOP_WINDOW + 0.1
    rig.trial.runner.on_stop()
    assert rig.trial.phase == 'preparing'


def test_every_rollout_of_a_trial_has_the_same_surface(rig):
    rig.trial.runner.on_surface(0.12)
    rig.run(Ending.DONE)
    rig.trial.score('A', 1, True, [True, True])
    rig.restart()
    for height in (None, 0.121):
        rig.trial.runner.on_surface(height)
        with pytest.raises(UserError, match=r'12\.0 cm'):
            rig.trial.confirm_scene()
    rig.trial.runner.on_surface(0.12)
    rig.trial.confirm_scene()
    rig.trial.runner.on_bridge(rig.id, 0, ready=True)
    rig.trial.runner.on_surface(0.0)
    with pytest.raises(UserError, match='same height'):
        rig.trial.start()
    rig.trial.runner.on_surface(0.12)
    rig.trial.start()
    rig.trial.runner.on_surface(0.0)
    assert rig.disarmed[-1] == rig.id
    rig.monitor('disarmed')
    first, _, second = rig.outbox()
    assert (first.surface_height, second.ending) == (0.12, Ending.SITE_FAULT)


def test_a_journal_that_was_lost_gets_marks_back_in_an_order_that_can_be_sent_again(rig, tmp_path):
    a = rig.run(Ending.DONE)
    rig.trial.score('A', 1, True, [True, True])
    rig.trial.mark_unsafe(rig.run(Ending.SITE_FAULT))
    rig.trial.mark_unsafe(a)
    held = rig.trial.assignment
    rig.journal.close()
    rig.journal = Journal(tmp_path / 'new')
    rig.journal.begin(SITE, held, '')
    assert rig.journal.open_trial().assignment.marks == held.marks
    rig.journal.send_again([held.id])
    restored, fields = PAIR, {Attempt: 'attempts', UnsafeMark: 'marks', Score: 'scores'}
    for report in rig.outbox()[1:]:
        restored.check(report)
        field = fields[type(report)]
        restored = restored.model_copy(update={field: (*getattr(restored, field), report)})
    assert set(restored.reports) == set(held.reports)
