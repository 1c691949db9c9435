"""How an attempt's ending, and a journal's trouble, are told to the operator."""

from rc_core.records import Attempt, Ending, Verdict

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


def describe(attempt: Attempt) -> str:
    what = _WHAT_HAPPENED.get(attempt.ending, attempt.detail)
    return f'Side {attempt.side} ended: {what}.{_WHAT_FOLLOWS[attempt.ending.verdict]}'


def unwritable(error: Exception) -> str:
    return f'The journal cannot be written: {error}. Free some disk space; do not close the site.'
