"""Knows the words for a success and a failure, and finds the columns that hold them."""

import re
from collections.abc import Sequence

from rc_ranking.labels import name_key

OUTCOME_WORDS = {
    **dict.fromkeys(('success', 'successful', 'succeed', 'succeeded', 'pass', 'passed'), 1.0),
    **dict.fromkeys(('failure', 'fail', 'failed', 'unsuccessful', 'timeout', 'timed out'), 0.0),
}
_PASSES = {'pass', 'passed'}
_OF_A_ROLLOUT = re.compile(
    r'(\W|_|results?|outcome|verdict|status|pass(ed)?|fail(ed)?|success|or'
    r'|task|trial|episode|rollout|run|test|eval(uation)?|final|operator)+'
)


def holds_outcome_words(rows: Sequence[Sequence[str]], position: int) -> bool:
    """Tell whether most of a column's filled cells are such words. Yes and no could be anything."""
    cells = [name_key(row[position]) for row in rows if position < len(row)]
    return 2 * sum(cell in OUTCOME_WORDS for cell in cells) > sum(map(bool, cells))


def may_be_a_check(heading: str, rows: Sequence[Sequence[str]], position: int) -> bool:
    """Tell whether a column says pass of something that may not be the task, as of calibration."""
    passes = any(name_key(row[position]) in _PASSES for row in rows if position < len(row))
    return passes and not _OF_A_ROLLOUT.fullmatch(heading[:60].casefold())
