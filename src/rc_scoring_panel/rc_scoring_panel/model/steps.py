"""Decides which step is next, and with which words. A state is None while its node is silent."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from rc_core.problems import ProblemKind, not_running
from rc_core.records import MAX_RERUNS
from rc_scoring_panel.model.offers import Offer, why_no_pair
from rc_scoring_panel.model.states import (
    Recorder,
    Safety,
    Trial,
    blockers,
    is_card,
    surface_moved,
    verdict,
)
from rc_scoring_panel.model.status import advised, centimetres, sentence

MOTIONS = ('home', 'park', 'start', 'open_gripper', 'back_off')

# No side is running, or about to.
_BETWEEN_ROLLOUTS = ('idle', 'preparing', 'explaining', 'scoring', 'comparing', 'voiding')
_MOTION_TITLES = {
    'freeing': 'The arm is being freed',
    'homing': 'The arm is going home',
    'parking': 'The arm is parking',
    'opening': 'The gripper is opening',
}


class Page(Enum):
    """Names what is shown between a step's words and its button."""

    BLANK = auto()
    NAME = auto()
    CHOOSE = auto()
    TASK = auto()
    SETUP = auto()
    CLOCK = auto()
    EXPLAIN = auto()
    SCORE = auto()
    CHANGE = auto()
    COMPARE = auto()
    REVIEW = auto()
    DROP = auto()
    MARK = auto()
    SURFACE = auto()
    SURFACE_BACK = auto()


@dataclass(frozen=True)
class Action:
    """Describes a button: its command, its label, and what keeps it from being pressed."""

    command: str  # one of the console's, or one that only changes the UnsentInput
    label: str
    obstacle: str = ''  # why it cannot be taken now


@dataclass(frozen=True)
class Step:
    """Describes what the operator is to do next."""

    title: str
    hint: str = ''
    action: Action | None = None  # None while there is only waiting to do
    page: Page = Page.BLANK
    side_actions: tuple[Action, ...] = ()
    side: str = ''  # that the page is about


@dataclass
class UnsentInput:
    """Holds what the operator has told the panel, and the panel has not yet told the site."""

    operator: str = ''
    practice: bool = False
    chosen: Offer | None = None
    detour: str = ''  # the side action that led away from the step that is due


_SILENT_MANAGER = Step(
    'Trial state unknown',
    'The trial manager is silent. The site may still be starting. If this lasts, check that it is '
    'running, in the same namespace and ROS domain as this panel.',
)
_NAME = Step(
    'Who is operating?',
    'Your name stays at this site. The arena sees only a pseudonym.',
    Action('name', 'Continue'),
    Page.NAME,
)
_SAVE = Action('score', 'Save')
_FINAL = 'Once you submit, no score can be changed, and nothing can be marked unsafe.'


def next_step(
    trial: Trial | None, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    step = _trial_step(trial, safety, recorder, unsent) if trial else _SILENT_MANAGER
    if trial:
        beside = *step.side_actions, *_marking(trial), *_robot_actions(trial, safety)
        step = replace(step, side_actions=beside)
        if any(action.command == unsent.detour for action in beside):
            step = _detour(trial, safety, recorder, unsent)
    if safety is None or safety.mode != 'stopped':
        return step
    reset = Action('reset', 'Reset', _blockers(safety))
    # Most blockers do not hold these up, and the monitor says so if one does.
    freeing = [Action('open_gripper', 'Open gripper')]
    if _too_hot(safety):
        freeing.append(Action('park', 'Park'))
    if safety.can_back_off:
        freeing.append(Action('back_off', 'Back off'))
    needs_robot = step.page in (Page.BLANK, Page.CHOOSE, Page.SETUP)
    if trial is None or trial.phase == 'voiding' or not needs_robot:
        return replace(step, side_actions=(*step.side_actions, reset, *freeing))
    # Reset waits for a surface that is not set, so that action stays even between trials.
    kept = [each for each in step.side_actions if trial.assignment_id or each.command == 'surface']
    return Step(
        'Reset the stop',
        'Deal with the cause first. Reset does not move the arm. If the arm is caught, '
        'Open gripper lets go, and Back off slowly retraces its last motion.',
        reset,
        side_actions=(*kept, *freeing),
    )


def _trial_step(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    side, subject = trial.side, _subject(trial, trial.side)
    match trial.phase:
        case 'idle':
            return _idle(trial, safety, recorder, unsent) if unsent.operator else _NAME
        case 'claiming':
            return Step('Waiting for the arena', 'It is drawing what will run.')
        case 'preparing' | 'loading' | 'ready':
            drop = Action('drop', f'Drop this {_noun(trial)}…')
            return replace(_before_rollout(trial, safety), side_actions=(*_changes(trial), drop))
        case 'running':
            return Step(
                f'{subject[0].upper()}{subject[1:]} is running',
                'Finish when the task is done, or when no more progress will come. '
                'If anything looks unsafe, press Stop.',
                Action('finish', f'Finish {subject}'),
                Page.CLOCK,
            )
        case 'explaining' if trial.late_stop:
            hint = 'Stop was pressed just as it ended, or just after.'
            action = Action('explain_stop', 'Record the answer')
            return Step(f'Did {subject} move unsafely?', hint, action, Page.EXPLAIN, side=side)
        case 'explaining':
            action = Action('explain_stop', 'Record the cause')
            return Step(f'Why was {subject} stopped?', '', action, Page.EXPLAIN, side=side)
        case 'voiding':
            return Step(
                f'This {_noun(trial)} cannot go on',
                f'One side was cut short {MAX_RERUNS} times. If a rollout moved unsafely, mark it '
                f'now: that cannot be done once the {_noun(trial)} is void.',
                Action('drop_pair', f'Void this {_noun(trial)}'),
                side_actions=_changes(trial),
            )
        case 'scoring':
            return Step(f'Score {subject}', '', _SAVE, Page.SCORE, _changes(trial), side)
        case 'comparing' if is_card(trial):
            action = Action('submit', 'Submit the trial')
            return Step('Check the score', _FINAL, action, Page.REVIEW, _changes(trial))
        case 'comparing':
            action = Action('submit', 'Submit')
            return Step('Which did better?', _FINAL, action, Page.COMPARE, _changes(trial))
    return Step(
        'Trial state unknown',
        f"This panel does not know the phase {trial.phase!r}. Open the site's own version of it.",
    )


def _idle(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    chosen = unsent.chosen
    if chosen is None:
        noun = 'trial' if trial.cards else 'pair'
        action = Action('define_task', f'Get a {noun}', _why_no_claim(trial, recorder))
    else:
        action = _claim(trial, recorder, unsent, chosen.obstacle, card=bool(chosen.version))
    side_actions = (
        Action('new', 'New task'),
        Action('edit', 'Edit', '' if chosen and chosen.task else 'Choose a recent task.'),
        _practice(unsent),
        Action('rename', 'Change operator'),
        _home(safety),
    )
    return Step('Choose the task', '', action, Page.CHOOSE, side_actions)


def _detour(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    back = Action('back', 'Go back')
    match unsent.detour:
        case 'rename':
            return replace(_NAME, side_actions=(back,))
        case 'new' | 'edit':
            return Step(
                'Set the task',
                'It is fixed before the pair is drawn, and is the same for A and B.',
                _claim(trial, recorder, unsent, why_no_pair(trial), card=False),
                Page.TASK,
                (back, _practice(unsent)),
            )
        case 'mark':
            return Step(
                'Mark a rollout unsafe?',
                'This cannot be undone. Its side fails with zero progress, whatever its score, '
                'and is not run again.',
                Action('mark_unsafe', 'Yes, mark it unsafe'),
                Page.MARK,
                (back,),
            )
        case 'surface':
            return Step(
                "Set the surface's height",
                f'{_surface_now(safety)} The hand slows down near this height and goes no lower. '
                'If it is set too low, the hand can hit the table at speed.',
                Action('set_surface', 'Set the surface'),
                Page.SURFACE,
                (back,),
            )
        case 'drop':
            return Step(
                f'Drop this {_noun(trial)}?',
                'This cannot be undone. It is counted and any score is kept, but it is never '
                'ranked.',
                Action('drop_pair', f'Yes, drop this {_noun(trial)}'),
                Page.DROP,
                (back,),
            )
    side = unsent.detour[-1].upper()
    title = f'Change the score of {_subject(trial, side)}'
    return Step(title, '', _SAVE, Page.CHANGE, (back,), side)


def _claim(
    trial: Trial, recorder: Recorder | None, unsent: UnsentInput, obstacle: str, *, card: bool
) -> Action:
    label = f'Get a {"practice " if unsent.practice else ""}{"trial" if card else "pair"}'
    command = 'claim_card' if card else 'define_task'
    return Action(command, label, _why_no_claim(trial, recorder) or obstacle)


def _why_no_claim(trial: Trial, recorder: Recorder | None) -> str:
    if not trial.arena_online:
        return (
            'The arena is offline, so nothing can be drawn. The site keeps trying. '
            'If this lasts, check the network, or ask the organiser.'
        )
    return sentence(recorder.problem) if recorder else ''


def _practice(unsent: UnsentInput) -> Action:
    return Action('practice', f'Practice: {"on" if unsent.practice else "off"}')


def _marking(trial: Trial) -> tuple[Action, ...]:
    if trial.phase in ('running', 'explaining') or all(each.unsafe for each in trial.rollouts):
        return ()
    return (Action('mark', 'Mark unsafe…'),)


def _robot_actions(trial: Trial, safety: Safety | None) -> list[Action]:
    """List what may be done with the robot and its surface between rollouts."""
    if safety is None or trial.phase not in _BETWEEN_ROLLOUTS:
        return []
    actions = []
    if safety.mode != 'stopped':
        # These two are how a hot motor gets its rest.
        resting = _too_hot(safety) and safety.mode == 'disarmed'
        obstacle = '' if resting else _why_no_motion(safety)
        actions += [
            Action('park', 'Park', obstacle),
            Action('open_gripper', 'Open gripper', obstacle),
        ]
    before_first_side = trial.phase in ('idle', 'preparing') and not trial.surface_fixed
    if safety.surface_adjustable and before_first_side:
        actions.append(Action('surface', 'Surface…'))
    return actions


def _too_hot(safety: Safety) -> bool:
    return ProblemKind.HOT_MOTOR in safety.blocker_kinds


def _surface_now(safety: Safety | None) -> str:
    if safety is None or math.isnan(safety.surface_height):
        return 'It is not set yet.'
    return f'It is now at {centimetres(safety.surface_height)}.'


def _changes(trial: Trial) -> tuple[Action, ...]:
    if trial.phase not in ('preparing', 'scoring', 'comparing', 'voiding'):
        return ()
    return tuple(
        Action(f'change_{each.side.lower()}', f'Rescore {_subject(trial, each.side)}')
        for each in trial.scores
        if verdict(trial, each.side) != 'zero'
    )


def _before_rollout(trial: Trial, safety: Safety | None) -> Step:
    subject = _subject(trial, trial.side)
    if safety and safety.mode in _MOTION_TITLES:
        return Step(_MOTION_TITLES[safety.mode], 'Keep clear until it holds still.')
    if safety and surface_moved(trial, safety):
        height = centimetres(trial.surface_height)
        return Step(
            "Put the surface's height back",
            f'{_surface_now(safety)} This {_noun(trial)} first ran at {height}, and every rollout '
            f'needs the same. If the table itself has moved, drop the {_noun(trial)} instead.',
            Action('set_surface', f'Set it to {height}'),
            Page.SURFACE_BACK,
        )
    if trial.phase == 'loading':
        return Step(f'Loading {subject}', 'The policy is warming up. The arm waits for Start.')
    if safety and not safety.at_home:
        hint = 'The arm will move slowly to its home pose. Clear its path, and keep clear.'
        return Step(f'Home the arm for {subject}', hint, _home(safety))
    if trial.phase == 'ready':
        return Step(
            f'Ready for {subject}',
            'The arm may move as soon as you press Start. Keep clear, with a hand near Stop.',
            Action('start', f'Start {subject}', _why_no_motion(safety)),
        )
    # Hands go into the scene at this step, so the arm must be known to be holding.
    if safety is None or safety.mode not in ('disarmed', 'stopped'):
        return Step('Keep clear', 'Wait until the safety monitor says that the arm is holding.')
    action = Action('confirm_scene', 'The scene is set')
    return Step(f'Set the scene for {subject}', _scene_hint(trial), action, Page.SETUP)


def _scene_hint(trial: Trial) -> str:
    if is_card(trial):
        hint = 'Lay out the objects as below.'
    elif trial.scores:
        hint = f'Put the scene back as it was before {trial.scores[0].side} ran.'
    else:
        # These words cover both a first attempt and a rerun.
        hint = (
            'Lay out the objects: both sides get the same scene. '
            f'If {trial.side} is being run again, put the scene back as it was.'
        )
    if trial.simulated:
        hint += ' In simulation, the button does this for you.'
    return hint


def _noun(trial: Trial) -> str:
    return 'trial' if is_card(trial) else 'pair'


def _subject(trial: Trial, side: str) -> str:
    return 'the trial' if is_card(trial) else side


def _home(safety: Safety | None) -> Action:
    return Action('home', 'Home the arm', _why_no_motion(safety))


def _why_no_motion(safety: Safety | None) -> str:
    if safety is None:
        return advised([not_running('safety monitor')])
    if safety.mode != 'disarmed':
        return f'The safety monitor is {safety.mode}. Wait until the arm holds.'
    return _blockers(safety)


def _blockers(safety: Safety) -> str:
    return advised(blockers(safety), 'This waits until that is put right.')
