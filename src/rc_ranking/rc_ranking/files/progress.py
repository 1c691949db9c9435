"""Reads progress columns, and finds the scale that their plain numbers are on."""

import math
import re
from functools import partial

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files.cells import number, parse
from rc_ranking.files.table import Column, Table
from rc_ranking.results import NOISE, places, refuse

_RANGE = re.compile(
    r'(?:(?<![\w.])(\d{1,6})(?:\.0)? *(?:[-\u2013]|to|\.\.+)|/|\bof|\bmax(?:imum)?[.:]?) *(\d{1,6})'
)
_ADVICE = 'use one scale, or write % after percentages'


def read_progress(
    table: Table, names: tuple[str, ...], success: Floats
) -> tuple[Floats, list[str]]:
    """Read progress columns side by side, from 0 to 1, with notes on the scale that was found."""
    columns = [table.columns.get(name) for name in names]
    scales = {_declared_scale(column.heading) for column in columns if column} - {None}
    if len(scales) > 1:
        raise ResultsError('the headings of the progress columns give different scales')
    declared = next(iter(scales), None)
    plainly = f'from 0 to {declared}' if declared else 'from 0 to 1, from 0 to 100'
    expected = f'{plainly}, a percentage, or a fraction such as 3/5'
    convert = partial(_progress, most=declared or 100)
    values = np.column_stack([parse(table, name, convert, expected) for name in names])
    has_unit = np.column_stack([_has_unit(column, table.rows) for column in columns])
    plain = np.where(has_unit, np.nan, values)
    if declared == 1 or not (plain > 0).any():
        return values, []
    if declared and declared != 100:
        note = f'Progress is read as out of {declared}, as its heading says.'
        return np.where(has_unit, values, values / declared), [note]
    if not (plain > 1).any():
        # A spreadsheet stores 40% as 0.4.
        return values, ['Progress is read as 0-1, as none is above 1.'] if declared else []
    _check_percentages(table, plain, success, bool(declared))
    notes = [f'Progress is read as 0-100; the highest is {np.nanmax(plain):g}.']
    at_most_one = (plain > 0) & (plain <= 1)
    low = np.flatnonzero(at_most_one.any(axis=1)).tolist()
    if low:
        notes.append(f'Progress of 1 or less is read as 1% or less: {places(low, table.place)}.')
    return np.where(has_unit, values, values / 100), notes


def _declared_scale(heading: str) -> int | None:
    """Read full progress from a heading such as 'progress (out of 20)', '(0-5)' or '(%)'."""
    if found := _RANGE.search(heading.casefold()):
        if int(found[1] or 0) or not int(found[2]):
            raise ResultsError(f'the scale in the heading {heading[:60]!r} must rise from 0')
        return int(found[2])
    return 100 if re.search('%|100|percent|pct', heading.casefold()) else None


def _progress(text: str, most: int) -> float:
    made, slash, total = text.replace(' ', '').removesuffix('%').partition('/')
    whole: float | None = None
    if slash:
        whole = number(total)
    elif text.endswith('%'):
        whole = 100
    value = number(made)
    if math.isclose(value, round(value), rel_tol=NOISE, abs_tol=NOISE):
        value = round(value)
    highest = most if whole is None else whole
    if highest == 0 or not 0 <= value <= highest:
        raise ValueError(text)
    return value / (whole or 1)


def _has_unit(column: Column | None, rows: int) -> Bools:
    if column is None:
        return np.zeros(rows, dtype=bool)
    return np.array(['%' in text or '/' in text for text in column.values])[column.codes]


def _check_percentages(table: Table, plain: Floats, success: Floats, declared: bool) -> None:
    """Refuse to read numbers as 0-100 where some may be a slip, or on another scale."""
    failed = success == 0
    large, small = plain > 1, (plain > 0) & (plain < 1)
    low = small | ((plain == 1) & ~failed)
    if large.sum() <= low.sum():
        refuse(large.any(axis=1), table.place, f'progress is above 1, unlike elsewhere: {_ADVICE}')
    if np.nanmax(plain) <= 10 and not declared:
        raise ResultsError(
            f'progress goes up to {np.nanmax(plain):g}, so its scale is unclear: write it from 0 '
            'to 1, with a % sign, or as a fraction such as 3/5, or add (out of 5) to its heading'
        )
    # With no failure to settle it, 1 is believed only where 2, 3 or 7 are as common. And 0.4, which
    # is how a spreadsheet stores 40%, only where others have decimals too.
    neighbours = (large & (plain < 10) & (plain != 5)).sum()
    decimals = (plain[large] % 1 > 0).any()
    unsettled = low & ~failed
    too_common = unsettled.sum() > neighbours
    doubtful = unsettled & ((success == 1) | too_common)
    doubtful |= small & ~decimals
    # Failures on 0-1 show as rows that hold nothing but fractions.
    alone = small & ~large.any(axis=1, keepdims=True)
    doubtful |= alone & (alone.sum() > max(1, 0.1 * large.sum(), neighbours))
    problem = f'progress looks like 0-1 here, but 0-100 elsewhere: {_ADVICE}'
    refuse(doubtful.any(axis=1), table.place, problem)
