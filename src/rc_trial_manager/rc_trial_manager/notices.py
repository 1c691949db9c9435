"""Puts an attempt's ending, and the site's troubles, in words for the operator."""

from rc_core.records import (
    MAX_RERUNS,
    Assignment,
    Attempt,
    Closure,
    Ending,
    Outcome,
    Side,
    Slip,
    Verdict,
)
from rc_core.states import trial_noun
from rc_core.storage import is_damage
from rc_trial_manager.journal import FILE_NAME, JOURNAL_FORMAT

JOURNAL_UNWRITABLE = 'The journal cannot be written'

_WHAT_HAPPENED = {
    Ending.FINISHED: 'you pressed Finish',
    Ending.DONE: 'the policy said that it was done',
    Ending.BUDGET: 'its budget is spent',
    Ending.UNSAFE_MOTION: 'it was stopped for unsafe motion',
    Ending.OUTSIDE_STOP: 'it was stopped for an outside cause',
}
_WHAT_FOLLOWS = {
    Verdict.SCORED: '',
    Verdict.FAILED: ' That is a failure: score the progress that it made.',
    Verdict.ZERO: ' That is a failure with zero progress.',
    Verdict.RERUN: ' That is not held against the policy: run it again.',
}


def what_happened(attempt: Attempt) -> str:
    return _WHAT_HAPPENED.get(attempt.ending, attempt.detail)


def describe(trial: Assignment, attempt: Attempt) -> str:
    """Say how an attempt ended. The trial already has it on record."""
    follows = _WHAT_FOLLOWS[attempt.ending.verdict] + _warning(trial, attempt.side)
    if not trial.standing(attempt.side) and trial.reruns(attempt.side) >= MAX_RERUNS:
        follows = f' It was cut short {MAX_RERUNS} times, so it cannot be run again.'
    return f'Side {attempt.side} ended: {what_happened(attempt)}.{follows}'


def describe_retraction(trial: Assignment, side: Side, slip: Slip) -> str:
    what = 'The Finish' if slip is Slip.FINISH else 'The "unsafe"'
    follows = 'Score it again.' if trial.standing(side) else f'Run it again.{_warning(trial, side)}'
    return f'{what} of side {side} is taken back. {follows}'


def describe_drop(trial: Assignment, closure: Closure) -> str:
    noun = trial_noun(trial.sides)
    if closure.outcome is Outcome.COMPLETE:
        return (
            f'The {noun} has ended early. What finished still counts: {", ".join(trial.finished)}.'
        )
    return f'The {noun} is {closure.outcome.value}. It is counted, and not ranked.'


def _warning(trial: Assignment, side: Side) -> str:
    if trial.standing(side) or trial.reruns(side) != MAX_RERUNS - 1:
        return ''
    fate = 'ends early' if trial.keeps_results else 'is void'
    return f' If it is cut short once more, the {trial_noun(trial.sides)} {fate}.'


def surface_moved(needed: float) -> str:
    return (
        f'the surface has been changed since this trial first ran, at {needed * 100:.1f} cm: '
        'every side needs the same height, so put it back or drop the trial'
    )


def unwritable(error: Exception) -> str:
    if is_damage(error):
        return f"The site's {FILE_NAME} is damaged. {JOURNAL_FORMAT.remedy}."
    return f'{JOURNAL_UNWRITABLE}: {error}. Free some disk space; do not close the site.'
