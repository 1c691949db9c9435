"""Tells the rows that sum up a sheet, such as Mean or Total, from its rollouts."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from rc_ranking.files.header import SCORES, Header, Rows

_LABEL = re.compile(
    r'((grand|sub) ?)?totals?|sum|overall|mean|average|avg|median|std|stdev|(success )?rate',
    re.IGNORECASE,
)
_NAMING = 'policy', 'task'
_OF_ONE_ROLLOUT = 'id', 'scene'


def without_summaries(rows: Rows, header: Header, most: int, summaries: list[int]) -> Rows:
    """Drop the rows that sum up others, and list them in `summaries`. `most` are read at most.

    A policy may be called avg, and a task Sum. But a policy has one summary for each task, so a
    word that comes twice for those is a name.
    """
    for number, row in rows:
        if any(map(_is_label, row)):
            break
        yield number, row
    else:
        return
    rest = [(number, row), *islice(rows, most)]
    labelled = {
        number: (
            place,
            tuple(row[at].strip().casefold() for at in (place, *_places(header, _NAMING))),
        )
        for number, row in rest
        if (place := _label_place(row, header)) is not None
    }
    uses = Counter(labelled.values())
    for number, row in rest:
        key = labelled.get(number)
        if key and (uses[key] == 1 or not _is_read(key[0], header)):
            summaries.append(number)
        else:
            yield number, row
    yield from rows


@lru_cache(maxsize=4096)
def _is_label(cell: str) -> bool:
    return bool(_LABEL.fullmatch(cell.strip().rstrip('.:')))


def _places(header: Header, names: Sequence[str]) -> list[int]:
    return [header.positions[name] for name in names if name in header.positions]


def _is_read(place: int, header: Header) -> bool:
    """Tell a column that holds names, such as policy, from one that only counts the rollouts."""
    return place in header.positions.values() and place not in _places(header, ['id'])


def _label_place(row: Sequence[str], header: Header) -> int | None:
    """Return where a row has a summary's label, unless it has the marks of a rollout."""
    place = next((at for at, cell in enumerate(row) if _is_label(cell)), None)
    if place is None:
        return None
    if any(row[at].strip() for at in _places(header, _OF_ONE_ROLLOUT) if at != place):
        return None
    first_score = min(_places(header, list(SCORES)))
    unread = [
        row[at].strip()
        for at in range(min(place, first_score))
        if at not in header.positions.values()
    ]
    # Otherwise it is a remark, as in "3, 1, average".
    if place > first_score:
        return place if unread and not any(unread) else None
    return None if any(map(str.isdigit, unread)) else place
