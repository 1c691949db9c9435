import pytest

from rc_msgs.msg import SideScore

SCORES = [SideScore(side='A', progress=0.6), SideScore(side='B', progress=1.0, success=True)]


def test_progress_is_typed_and_success_is_asked_only_when_it_is_full(operator, peer):
    peer.enter('scoring')
    operator.sees('obstacle', 'Enter the progress')
    for text in ('', '101', '7.5', '0,5', '-5', '100'):
        operator.write('progress', text)
        assert not operator.hurries()
    operator.hit('Y')
    operator.sees('next', '100%, success')
    operator.hit('Backspace', 'Y')
    assert operator.enter()[1].score == SideScore(side='A', progress=0.1, success=False)
    operator.type('0')
    operator.sees('obstacle', 'whether it was a success')
    assert peer.commands == ['score']


def test_an_answer_is_taken_at_once_but_only_once(operator, peer):
    peer.enter('scoring')
    operator.sees('step_title', 'Score A')
    operator.hit('6', '0', 'Return', 'Return')
    operator.until(lambda: peer.requests)
    assert peer.requests[0][1].score.progress == 0.6
    operator.hit('Return', 'Esc')
    operator.until(lambda: peer.stops)
    assert peer.commands == ['score']


def test_a_checklist_gives_the_progress_and_is_cleared_for_the_next_side(operator, peer):
    conditions = ['Reached', 'Lifted']
    peer.enter('scoring', conditions=conditions)
    operator.sees('step_title', 'Score A')
    for name in ('condition_1', 'condition_0', 'success_yes'):
        operator.click(name)
    score = SideScore(side='A', progress=1.0, success=True, conditions_met=[True, True])
    assert operator.send()[1].score == score

    peer.enter('scoring', side='B', conditions=conditions)
    operator.sees('step_title', 'Score B')
    assert not operator.hurries()
    operator.hit('1', 'X')
    assert operator.enter()[1].score == SideScore(side='B', conditions_met=[False, False])
    operator.hit('2')
    score = SideScore(side='B', progress=0.5, conditions_met=[False, True])
    assert operator.enter()[1].score == score


def test_one_key_saves_a_success_or_no_progress_and_may_finish_the_rollout_too(operator, peer):
    def sent(number):
        operator.until(lambda: len(peer.requests) == number)
        return peer.requests[-1][1]

    peer.enter('scoring', conditions=['Reached', 'Lifted'])
    operator.sees('step_title', 'Score A')
    operator.hit('Y')
    met = [True, True]
    assert sent(1).score == SideScore(side='A', progress=1.0, success=True, conditions_met=met)

    peer.enter('running', side='B')
    operator.sees('step_title', 'B is running')
    operator.hit('Y')  # it had not seen the step
    operator.enter('N')
    peer.enter('scoring', side='B')
    assert sent(3).score == SideScore(side='B')

    peer.enter('running', side='C')
    operator.sees('step_title', 'C is running')
    operator.enter('Y')
    peer.enter('scoring', side='C', verdict='failed')
    operator.sees('success_rule', 'own fault')
    assert not operator.hurries()
    assert peer.commands == ['score', 'finish', 'score', 'finish']


def test_no_preference_is_asked_where_the_scores_settle_it(operator, peer):
    peer.enter('comparing', side='', scores=SCORES)
    operator.sees('step_title', 'Which did better?')
    operator.hit('A')
    peer.trial.preferences = []
    operator.sees('step_title', 'Check the scores')
    assert not operator.shows('prefer_a')
    assert operator.enter()[1].preference == ''


def test_a_policy_fault_cannot_be_a_success(operator, peer):
    peer.enter('scoring', verdict='failed')
    operator.sees('success_rule', 'own fault')
    operator.hit('1', '0', '0', 'Y')
    assert operator.enter()[1].score == SideScore(side='A', progress=1.0, success=False)


def test_changing_a_score_loses_no_other_answer(operator, peer):
    peer.enter('comparing', side='', scores=SCORES)
    operator.sees('scores', 'B: 100%, success')
    operator.hit('A')
    operator.sees('surprise', 'A has a lower score')
    operator.hit('B', 'Tab')
    assert not operator.shows('surprise')
    operator.type('A was late')
    operator.hit('Ctrl+1')
    operator.sees('step_title', 'Change the score of A')
    operator.sees('progress', '60')
    assert not operator.hurries()
    operator.type('75')
    assert operator.enter()[1].score == SideScore(side='A', progress=0.75)
    operator.sees('step_title', 'Which did better?')
    # The preference is already given here, so a second Enter would submit it.
    assert not operator['next'].isEnabled()
    _, request = operator.enter()
    assert (request.preference, request.feedback) == ('B', 'A was late')


@pytest.mark.parametrize(('unsafe', 'keys'), [('A', 'T or B'), ('B', 'A or T')])
def test_an_unsafe_side_is_not_offered_even_if_it_was_chosen_before(operator, peer, unsafe, keys):
    peer.enter('comparing', side='', scores=SCORES)
    operator.sees('obstacle', 'A, T or B')
    operator.hit(unsafe)
    operator.sees('next', f'{unsafe} did better')
    peer.trial.preferences = [each for each in peer.trial.preferences if each != unsafe]
    peer.trial.finished['AB'.index(unsafe)].verdict = 'zero'
    operator.sees('surprise', f'{unsafe} moved unsafely')
    operator.hit(unsafe)
    operator.click(f'prefer_{unsafe.lower()}')
    operator.sees('obstacle', f'Press {keys} to choose')
    assert not operator.hurries()
    operator.hit('T')
    assert operator.enter()[1].preference == 'tie'


def test_either_of_two_unsafe_sides_can_be_preferred(operator, peer):
    peer.enter('comparing', side='', verdict='zero', scores=[SideScore(side=s) for s in 'AB'])
    operator.sees('obstacle', 'A, T or B')
    operator.hit('A')
    assert operator.enter()[1].preference == 'A'


def test_any_of_eight_sides_can_be_rescored_or_preferred_unless_it_is_unsafe(operator, peer):
    scores = [SideScore(side=side, progress=0.5) for side in 'ABCDEFGH']
    peer.enter('comparing', side='', sides='ABCDEFGH', scores=scores)
    peer.trial.preferences = [*'ACEFGH', 'tie']
    peer.trial.finished[1].verdict = peer.trial.finished[3].verdict = 'zero'
    operator.sees('surprise', 'B and D moved unsafely')
    operator.sees('obstacle', 'Press 1, 3, 5, 6, 7, 8 or T to choose')
    operator.hit('Ctrl+8')
    operator.sees('step_title', 'Change the score of H')
    operator.type('75')
    assert operator.enter()[1].score == SideScore(side='H', progress=0.75)
    operator.sees('step_title', 'Which did best?')
    operator.hit('3')
    operator.sees('next', 'C did best')
    assert operator.enter()[1].preference == 'C'


def test_a_cards_trial_is_ticked_checked_and_submitted_with_no_preference(operator, peer):
    card = peer.offer('so101/cube_on_target').card
    peer.enter('preparing', card=card)
    operator.sees('setup', card.setup[0])
    operator.sees('brief_objects', card.objects[1])
    peer.enter('scoring', card=card)
    operator.sees('step_title', 'Score the trial')
    operator.sees('brief_success', card.success[0])
    operator.hit('3', '1')
    score = operator.enter()[1].score
    assert (score.side, score.conditions_met) == ('A', [True, False, True, False])
    peer.enter('comparing', side='', card=card, scores=[score])
    operator.sees('score_details', f'✓ {card.conditions[2]}')
    assert not operator['next'].isEnabled()
    command, request = operator.enter()
    assert (command, request.preference) == ('submit', '')


def test_a_refusal_or_a_silence_loses_no_answer_and_the_next_pair_inherits_none(operator, peer):
    peer.enter('comparing', side='')
    operator.sees('obstacle', 'A, T or B')
    assert not operator.hurries()
    operator.hit('T', 'Tab')
    operator.type('Both dropped it')
    peer.refusal = 'the disk is full'
    operator.enter()
    operator.sees('refusal', 'The disk is full. Nothing that you entered is lost.')
    trial, peer.trial, peer.refusal = peer.trial, None, ''
    operator.sees('step_title', 'unknown')
    assert not operator.shows('feedback')
    peer.trial = trial
    _, request = operator.enter()
    assert (request.preference, request.feedback) == ('tie', 'Both dropped it')
    assert not operator.shows('refusal')

    peer.enter('comparing', side='', pair='2')
    operator.sees('obstacle', 'A, T or B')
    assert operator['feedback'].toPlainText() == ''


def test_each_cause_of_a_stop_is_sent_as_chosen(operator, peer):
    for side, key, unsafe in (('A', 'U', True), ('B', 'O', False)):
        peer.enter('explaining', side=side)
        operator.sees('step_title', f'{side} stopped')
        assert not operator.hurries()
        operator.hit(key)
        assert operator.enter()[1].unsafe_motion is unsafe


def test_dropping_needs_a_kind_a_reason_and_a_confirmation(operator, peer):
    peer.enter('ready')
    operator.press('drop')
    operator.sees('step_title', 'Drop this pair?')
    operator.press('back')
    operator.sees('next', 'Start A')
    operator.hit('Ctrl+D')
    assert not operator.hurries()
    operator.hit('L')
    assert not operator.hurries()
    operator.type('A cup broke')
    _, request = operator.enter()
    assert peer.commands == ['drop_pair']
    assert (request.scene_lost, request.reason) == (True, 'A cup broke')


def test_shows_time_left_uploads_and_the_recorders_trouble(operator, peer):
    peer.trial.seconds_left, peer.trial.uploads_waiting = 7.2, 3
    peer.recorder.to_blur, peer.recorder.to_upload, peer.recorder.kept_back = 2, 1, 4
    peer.recorder.notice = 'frames were dropped'
    peer.trial.supervised = True
    peer.enter('running')
    operator.sees('supervised', 'watch closely')
    operator.sees('time_left', '0:08 left')
    operator.sees('uploads', '3 records to upload, 2 videos to blur, 1 video to upload')
    operator.sees('kept_back', '4 videos')
    operator.sees('recorder_notice', 'Frames were dropped.')
    assert operator.send()[0] == 'finish'
    peer.recorder = None
    operator.sees('recorder_notice', 'silent')
