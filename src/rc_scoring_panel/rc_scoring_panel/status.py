"""The site's state in words. A state is None while its node is silent."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from rc_scoring_panel.states import Safety, Trial


class Tone(Enum):
    HOLDING = auto()
    MOVING = auto()
    STOPPED = auto()
    UNKNOWN = auto()
    MARK = auto()


@dataclass(frozen=True)
class SafetyWords:
    headline: str
    detail: str
    tone: Tone


_MOVING = {
    'armed': 'Armed: may move at any moment',
    'homing': 'Homing: the arm is moving',
    'freeing': 'Freeing the arm: it is moving slowly',
    'braking': 'Braking: the arm may still be moving',
}


def sentence(text: str) -> str:
    """A node's message, which starts in lower case and has no full stop."""
    text = text.strip()
    return text and text[0].upper() + text[1:] + ('' if text[-1] in '.?!' else '.')


def count(number: int, noun: str) -> str:
    return f'{number} {noun}{"" if number == 1 else "s"}'


def safety_words(safety: Safety | None) -> SafetyWords:
    if safety and safety.mode in _MOVING:
        return SafetyWords(_MOVING[safety.mode], 'Keep clear of the robot.', Tone.MOVING)
    if safety and safety.mode == 'stopped':
        return SafetyWords('Stopped until a reset', sentence(safety.stop_reason), Tone.STOPPED)
    if safety and safety.mode == 'disarmed':
        blockers = '; '.join(safety.blockers)
        pose = 'It is at its home pose.' if safety.at_home else 'It is away from its home pose.'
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


def site_line(trial: Trial | None) -> str:
    if trial is None:
        return 'Site, arena and uploads unknown'
    arena = 'arena online' if trial.arena_online else 'arena offline'
    done = f'{count(trial.trials_completed, "trial")} completed'
    return '  ·  '.join([trial.site, trial.embodiment, arena, done])


def uploads_line(trial: Trial | None) -> str:
    if trial is None or trial.uploads_waiting == 0:
        return ''
    return f'{count(trial.uploads_waiting, "upload")} waiting, safe on disk'


def task_line(trial: Trial | None) -> str:
    return f'Task: {trial.task.instruction}' if trial and trial.assignment_id else ''


def scores_lines(trial: Trial) -> str:
    return '\n'.join(
        f'{score.side}: {score.progress:.0%} progress, {"" if score.success else "no "}success'
        for score in trial.scores
    )


def time_left(trial: Trial) -> str:
    minutes, seconds = divmod(math.ceil(trial.seconds_left), 60)
    return f'{minutes}:{seconds:02} left'
