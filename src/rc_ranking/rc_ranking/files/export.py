"""Writes the open-track file, with cells that stay text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import TextIO

from rc_ranking.results import Pair, Results

BLANKS = ('', '-', '--', '\u2013', '\u2014', 'na', 'n/a', '#n/a', 'nan', 'none', 'null')
# An apostrophe marks as text what a spreadsheet would run, or a reader would take for a blank
# or a comment.
_NOT_TEXT = re.compile(rf"[\s']*([=+\-@#]|({'|'.join(BLANKS[1:])})\s*$)", re.IGNORECASE)


def write_csv(results: Results | Iterable[Pair], stream: TextIO) -> None:
    """Write pairs to a stream opened with `newline=''`. Reading them back gives the same boards."""
    pairs = results.pairs() if isinstance(results, Results) else results
    write_rows([field.name for field in fields(Pair)], map(cells_of, pairs), stream)


def write_rows(header: Sequence[str], rows: Iterable[Iterable[object]], stream: TextIO) -> None:
    csv.writer(stream).writerow(header)
    # Quoted text also stays one cell where the spreadsheet splits on semicolons or tabs.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(to_cell, row) for row in rows)


def cells_of(pair: Pair) -> Iterable[object]:
    values = {field.name: getattr(pair, field.name) for field in fields(Pair)}
    loser = {'A': pair.policy_b, 'B': pair.policy_a}.get(pair.preference or '')
    if loser and loser == pair.preference:
        # The letter alone would also be the name of the policy that lost.
        values['preference'] = f'policy_{pair.preference}'.lower()
    return values.values()


def unescaped(cell: str) -> str:
    """Return the text that `write_csv` was given for this cell."""
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell


def to_cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.match(value) else value
