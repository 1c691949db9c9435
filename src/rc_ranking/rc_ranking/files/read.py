"""Reads results from CSV files, workbooks or a RoboArena dump."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.files import (
    cells,
    fine_tune,
    open_track,
    policy_columns,
    rollout_file,
    several_files,
    table,
)
from rc_ranking.files.csv_file import read_csv
from rc_ranking.files.header import Layouts, Search, listed, positions_of
from rc_ranking.files.options import AS_THEY_ARE, SheetOptions
from rc_ranking.results import CardRollouts, Results, refuse

Trials = TypeVar('Trials', Results, CardRollouts)
Paths = str | Path | Iterable[str | Path]
"""One file, or several to be read as one."""
WORKBOOK_ENDINGS = ('.xlsx', '.xlsm', '.xls', '.ods')
_SCORES: Layouts = {('policy', 'score'): ('policy', 'score')}
_THOUSANDS = re.compile(r'[+-]?[1-9]\d{0,2},\d{3}')


def read_trials(path: Paths, options: SheetOptions = AS_THEY_ARE) -> Results | CardRollouts:
    """Read any results. Rollouts of which no two share a scene come as a fine-tune file's do."""
    with _reading(path, options) as found:
        if isinstance(found, Results):
            return found
        if found.columns.keys() & {'policy_a', 'scene'}:
            results = _to_results(found)
            if (results.sizes > 1).any():
                return results
            # It may have a word to say on why no rows share a scene.
            found = replace(found, notes=results.notes)
        return _with_doubts(fine_tune.to_rollouts(found))


def read_results(path: Paths, options: SheetOptions = AS_THEY_ARE) -> Results:
    """Read open-track files or rollout files (CSV or workbooks), or a RoboArena dump folder."""
    with _reading(path, options) as found:
        return found if isinstance(found, Results) else _to_results(found)


def read_rollouts(path: Paths, options: SheetOptions = AS_THEY_ARE) -> CardRollouts:
    """Read fine-tune files (CSV or workbooks)."""
    with _reading(path, options) as found:
        if isinstance(found, Results) or 'policy_a' in found.columns:
            raise ResultsError('its rows are pairs, not rollouts of one policy on a task')
        return _with_doubts(fine_tune.to_rollouts(found))


def read_reference(path: str | Path) -> dict[str, float] | Results:
    """Read a ranking from elsewhere: `policy` and `score` (higher is better), or results."""
    with _reading(path, AS_THEY_ARE, _SCORES) as found:
        if isinstance(found, Results):
            return found
        return _to_scores(found) if 'score' in found.columns else _to_results(found)


@contextmanager
def _reading(
    path: Paths, options: SheetOptions, others: Layouts | None = None
) -> Iterator[table.Table | Results]:
    """Give the files' table, or a dump's results. An error within is put down to its file."""
    paths = [Path(path)] if isinstance(path, str | PathLike) else [Path(each) for each in path]
    if not paths:
        raise ResultsError('there is no file to read')
    if folder := next(filter(Path.is_dir, paths), None):
        with _errors_prefixed_with(folder):
            if len(paths) > 1 or options != AS_THEY_ARE:
                raise ResultsError('a folder is read by itself, and takes no options for sheets')
            yield _read_dump(folder)
        return
    several_files.refuse_twice(paths)
    by_policy = policy_columns.headings_by_policy(options.columns)
    if by_policy and len(paths) > 1:
        raise ResultsError('a sheet with a column for each policy is read by itself')
    if by_policy:
        with _errors_prefixed_with(paths[0]):
            found = _read_policy_columns(paths[0], by_policy, options.same_scenes)
    else:
        found = _read_files(paths, options, others or {})
    # The rows of several files are each named with their own.
    with _errors_prefixed_with(paths[0] if len(paths) == 1 else None):
        words = options.success_words
        yield cells.with_success_words(found, words) if words else found


def _read_files(paths: list[Path], options: SheetOptions, others: Layouts) -> table.Table:
    named = {name: heading for name, heading in options.columns.items() if isinstance(heading, str)}
    search = _search(named, others, several=len(paths) > 1)
    tables = {}
    for path in paths:
        with _errors_prefixed_with(path):
            tables[path] = _read_table(path, search)
    found = several_files.joined(several_files.with_policies(tables), options.same_scenes)
    _check_named(found, named)
    return found


def _read_policy_columns(
    path: Path, by_policy: Mapping[str, Mapping[str, str]], same_scenes: bool
) -> table.Table:
    tables = {}
    for policy, named in by_policy.items():
        own = _read_table(path, _search(named, {}, several=False))
        _check_named(own, named)
        tables[policy] = policy_columns.as_rollouts(own, policy, same_scenes)
    found = several_files.joined(tables, same_scenes=True)
    note = "A row's rollouts are not paired. If each row is one arrangement, add --same-scenes."
    return found if 'scene' in found.columns else replace(found, notes=(*found.notes, note))


def _search(named: Mapping[str, str], others: Layouts, several: bool) -> Search:
    layouts = {**open_track.LAYOUT, **others, **rollout_file.LAYOUTS}
    known = dict.fromkeys(name for names in layouts.values() for name in names)
    if unknown := [name for name in named if name not in known]:
        names = ', '.join(name for name in known if not name[-1].isdigit())
        raise ResultsError(
            f'there is no column {listed(unknown)} to name. Write NAME=HEADING, where HEADING is '
            f"your file's, and NAME is one of {names}"
        )
    # A bare policy comes second, as a title or a list of policies may have that heading too.
    choices = [layouts, rollout_file.BARE_LAYOUT]
    if several or named.get('policy') == '':
        choices.append(rollout_file.ONE_POLICY_LAYOUT)
    return Search(choices, named)


def _check_named(found: table.Table, named: Mapping[str, str]) -> None:
    """Refuse a heading that was named in vain, since a slip in it would change the result."""
    for name, heading in named.items():
        if heading and not positions_of(heading, found.headings):
            raise ResultsError(
                f'there is no heading {heading!r} to read {name} from. '
                f'The headings are {listed(found.headings)}'
            )
        if heading and name not in found.columns:
            row = 'pair' if 'policy_a' in found.columns else 'rollout'
            raise ResultsError(f'a file with a row for each {row} has no column {name}')


def _read_dump(folder: Path) -> Results:
    from rc_ranking.files.roboarena import read_dump

    return read_dump(folder)


def _to_results(found: table.Table) -> Results:
    convert = open_track.to_results if 'policy_a' in found.columns else rollout_file.to_results
    return _with_doubts(convert(found))


def _with_doubts(trials: Trials) -> Trials:
    doubts: list[str] = [
        f'{" and ".join(map(repr, names))} count as different policies. '
        'If they are one, spell it one way.'
        for names in trials.policy.lookalikes()
    ]
    return replace(trials, notes=tuple(dict.fromkeys((*trials.notes, *doubts))))


def _to_scores(found: table.Table) -> dict[str, float]:
    policy = cells.labels(found, 'policy')
    score = cells.parse(found, 'score', cells.number, 'a number without thousands separators')
    _refuse_thousands(found)
    refuse((policy.codes < 0) | np.isnan(score), found.place, 'a policy or score is missing')
    rows_of_policy = np.bincount(policy.codes)
    refuse(rows_of_policy[policy.codes] > 1, found.place, 'the policy is repeated')
    names = [policy.names[code] for code in policy.codes]
    return dict(zip(names, score.tolist(), strict=True))


def _refuse_thousands(found: table.Table) -> None:
    """Refuse a score such as 1,612, unless another shows that the comma is a decimal one."""
    column = found.columns['score']
    has_comma = np.array([',' in text for text in column.values])
    ambiguous = np.array([bool(_THOUSANDS.fullmatch(text.strip())) for text in column.values])
    if (has_comma == ambiguous).all():
        problem = "the score's comma may mark thousands or decimals: remove it, or write a point"
        refuse(ambiguous[column.codes], found.place, problem)


def _read_table(path: Path, search: Search) -> table.Table:
    try:
        if path.stat().st_size > table.MOST_BYTES:
            raise ResultsError(f'it is larger than the limit of {table.MOST_BYTES // 10**6} MB')
        if path.suffix.lower() in WORKBOOK_ENDINGS or zipfile.is_zipfile(path):
            # Python 3.10 has no calamine.
            from rc_ranking.files.workbook import read_workbook

            return read_workbook(path, search)
        return read_csv(path, search)
    except OSError as error:
        raise ResultsError(f'cannot read it: {error.strerror or error}') from None


@contextmanager
def _errors_prefixed_with(path: Path | None) -> Iterator[None]:
    try:
        yield
    except ResultsError as error:
        raise ResultsError(f'{path}: {error}' if path else str(error)) from None
