"""Turn a table's text into numbers and names, as people write them."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files.export import BLANKS, unescaped
from rc_ranking.files.table import Column, Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import refuse

YES_NO = {
    **dict.fromkeys(('1', 'yes', 'y', 'true', 't', 'success', 'pass', '\u2713', '\u2714'), 1.0),
    **dict.fromkeys(('0', 'no', 'n', 'false', 'f', 'failure', 'fail', '\u2717', '\u2718'), 0.0),
    # What spreadsheets in other languages write for TRUE and FALSE.
    **dict.fromkeys(('wahr', 'vrai', 'verdadero', 'vero', 'waar'), 1.0),
    **dict.fromkeys(('falsch', 'faux', 'falso', 'onwaar'), 0.0),
}
_NUMBER = re.compile(r'[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?')


def number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    return float(text.replace(',', '.'))


def parse(table: Table, name: str, convert: Callable[[str], float], expected: str) -> Floats:
    """A column as numbers, NaN where blank. `convert` raises ValueError for what is not valid."""
    column = table.columns.get(name)
    if column is None:
        return np.full(table.rows, np.nan)
    values = np.full(len(column.values), np.nan)
    for index, text in enumerate(map(name_key, column.values)):
        try:
            values[index] = math.nan if text in BLANKS else convert(text)
        except (ValueError, OverflowError):
            problem = f'{name} is {column.values[index][:60]!r}, but must be {expected}'
            refuse(column.codes == index, table.place, problem)
    return values[column.codes]


def choice(table: Table, name: str, meanings: Mapping[str, float], expected: str) -> Floats:
    def convert(text: str) -> float:
        key = text if text in meanings else f'{number(text):g}'
        if key not in meanings:
            raise ValueError(text)
        return meanings[key]

    return parse(table, name, convert, expected)


def yes_no(table: Table, name: str) -> Floats:
    return choice(table, name, YES_NO, 'yes or no (or 1 or 0, true or false)')


def labels(table: Table, *names: str) -> Labels:
    """One column of names, or several side by side that share their names."""
    if names[0] not in table.columns:
        return Labels.blank(table.rows)
    spellings: list[str] = []
    codes = []
    for name in names:
        codes.append(table.columns[name].codes + len(spellings))
        # Rows whose task is 'N/A' do not share a task; a policy may be called 'none'.
        blanks = () if name.startswith('policy') else BLANKS
        texts = table.columns[name].values
        spellings += ['' if text.strip().lower() in blanks else unescaped(text) for text in texts]
    return Labels.merging(np.column_stack(codes) if len(names) > 1 else codes[0], spellings)


def progress(table: Table, names: tuple[str, ...], success: Floats) -> Floats:
    """Progress columns side by side, from 0 to 1. Plain numbers share one scale: 0-1 or 0-100."""
    expected = 'from 0 to 1, from 0 to 100, a percentage, or a fraction such as 3/5'
    values = np.column_stack([parse(table, name, _progress, expected) for name in names])
    columns = [table.columns.get(name) for name in names]
    marked = np.column_stack([_has_unit(column, table.rows) for column in columns])
    plain = np.where(marked, np.nan, values)
    declared = any(column and re.search('%|100|percent', column.heading) for column in columns)
    if (plain > 1).any():
        _check_percentages(table, plain, success, bool(declared))
        return np.where(marked, values, values / 100)
    return values


def _progress(text: str) -> float:
    made, slash, total = text.replace(' ', '').removesuffix('%').partition('/')
    whole = number(total) if slash else 100 if text.endswith('%') else None
    if not 0 <= number(made) <= (100 if whole is None else whole) or whole == 0:
        raise ValueError(text)
    return number(made) / (whole or 1)


def _has_unit(column: Column | None, rows: int) -> Bools:
    if column is None:
        return np.zeros(rows, dtype=bool)
    return np.array(['%' in text or '/' in text for text in column.values])[column.codes]


def _check_percentages(table: Table, plain: Floats, success: Floats, declared: bool) -> None:
    """Refuse to read numbers as 0-100 where some may be a slip, or on another scale."""
    large, small, one = plain > 1, (plain > 0) & (plain < 1), plain == 1
    advice = 'use one scale, or write % after percentages'
    if large.sum() <= (small | one).sum() and not declared:
        refuse(large.any(axis=1), table.place, f'progress is above 1, unlike elsewhere: {advice}')
    # Among many percentages, 1 is plausible, and so is 0.4 if others have decimals too.
    rare = small.sum() <= 0.1 * large.sum() and (plain[large] % 1 > 0).mean() > 0.2
    doubtful = small & (not rare) | one & (success != 0) & (one.sum() > 0.1 * large.sum())
    if not declared:
        problem = f'progress looks like 0-1 here, but 0-100 elsewhere: {advice}'
        refuse(doubtful.any(axis=1), table.place, problem)
        if np.nanmax(plain) <= 10 and not (success == 0).all():
            raise ResultsError(
                f'progress goes up to {np.nanmax(plain):g}, so its scale is unclear: write it '
                'from 0 to 1, with a % sign, or as a fraction such as 3/5'
            )
