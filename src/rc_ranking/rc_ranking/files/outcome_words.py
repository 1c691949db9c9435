"""Knows the words for a success and a failure, and finds the columns that hold them."""

from collections.abc import Sequence

from rc_ranking.labels import name_key

OUTCOME_WORDS = {
    **dict.fromkeys(('success', 'successful', 'succeed', 'succeeded', 'pass', 'passed'), 1.0),
    **dict.fromkeys(('failure', 'fail', 'failed', 'unsuccessful', 'timeout', 'timed out'), 0.0),
}


def holds_outcome_words(rows: Sequence[Sequence[str]], position: int) -> bool:
    """Tell whether most of a column's filled cells are such words. Yes and no could be anything."""
    cells = [name_key(row[position]) for row in rows if position < len(row)]
    return 2 * sum(cell in OUTCOME_WORDS for cell in cells) > sum(map(bool, cells))
