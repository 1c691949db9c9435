"""Collects the rows under a header into columns, without comments, gaps and repeats."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from rc_ranking.arrays import Ints
from rc_ranking.errors import ResultsError
from rc_ranking.files.export import BLANKS
from rc_ranking.files.header import SCORES, Header, Rows
from rc_ranking.files.summary_rows import without_summaries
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
    headings: Sequence[str] = ()
    """All of the file's, whether they were read or not."""
    required: tuple[str, ...] = ()
    """The columns by which its header was found."""
    file: Ints | None = None
    """The number of each row's file, if a scene's name holds within its own file alone."""


def collect(rows: Rows, header: Header, unit: str) -> Table:
    """Gather the header's columns from the rows below it. `unit` is the word for a row."""
    distinct: dict[str, dict[str, int]] = {name: {} for name in header.positions}
    codes = {name: array('q') for name in header.positions}
    numbers = array('q')
    commented_out: list[int] = []
    summaries: list[int] = []
    data_rows = _data_rows(_without_comments(rows, header, commented_out), header, unit)
    if header.positions.keys() & SCORES:
        data_rows = without_summaries(data_rows, header, MOST_ROWS, summaries)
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
    if summaries:
        where = places(summaries, name_row)
        notes = (f'Rows that sum up the others are left out: {where}.', *notes)
    place = partial(renumbered, name_row, np.asarray(numbers))
    return without_repeats(
        Table(columns, len(numbers), place, notes, header.headings, header.required)
    )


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
    read_positions = [position for name, position in header.positions.items() if name != 'id']
    key_position = header.positions[header.required[0]] if header.required else read_positions[0]
    key_heading = header.headings[key_position]
    for number, row in rows:
        if len(row) < width:
            row = [*row, *[''] * (width - len(row))]
        key = row[key_position]
        if not key.strip() and not any(row[position].strip() for position in read_positions):
            continue
        # A joined file's header may start with a byte order mark.
        if key_heading in key and header.is_repeated_by(row):
            continue
        if len(row) > width and any(cell.strip() for cell in row[width:]):
            raise ResultsError(
                f'{unit} {number} has {len(row)} cells, but the header has {width}: '
                'put quotes around a cell that holds the separator'
            )
        yield number, row


def without_repeats(table: Table) -> Table:
    """Keep one of the rows that have the same id and the same required cells."""
    ids = table.columns.get('id')
    if ids is None or len(ids.values) == table.rows:
        return table
    # People also number the rows of each policy or task from 1, so an id alone is no identity.
    identity = np.column_stack([table.columns[name].codes for name in ('id', *table.required)])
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
                'one, or if they are different trials, rename the column id or add --column id='
            )
    kept = np.flatnonzero(~repeats)
    where = places(np.flatnonzero(repeats).tolist(), table.place)
    return replace(
        table,
        columns={
            name: replace(each, codes=each.codes[kept]) for name, each in table.columns.items()
        },
        rows=len(kept),
        place=partial(renumbered, table.place, kept),
        notes=(*table.notes, f'Rows that repeat an earlier row and its id are left out: {where}.'),
        file=None if table.file is None else table.file[kept],
    )
