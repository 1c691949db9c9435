"""Joins the tables of several files, and names a policy after its file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rc_ranking.arrays import Ints
from rc_ranking.errors import ResultsError
from rc_ranking.files.export import to_cell
from rc_ranking.files.header import listed
from rc_ranking.files.progress import shared_scale
from rc_ranking.files.table import MOST_ROWS, Column, Table, without_repeats
from rc_ranking.labels import name_key


def refuse_twice(paths: Sequence[Path]) -> None:
    """Refuse a file that is given twice, since its rows would count twice."""
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise ResultsError(f'{path} is given twice')
        seen.add(path.resolve())


def with_policies(tables: dict[Path, Table]) -> dict[str, Table]:
    """Return the tables by their files' names. One that names no policy is named after its file."""
    nameless = [path for path, table in tables.items() if not table.required]
    named = dict(tables)
    for path, name in zip(nameless, policy_names(nameless), strict=True):
        note = f'There is no column policy, so all its rows are of {name!r}.'
        named[path] = replace(of_policy(tables[path], name), notes=(note, *tables[path].notes))
    return dict(zip(_short_paths(list(named)), named.values(), strict=True))


def _short_paths(paths: Sequence[Path]) -> list[str]:
    """Name files with as few folders as tell them apart, since notes end up in a mailed report."""
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = [Path(*path.parts[-depth:]).as_posix() for path in paths]
        if len(set(names)) == len(names):
            break
    return names


def of_policy(table: Table, name: str) -> Table:
    codes = np.zeros(table.rows, dtype=np.int64)
    policy = Column('policy', 'policy', codes, [str(to_cell(name))])
    return replace(table, columns=table.columns | {'policy': policy}, required=('policy',))


def policy_names(paths: Sequence[Path]) -> list[str]:
    """Name files without their endings. Where that is not enough, use the folders that differ."""
    names = [path.stem for path in paths]
    if len(set(map(name_key, names))) == len(names):
        return names
    parts = [(*Path(os.path.abspath(path)).parent.parts, path.stem) for path in paths]  # noqa: PTH100
    shared = set.intersection(*map(set, parts))
    names = ['/'.join(part for part in own if part not in shared) or own[-1] for own in parts]
    if len(set(map(name_key, names))) < len(names):
        raise ResultsError(
            f'{listed(map(str, paths))} have no column policy, and their names do not tell them '
            'apart: rename one'
        )
    return names


def joined(tables: dict[str, Table], same_scenes: bool) -> Table:
    """Put named tables one below the other. A column that one lacks is blank in its rows."""
    parts = list(tables.values())
    if len(parts) == 1:
        return parts[0]
    if len({'policy_a' in table.columns for table in parts}) > 1:
        raise ResultsError(
            'some of these files have a row for each pair, and some for each rollout'
        )
    sizes = [table.rows for table in parts]
    if sum(sizes) > MOST_ROWS:
        raise ResultsError(f'these files have more than the limit of {MOST_ROWS:,} rows')
    shared_scale(
        column for table in parts for name, column in table.columns.items() if 'progress' in name
    )
    names = dict.fromkeys(name for table in parts for name in table.columns)
    notes = [f'{path}: {note}' for path, table in tables.items() for note in table.notes]
    file = np.repeat(np.arange(len(parts)), sizes)
    places = [(path, table.place) for path, table in tables.items()]
    return without_repeats(
        Table(
            {name: _joined_column(name, parts) for name in names},
            sum(sizes),
            partial(_place, places, np.cumsum([0, *sizes])),
            tuple(notes),
            headings=list(dict.fromkeys(text for table in parts for text in table.headings)),
            required=tuple(dict.fromkeys(name for table in parts for name in table.required)),
            file=None if same_scenes else file,
        )
    )


def _joined_column(name: str, tables: Sequence[Table]) -> Column:
    distinct: dict[str, int] = {}
    codes = []
    for table in tables:
        column = table.columns.get(name)
        texts = column.values if column else ['']
        recode = np.array([distinct.setdefault(text, len(distinct)) for text in texts])
        codes.append(recode[column.codes] if column else np.repeat(recode, table.rows))
    heading = next(table.columns[name].heading for table in tables if name in table.columns)
    return Column(name, heading, np.concatenate(codes), list(distinct))


def _place(files: Sequence[tuple[str, Callable[[int], str]]], starts: Ints, row: int) -> str:
    index = int(np.searchsorted(starts, row, side='right')) - 1
    name, place = files[index]
    return f'{name} {place(row - int(starts[index]))}'
