import pytest

from rc_msgs.msg import JointPosition, Question, SavedScene, SceneState, Task

pytestmark = pytest.mark.quick

STACK = Task(instruction='Stack the cups', difficulty=4, conditions=['Lifted'], timeout_steps=300)
POUR = Task(instruction='Pour the beans', difficulty=8, timeout_steps=600)


def test_a_new_task_by_keyboard(operator, peer):
    assert not operator.hurries()
    operator.hit('N')
    assert not operator.hurries()
    operator.type(' Fold the towel 2 ')
    assert not operator.hurries()
    operator.sees('obstacle', 'Choose the difficulty')
    operator.hit('0')
    operator.write('conditions', 'x\n' * 11)
    operator.sees('obstacle', 'at most 10')
    operator.write('conditions', 'Grasped\n \nFolded\n')
    operator.hit('Tab')
    operator.type('4500')
    operator.sees('obstacle', 'up to 600 seconds')
    operator.hit('Backspace', 'Ctrl+P')
    operator.sees('timeout_seconds', 'up to 600')
    operator.sees('practice_mark', 'PRACTICE')
    operator.sees('next', 'Get a practice pair')
    command, request = operator.enter()
    assert (command, request.operator_name, request.scripted) == ('define_task', 'Robin', False)
    assert request.task == Task(
        instruction='Fold the towel 2',
        difficulty=10,
        conditions=['Grasped', 'Folded'],
        timeout_steps=800,
        timeout=450.0,
        practice=True,
    )
    assert peer.commands == ['define_task']


def test_the_form_keeps_to_the_arenas_cap_and_takes_a_start_pose(operator, peer):
    peer.trial.max_timeout, peer.trial.left_out = 20.0, '1 policy is not drawn here'
    peer.trial.recent_tasks = [Task(instruction='Long', difficulty=1, timeout=60.0)]
    operator.sees('step_hint', '1 policy is not drawn here')
    operator.hit('1')
    operator.sees('obstacle', '20 s at most')
    operator.hit('E')
    operator.sees('obstacle', 'up to 20 seconds')
    operator['timeout'].setText('7,5')
    peer.refusal = 'in the start pose, the hand touches the surface'
    operator.hit('Ctrl+F')
    operator.sees('start_pose_refusal', 'the hand touches the surface')
    peer.refusal = ''
    operator['start_pose'].setText('elbow_flex: 1,2')
    operator.sees('obstacle', 'expected a joint and its position')
    operator['start_pose'].setText('home: {elbow_flex: 1.2}')
    operator.until(lambda: not operator.shows('obstacle'))
    task = operator.enter()[1].task
    assert (task.timeout, task.home) == (7.5, [JointPosition(name='elbow_flex', position=1.2)])


def test_a_draw_that_fails_keeps_the_form(operator, peer):
    operator.hit('N')
    operator.type('Fold the towel')
    peer.trial.phase = 'claiming'
    operator.sees('step_title', 'Waiting')
    peer.trial.phase = 'idle'
    operator.sees('instruction', 'Fold the towel')


def test_a_recent_task_is_reused_only_when_chosen_and_never_brings_practice_along(operator, peer):
    peer.trial.recent_tasks = [STACK, Task(instruction='Try', difficulty=1, timeout_steps=9)]
    peer.trial.recent_tasks[1].practice = True
    operator.until(lambda: operator['offers'].count() == 2)
    assert not operator.hurries()
    operator.hit('1', '7')
    assert not operator.hurries()
    operator.hit('Down')
    operator.sees('brief_progress', 'Lifted')
    assert operator.enter()[1].task == STACK
    operator.hit('2')
    assert not operator.enter()[1].task.practice

    peer.enter('comparing', side='')
    operator.sees('step_title', 'Which did better?')
    peer.enter('idle', side='', pair='')
    operator.sees('step_title', 'Choose the task')
    assert not operator.hurries()


def test_a_choice_follows_its_task_and_an_edited_one_needs_its_own_difficulty(operator, peer):
    peer.trial.recent_tasks = [STACK]
    operator.until(lambda: operator['offers'].count())
    operator.hit('1')
    peer.trial.recent_tasks = [POUR, STACK]
    operator.until(lambda: operator['offers'].count() == 2)
    operator.hit('E')
    task = operator.enter()[1].task
    assert (task.instruction, task.difficulty, task.timeout) == (STACK.instruction, 4, 10)
    operator.type(' twice')
    operator.sees('obstacle', 'Choose the difficulty')
    operator.hit('Alt+Left')
    operator.sees('step_title', 'Choose the task')


def test_a_simulated_scene_offers_its_task(operator, peer):
    peer.trial.simulated = True
    peer.scene = SceneState(task=POUR)
    operator.until(lambda: operator['offers'].count())
    operator.hit('1')
    assert operator.shows('simulated_mark')
    assert operator.enter()[1].task == POUR


def test_cards_show_what_is_left_and_why_they_wait(operator, peer):
    peer.offer('so101/cube_on_target', left=0)
    peer.offer('yam/microwave', waiting='1 of its 2 checkpoints: not online')
    ready = peer.offer('g1/hang_keys')
    operator.sees('campaigns', '3 cards: 24 of 150 trials left')
    for key, words in (('1', 'no trials left'), ('2', '1 of its 2 checkpoints: not online')):
        operator.hit(key)
        operator.sees('obstacle', words)
        assert not operator.hurries()
    operator.hit('3', 'Ctrl+P')
    operator.sees('brief_facts', '12 of 50 trials left')
    command, request = operator.enter()
    assert (command, request.version, request.practice) == ('claim_card', ready.version, True)


def test_a_card_of_two_campaigns_runs_for_the_older_one_first(operator, peer):
    older = peer.offer('so101/cube_on_target')
    peer.offer('so101/cube_on_target').campaign = 'summer'
    operator.until(lambda: operator['offers'].count() == 2)
    operator.hit('2')
    operator.sees('obstacle', 'The campaign spring has this card too')
    assert not operator.hurries()
    older.left = 0
    assert operator.enter()[0] == 'claim_card'


def test_a_new_operator_gives_a_name(operator, peer):
    peer.trial.recent_tasks = [STACK]
    operator.hit('Ctrl+O')
    operator.sees('step_title', 'Who is operating?')
    assert not operator.hurries()
    operator.type(' Noor ')
    operator.hit('Return')
    operator.sees('site', 'Noor')
    operator.until(lambda: operator['offers'].count())
    operator.hit('1')
    assert operator.enter()[1].operator_name == 'Noor'


def test_listed_tasks_and_the_simulators_keep_their_digits_once_they_have_run(operator, peer):
    def listed():
        rows = map(operator['offers'].item, range(operator['offers'].count()))
        return [row.text().split()[1] for row in rows]

    wipe = Task(instruction='Wipe', difficulty=1, timeout=9.0)
    peer.trial.listed_tasks, peer.trial.simulated = [wipe], True
    peer.scene = SceneState(task=POUR)
    operator.until(lambda: listed() == ['Wipe', 'Pour'])
    peer.trial.recent_tasks = [STACK, POUR, wipe]
    operator.until(lambda: listed() == ['Wipe', 'Pour', 'Stack'])


def test_the_operator_says_how_often_the_scene_can_be_laid_out(operator, peer):
    assert not operator.shows('most_sides')
    peer.offer('so101/cube_on_target')
    peer.trial.recent_tasks, peer.trial.max_sides = [STACK], 4
    operator.sees('most_sides', 'up to 4 times')
    operator.hit('2', 'Alt+Up', 'Alt+Down')
    operator.sees('next', 'Get a trial')
    assert operator.enter()[1].most_sides == 3
    operator.hit('Alt+Down', 'Alt+Down')
    operator.sees('next', 'Get a pair')
    assert operator.enter()[1].most_sides == 2
    operator.hit('1', 'Alt+Down')
    operator.sees('most_sides', 'once')
    assert operator.enter()[1].most_sides == 1


def test_a_question_gives_its_goal_its_task_and_its_end(operator, peer):
    peer.trial.recent_tasks, peer.trial.request.pairs = [STACK], 0
    peer.trial.question = Question(asked=True, trials=12, remaining=30, due=POUR)
    operator.sees('goal', 'question. 12 trials done, about 30 to go')
    assert operator['offers'].count() == 1
    assert operator.enter()[1].task == POUR
    operator.hit('N')
    operator.sees('obstacle', 'only as practice')
    operator.hit('Alt+Left')
    peer.trial.question.waiting = '1 of its policies is offline'
    operator.sees('obstacle', '1 of its policies is offline')

    peer.trial.question, peer.trial.shift_trials = Question(asked=True, stop=True), 42
    operator.sees('answered', 'you can stop. End your shift')
    for key, unblind in (('U', True), ('E', False)):
        operator.until(lambda: operator.shows('shift'))
        operator.hit('Ctrl+E')
        operator.sees('step_hint', '42 trials')
        assert not operator.hurries()
        operator.hit(key)
        command, request = operator.enter()
        assert (command, request.unblind) == ('end_shift', unblind)
    peer.trial.shift_trials = 0
    operator.sees('answered', 'To read the answer, run `colosseum question answer`')


def test_a_saved_scene_brings_its_task_and_is_laid_out_once_the_trial_is_drawn(operator, peer):
    peer.recorder.saved_scenes = [
        SavedScene(name=name, date='2027-01-31', task=POUR) for name in ('Beans & <cups>', 'Rice')
    ]
    operator.until(lambda: operator['offers'].count() == 2)
    operator.hit('1')
    assert operator.enter()[1].task == POUR
    peer.enter('preparing')
    operator.until(lambda: peer.commands == ['define_task', 'recall_scene'])
    assert peer.requests[-1][1].name == 'Beans & <cups>'
    operator.press('recall')
    operator.hit('2')
    assert operator.enter()[1].name == 'Rice'

    peer.recorder.assignment_id, peer.recorder.reference = '1', ['first.jpg']
    peer.recorder.reference_is_saved = True
    operator.sees('step_hint', 'as in the saved scene')
    peer.trial.simulated = True
    operator.sees('step_hint', 'cannot lay out a saved scene')
    peer.recorder.reference_is_saved = False
    operator.press('save')
    operator.type(' Lentils ')
    command, request = operator.enter()
    assert (command, request.name) == ('save_scene', 'Lentils')
    peer.recorder.scene_name = 'Lentils'
    operator.sees('scene_line', 'Lentils')
    assert not operator.shows('save')
