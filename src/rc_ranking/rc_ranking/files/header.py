"""Finds a table's header row, and the columns that its headings stand for."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rc_ranking.errors import ResultsError
from rc_ranking.files.outcome_words import OUTCOME_WORDS, holds_outcome_words, may_be_a_check
from rc_ranking.labels import name_key

HEADER_WITHIN = 50
TOP_ROWS = HEADER_WITHIN + 50
"""Enough to find the header, and to see what its columns hold."""
OUTCOMES = ('progress', 'success', 'preference', 'score')
SCORES = {'progress', 'success'}

Rows = Iterator[tuple[int, Sequence[str]]]
"""Each row's number in its file, and its cells."""
TopRows = Sequence[tuple[int, Sequence[str]]]
Layouts = Mapping[tuple[str, ...], Sequence[str]]
"""For each kind of table, the columns that it must have, and all those that are read.

A table that need have none holds one policy's rollouts, and is known by its scores.
"""

_REMARK_OR_PUNCTUATION = re.compile(r'[(\[][^)\]]{2,}[)\]]|[\W_]')
_SIDE_FIRST = re.compile(r'^(?:policy)?([ab])(progress|success)')
_FROM_ZERO = re.compile(r'\b0 ?[-\u2013] ?\d+ ?%?\s*$')
_ONE_TO_TEN = re.compile(r'\b1 ?[-\u2013] ?10\s*$')
_LONGEST_HEADING = 200
_HEADINGS_SHOWN = 30


@dataclass(frozen=True)
class Search:
    """Says which tables to look for. A choice is tried only if no row fits an earlier one."""

    choices: Sequence[Layouts]
    named: Mapping[str, str] = field(default_factory=dict)
    """The user's headings, by column."""


@dataclass(frozen=True)
class Header:
    """Holds a table's headings, and the position of each column that is read."""

    headings: Sequence[str]
    required: tuple[str, ...]
    positions: dict[str, int]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        headings: Sequence[str],
        required: tuple[str, ...],
        names: Sequence[str],
        named: Mapping[str, str] | None = None,
    ) -> 'Header':
        """Look for the columns called `names` among the headings."""
        matches, free = _take_named(headings, named or {})
        exact_keys = [heading_key(heading) for heading in free]
        loose_keys = [_loose_key(heading) for heading in free]
        positions = {}
        for name in names:
            key = heading_key(name)
            keys = exact_keys if key in exact_keys else loose_keys
            found = matches.get(name, [place for place, other in enumerate(keys) if other == key])
            if len(found) > 1:
                raise ResultsError(f'the header has more than one column {name}')
            if found:
                positions[name] = found[0]
        return cls(headings, required, positions, _unread_outcomes(free, names, positions))

    def is_repeated_by(self, row: Sequence[str]) -> bool:
        """Tell whether a row is this header again, as where two files are joined."""
        # A cell that says success, under the heading success, is a result.
        telling = [
            position
            for position in self.positions.values()
            if name_key(self.headings[position]) not in OUTCOME_WORDS
        ] or [place for place in range(len(self.headings)) if place not in self.positions.values()]
        return any(self.headings[position].strip() for position in telling) and all(
            heading_key(row[position]) == heading_key(self.headings[position])
            for position in (*telling, *self.positions.values())
        )


def find_header(
    top: TopRows, layouts: Layouts, named: Mapping[str, str]
) -> tuple[int, Header] | None:
    """Return the first row that has a layout's required columns, with its number."""
    rows = [row for _, row in top]
    for index, (number, row) in enumerate(top):
        if number > HEADER_WITHIN:
            break
        present = _columns_in(row, named)
        for required, names in layouts.items():
            if not all(heading_key(name) in present for name in required):
                continue
            if not required and _is_title(rows, index):
                continue
            header = Header.of(row, required, names, named)
            if 'success' in names and 'success' not in named and 'success' not in header.positions:
                header = _with_success_in_words(header, rows[index + 1 :])
            if required or (
                header.positions.keys() & SCORES and not _is_result(header, rows, index)
            ):
                return number, header
    return None


def _take_named(
    headings: Sequence[str], named: Mapping[str, str]
) -> tuple[dict[str, list[int]], list[str]]:
    """Return the positions of the columns that the user named, and the headings left for others."""
    matches = {}
    for name, wanted in named.items():
        found = positions_of(wanted, headings)
        if found or not wanted:
            matches[name] = found
    taken = {position for found in matches.values() for position in found}
    return matches, ['' if place in taken else text for place, text in enumerate(headings)]


def positions_of(wanted: str, headings: Sequence[str]) -> list[int]:
    """Find a heading as it is spelt, or failing that, without its punctuation and remarks."""
    for key_of in (name_key, heading_key):
        key = key_of(wanted)
        if key and (found := [place for place, text in enumerate(headings) if key_of(text) == key]):
            return found
    return []


def _columns_in(row: Sequence[str], named: Mapping[str, str]) -> set[str]:
    """Return the keys of the columns that a row would give as a header."""
    matches, free = _take_named(row, named)
    own = set(map(heading_key, free)) - set(map(heading_key, matches))
    return own | {heading_key(name) for name, found in matches.items() if found}


def _is_title(rows: Sequence[Sequence[str]], index: int) -> bool:
    below = next(filter(None, map(_width, rows[index + 1 :])), 0)
    return _width(rows[index]) < min(2, below)


def _is_result(header: Header, rows: Sequence[Sequence[str]], index: int) -> bool:
    """Tell a row of results from a header, where success is written in words."""
    row, position = rows[index], header.positions.get('success')
    if position is None or not any(
        name_key(cell) in OUTCOME_WORDS
        for below in rows[index + 1 :]
        for cell in below[position : position + 1]
    ):
        return False
    # Beside the word success, a digit anywhere is enough, as in ep1.
    texts = ''.join(row) if name_key(row[position]) in OUTCOME_WORDS else row
    return any(map(str.isdigit, texts)) or any(_width(up) >= _width(row) for up in rows[:index])


def _with_success_in_words(header: Header, below: Sequence[Sequence[str]]) -> Header:
    """Read success from the one column that says success or fail, if the file has no scores."""
    found = [
        position
        for position, heading in enumerate(header.headings)
        if heading.strip()
        and position not in header.positions.values()
        and holds_outcome_words(below, position)
    ]
    if not found:
        return header
    headings = [header.headings[position] for position in found]
    unclear = len(found) > 1 or may_be_a_check(headings[0], below, found[0])
    if unclear or 'progress' in header.positions:
        note = (
            f'Success or failure is written under {listed(headings)}, which is not read: '
            f'to read it, add {column_option("success", headings[0])}.'
        )
        return replace(header, notes=(*header.notes, note))
    note = f'Success is read from the column {listed(headings)}.'
    others = [text for text in header.notes if not text.startswith('Success')]
    return replace(
        header, positions=header.positions | {'success': found[0]}, notes=(*others, note)
    )


def no_header_error(tops: Iterable[TopRows], search: Search) -> ResultsError:
    """Say which column is missing from the row that is most like a header."""
    layouts = {key: names for choice in search.choices for key, names in choice.items()}
    known = {heading_key(name) for names in layouts.values() for name in names} - {'success'}

    def likeness(row: Sequence[str]) -> tuple[int, int]:
        return len(_columns_in(row, search.named) & known), _width(row)

    rows = [row for top in tops for number, row in top if number <= HEADER_WITHIN and _width(row)]
    if not rows:
        return ResultsError(f'there is no header in the first {HEADER_WITHIN} rows')
    row = max(rows, key=likeness)
    present = _columns_in(row, search.named)
    sides = [name for name in ('policy_a', 'policy_b') if heading_key(name) not in present]
    if len(sides) == 1:
        return missing_error(sides, row)
    if () in layouts:
        return missing_error(['success', 'progress'], row)
    return ResultsError(
        f'{missing_error(["policy"], row)}. If the file holds one policy, add --column policy= to '
        'name it after the file. If each policy has a column, add --column success=HEADING for '
        'each. A file of pairs needs policy_a and policy_b'
    )


def missing_error(names: Sequence[str], headings: Sequence[str]) -> ResultsError:
    """Say that one of these columns is needed, which headings there are, and how to name one."""
    options = ' or '.join(f'--column {name}=HEADING' for name in names)
    return ResultsError(
        f'the column {" or ".join(names)} is missing. The headings are {listed(headings)}. '
        f'If one of them holds it, add {options}'
    )


def column_option(name: str, heading: str) -> str:
    return f'--column {name}={shlex.quote(heading.strip()[:60])}'


def listed(texts: Iterable[str]) -> str:
    shown = [repr(text.strip()[:60]) for text in texts if text.strip()]
    more = f' and {len(shown) - _HEADINGS_SHOWN} more' if len(shown) > _HEADINGS_SHOWN else ''
    return ', '.join(shown[:_HEADINGS_SHOWN]) + more


def heading_key(heading: str) -> str:
    """Reduce 'Policy A', 'policy-a' and 'policy_a (name)' to the same text."""
    return _REMARK_OR_PUNCTUATION.sub('', heading[:_LONGEST_HEADING].casefold())


def _width(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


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
            source = word if word in wanted else ' and '.join(wanted)
            notes.append(
                f'{word.capitalize()} is read from {source}, so this is ignored: '
                f'{", ".join(unread[:4])}.'
            )
    return tuple(notes)
