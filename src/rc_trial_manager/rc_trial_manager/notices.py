"""Puts an attempt's ending, and the site's troubles, in words for the operator."""

from rc_core.records import MAX_RERUNS, Attempt, Ending, Verdict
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


def describe(attempt: Attempt, *, last_try: bool = False) -> str:
    follows = _WHAT_FOLLOWS[attempt.ending.verdict]
    if last_try:
        follows = f' It was cut short {MAX_RERUNS} times, so it cannot be run again.'
    return f'Side {attempt.side} ended: {what_happened(attempt)}.{follows}'


def surface_moved(needed: float) -> str:
    return (
        f'the surface has been changed since this trial first ran, at {needed * 100:.1f} cm: '
        'every side needs the same height, so put it back or drop the trial'
    )


def unwritable(error: Exception) -> str:
    if is_damage(error):
        return f"The site's {FILE_NAME} is damaged. {JOURNAL_FORMAT.remedy}."
    return f'{JOURNAL_UNWRITABLE}: {error}. Free some disk space; do not close the site.'
