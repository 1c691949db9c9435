"""Collects the rows under a header into columns, without comments, gaps and repeats."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from rc_ranking.arrays import Ints
from rc_ranking.errors import ResultsError
from rc_ranking.files.export import BLANKS
from rc_ranking.files.header import Header, Rows
from rc_ranking.results import places, renumbered

MOST_BYTES = 500_000_000
MOST_ROWS = 2_000_000
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Column:
    """Holds each distinct text once, to be parsed once: `values[codes[row]]` is a cell."""

    name: str
    heading: str
    codes: Ints
    values: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Holds the columns that were read from a file, still as text."""

    columns: dict[str, Column]
    rows: int
    place: Callable[[int], str]
    """What a person calls this row, such as 'line 7'."""
    notes: tuple[str, ...] = ()


def collect(rows: Rows, header: Header, unit: str) -> Table:
    """Gather the header's columns from the rows below it. `unit` is the word for a row."""
    distinct: dict[str, dict[str, int]] = {name: {} for name in header.positions}
    codes = {name: array('q') for name in header.positions}
    numbers = array('q')
    commented_out: list[int] = []
    data_rows = _data_rows(_without_comments(rows, header, commented_out), header, unit)
    while batch := list(islice(data_rows, _ROWS_AT_ONCE)):
        numbers.extend(number for number, _ in batch)
        if len(numbers) > MOST_ROWS:
            raise ResultsError(f'it has more than the limit of {MOST_ROWS:,} rows')
        for name, position in header.positions.items():
            known = distinct[name]
            codes[name].extend([known.setdefault(row[position], len(known)) for _, row in batch])
    if not numbers and commented_out:
        raise ResultsError('every row starts with #, which makes it a comment: remove the #')
    if not numbers:
        raise ResultsError('there are no rows under the header')

    columns = {
        name: Column(name, header.headings[position], np.asarray(codes[name]), list(distinct[name]))
        for name, position in header.positions.items()
    }
    name_row = f'{unit} {{}}'.format
    notes = header.notes
    if commented_out:
        where = places(commented_out, name_row)
        notes = (f'Rows that start with # are left out as comments: {where}.', *notes)
    place = partial(renumbered, name_row, np.asarray(numbers))
    return _without_repeats(Table(columns, len(numbers), place, notes), header.required)


def _without_comments(rows: Rows, header: Header, commented_out: list[int]) -> Rows:
    """Drop the rows that start with #. Those of several cells are listed in `commented_out`."""
    first_column = next(index for index, text in enumerate(header.headings) if text.strip())
    for number, row in rows:
        start = ''.join(row[: first_column + 1])
        if not start.lstrip().startswith('#'):
            yield number, row
        elif sum(1 for cell in row if cell.strip()) > 1:
            commented_out.append(number)


def _data_rows(rows: Rows, header: Header, unit: str) -> Rows:
    """Pad rows to the header's width. Drop the header's repeats, and rows with nothing to read."""
    width = len(header.headings)
    policy_position = header.positions[header.required[0]]
    policy_heading = header.headings[policy_position]
    read_positions = [position for name, position in header.positions.items() if name != 'id']
    for number, row in rows:
        if len(row) < width:
            row = [*row, *[''] * (width - len(row))]
        policy = row[policy_position]
        if not policy.strip() and not any(row[position].strip() for position in read_positions):
            continue
        # A joined file's header may start with a byte order mark.
        if policy_heading in policy and header.is_repeated_by(row):
            continue
        if len(row) > width and any(cell.strip() for cell in row[width:]):
            raise ResultsError(
                f'{unit} {number} has {len(row)} cells, but the header has {width}: '
                'put quotes around a cell that holds the separator'
            )
        yield number, row


def _without_repeats(table: Table, required: tuple[str, ...]) -> Table:
    """Keep one of the rows that have the same id and the same required cells."""
    ids = table.columns.get('id')
    if ids is None or len(ids.values) == table.rows:
        return table
    # People also number the rows of each policy or task from 1, so an id alone is no identity.
    identity = np.column_stack([table.columns[name].codes for name in ('id', *required)])
    _, firsts, group = np.unique(identity, axis=0, return_index=True, return_inverse=True)
    first_row = firsts[group.ravel()]
    has_id = np.array([text.strip().lower() not in BLANKS for text in ids.values])[ids.codes]
    repeats = has_id & (first_row != np.arange(table.rows))
    if not repeats.any():
        return table

    for column in table.columns.values():
        conflicts = np.flatnonzero(repeats & (column.codes != column.codes[first_row]))
        if len(conflicts):
            row = int(conflicts[0])
            raise ResultsError(
                f'{table.place(first_row[row])} and {table.place(row)} have the same id, '
                f'{ids.values[ids.codes[row]][:60]!r}, but differ in {column.name}: keep the right '
                'one, or rename the column id if they are different trials'
            )
    kept = np.flatnonzero(~repeats)
    where = places(np.flatnonzero(repeats).tolist(), table.place)
    return Table(
        {name: replace(each, codes=each.codes[kept]) for name, each in table.columns.items()},
        len(kept),
        partial(renumbered, table.place, kept),
        (*table.notes, f'Rows that repeat an earlier row and its id are left out: {where}.'),
    )
