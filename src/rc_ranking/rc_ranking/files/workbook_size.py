"""Refuses a workbook that is too large to load.

Calamine keeps every cell between a sheet's corners in memory, so one note in a far cell can take
gigabytes. The sheets of xlsx and ods files are therefore measured before it sees them.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import IO
from xml.parsers import expat

from python_calamine import CalamineSheet

from rc_ranking.errors import ResultsError
from rc_ranking.files import table

# Sheets may span this many cells however empty they are, and more if they are well filled.
FREE_CELLS = 2_000_000
CELLS_PER_FILLED_CELL = 20

# A cell that has only a format closes its own tag.
_FILLED_XLSX_CELL = re.compile(
    rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,20})["'][^<>/]*>(?!</)"""
)
_BLOCK_BYTES = 1 << 20
_LONGEST_TAG = 1000


@dataclass
class _Span:
    """Tracks how far a sheet's filled cells reach. A cell is its row and column, both from 1."""

    filled: int = 0
    lowest: tuple[int, int] = (0, 0)
    rightmost: tuple[int, int] = (0, 0)

    def reach(self, row: int, column: int) -> None:
        self.lowest = max(self.lowest, (row, column))
        if (column, row) > self.rightmost[::-1]:
            self.rightmost = (row, column)

    @property
    def cells(self) -> int:
        return self.lowest[0] * self.rightmost[1]


def check_archive(path: Path) -> None:
    """Refuse an xlsx or ods file that unpacks to too much, or whose sheets are mostly gaps."""
    spans = []
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > table.MOST_BYTES:
            raise ResultsError(f'it unpacks to over the limit of {table.MOST_BYTES // 10**6} MB')
        for member in archive.infolist():
            name = member.filename.lower()
            if name.endswith('workbook.bin'):
                raise ResultsError('it is a binary workbook (xlsb): save it as xlsx')
            if member.flag_bits & 1:
                raise ResultsError('it needs a password: save it without one')
            if name == 'content.xml':
                with archive.open(member) as stream:
                    spans += _OdsMeasurer().measure(stream)
            elif name.endswith('.xml'):
                with archive.open(member) as stream:
                    spans.append(_measure_xlsx(stream))
    _check_spans(spans)


def check_loaded_sheet(sheet: CalamineSheet) -> None:
    """Refuse an xls sheet that is mostly gaps. That format has at most 17 million cells a sheet."""
    if sheet.end is None:
        return
    rows, columns = sheet.end[0] + 1, sheet.end[1] + 1
    if rows * columns <= FREE_CELLS:
        return
    filled = sum(len(row) - row.count('') for row in sheet.iter_rows())
    _check_spans([_Span(filled, (rows, columns), (rows, columns))])


def _check_spans(spans: list[_Span]) -> None:
    allowed = max(FREE_CELLS, CELLS_PER_FILLED_CELL * sum(span.filled for span in spans))
    if sum(span.cells for span in spans) <= allowed:
        return
    largest = max(spans, key=lambda span: span.cells)
    lowest, rightmost = _cell_name(*largest.lowest), _cell_name(*largest.rightmost)
    reach = f'to cell {lowest}'
    if lowest != rightmost:
        reach = f'down to cell {lowest} and across to cell {rightmost}'
    raise ResultsError(
        f'a sheet reaches {reach}, which is past the limit of {allowed:,} cells for so few values: '
        'delete what lies far outside the table'
    )


def _measure_xlsx(stream: IO[bytes]) -> _Span:
    """Measure one sheet. An XML parser would take longer over this than calamine takes to read."""
    span = _Span()
    for block in _blocks(stream):
        cells = _FILLED_XLSX_CELL.findall(block)
        span.filled += len(cells)
        # Rows are in order, so the last cell of each column is its lowest.
        for letters, row in dict(cells).items():
            span.reach(int(row), _column_number(letters.decode().upper()))
    return span


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield blocks that overlap, so that each tag is whole in one of them."""
    overlap = b''
    while block := stream.read(_BLOCK_BYTES):
        yield overlap + block
        overlap = block[-_LONGEST_TAG:]


class _OdsMeasurer:
    """Measures the sheets of an ods file, in which a row or a cell may stand for many."""

    def __init__(self) -> None:
        self._spans: list[_Span] = []
        self._row = self._column = 0

    def measure(self, stream: IO[bytes]) -> list[_Span]:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start_element
        parser.ParseFile(stream)
        return self._spans

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == 'table:table':
            self._spans.append(_Span())
            self._row = 0
        elif tag == 'table:table-row':
            self._row += _repeats(attributes, 'table:number-rows-repeated')
            self._column = 0
        elif tag in ('table:table-cell', 'table:covered-table-cell') and self._spans:
            self._column += _repeats(attributes, 'table:number-columns-repeated')
            if any(name.startswith('office:') for name in attributes):
                self._spans[-1].filled += 1
                self._spans[-1].reach(self._row, self._column)


def _repeats(attributes: dict[str, str], name: str) -> int:
    count = attributes.get(name, '1')
    if not re.fullmatch('[0-9]{1,20}', count):
        raise expat.ExpatError(f'{name} is not a number')
    return int(count)


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ascii_uppercase.index(letter) + 1
    return number


def _cell_name(row: int, column: int) -> str:
    letters = ''
    while column:
        column, index = divmod(column - 1, 26)
        letters = ascii_uppercase[index] + letters
    return f'{letters}{row}'
