"""Find the table in a CSV file or a workbook."""

import csv
import io
import re
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rc_ranking.arrays import Ints
from rc_ranking.errors import ResultsError
from rc_ranking.labels import name_key
from rc_ranking.results import places, renumbered

MOST_BYTES = 500_000_000
MOST_ROWS = 2_000_000
_HEADER_WITHIN = 50
_WORKBOOKS = ('.xlsx', '.xlsm', '.xls', '.ods')
_OUTCOMES = ('progress', 'success', 'preference', 'score')
CELL_ERROR = re.compile(r'#(N/A|[A-Z/0]+[!?])')

Rows = Iterator[tuple[int, Sequence[str]]]
Layouts = Mapping[tuple[str, ...], Sequence[str]]
"""For each kind of table, the columns that it must have, and all those that are read."""


@dataclass(frozen=True, eq=False)
class Column:
    """`values[codes[row]]` is a cell, so that each distinct text is parsed once."""

    name: str
    heading: str
    codes: Ints
    values: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    columns: dict[str, Column]
    rows: int
    place: Callable[[int], str]
    """What a person calls this row, such as 'line 7'."""
    notes: tuple[str, ...] = ()


def read_table(path: Path, layouts: Layouts) -> Table:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ResultsError(f'it is larger than the limit of {MOST_BYTES // 10**6} MB')
        if path.suffix.lower() in _WORKBOOKS or zipfile.is_zipfile(path):
            return _read_workbook(path, layouts)
        return _read_csv(path, layouts)
    except OSError as error:
        raise ResultsError(f'cannot read it: {error.strerror or error}') from None


def collect(rows: Rows, header: Sequence[str], names: Sequence[str], unit: str) -> Table:
    """The named columns of the rows under a header. `unit` is the word for a row."""
    exact, loose = list(map(_key, header)), list(map(_loose_key, header))
    found = {}
    for name, key in zip(names, map(_key, names), strict=True):
        keys = exact if key in exact else loose
        if keys.count(key) > 1:
            raise ResultsError(f'the header has more than one column {name}')
        if key in keys:
            found[name] = keys.index(key)
    seen: dict[str, dict[str, int]] = {name: {} for name in found}
    codes = {name: array('q') for name in found}
    numbers = array('q')
    comments = _Comments(header, seen.get('policy_b', {}))
    body = _body(comments.passed_over(rows), header, found[names[0]], unit)
    late = _body(comments.no_comments(), header, found[names[0]], unit)
    for source in (body, late):
        while chunk := list(islice(source, 256)):
            lines, cells = zip(*chunk, strict=True)
            numbers.extend(lines)
            _check_length(len(numbers))
            for name, position in found.items():
                index = seen[name]
                codes[name].extend([index.setdefault(row[position], len(index)) for row in cells])
    if not numbers:
        raise ResultsError('there are no rows under the header')
    order = np.argsort(numbers, kind='stable')
    columns = {
        name: Column(name, header[position], np.asarray(codes.pop(name))[order], list(seen[name]))
        for name, position in found.items()
    }
    in_order, where = np.asarray(numbers)[order], f'{unit} {{}}'.format
    note = f'Rows that start with # are left out as comments: {places(comments.left_out, where)}.'
    notes = *[note] * bool(comments.left_out), *_unread_outcomes(header, names, found)
    return Table(columns, len(numbers), partial(renumbered, where, in_order), notes)


class _Comments:
    """Rows that start with #. Only the whole table shows which of them are data after all."""

    def __init__(self, header: Sequence[str], policies: Mapping[str, int]) -> None:
        self._first = next(index for index, heading in enumerate(header) if heading.strip())
        self._policies = policies
        self._marked: list[tuple[int, Sequence[str], str]] = []
        self._usual = ''
        self.left_out: list[int] = []

    def passed_over(self, rows: Rows) -> Rows:
        for number, row in rows:
            lead = (row[0] or row[self._first] if len(row) > self._first else ''.join(row)).strip()
            if not lead.startswith('#') or CELL_ERROR.fullmatch(lead):
                self._usual = self._usual or lead
                yield number, row
            elif sum(bool(cell.strip()) for cell in row) > 1:
                self._marked.append((number, row, lead))
                _check_length(len(self._marked))

    def no_comments(self) -> Rows:
        """Rows whose # is the column's style, or part of a policy's name or a number such as #7."""
        policies = {name_key(name) for name in self._policies}
        for number, row, lead in self._marked:
            style = not self._usual and bool(lead[1:2].strip())
            numbered = lead[1:].isdigit() and not self._usual.isdigit()
            if style or numbered or name_key(lead) in policies:
                yield number, row
            else:
                self.left_out.append(number)


def _check_length(rows: int) -> None:
    if rows > MOST_ROWS:
        raise ResultsError(f'it has more than the limit of {MOST_ROWS:,} rows')


def _body(rows: Rows, header: Sequence[str], anchor: int, unit: str) -> Rows:
    """Rows of the header's width, without blank rows, comments and repeats of the header."""
    width = len(header)
    for number, row in rows:
        if len(row) != width or not row[anchor].strip() or row[anchor] == header[anchor]:
            filled = [cell for cell in row if cell.strip()]
            comment = len(filled) == 1 and filled[0].lstrip().startswith('#')
            if not filled or comment or list(map(_key, row)) == list(map(_key, header)):
                continue
            if any(cell.strip() for cell in row[width:]):
                raise ResultsError(
                    f'{unit} {number} has {len(row)} cells, but the header has {width}: '
                    'put quotes around a cell that holds the separator'
                )
            row = [*row, *[''] * (width - len(row))]
        yield number, row


def _key(heading: str) -> str:
    """'Policy A', 'policy-a' and 'policy_a (name)' are one column."""
    return re.sub(r'[(\[][^)\]]{2,}[)\]]|[\W_]', '', heading.casefold())


def _loose_key(heading: str) -> str:
    """Where no heading is exact: 'Policy A progress', 'progress_a 0-100' or 'difficulty 1-10'."""
    key = re.sub(r'^(?:policy)?([ab])(progress|success)', r'\2\1', _key(heading))
    scaled = (
        r'\b0 ?[-\u2013] ?\d+ ?%?\s*$' if key.startswith('progress') else r'\b1 ?[-\u2013] ?10\s*$'
    )
    return key.rstrip('0123456789') if re.search(scaled, heading) else key


def _unread_outcomes(
    header: Sequence[str], names: Sequence[str], found: Iterable[str]
) -> Iterator[str]:
    """A note for each kind of outcome that no column gives, though a heading speaks of it."""
    for word in _OUTCOMES:
        wanted = [name for name in names if name.startswith(word)]
        unread = [repr(heading[:60]) for heading in header if word in heading.casefold()]
        if wanted and unread and set(wanted).isdisjoint(found):
            yield (
                f'{word.capitalize()} is read from {" and ".join(wanted)}, so this is ignored: '
                f'{", ".join(unread[:4])}.'
            )


def _find_header(rows: Rows, layouts: Layouts) -> tuple[int, Sequence[str], Sequence[str]] | None:
    """The header's number, its cells, and the columns to read under it."""
    for number, row in islice(rows, _HEADER_WITHIN):
        keys = {_key(cell[:200]) for cell in row}
        for required, names in layouts.items():
            if keys >= set(map(_key, required)):
                return number, row, names
    return None


def _no_header(layouts: Layouts) -> ResultsError:
    wanted = ', or '.join(' and '.join(required) for required in layouts)
    return ResultsError(f'no header with the columns {wanted} in the first {_HEADER_WITHIN} rows')


def _read_csv(path: Path, layouts: Layouts) -> Table:
    from charset_normalizer import from_path

    encodings = ['ascii', 'utf_8', 'utf_16', 'cp1252']
    match = from_path(path, cp_isolation=encodings, threshold=1, preemptive_behaviour=False).best()
    if match is None:
        raise ResultsError('it is neither text nor a workbook: save it as CSV (UTF-8) or xlsx')
    data = match.output()
    del match
    for separator in ',;\t|':
        # A title above the header need not be valid CSV, so only the rows below are read strictly.
        lines = io.TextIOWrapper(io.BytesIO(data), 'utf-8-sig', newline='')
        top = (
            next(csv.reader([line[:9999]], delimiter=separator, skipinitialspace=True), [])
            for line in lines
        )
        if found := _find_header(enumerate(top, 1), layouts):
            number, header, names = found
            return collect(_csv_rows(lines, separator, number), header, names, 'line')
    raise _no_header(layouts)


def _csv_rows(lines: Iterable[str], separator: str, above: int) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        for row in reader:
            yield start, row
            start = above + reader.line_num + 1
    except csv.Error as error:
        raise ResultsError(f'line {start} is not valid CSV; check its quotes ({error})') from None


def _read_workbook(path: Path, layouts: Layouts) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    tables = {}
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ResultsError(f'it unpacks to over the limit of {MOST_BYTES // 10**6} MB')
        with path.open('rb') as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        for name in workbook.sheet_names:
            merges = path.suffix.lower() != '.ods'  # calamine cannot list them there
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
            cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows: Rows = enumerate(([_text(cell) for cell in row] for row in cells), 1)
            if found := _find_header(rows, layouts):
                number, header, names = found
                # An outcome is never copied, or a pair that is two rows high would count twice.
                shared = {_key(column) for column in names if not column.startswith(_OUTCOMES)}
                for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                    if top >= number and left < len(header) and _key(header[left]) in shared:
                        for row in cells[top + 1 : bottom + 1]:
                            if any(cell != '' for cell in row):
                                row[left] = cells[top][left]
                tables[name] = (rows, header, names)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ResultsError(f'it is not a workbook that can be read ({error})') from None
    if len(tables) > 1:
        raise ResultsError(f'more than one sheet holds results ({", ".join(tables)}): keep one')
    if not tables:
        raise _no_header(layouts)
    return collect(*tables.popitem()[1], 'row')


def _text(cell: object) -> str:
    cell = getattr(cell, 'value', cell)  # an error such as #DIV/0!, which is no blank
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
