"""Reads the table in an xlsx, xls or ods workbook."""

import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from rc_ranking.errors import ResultsError
from rc_ranking.files.header import (
    HEADER_WITHIN,
    OUTCOMES,
    Header,
    Layouts,
    Rows,
    find_header,
    no_header_error,
)
from rc_ranking.files.table import Table, collect
from rc_ranking.files.workbook_size import check_archive, check_loaded_sheet

_Cells = list[list[Any]]


def read_workbook(path: Path, layouts: Layouts) -> Table:
    try:
        tables = _find_tables(path, layouts)
    except (CalamineError, ExpatError, zipfile.BadZipFile, zlib.error) as error:
        raise ResultsError(f'it is not a workbook that can be read ({error})') from None
    if len(tables) > 1:
        raise ResultsError(f'more than one sheet holds results ({", ".join(tables)}): keep one')
    if not tables:
        raise no_header_error(layouts)
    ((rows, header),) = tables.values()
    return collect(rows, header, 'row')


def _find_tables(path: Path, layouts: Layouts) -> dict[str, tuple[Rows, Header]]:
    """Return the rows and the header of each sheet that holds results, by the sheet's name."""
    is_archive = zipfile.is_zipfile(path)
    if is_archive:
        check_archive(path)
    with path.open('rb') as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    lists_merges = path.suffix.lower() != '.ods'
    tables = {}
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=lists_merges)
        if not is_archive:
            check_loaded_sheet(sheet)
        cells: _Cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        found = find_header(_text_rows(cells[:HEADER_WITHIN], 0), layouts)
        if found:
            number, header = found
            if lists_merges:
                _fill_merged_cells(cells, sheet, header, number)
            tables[name] = (_text_rows(cells, number), header)
    return tables


def _fill_merged_cells(cells: _Cells, sheet: CalamineSheet, header: Header, above: int) -> None:
    """Copy a cell that is merged down several rows into each of them."""
    # An outcome is never copied, or a pair that is two rows high would count twice.
    shared = {place for name, place in header.positions.items() if not name.startswith(OUTCOMES)}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if top >= above and left in shared:
            for row in cells[top + 1 : bottom + 1]:
                if not _is_empty(row):
                    row[left] = cells[top][left]


def _text_rows(cells: _Cells, above: int) -> Rows:
    """Yield as text the rows that are not empty, from below row number `above`."""
    for number, row in enumerate(cells[above:], above + 1):
        if not _is_empty(row):
            yield number, [_text(cell) for cell in row]


def _is_empty(row: list[Any]) -> bool:
    return row.count('') == len(row)


def _text(cell: object) -> str:
    cell = getattr(cell, 'value', cell)  # an error such as #DIV/0!, which is no blank
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
