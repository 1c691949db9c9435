"""Reads results from a CSV file, a workbook or a RoboArena dump."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.files import cells, fine_tune, open_track, rollout_file, table
from rc_ranking.files.csv_file import read_csv
from rc_ranking.files.header import Layouts, NoHeaderError
from rc_ranking.results import CardRollouts, Results, refuse

Trials = TypeVar('Trials', Results, CardRollouts)
_SCORES: Layouts = {('policy', 'score'): ('policy', 'score')}
_THOUSANDS = re.compile(r'[+-]?[1-9]\d{0,2},\d{3}')
_WORKBOOKS = ('.xlsx', '.xlsm', '.xls', '.ods')


def read_trials(path: str | Path) -> Results | CardRollouts:
    """Read any results. Rollouts of which no two share a scene come as a fine-tune file's do."""
    with _errors_prefixed_with(path):
        if Path(path).is_dir():
            return _read_dump(Path(path))
        found = _read_trials_table(Path(path), open_track.LAYOUT)
        if found.columns.keys() & {'policy_a', 'scene'}:
            results = _to_results(found)
            if (results.sizes > 1).any():
                return results
        return _with_doubts(fine_tune.to_rollouts(found))


def read_results(path: str | Path) -> Results:
    """Read an open-track file or a rollout file (CSV or a workbook), or a RoboArena dump folder."""
    with _errors_prefixed_with(path):
        if Path(path).is_dir():
            return _read_dump(Path(path))
        return _to_results(_read_trials_table(Path(path), open_track.LAYOUT))


def read_rollouts(path: str | Path) -> CardRollouts:
    """Read a fine-tune file (CSV or a workbook)."""
    with _errors_prefixed_with(path):
        if not Path(path).is_dir():
            found = _read_table(Path(path), {**open_track.LAYOUT, **fine_tune.LAYOUT})
            if 'policy_a' not in found.columns:
                return _with_doubts(fine_tune.to_rollouts(found))
        raise ResultsError('its rows are pairs, not rollouts of one policy on a task')


def read_reference(path: str | Path) -> dict[str, float] | Results:
    """Read a ranking from elsewhere: `policy` and `score` (higher is better), or results."""
    if Path(path).is_dir():
        return read_results(path)
    with _errors_prefixed_with(path):
        found = _read_trials_table(Path(path), {**open_track.LAYOUT, **_SCORES})
        return _to_scores(found) if 'score' in found.columns else _to_results(found)


def _read_dump(folder: Path) -> Results:
    from rc_ranking.files.roboarena import read_dump

    return read_dump(folder)


def _read_trials_table(path: Path, others: Layouts) -> table.Table:
    """Find a table of rollouts, or one of the others."""
    try:
        return _read_table(path, {**others, **rollout_file.LAYOUTS})
    except NoHeaderError:
        # Only now, as a title or a list of policies may have the heading policy too.
        return _read_table(path, {**others, **rollout_file.BARE_LAYOUT})


def _to_results(found: table.Table) -> Results:
    convert = open_track.to_results if 'policy_a' in found.columns else rollout_file.to_results
    return _with_doubts(convert(found))


def _with_doubts(trials: Trials) -> Trials:
    doubts: list[str] = [
        f'{" and ".join(map(repr, names))} count as different policies. '
        'If they are one, spell it one way.'
        for names in trials.policy.lookalikes()
    ]
    return replace(trials, notes=(*trials.notes, *doubts))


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


def _read_table(path: Path, layouts: Layouts) -> table.Table:
    try:
        if path.stat().st_size > table.MOST_BYTES:
            raise ResultsError(f'it is larger than the limit of {table.MOST_BYTES // 10**6} MB')
        if path.suffix.lower() in _WORKBOOKS or zipfile.is_zipfile(path):
            # Python 3.10 has no calamine.
            from rc_ranking.files.workbook import read_workbook

            return read_workbook(path, layouts)
        return read_csv(path, layouts)
    except OSError as error:
        raise ResultsError(f'cannot read it: {error.strerror or error}') from None


@contextmanager
def _errors_prefixed_with(path: str | Path) -> Iterator[None]:
    try:
        yield
    except ResultsError as error:
        raise ResultsError(f'{path}: {error}') from None
