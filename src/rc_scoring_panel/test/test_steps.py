from itertools import product

import pytest

from rc_msgs.msg import FinishedSide, PairRequest, RecorderState, SafetyState, SideScore, TrialState
from rc_scoring_panel.model import status
from rc_scoring_panel.model.next_step import next_step
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.model.step import Page, UnsentInput

pytestmark = pytest.mark.quick


def constants(message):
    return [getattr(message, name) for name in dir(message) if name.isupper() and name.isalpha()]


PHASES, MODES = constants(TrialState), constants(SafetyState)


def trial(phase, **fields):
    usual = {
        'side': 'A',
        'sides': ['A', 'B'],
        'arena_online': True,
        'request': PairRequest(pairs=1),
    }
    return TrialState(phase=phase, **{**usual, **fields})


def safety(mode='disarmed', at_home=True, **fields):
    return SafetyState(mode=mode, at_home=at_home, **fields)


def step_of(trial, safety, detour='', recorder=None):
    return next_step(trial, safety, recorder, UnsentInput(operator='Robin', detour=detour))


def offered(step):
    return {a.command for a in (step.action, *step.side_actions) if a and not a.obstacle}


@pytest.mark.parametrize(
    ('phase', 'monitor', 'command'),
    [
        ('idle', safety(), 'define_task'),
        ('claiming', safety(), None),
        ('preparing', safety(at_home=False), 'home'),
        ('preparing', safety('homing', at_home=False), None),
        ('preparing', safety(), 'confirm_scene'),
        ('preparing', None, None),
        ('loading', safety(), None),
        ('ready', safety(), 'start'),
        ('ready', safety(at_home=False), 'home'),
        ('running', safety('armed'), 'finish'),
        ('running', None, 'finish'),
        ('idle', safety('stopped'), 'reset'),
        ('preparing', safety('stopped', at_home=False), 'reset'),
        ('ready', safety('stopped'), 'reset'),
        ('explaining', safety('stopped'), 'explain_stop'),
        ('scoring', safety('stopped'), 'score'),
        ('voiding', safety('stopped'), 'drop_pair'),
        ('comparing', safety('stopped'), 'submit'),
    ],
)
def test_the_step_of(phase, monitor, command):
    action = step_of(trial(phase), monitor).action
    assert (action and action.command) == command


def test_motion_is_offered_only_from_a_clear_hold_and_reset_whenever_stopped():
    assert {'ready', 'stopped'} <= {*PHASES, *MODES}
    for phase, mode, at_home, blockers, dropping in product(
        [*PHASES, None], [*MODES, None], (True, False), ([], ['a camera is silent']), (True, False)
    ):
        monitor = mode and safety(mode, at_home, blockers=blockers)
        step = step_of(phase and trial(phase), monitor, 'drop' if dropping else '')
        commands = offered(step)
        assert ('unknown' in step.title) == (phase is None)
        assert ('reset' in commands) == (mode == 'stopped' and not blockers)
        if commands & {'home', 'start'}:
            assert (mode, blockers) == ('disarmed', [])
        between = phase not in (None, 'claiming', 'loading', 'ready', 'running')
        clear = (mode, blockers) == ('disarmed', []) and step.page is not Page.DROP
        assert ('park' in commands) == (between and clear)
        assert ('open_gripper' in commands) == ((between and clear) or mode == 'stopped')
        if 'start' in commands:
            assert (phase, at_home) == ('ready', True)
        droppable = phase in ('preparing', 'loading', 'ready')
        assert (step.page is Page.DROP) == (dropping and droppable)


@pytest.mark.parametrize(
    ('fields', 'words'),
    [
        ({'arena_online': False}, 'offline'),
        ({'request': PairRequest()}, 'two policies'),
        ({'request': PairRequest(shortage=PairRequest.INELIGIBLE)}, 'enough policies are online'),
        ({'request': PairRequest(waiting='this site is paused')}, 'is paused'),
    ],
)
def test_says_why_no_pair_is_offered(fields, words):
    assert words in step_of(trial('idle', **fields), safety(), 'new').action.obstacle


def test_blockers_say_why_start_must_wait():
    for kind, advice in (('silent_device', 'Check its cable'), ('other', 'This waits until')):
        monitor = safety(blockers=['no signal from the wrist camera'], blocker_kinds=[kind])
        obstacle = step_of(trial('ready'), monitor).action.obstacle
        assert obstacle.startswith(f'No signal from the wrist camera. {advice}')


def test_the_surface_is_offered_only_before_the_first_rollout_and_even_while_stopped():
    for phase, mode, adjustable, fixed in product(
        PHASES, ('disarmed', 'stopped'), (True, False), (True, False)
    ):
        monitor = safety(mode, surface_adjustable=adjustable, blockers=['it has no surface'])
        due = phase in ('idle', 'preparing') and adjustable and not fixed
        assert ('surface' in offered(step_of(trial(phase, surface_fixed=fixed), monitor))) == due


@pytest.mark.parametrize('mode', ['parking', 'opening'])
def test_parking_and_opening_are_shown_as_motion(mode):
    assert status.safety_words(safety(mode)).tone is Tone.MOVING
    assert step_of(trial('preparing'), safety(mode, at_home=False)).action is None


def test_side_b_gets_the_scene_of_side_a():
    step = step_of(trial('preparing', side='B', scores=[SideScore(side='A')]), safety())
    assert step.hint == 'Put the scene back as it was before A ran.'


def test_only_a_disarmed_monitor_looks_safe():
    tones = {mode: status.safety_words(safety(mode)).tone for mode in [*MODES, 'newer']}
    assert [mode for mode, tone in tones.items() if tone is Tone.HOLDING] == ['disarmed']
    assert tones['newer'] is status.safety_words(None).tone is Tone.UNKNOWN


@pytest.mark.parametrize(('seconds', 'words'), [(0.0, '0:00'), (0.03, '0:01'), (79.5, '1:20')])
def test_time_left_rounds_up(seconds, words):
    assert status.time_left(trial('running', seconds_left=seconds)) == f'{words} left'


@pytest.mark.parametrize('detour', ['', 'new'])
def test_a_recorder_problem_holds_up_a_new_trial_and_not_a_score(detour):
    recorder = RecorderState(problem='the disk is nearly full: free 2 GB')
    assert 'free 2 GB' in step_of(trial('idle'), safety(), detour, recorder).action.obstacle
    assert 'score' in offered(step_of(trial('scoring'), safety(), detour, recorder))


def test_a_score_can_be_changed_when_the_trial_manager_allows_it():
    for phase, verdict in product(PHASES, constants(FinishedSide)):
        finished = [FinishedSide(side='A', verdict=verdict)]
        state = trial(phase, side='B', scores=[SideScore(side='A')], finished=finished)
        allowed = phase in ('preparing', 'scoring', 'comparing', 'voiding') and verdict != 'zero'
        assert (step_of(state, safety(), 'rescore_a').page is Page.CHANGE) == allowed


@pytest.mark.parametrize('mode', ['disarmed', 'stopped'])
def test_a_hot_robot_can_be_parked_and_its_gripper_opened(mode):
    hot = safety(mode, at_home=False, blockers=['in any words'], blocker_kinds=['hot_motor'])
    commands = offered(step_of(trial('preparing'), hot))
    assert {'park', 'open_gripper'} <= commands
    assert not {'home', 'reset'} & commands
