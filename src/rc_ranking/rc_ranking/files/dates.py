"""Reads a column of dates, in whichever spelling it has."""

import re
import warnings
from datetime import datetime
from functools import partial

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.files import cells
from rc_ranking.files.table import Table
from rc_ranking.results import refuse, seconds

_EXPECTED = 'a date such as 2026-04-15'
_DAY_AND_MONTH = re.compile(r'(?<![\d:./-])(\d\d?) ?([/.-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])')
_SPREADSHEET_1970 = 25569
_DAY = 86400
_RECENT_YEAR = 20


def read_dates(table: Table, name: str) -> Floats:
    """Read seconds since 1970. Whether day or month comes first is decided for the whole column."""
    column = table.columns.get(name)
    if column is None:
        return np.full(table.rows, np.nan)
    matches = [_DAY_AND_MONTH.search(text) for text in column.values]
    numeric = [match for match in matches if match]
    if _year_may_be_first(numeric):
        problem = f'{name} {numeric[0][0]!r} may have the year first: write it as YYYY-MM-DD'
        is_numeric = np.array([match is not None for match in matches])
        refuse(is_numeric[column.codes], table.place, problem)

    def read(day_first: bool) -> Floats:
        return cells.parse(table, name, partial(_moment, day_first=day_first), _EXPECTED)

    if any(int(match[1]) > 12 for match in numeric) or all(match[2] == '.' for match in numeric):
        return read(day_first=True)
    if any(int(match[3]) > 12 for match in numeric):
        return read(day_first=False)
    # Only the order of the dates is used, so a doubt that leaves it alone does no harm.
    by_day, by_month = read(day_first=True), read(day_first=False)
    differs = _order(by_day) != _order(by_month)
    if differs.any():
        differs &= by_day != by_month
        example = column.values[column.codes[differs.argmax()]]
        problem = f'{name} {example!r} may have the day or the month first: write it as YYYY-MM-DD'
        refuse(differs, table.place, problem)
    return by_day


def _order(times: Floats) -> Ints:
    return np.unique(np.nan_to_num(times), return_inverse=True)[1]


def _year_may_be_first(dates: list[re.Match[str]]) -> bool:
    """Tell dates such as 26-03-25 and 26-04-02, whose last numbers would be strange years."""
    if not dates:
        return False
    first, month, last = np.array([date.group(1, 3, 4) for date in dates], dtype=int).T
    possible = all(len(date[1]) == 2 for date in dates) and month.max() <= 12 and last.max() <= 31
    strange = last.min() < _RECENT_YEAR or np.ptp(last) > max(1, np.ptp(first))
    return bool(possible and first.min() >= _RECENT_YEAR and strange)


def _moment(text: str, day_first: bool) -> float:
    if re.fullmatch(r'\d{5}([.,]\d+)?', text):
        return (cells.number(text) - _SPREADSHEET_1970) * _DAY
    if re.fullmatch(r'\d{10}(\.\d+)?', text):
        return float(text)
    if re.fullmatch(r'\d{13}', text):
        return float(text) / 1000
    if match := _DAY_AND_MONTH.search(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else f'20{match[4]}'
        datetime(int(year), int(month), int(day))  # the parser below would swap an invalid month
        text = text.replace(match[0], f'{year}-{month:0>2}-{day:0>2}')
    try:
        return seconds(datetime.fromisoformat(text.upper()))
    except ValueError:
        return _spelt_out(text.upper())


def _spelt_out(text: str) -> float:
    from dateutil import parser

    with warnings.catch_warnings():
        warnings.simplefilter('ignore', parser.UnknownTimezoneWarning)
        # Two defaults show whether the parser had to make up a year, a month or a day.
        readings = {parser.parse(text, default=datetime(2000 + n, n, n)) for n in (1, 3)}
    if len(readings) > 1:
        raise ValueError(text)
    return seconds(readings.pop())
