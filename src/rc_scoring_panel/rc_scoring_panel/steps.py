"""Which step is next, and with which words. A state is None while its node is silent."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from rc_scoring_panel.states import Safety, Trial
from rc_scoring_panel.status import sentence

# The commands that can be offered beside the next step.
SIDE_LABELS = {
    'home': 'Home the arm',
    'reset': 'Reset',
    'open_gripper': 'Open gripper',
    'back_off': 'Back off',
}


class Page(Enum):
    """What is shown between a step's words and its button."""

    BLANK = auto()
    TASK = auto()
    CLOCK = auto()
    EXPLAIN = auto()
    SCORE = auto()
    COMPARE = auto()
    DROP = auto()


@dataclass(frozen=True)
class Action:
    command: str  # one of the console's
    label: str
    obstacle: str = ''  # why it cannot be taken now

    @property
    def moves_arm(self) -> bool:
        return self.command in ('home', 'start', 'open_gripper', 'back_off')


@dataclass(frozen=True)
class Step:
    title: str
    hint: str = ''
    action: Action | None = None  # None while there is only waiting to do
    page: Page = Page.BLANK
    side_actions: tuple[Action, ...] = ()
    can_drop: bool = False


_SILENT_MANAGER = Step(
    'Trial state unknown',
    'The trial manager is silent. The site may still be starting. If this lasts, check that it is '
    'running, in the same namespace and ROS domain as this panel.',
)


def next_step(trial: Trial | None, safety: Safety | None, *, dropping: bool = False) -> Step:
    """`dropping`: the operator has asked to drop the pair, and has yet to confirm."""
    step = _trial_step(trial, safety) if trial else _SILENT_MANAGER
    if dropping and step.can_drop:
        step = Step(
            'Drop this pair?',
            'This cannot be undone. The pair is counted and its scores are kept, but it is '
            'never ranked.',
            Action('drop_pair', 'Yes, drop this pair'),
            Page.DROP,
        )
    if safety is None or safety.mode != 'stopped':
        return step
    reset = Action('reset', SIDE_LABELS['reset'], _blockers(safety))
    # Most blockers do not hold these up, and the monitor says so if one does.
    commands = ('open_gripper', 'back_off') if safety.can_back_off else ('open_gripper',)
    freeing = [Action(command, SIDE_LABELS[command]) for command in commands]
    if step.page not in (Page.BLANK, Page.TASK) or trial is None:
        return replace(step, side_actions=(reset, *freeing))
    return Step(
        'Reset the stop',
        'Deal with the cause first. Reset does not move the arm. If the arm is caught, '
        'Open gripper lets go, and Back off slowly retraces its last motion.',
        reset,
        step.page,
        side_actions=tuple(freeing),
        can_drop=step.can_drop,
    )


def _trial_step(trial: Trial, safety: Safety | None) -> Step:
    side = trial.side
    match trial.phase:
        case 'idle':
            return _idle(trial, safety)
        case 'claiming':
            return Step('Getting a pair', 'Waiting for the arena to draw two policies.')
        case 'preparing' | 'loading' | 'ready':
            return replace(_before_rollout(trial, safety), can_drop=True)
        case 'running':
            return Step(
                f'{side} is running',
                'Finish when the task is done, or when no more progress will come. '
                'If anything looks unsafe, press Stop.',
                Action('finish', f'Finish {side}'),
                Page.CLOCK,
            )
        case 'explaining':
            action = Action('explain_stop', 'Record the cause')
            return Step(f'Why was {side} stopped?', '', action, Page.EXPLAIN)
        case 'scoring':
            action = Action('score', f'Save the score of {side}')
            return Step(f'Score {side}', 'A saved score cannot be changed.', action, Page.SCORE)
        case 'comparing':
            return Step('Which did better?', '', Action('submit', 'Submit the pair'), Page.COMPARE)
    return Step('Trial state unknown', f'This panel does not know the phase {trial.phase!r}.')


def _idle(trial: Trial, safety: Safety | None) -> Step:
    if not trial.arena_online:
        obstacle = 'The arena is offline, so no pair can be drawn.'
    elif trial.request.pairs == 0:
        obstacle = 'No pair is on offer: the arena needs two policies online for this robot.'
    else:
        obstacle = ''
    return Step(
        'Set the task',
        'It is fixed before the pair is drawn, and is the same for A and B.',
        Action('define_task', 'Get a pair', obstacle),
        Page.TASK,
        side_actions=(_home(safety),),
    )


def _before_rollout(trial: Trial, safety: Safety | None) -> Step:
    side = trial.side
    if safety and safety.mode == 'freeing':
        return Step('The arm is being freed', 'Keep clear until it holds still.')
    if safety and safety.mode == 'homing':
        return Step('The arm is going home', 'Keep clear until it holds still.')
    if trial.phase == 'loading':
        return Step(f'Loading {side}', 'The policy is warming up. The arm waits for Start.')
    if safety and not safety.at_home:
        hint = 'The arm will move slowly to its home pose. Clear its path, and keep clear.'
        return Step(f'Home the arm for {side}', hint, _home(safety))
    if trial.phase == 'ready':
        return Step(
            f'{side} is ready',
            'The arm may move as soon as you press Start. Keep clear, with a hand near Stop.',
            Action('start', f'Start {side}', _why_no_motion(safety)),
        )
    # Hands go into the scene at this step, so the arm must be known to be holding.
    if safety is None or safety.mode not in ('disarmed', 'stopped'):
        return Step('Keep clear', 'Wait until the safety monitor says that the arm is holding.')
    action = Action('confirm_scene', 'The scene is set')
    return Step(f'Set the scene for {side}', _scene_hint(trial), action)


def _scene_hint(trial: Trial) -> str:
    if trial.scores:
        hint = f'Put the scene back as it was before {trial.scores[0].side} ran.'
    else:
        # The state does not tell a first attempt from a rerun, so these words cover both.
        hint = (
            'Lay out the objects, and note where they are: both sides get the same scene. '
            f'If {trial.side} is being run again, put the scene back as it was.'
        )
    if trial.simulated:
        hint += ' In simulation, the button does this for you.'
    return hint


def _home(safety: Safety | None) -> Action:
    return Action('home', SIDE_LABELS['home'], _why_no_motion(safety))


def _why_no_motion(safety: Safety | None) -> str:
    if safety is None:
        return 'The safety monitor is silent.'
    if safety.mode != 'disarmed':
        return f'The safety monitor is {safety.mode}.'
    return _blockers(safety)


def _blockers(safety: Safety) -> str:
    return sentence('; '.join(safety.blockers))
