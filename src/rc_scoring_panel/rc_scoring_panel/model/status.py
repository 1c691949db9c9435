"""Puts the site's state in words. A state is None while its node is silent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from rc_core.problems import ADVICE, Problem, ProblemKind, with_advice
from rc_core.states import Mode, trial_noun
from rc_scoring_panel.model.states import Recorder, Safety, SideScore, Trial


class Tone(Enum):
    """Says how urgent a message is, which sets its colour."""

    HOLDING = auto()
    MOVING = auto()
    STOPPED = auto()
    UNKNOWN = auto()
    MARK = auto()


@dataclass(frozen=True)
class SafetyWords:
    """Holds the safety state in words."""

    headline: str
    detail: str
    tone: Tone


_MOVING: dict[str, str] = {
    Mode.ARMED: 'Armed: may move at any moment',
    Mode.HOMING: 'Homing: the arm is moving',
    Mode.PARKING: 'Parking: the arm is moving',
    Mode.OPENING: 'Opening: the gripper is moving',
    Mode.FREEING: 'Freeing the arm: it is moving slowly',
    Mode.BRAKING: 'Braking: the arm may still be moving',
}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """Make a sentence of a node's message, which starts in lower case and may have no full stop."""
    text = capitalised(text.strip())
    return f'{text}.' if text and text[-1] not in '.?!' else text


def joined(words: Sequence[str], conjunction: str) -> str:
    *others, last = words
    return f'{", ".join(others)} {conjunction} {last}' if others else last


def subject(trial: Trial, side: str) -> str:
    """Name a side. Where there is only one, its letter would tell the operator nothing."""
    return 'the trial' if len(trial.sides) == 1 else side


def advised(problems: Sequence[Problem], otherwise: str = '') -> str:
    """Say what is wrong, and what to do about it."""
    return sentence(with_advice(problems, otherwise)) if problems else ''


def refusal(label: str, message: str, *, had_answers: bool) -> str:
    """Say that a button's command was refused. The node's message has its own advice."""
    words = f'“{label}” failed. {sentence(message or "no reason was given")}'
    return f'{words} Nothing that you entered is lost.' if had_answers else words


def count(number: int, noun: str) -> str:
    return f'1 {noun}' if number == 1 else f'{number} {noun}s'


def safety_words(safety: Safety | None) -> SafetyWords:
    if safety and safety.mode in _MOVING:
        return SafetyWords(_MOVING[safety.mode], 'Keep clear of the robot.', Tone.MOVING)
    if safety and safety.mode == Mode.STOPPED:
        return SafetyWords('Stopped until a reset', sentence(safety.stop_reason), Tone.STOPPED)
    if safety and safety.mode == Mode.DISARMED:
        blockers = '; '.join(safety.blockers)
        pose = f'It is {"at" if safety.at_home else "away from"} the start pose.'
        detail = f'It cannot be moved now: {blockers}.' if blockers else pose
        return SafetyWords('Disarmed: the arm is holding', detail, Tone.HOLDING)
    cause = f'reports {safety.mode!r}' if safety else 'is silent'
    return SafetyWords(
        'Safety state unknown: keep clear',
        f'The safety monitor {cause}, so Stop may not reach it. '
        'If the arm moves, use the hardware emergency stop.',
        Tone.UNKNOWN,
    )


def focus_warning(safety: Safety | None, has_keyboard: bool) -> str:
    if has_keyboard or safety_words(safety).tone is not Tone.MOVING:
        return ''
    return 'Esc will NOT stop the robot: this window does not have the keyboard. Click in it.'


def site_line(trial: Trial | None, operator: str) -> str:
    if trial is None:
        return 'Site, arena and uploads unknown'
    arena = 'arena online' if trial.arena_online else 'arena offline'
    done = f'{trial.trials_completed} completed'
    return '  ·  '.join(filter(None, [trial.site, trial.embodiment, arena, done, operator]))


def uploads_line(trial: Trial | None, recorder: Recorder | None) -> str:
    waiting = [
        (trial.uploads_waiting if trial else 0, 'record', 'upload'),
        (recorder.to_blur if recorder else 0, 'video', 'blur'),
        (recorder.to_upload if recorder else 0, 'video', 'upload'),
    ]
    parts = [f'{count(number, noun)} to {verb}' for number, noun, verb in waiting if number]
    return f'Safe on disk: {", ".join(parts)}' if parts else ''


def kept_back_line(recorder: Recorder | None) -> str:
    if recorder is None or not recorder.kept_back:
        return ''
    return f'{count(recorder.kept_back, "video")} not blurred: kept here'


def recorder_line(trial: Trial | None, recorder: Recorder | None) -> str:
    if recorder is None:
        advice = ADVICE[ProblemKind.SILENT_NODE]
        return f'The recorder is silent, so nothing is recorded. {advice}' if trial else ''
    return ' '.join(map(sentence, filter(None, [recorder.problem, recorder.notice])))


def error_line(error: str) -> str:
    if not error:
        return ''
    return f'The panel met an error, and goes on: {error}. If it misbehaves, open it again.'


def supervision_line(trial: Trial | None) -> str:
    if trial is None or not trial.supervised:
        return ''
    noun = trial_noun(trial.sides)
    return f'A new policy may run: watch closely, with a hand on Stop. This {noun} is not ranked.'


def guard_line(safety: Safety | None) -> str:
    if safety is None or safety.guarded:
        return ''
    return 'Only joint limits protect this robot. Nothing stops it hitting the table or itself.'


def centimetres(metres: float) -> str:
    return f'{metres * 100:.1f} cm'


def surface_now(safety: Safety | None) -> str:
    if safety is None or math.isnan(safety.surface_height):
        return 'It is not set yet.'
    return f'It is now at {centimetres(safety.surface_height)}.'


def surface_line(safety: Safety | None) -> str:
    if safety is None or not safety.surface_adjustable:
        return ''
    if math.isnan(safety.surface_height):
        return 'Surface not set'
    return f'Surface at {centimetres(safety.surface_height)}'


def sides_line(trial: Trial | None) -> str:
    """Say how far a trial of more than two sides has come."""
    if trial is None or len(trial.sides) <= 2 or trial.side not in trial.sides:
        return ''
    return f'Side {trial.sides.index(trial.side) + 1} of {len(trial.sides)}'


def score_words(score: SideScore) -> str:
    outcome = 'success' if score.success else 'no success'
    return f'{score.progress:.0%}, {outcome}'


def difference_words(cameras: Sequence[str], shares: Sequence[float]) -> str:
    return ', '.join(f'{name} {share:.1%}' for name, share in zip(cameras, shares, strict=False))


def clock_words(seconds: float) -> str:
    minutes, rest = divmod(math.ceil(seconds), 60)
    return f'{minutes}:{rest:02}'


def time_left(trial: Trial) -> str:
    return f'{clock_words(trial.seconds_left)} left'
