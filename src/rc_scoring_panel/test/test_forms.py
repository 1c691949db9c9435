from rc_msgs.msg import SceneState, SideScore, Task


def test_a_task_needs_an_instruction_and_a_difficulty(operator, peer):
    assert not operator.can_press()
    operator.write('instruction', ' Fold the towel ')
    operator.sees('obstacle', 'Choose the difficulty')
    assert not operator.can_press()
    operator.click('difficulty_7')
    operator.write('conditions', 'x\n' * 11)
    operator.sees('obstacle', 'at most 10')
    operator.write('conditions', 'Grasped\n \nFolded\n')
    operator.write('timeout', '450')
    operator.sees('timeout_seconds', '15.0 s')
    operator['practice'].click()
    operator.sees('practice_mark', 'PRACTICE')
    command, request = operator.send()
    assert (command, request.scripted) == ('define_task', False)
    assert request.task == Task(
        instruction='Fold the towel',
        difficulty=7,
        conditions=['Grasped', 'Folded'],
        timeout_steps=450,
        practice=True,
    )


def test_the_last_task_is_kept_but_a_new_one_needs_its_own_difficulty(operator, peer):
    peer.enter('comparing', side='', conditions=['Lifted'])
    operator.sees('task', 'Stack the cups')
    task = peer.trial.task
    peer.enter('idle', side='', pair='', instruction='')
    operator.sees('next', 'Get a pair')
    assert operator.send()[1].task == task
    operator.write('instruction', 'Open the drawer')
    operator.sees('obstacle', 'Choose the difficulty')


def test_a_simulated_scene_fills_the_form_once(operator, peer):
    peer.trial.simulated = True
    peer.scene = SceneState(task=Task(instruction='Move the cube', difficulty=3, timeout_steps=90))
    operator.sees('instruction', 'Move the cube')
    assert operator.shows('simulated_mark')
    operator.write('timeout', '60')
    task = operator.send()[1].task
    assert (task.difficulty, task.timeout_steps) == (3, 60)


def test_success_is_explicit_and_needs_full_progress(operator, peer):
    peer.enter('scoring')
    operator.sees('obstacle', 'Enter the progress')
    operator.write('progress', '100')
    assert not operator.can_press()
    operator.click('success_yes')
    assert operator.can_press()
    operator.write('progress', '35')
    operator.click('success_yes')
    assert not operator.can_press()
    operator.click('success_no')
    assert operator.send()[1].score == SideScore(side='A', progress=0.35, success=False)


def test_a_checklist_gives_the_progress_and_is_cleared_for_the_next_side(operator, peer):
    conditions = ['Reached', 'Lifted']
    peer.enter('scoring', conditions=conditions)
    operator.sees('step_title', 'Score A')
    for name in ('condition_0', 'condition_1', 'success_yes'):
        operator.click(name)
    score = SideScore(side='A', progress=1.0, success=True, conditions_met=[True, True])
    assert operator.send()[1].score == score

    peer.enter('scoring', side='B', conditions=conditions)
    operator.sees('step_title', 'Score B')
    operator.sees('obstacle', 'whether it was a success')
    operator.click('condition_1')
    operator.click('success_no')
    score = SideScore(side='B', progress=0.5, conditions_met=[False, True])
    assert operator.send()[1].score == score


def test_a_policy_fault_cannot_be_a_success(operator, peer):
    peer.enter('scoring', verdict='failed')
    operator.sees('success_rule', 'own fault')
    operator.write('progress', '100')
    assert not operator['success_yes'].isEnabled()


def test_a_refusal_or_a_silence_loses_no_answer_and_the_next_pair_inherits_none(operator, peer):
    peer.enter('comparing', side='')
    operator.sees('obstacle', 'Choose A, tie or B')
    operator.click('prefer_tie')
    operator.write('feedback', 'Both dropped it')
    peer.refusal = 'the disk is full'
    operator.send()
    operator.sees('refusal', 'The disk is full.')
    trial, peer.trial, peer.refusal = peer.trial, None, ''
    operator.sees('step_title', 'unknown')
    assert not operator.shows('feedback')
    peer.trial = trial
    _, request = operator.send()
    assert (request.preference, request.feedback) == ('tie', 'Both dropped it')
    assert not operator.shows('refusal')

    peer.enter('comparing', side='', pair='2')
    operator.sees('obstacle', 'Choose A, tie or B')
    assert operator['feedback'].toPlainText() == ''


def test_each_cause_of_a_stop_is_sent_as_chosen(operator, peer):
    for side, button, unsafe in (('A', 'cause_unsafe', True), ('B', 'cause_outside', False)):
        peer.enter('explaining', side=side)
        operator.sees('step_title', f'{side} stopped')
        assert not operator.can_press()
        operator.click(button)
        assert operator.send()[1].unsafe_motion is unsafe


def test_dropping_needs_a_kind_a_reason_and_a_confirmation(operator, peer):
    peer.enter('ready')
    operator.press('drop')
    operator.sees('step_title', 'Drop this pair?')
    operator.press('drop')
    operator.sees('next', 'Start A')
    operator.press('drop')
    operator.click('drop_lost')
    assert not operator.can_press()
    operator.write('drop_reason', 'The cup broke')
    _, request = operator.send()
    assert peer.commands == ['drop_pair']
    assert (request.scene_lost, request.reason) == (True, 'The cup broke')


def test_shows_time_left_and_uploads_waiting(operator, peer):
    peer.trial.seconds_left, peer.trial.uploads_waiting = 7.2, 3
    peer.enter('running')
    operator.sees('time_left', '0:08 left')
    operator.sees('uploads', '3 uploads waiting')
    assert operator.send()[0] == 'finish'
