"""Finds a table's header row, and the columns that its headings stand for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from rc_ranking.errors import ResultsError

HEADER_WITHIN = 50
OUTCOMES = ('progress', 'success', 'preference', 'score')

Rows = Iterator[tuple[int, Sequence[str]]]
"""Each row's number in its file, and its cells."""
Layouts = Mapping[tuple[str, ...], Sequence[str]]
"""For each kind of table, the columns that it must have, and all those that are read."""

_REMARK_OR_PUNCTUATION = re.compile(r'[(\[][^)\]]{2,}[)\]]|[\W_]')
_SIDE_FIRST = re.compile(r'^(?:policy)?([ab])(progress|success)')
_FROM_ZERO = re.compile(r'\b0 ?[-\u2013] ?\d+ ?%?\s*$')
_ONE_TO_TEN = re.compile(r'\b1 ?[-\u2013] ?10\s*$')
_LONGEST_HEADING = 200


@dataclass(frozen=True)
class Header:
    """Holds a table's headings, and the position of each column that is read."""

    headings: Sequence[str]
    required: tuple[str, ...]
    positions: dict[str, int]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, headings: Sequence[str], required: tuple[str, ...], names: Sequence[str]
    ) -> 'Header':
        """Look for the columns called `names` among the headings."""
        exact_keys = [heading_key(heading) for heading in headings]
        loose_keys = [_loose_key(heading) for heading in headings]
        positions = {}
        for name in names:
            key = heading_key(name)
            keys = exact_keys if key in exact_keys else loose_keys
            if keys.count(key) > 1:
                raise ResultsError(f'the header has more than one column {name}')
            if key in keys:
                positions[name] = keys.index(key)
        return cls(headings, required, positions, _unread_outcomes(headings, names, positions))

    def is_repeated_by(self, row: Sequence[str]) -> bool:
        """Tell whether a row is this header again, as where two files are joined."""
        return all(
            heading_key(row[position]) == heading_key(self.headings[position])
            for position in self.positions.values()
        )


def find_header(rows: Rows, layouts: Layouts) -> tuple[int, Header] | None:
    """Take rows up to the first that has a layout's required columns, and return its number too."""
    for number, row in islice(rows, HEADER_WITHIN):
        keys = {heading_key(cell) for cell in row}
        for required, names in layouts.items():
            if all(heading_key(name) in keys for name in required):
                return number, Header.of(row, required, names)
    return None


class NoHeaderError(ResultsError):
    """Says that a file has none of the tables that were looked for."""


def no_header_error(layouts: Layouts) -> NoHeaderError:
    wanted = ', or '.join(' and '.join(required) for required in layouts)
    return NoHeaderError(f'no header with the columns {wanted} in the first {HEADER_WITHIN} rows')


def heading_key(heading: str) -> str:
    """Reduce 'Policy A', 'policy-a' and 'policy_a (name)' to the same text."""
    return _REMARK_OR_PUNCTUATION.sub('', heading[:_LONGEST_HEADING].casefold())


def _loose_key(heading: str) -> str:
    """Reduce 'Policy A progress', 'progress_a 0-100' or 'difficulty 1-10' to its column's key."""
    key = _SIDE_FIRST.sub(r'\2\1', heading_key(heading))
    scale = _FROM_ZERO if key.startswith('progress') else _ONE_TO_TEN
    return key.rstrip('0123456789') if scale.search(heading) else key


def _unread_outcomes(
    headings: Sequence[str], names: Sequence[str], found: Mapping[str, int]
) -> tuple[str, ...]:
    """Note each kind of outcome that no column gives, though a heading speaks of it."""
    notes = []
    for word in OUTCOMES:
        wanted = [name for name in names if name.startswith(word)]
        unread = [repr(heading[:60]) for heading in headings if word in heading.casefold()]
        if wanted and unread and set(wanted).isdisjoint(found):
            notes.append(
                f'{word.capitalize()} is read from {" and ".join(wanted)}, so this is ignored: '
                f'{", ".join(unread[:4])}.'
            )
    return tuple(notes)
