"""Turns a table's text into numbers and names, as people write them."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.files.export import BLANKS, unescaped
from rc_ranking.files.table import Column, Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import refuse
from rc_ranking.trials import KINDS

KIND_COLUMNS = ('kind', *KINDS[1:])
YES_NO = {
    **dict.fromkeys(('1', 'yes', 'y', 'true', 't', 'success', 'pass', '\u2713', '\u2714'), 1.0),
    **dict.fromkeys(('0', 'no', 'n', 'false', 'f', 'failure', 'fail', '\u2717', '\u2718'), 0.0),
    # What spreadsheets in other languages write for TRUE and FALSE.
    **dict.fromkeys(('wahr', 'vrai', 'verdadero', 'vero', 'waar'), 1.0),
    **dict.fromkeys(('falsch', 'faux', 'falso', 'onwaar'), 0.0),
}
TIES = dict.fromkeys(('tie', 'tied', 'draw', 'equal', 'same', '='), 0.5)
_SPREADSHEET_ERROR = re.compile(r'#(N/A|[A-Z/0]+[!?])')
_NUMBER = re.compile(r'[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?')


def number(text: str) -> float:
    text = text.replace('\N{FULLWIDTH FULL STOP}', '.')
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    return float(text.replace(',', '.'))


def parse(table: Table, name: str, convert: Callable[[str], float], expected: str) -> Floats:
    """Read a column as numbers, NaN where blank. `convert` raises ValueError for a bad cell."""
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
    """Read a column whose cells are each one of the keys of `meanings`."""

    def convert(text: str) -> float:
        key = text if text in meanings else f'{number(text):g}'
        if key not in meanings:
            raise ValueError(text)
        return meanings[key]

    return parse(table, name, convert, expected)


def yes_no(table: Table, name: str) -> Floats:
    return choice(table, name, YES_NO, 'yes or no (or 1 or 0, true or false)')


def agents(table: Table, name: str) -> Floats:
    return choice(table, name, YES_NO | {'agent': 1.0, 'vla': 0.0}, 'agent or VLA')


def difficulties(table: Table) -> Floats:
    def convert(text: str) -> float:
        value = number(text.removesuffix('/10'))
        if value not in range(1, 11):
            raise ValueError(text)
        return value

    return parse(table, 'difficulty', convert, 'a whole number from 1 to 10')


def durations(table: Table) -> Floats:
    def convert(text: str) -> float:
        value = number(text.removesuffix('s').rstrip())
        if not 0 <= value < math.inf:
            raise ValueError(text)
        return value

    return parse(table, 'seconds', convert, 'a number of seconds, such as 42.5')


def labels(table: Table, *names: str) -> Labels:
    """Read one column of names, or several side by side that share their names."""
    if names[0] not in table.columns:
        return Labels.blank(table.rows)
    columns = [table.columns[name] for name in names]
    _refuse_mixed_encodings(table, columns)
    spellings: list[str] = []
    codes = []
    for column in columns:
        codes.append(column.codes + len(spellings))
        # Rows whose task is 'N/A' do not share a task; a policy may be called 'none'.
        blanks = set(BLANKS) - {'none', 'null'} if column.name.startswith('policy') else BLANKS
        texts = ['' if text.strip().lower() in blanks else text for text in column.values]
        broken = np.array([bool(_SPREADSHEET_ERROR.fullmatch(text)) for text in texts])
        refuse(broken[column.codes], table.place, f"{column.name} holds a spreadsheet's error")
        spellings += map(unescaped, texts)
    return Labels.merging(np.column_stack(codes) if len(names) > 1 else codes[0], spellings)


def _refuse_mixed_encodings(table: Table, columns: list[Column]) -> None:
    """Refuse a name that also appears garbled, as it does in a file of two encodings."""
    garbled = {
        name_key(text.encode().decode('cp1252', 'replace')): text
        for column in columns
        for text in column.values
        if not text.isascii()
    }
    if not garbled:
        return
    for column in columns:
        for code, text in enumerate(column.values):
            if name_key(text) in garbled:
                problem = (
                    f'{text[:60]!r} is {garbled[name_key(text)][:60]!r} in another encoding, so '
                    'the file mixes two: spell it one way, and save the file as CSV (UTF-8)'
                )
                refuse(column.codes == code, table.place, problem)


def kinds(table: Table) -> Ints:
    """Read each row's index into KINDS, from `kind` and from yes-or-no columns named for a kind."""
    meanings: dict[str, float] = {kind: float(index) for index, kind in enumerate(KINDS)}
    stated = choice(table, 'kind', meanings, f'one of {", ".join(KINDS)}')
    kind = np.nan_to_num(stated)
    unsure = np.isnan(stated) & (stated > 0).any()
    for index, name in enumerate(KINDS[1:], 1):
        flag = yes_no(table, name)
        yes, no = flag == 1, flag == 0
        contrary = (yes & (stated == 0)) | (no & (stated == index))
        refuse(contrary, table.place, f'kind and {name} contradict each other')
        # A column of nothing but ticks leaves its noes blank.
        gaps = np.isnan(flag) & np.isnan(stated) & no.any() & yes.any()
        refuse(gaps, table.place, f'{name} is blank, but yes or no elsewhere: fill it in')
        kind = np.where(yes, np.maximum(kind, index), kind)
    problem = 'kind is blank, but some rows are not real: give every row its kind'
    refuse(unsure & (kind == 0), table.place, problem)
    return kind.astype(np.int64)
