"""Read results from wherever they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.files import cells, fine_tune, open_track
from rc_ranking.files.table import Layouts, read_table
from rc_ranking.results import CardRollouts, Results, refuse

_SCORES: Layouts = {('policy', 'score'): ('policy', 'score')}


def read_trials(path: str | Path) -> Results | CardRollouts:
    """An open-track file, a RoboArena dump folder or a fine-tune file."""
    with _naming(path):
        if Path(path).is_dir():
            from rc_ranking.files.roboarena import read_dump

            return read_dump(Path(path))
        table = read_table(Path(path), {**open_track.LAYOUT, **fine_tune.LAYOUT})
        convert = open_track.to_results if 'policy_a' in table.columns else fine_tune.to_rollouts
        trials = convert(table)
    doubts = [
        f'{" and ".join(map(repr, names))} count as different policies. '
        'If they are one, spell it one way.'
        for names in trials.policy.lookalikes()
    ]
    return replace(trials, notes=(*trials.notes, *doubts))


def read_results(path: str | Path) -> Results:
    """An open-track file (CSV or a workbook), or a RoboArena dump folder."""
    trials = read_trials(path)
    if isinstance(trials, CardRollouts):
        raise ResultsError(f'{path}: its rows are rollouts, not pairs of policy_a and policy_b')
    return trials


def read_rollouts(path: str | Path) -> CardRollouts:
    """A fine-tune file (CSV or a workbook)."""
    trials = read_trials(path)
    if isinstance(trials, Results):
        raise ResultsError(f'{path}: its rows are pairs, not rollouts of one policy on a task')
    return trials


def read_reference(path: str | Path) -> dict[str, float] | Results:
    """A ranking from elsewhere: `policy` and `score` (higher is better), or results to rank."""
    if Path(path).is_dir():
        return read_results(path)
    with _naming(path):
        table = read_table(Path(path), {**open_track.LAYOUT, **_SCORES})
        if 'policy_a' in table.columns:
            return open_track.to_results(table)
        policy = cells.labels(table, 'policy')
        score = cells.parse(table, 'score', cells.number, 'a number')
        refuse((policy.codes < 0) | np.isnan(score), table.place, 'a policy or score is missing')
        refuse(np.bincount(policy.codes)[policy.codes] > 1, table.place, 'the policy is repeated')
        return dict(zip((policy.names[code] for code in policy.codes), score.tolist(), strict=True))


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except ResultsError as error:
        raise ResultsError(f'{path}: {error}') from None
