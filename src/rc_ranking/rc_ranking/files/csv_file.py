"""Reads the table in a CSV file, whichever separator it has."""

import csv
import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rc_ranking.errors import ResultsError
from rc_ranking.files.header import Layouts, NoHeaderError, Rows, find_header, no_header_error
from rc_ranking.files.table import Table, collect

# Names are too short to tell more encodings apart by.
_ENCODINGS = {'ascii': 'UTF-8', 'utf_8': 'UTF-8', 'utf_16': 'UTF-16', 'cp1252': 'Windows-1252'}
_SEPARATORS = ',;\t|'
_LONGEST_HEADER = 9999


def read_csv(path: Path, layouts: Layouts) -> Table:
    content, encoding = _decode(path)
    notes = []
    if encoding != 'UTF-8':
        notes.append(
            f'The file is not UTF-8, and was read as {encoding}. If a name looks wrong, save the '
            'file as CSV (UTF-8).'
        )
    table = _find_table(content, layouts)
    if table is None:
        raise NoHeaderError('. '.join([str(no_header_error(layouts)), *notes]))
    return replace(table, notes=(*notes, *table.notes))


def _decode(path: Path) -> tuple[bytes, str]:
    """Return a file's text as UTF-8, and the name of the encoding that it was read in."""
    from charset_normalizer import from_path

    matches = from_path(
        path, cp_isolation=list(_ENCODINGS), threshold=1, preemptive_behaviour=False
    )
    match = matches.best()
    if match is None:
        raise ResultsError(
            'it is neither a workbook, nor text that is all UTF-8, all UTF-16 or all '
            'Windows-1252: save it as CSV (UTF-8) or xlsx'
        )
    return match.output(), _ENCODINGS[match.encoding]


def _find_table(content: bytes, layouts: Layouts) -> Table | None:
    for separator in _SEPARATORS:
        lines = io.TextIOWrapper(io.BytesIO(content), 'utf-8-sig', newline='')
        found = find_header(_title_rows(lines, separator), layouts)
        if found:
            number, header = found
            return collect(_strict_rows(lines, separator, number), header, 'line')
    return None


def _title_rows(lines: Iterable[str], separator: str) -> Rows:
    """Split each line by itself, since a title above the header need not be valid CSV."""
    for number, line in enumerate(lines, 1):
        reader = csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
        yield number, next(reader, [])


def _strict_rows(lines: Iterable[str], separator: str, header_line: int) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = header_line + 1
    try:
        for row in reader:
            yield number, row
            number = header_line + reader.line_num + 1
    except csv.Error as error:
        raise ResultsError(f'line {number} is not valid CSV; check its quotes ({error})') from None
