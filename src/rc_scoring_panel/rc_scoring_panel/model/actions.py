"""Decides which actions are offered, and what keeps each from being taken."""

from rc_core.problems import ProblemKind, not_running
from rc_core.records import SIDES, Verdict
from rc_core.states import OPEN_TO_SCORES, Mode, Phase
from rc_scoring_panel.model.states import (
    Recorder,
    Safety,
    Trial,
    blockers,
    has_reference,
    has_verdict,
    serves_question,
)
from rc_scoring_panel.model.status import advised, sentence, subject
from rc_scoring_panel.model.step import Action, Step, UnsentInput

# These commands move the robot.
MOTIONS = ('home', 'park', 'start', 'open_gripper', 'back_off')
# By command, the side whose score it changes.
RESCORES = {f'rescore_{side.lower()}': side for side in SIDES}

SAVE_SCORE = Action('score', 'Save')

_BUSY = (Phase.RUNNING, Phase.EXPLAINING)
# No side is running, or about to.
_BETWEEN_ROLLOUTS = (Phase.IDLE, Phase.EXPLAINING, *OPEN_TO_SCORES)


def claim(
    trial: Trial, recorder: Recorder | None, unsent: UnsentInput, obstacle: str, *, card: bool
) -> Action:
    command = 'claim_card' if card else 'define_task'
    pair = not (card or _runs_alone(trial, unsent)) and (unsent.practice or unsent.most_sides <= 2)
    noun = 'pair' if pair else 'trial'
    label = f'Get a practice {noun}' if unsent.practice else f'Get a {noun}'
    return Action(command, label, why_no_claim(trial, recorder) or obstacle)


def fewest_sides(trial: Trial, step: Step, unsent: UnsentInput) -> int:
    """Return the fewest sides to which this step's trial can be held, or 0 if it has no choice."""
    command = step.action.command if step.action and not unsent.practice else ''
    if command == 'claim_card':
        return 1
    choice = trial.max_sides > 2 and not _runs_alone(trial, unsent)
    return 2 if command == 'define_task' and choice else 0


def _runs_alone(trial: Trial, unsent: UnsentInput) -> bool:
    return trial.question.alone and serves_question(trial, unsent.practice)


def why_no_claim(trial: Trial, recorder: Recorder | None) -> str:
    if not trial.arena_online:
        return (
            'The arena is offline, so nothing can be drawn. The site keeps trying. '
            'If this lasts, check the network, or ask the organiser.'
        )
    return sentence(recorder.problem) if recorder else ''


def practice(unsent: UnsentInput) -> Action:
    return Action('practice', 'Practice: on' if unsent.practice else 'Practice: off')


def marking(trial: Trial) -> tuple[Action, ...]:
    markable = any(rollout.can_mark for rollout in trial.rollouts)
    return (Action('mark', 'Mark unsafe…'),) if markable and trial.phase not in _BUSY else ()


def mending(trial: Trial) -> list[Action]:
    """List the slips that can be put right now. The trial manager decides which those are."""
    last, rollouts = trial.last_trial, trial.rollouts
    if trial.phase == Phase.IDLE:
        slips = {
            Action('change_preference', 'Change the last preference…'): bool(last.preferences),
            Action('strike', 'The last scene was bad…'): last.can_strike,
        }
    else:
        slips = {
            Action('undo', 'Undo Finish…'): any(each.can_undo_finish for each in rollouts),
            Action('retract', 'Take back unsafe…'): any(each.can_retract for each in rollouts),
            Action('strike', 'Bad scene…'): trial.can_strike,
        }
    return [action for action, due in slips.items() if due and trial.phase not in _BUSY]


def keeping_scenes(trial: Trial, recorder: Recorder | None) -> tuple[Action, ...]:
    if recorder is None or trial.phase not in OPEN_TO_SCORES:
        return ()
    if has_reference(trial, recorder) and not recorder.reference_is_saved:
        return () if recorder.scene_name else (Action('save', 'Save scene…'),)
    untouched = trial.phase == Phase.PREPARING and not trial.rollouts
    return (Action('recall', 'Saved scenes…'),) if untouched and recorder.saved_scenes else ()


def rescoring(trial: Trial) -> tuple[Action, ...]:
    if trial.phase not in OPEN_TO_SCORES:
        return ()
    scored = {score.side for score in trial.scores}
    found: list[Action] = []
    for command, side in RESCORES.items():
        if side in scored and not has_verdict(trial, side, Verdict.ZERO):
            # A row of many buttons has room for the verb only once.
            short = bool(found) and len(trial.sides) > 2
            found.append(Action(command, side if short else f'Rescore {subject(trial, side)}'))
    return tuple(found)


def between_rollouts(trial: Trial, safety: Safety | None) -> list[Action]:
    """List what may be done with the robot and its surface while no side runs."""
    if safety is None or trial.phase not in _BETWEEN_ROLLOUTS:
        return []
    found = []
    if safety.mode != Mode.STOPPED:
        # These two are how a hot motor gets its rest.
        resting = _too_hot(safety) and safety.mode == Mode.DISARMED
        obstacle = '' if resting else why_no_motion(safety)
        found.append(Action('park', 'Park', obstacle))
        found.append(Action('open_gripper', 'Open gripper', obstacle))
    before_first_side = trial.phase in (Phase.IDLE, Phase.PREPARING) and not trial.surface_fixed
    if safety.surface_adjustable and before_first_side:
        found.append(Action('surface', 'Surface…'))
    return found


def freeing(safety: Safety) -> list[Action]:
    """List what frees a stopped arm. Few blockers hold these up, and the monitor names those."""
    found = [Action('open_gripper', 'Open gripper')]
    if _too_hot(safety):
        found.append(Action('park', 'Park'))
    if safety.can_back_off:
        found.append(Action('back_off', 'Back off'))
    return found


def reset(safety: Safety) -> Action:
    return Action('reset', 'Reset', _blocker_words(safety))


def home(safety: Safety | None) -> Action:
    return Action('home', 'Home the arm', why_no_motion(safety))


def why_no_motion(safety: Safety | None) -> str:
    if safety is None:
        return advised([not_running('safety monitor')])
    if safety.mode != Mode.DISARMED:
        return f'The safety monitor is {safety.mode}. Wait until the arm holds.'
    return _blocker_words(safety)


def _blocker_words(safety: Safety) -> str:
    return advised(blockers(safety), 'This waits until that is put right.')


def _too_hot(safety: Safety) -> bool:
    return ProblemKind.HOT_MOTOR in safety.blocker_kinds
