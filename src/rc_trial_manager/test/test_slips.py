"""Scenes that end early, and slips that are put right, each with restarts on the way."""

from contextlib import closing

import pytest

from harness.trial_rig import SCENE, SITE, Rig
from rc_core.errors import UserError
from rc_core.records import Closure, Ending, Outcome, PreferenceChange, Slip, Strike, Task
from rc_trial_manager.journal import RECENT_TASKS, Journal, OperatorChoices

pytestmark = pytest.mark.quick


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, SCENE)
    yield rig
    rig.journal.close()


def step(rig):
    rig.restart()
    return rig.trial.phase, rig.trial.side


def submit_a_tie_of_a_and_c(rig, preference):
    for side in 'ABCD':
        rig.run_and_score(True, side in 'AC')
    rig.trial.submit(preference, '')
    rig.restart()


def test_a_preference_is_needed_only_among_the_sides_that_share_the_best_score(rig):
    for side in 'ABCD':
        rig.run_and_score(True, side in 'AC')
    with pytest.raises(UserError, match='A, C or tie'):
        rig.trial.submit('', '')
    rig.trial.score('C', 0, False, [True, False])
    rig.trial.submit('', '')
    assert rig.outbox()[-1] == Closure(assignment_id=SCENE.id, outcome=Outcome.COMPLETE)
    assert rig.trial.last.corrections == []


@pytest.mark.parametrize(('finished', 'outcome'), [(1, 'void'), (2, 'complete')])
@pytest.mark.parametrize('end', ['lost', 'cut short'])
def test_a_scene_that_ends_early_keeps_two_finished_sides(rig, finished, outcome, end):
    for _ in range(finished):
        rig.run_and_score(True, True)
    if end == 'cut short':
        notices = [rig.run(Ending.SITE_FAULT) and rig.trial.notice for _ in range(3)]
        assert ['once more' in notice for notice in notices] == [False, True, False]
    rig.restart()
    rig.trial.drop(scene_lost=True, reason='the cup broke')
    assert (rig.outbox()[-1].outcome, rig.trial.phase) == (outcome, 'idle')


def test_a_finish_is_undone_once_and_before_its_score(rig):
    rig.trial.retract(rig.run(Ending.FINISHED), Slip.FINISH)
    assert step(rig) == ('preparing', 'A')
    with pytest.raises(UserError, match='once already'):
        rig.trial.retract(rig.run(Ending.FINISHED), Slip.FINISH)
    rig.trial.score('A', 0, False, [True, False])
    b = rig.run(Ending.FINISHED)
    rig.trial.score('B', 0, False, [True, False])
    with pytest.raises(UserError, match='has been scored'):
        rig.trial.retract(b, Slip.FINISH)
    assert [ticket for ticket, _ in rig.tickets] == list('aab')


def test_a_mark_that_is_taken_back_asks_for_the_score_again_and_a_second_one_stands(rig):
    a = rig.run_and_score(True, True)
    rig.trial.mark_unsafe(a)
    rig.trial.confirm_scene()
    rig.trial.retract(a, Slip.UNSAFE)
    assert not rig.loaded
    assert step(rig) == ('scoring', 'A')
    rig.trial.score('A', 0, True, [True, True])
    rig.trial.mark_unsafe(a)
    with pytest.raises(UserError, match='once already'):
        rig.trial.retract(a, Slip.UNSAFE)
    assert (step(rig), rig.trial.assignment.score('A').progress) == (('preparing', 'B'), 0)


def test_the_side_on_the_table_is_scored_before_a_wrongly_stopped_one_runs_again(rig):
    a = rig.run(Ending.UNSAFE_MOTION)
    rig.start()
    for refused in (
        lambda: rig.trial.retract(a, Slip.UNSAFE),
        lambda: rig.trial.strike(SCENE.id, 'x'),
    ):
        with pytest.raises(UserError, match='the trial is running'):
            refused()
    rig.monitor('budget')
    rig.trial.retract(a, Slip.UNSAFE)
    assert step(rig) == ('scoring', 'B')
    rig.trial.score('B', 0, False, [False, False])
    assert step(rig) == ('preparing', 'A')
    rig.run_and_score(True, True)
    assert step(rig) == ('preparing', 'C')


def test_a_bad_scene_is_struck_after_its_last_side_and_with_a_reason(rig):
    for _ in 'ABCD':
        rig.run_and_score(True, True)
    with pytest.raises(UserError, match='what was wrong'):
        rig.trial.strike(SCENE.id, ' ')
    rig.trial.strike(SCENE.id, 'the wrong cup')
    closure = rig.outbox()[-1]
    assert (closure.outcome, closure.bad_scene, rig.trial.last.submitted) == ('void', True, None)


def test_a_submitted_trial_takes_one_corrected_preference_and_then_a_strike(rig):
    submit_a_tie_of_a_and_c(rig, 'A')
    assert rig.trial.last.corrections == ['C', 'tie']
    rig.trial.correct_preference(SCENE.id, 'C')
    rig.restart()
    assert (rig.trial.last.preference, rig.trial.last.corrections) == ('C', [])
    with pytest.raises(UserError, match='once'):
        rig.trial.correct_preference(SCENE.id, 'tie')
    rig.trial.strike(SCENE.id, 'the wrong cup')
    rig.restart()
    assert (rig.trial.last.submitted, rig.journal.trials_completed()) == (None, 0)
    closure, change, strike = rig.outbox()[-3:]
    assert closure.preference == 'A'
    assert change == PreferenceChange(assignment_id=SCENE.id, preference='C')
    assert strike == Strike(assignment_id=SCENE.id, reason='the wrong cup')


@pytest.mark.parametrize('since', ['the next draw', 'the end of the shift'])
def test_a_submitted_trial_stands_after(rig, since):
    submit_a_tie_of_a_and_c(rig, 'A')
    if since == 'the next draw':
        rig.trial.begin(SCENE.model_copy(update={'id': '3' * 32}))
    else:
        rig.trial.last.on_named()
    for _ in range(2):
        for refused in (rig.trial.correct_preference, rig.trial.strike):
            with pytest.raises(UserError, match='just submitted'):
                refused(SCENE.id, 'C')
        rig.restart()


def test_the_operators_last_answers_outlast_a_restart(rig):
    rig.journal.save_operator_choices(OperatorChoices('Ada', 3))
    rig.restart()
    assert rig.journal.operator_choices() == ('Ada', 3)


def test_a_recent_task_keeps_its_place_and_a_new_one_ousts_the_longest_unused(tmp_path):
    names = [f'task {number}' for number in range(RECENT_TASKS)]
    with closing(Journal(tmp_path)) as journal:
        for number, name in enumerate([*names, names[0], 'new']):
            task = Task(instruction=name, difficulty=1 + (number == RECENT_TASKS))
            journal.begin(SITE, SCENE.model_copy(update={'id': f'{number:032}', 'task': task}), '')
        tasks = journal.recent_tasks()
    assert [task.instruction for task in tasks] == [names[0], 'new', *names[2:]]
    assert tasks[0].difficulty == 2
