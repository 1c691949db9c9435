"""Decides which actions are offered, and what keeps each from being taken."""

from rc_core.problems import ProblemKind, not_running
from rc_core.records import SIDES, Verdict
from rc_core.states import OPEN_TO_SCORES, Mode, Phase
from rc_scoring_panel.model.states import Recorder, Safety, Trial, blockers, has_verdict
from rc_scoring_panel.model.status import advised, sentence, subject
from rc_scoring_panel.model.step import Action, UnsentInput

# These commands move the robot.
MOTIONS = ('home', 'park', 'start', 'open_gripper', 'back_off')
# By command, the side whose score it changes.
RESCORES = {f'rescore_{side.lower()}': side for side in SIDES}

SAVE_SCORE = Action('score', 'Save')

# No side is running, or about to.
_BETWEEN_ROLLOUTS = (Phase.IDLE, Phase.EXPLAINING, *OPEN_TO_SCORES)


def claim(
    trial: Trial, recorder: Recorder | None, unsent: UnsentInput, obstacle: str, *, card: bool
) -> Action:
    command, noun = ('claim_card', 'trial') if card else ('define_task', 'pair')
    label = f'Get a practice {noun}' if unsent.practice else f'Get a {noun}'
    return Action(command, label, why_no_claim(trial, recorder) or obstacle)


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
    nothing_to_mark = all(rollout.unsafe for rollout in trial.rollouts)
    if nothing_to_mark or trial.phase in (Phase.RUNNING, Phase.EXPLAINING):
        return ()
    return (Action('mark', 'Mark unsafe…'),)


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
