import pytest

from rc_msgs.msg import SideScore, SubmittedTrial

pytestmark = pytest.mark.quick

SCORES = [SideScore(side=side, progress=0.5) for side in 'ABC']


def test_a_finish_and_an_unsafe_are_taken_back_and_the_rerun_is_scored_afresh(operator, peer):
    peer.enter('scoring', side='B', scores=SCORES[:1])
    operator.sees('step_title', 'Score B')
    operator.hit('6', '0')
    assert not any(map(operator.shows, ('undo', 'retract', 'strike')))
    peer.trial.rollouts[0].can_retract = peer.trial.rollouts[1].can_undo_finish = True
    operator.until(lambda: operator.shows('undo') and operator.shows('retract'))
    for key, command, side in (('Ctrl+K', 'retract_unsafe', 'A'), ('Ctrl+Z', 'undo_finish', 'B')):
        operator.hit(key)
        assert not operator.hurries()
        operator.hit('1')
        operator.sees('next', f'Side {side}')
        sent, request = operator.enter()
        assert (sent, request.rollout_id) == (command, side.lower() * 32)
        operator.sees('progress', '60')
    for phase, title in (('running', 'B is running'), ('scoring', 'Score B')):
        peer.enter(phase, side='B', scores=SCORES[:1])
        operator.sees('step_title', title)
    assert operator['progress'].text() == ''


def test_a_side_whose_unsafe_is_taken_back_does_not_get_its_first_answer_as_a_default(
    operator, peer
):
    peer.enter('scoring')
    operator.sees('step_title', 'Score A')
    operator.hit('9', '0')
    operator.enter()
    peer.enter('preparing', side='B', scores=SCORES[:1])
    operator.sees('step_title', 'for B')
    peer.enter('scoring')
    operator.sees('step_title', 'Score A')
    assert not operator.hurries()
    operator.hit('7', '0')
    assert operator.enter()[1].score.progress == 0.7


@pytest.mark.parametrize(
    ('key', 'words'),
    [('Ctrl+Z', 'as the worst'), ('Ctrl+D', 'as the worst'), ('Ctrl+I', 'still count there')],
)
def test_what_a_slip_costs_a_question_is_said_beforehand(operator, peer, key, words):
    peer.trial.can_strike = True
    peer.enter('preparing', side='B', scores=SCORES[:1])
    peer.trial.rollouts[0].can_undo_finish = True
    operator.until(lambda: operator.shows('undo'))
    operator.hit(key)
    operator.until(lambda: operator.shows('back'))
    assert not operator.shows('warning')
    peer.trial.question.asked = True
    operator.sees('warning', words)
    peer.trial.task.practice = True
    operator.until(lambda: not operator.shows('warning'))


def test_a_bad_scene_is_struck_with_a_reason_before_or_after_it_is_submitted(operator, peer):
    peer.trial.last_trial = SubmittedTrial(assignment_id='last', can_strike=True)
    peer.trial.can_strike = True
    for trial, title in (('last', 'Choose'), ('open', 'Which did')):
        operator.sees('step_title', title)
        operator.until(lambda: operator.shows('strike'))
        operator.hit('Ctrl+I')
        assert not operator.hurries()
        operator.type('No cup')
        command, request = operator.enter()
        assert (command, request.assignment_id, request.reason) == ('strike_scene', trial, 'No cup')
        peer.enter('comparing', side='', pair='open', scores=SCORES[:2])


def test_the_last_preference_is_changed_to_another_that_is_allowed(operator, peer):
    peer.trial.last_trial = SubmittedTrial(
        assignment_id='last',
        sides=list('ABC'),
        scores=SCORES,
        preference='A',
        preferences=['A', 'C', 'tie'],
    )
    operator.until(lambda: operator.shows('change_preference'))
    operator.hit('Ctrl+Z', '1', '2')
    operator.sees('first_answer', 'A did best')
    operator.sees('obstacle', 'Press 3 or T')
    operator.hit('3')
    command, request = operator.enter()
    assert (command, request.assignment_id, request.preference) == (
        'correct_preference',
        'last',
        'C',
    )
    operator.sees('step_title', 'Choose the task')


def test_the_last_try_and_what_a_lost_scene_keeps_are_said_beforehand(operator, peer):
    peer.trial.reruns_left, peer.trial.kept_if_dropped = 1, 3
    peer.enter('explaining', side='D', sides='ABCDE', scores=SCORES)
    operator.sees('warning', 'one more outside cause')
    peer.enter('preparing', side='D', sides='ABCDE', scores=SCORES)
    operator.sees('warning', 'Last try')
    operator.sees('sides_mark', 'Side 4 of 5')
    operator.hit('Ctrl+D')
    operator.sees('step_hint', 'still ranked: 3 sides')
    peer.trial.kept_if_dropped = 0
    operator.sees('step_hint', 'never ranked')
