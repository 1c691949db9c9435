"""Runs a ranking method by name, and picks the one that a set of results can bear."""

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.models.estimate import Estimate
from rc_ranking.results import Results

METHODS = ('dcr-graded', 'dcr', 'btd', 'task-bt', 'elo', 'progress')
DEFAULT_METHOD = METHODS[0]
DCR_METHODS = METHODS[:2]
WINNER_METHODS = ('btd', 'task-bt', 'elo')
"""These read who beat whom, so a rollout that ran alone tells them nothing."""
MOST_POLICIES = 500


def usable_method(results: Results, method: str) -> str:
    """Return the method itself, or another where it needs what the results lack."""
    if method not in METHODS:
        raise ResultsError(f'unknown method {method!r}: choose from {", ".join(METHODS)}')
    unscored = np.isnan(results.successes()[:, 0])
    if method == 'progress' and unscored.any():
        return 'btd'
    if method in DCR_METHODS and unscored.all():
        return 'btd'
    if method in WINNER_METHODS and (results.sizes == 1).all():
        return DEFAULT_METHOD
    return method


def check_size(results: Results) -> None:
    if len(results.policies) > MOST_POLICIES:
        raise ResultsError(
            f'{len(results.policies)} policies on one board; the limit is {MOST_POLICIES}'
        )


def fit(
    results: Results,
    method: str = DEFAULT_METHOD,
    *,
    exact: bool = False,
    progress_term: bool = False,
) -> Estimate:
    """Fit the trials of one board. For intervals use `rank`, which anchors the graded scale."""
    # Imported here so that importing the package does not load SciPy.
    from rc_ranking.models import baselines, task_bt
    from rc_ranking.models.dcr.fit import fit_dcr

    if not len(results):
        raise ResultsError('there are no pairs to fit')
    if np.ptp(results.kind) or np.ptp(results.embodiment.codes):
        raise ResultsError('these pairs are of several embodiments or kinds: split them by_board()')
    check_size(results)
    used = usable_method(results, method)
    if exact and used not in DCR_METHODS:
        raise ResultsError('exact sampling needs dcr or dcr-graded, and progress or success scores')
    if progress_term and method != 'task-bt':
        raise ResultsError('the progress term belongs to the method task-bt')
    if used in DCR_METHODS:
        return fit_dcr(results, graded=used == 'dcr-graded', exact=exact)
    if used == 'task-bt':
        return task_bt.fit_task_bt(results, progress_term)
    if used == 'btd':
        return baselines.fit_btd(results)
    if used == 'elo':
        return baselines.fit_elo(results)
    return baselines.fit_progress(results)
