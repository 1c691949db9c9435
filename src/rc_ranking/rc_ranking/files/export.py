"""Writes results files, with cells that stay text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import TextIO

from rc_ranking.results import Results
from rc_ranking.trials import Pair, Scene, Side

BLANKS = ('', '-', '--', '\u2013', '\u2014', 'na', 'n/a', '#n/a', 'nan', 'none', 'null')
# An apostrophe marks as text what a spreadsheet would run, or a reader would take for a blank
# or a comment.
_NOT_TEXT = re.compile(rf"[\s']*([=+\-@#]|({'|'.join(BLANKS[1:])})\s*$)", re.IGNORECASE)


def write_csv(results: Results | Iterable[Pair | Scene], stream: TextIO) -> None:
    """Write results to a stream opened with `newline=''`. Reading them back gives the same boards.

    Pairs make an open-track file. If any trial is no pair, they make a rollout file.
    """
    trials = list(results.scenes() if isinstance(results, Results) else results)
    write_trials({f'scene {number}': trial for number, trial in enumerate(trials, 1)}, stream)


def write_trials(
    trials: Mapping[str, Pair | Scene],
    stream: TextIO,
    extra: Mapping[str, Mapping[str, object]] | None = None,
) -> None:
    """Write named trials as `write_csv` does. `extra` holds further columns, by trial."""
    extra = extra or {}

    def more(name: str) -> list[object]:
        return [column[name] for column in extra.values()]

    rows: Iterable[Iterable[object]]
    if all(len(trial.sides) == 2 for trial in trials.values()):
        header = [field.name for field in fields(Pair)]
        rows = (
            (*cells_of(trial.as_pair() if isinstance(trial, Scene) else trial), *more(name))
            for name, trial in trials.items()
        )
    else:
        shared = [field.name for field in fields(Scene) if field.name != 'sides']
        header = ['scene', *Side._fields, *shared]
        rows = (
            (name, *side, *(getattr(trial, column) for column in shared), *more(name))
            for name, trial in trials.items()
            for side in trial.sides
        )
    write_rows([*header, *extra], rows, stream)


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
