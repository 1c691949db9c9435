"""The fine-tune file: a row a rollout."""

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.table import Layouts, Table
from rc_ranking.results import Rollouts, refuse

LAYOUT: Layouts = {
    ('policy', 'task'): ('policy', 'task', 'progress', 'success', 'safety_stop', 'embodiment')
}


def to_rollouts(table: Table) -> Rollouts:
    if not table.columns.keys() & {'progress', 'success'}:
        raise ResultsError('there are no scores: add a column progress or success')
    policy, task = cells.labels(table, 'policy'), cells.labels(table, 'task')
    success = cells.yes_no(table, 'success')
    progress = cells.progress(table, ('progress',), success[:, None])[:, 0]
    stopped = cells.yes_no(table, 'safety_stop') == 1
    for problem, bad in {
        'the policy is missing': policy.codes < 0,
        'the task is missing': task.codes < 0,
        'there is no progress or success': np.isnan(progress) & np.isnan(success) & ~stopped,
        'it is a success, but its progress is not full': (success == 1) & (progress < 1) & ~stopped,
    }.items():
        refuse(bad, table.place, problem)
    if not np.isnan(progress).all():
        progress = np.where(stopped, 0, np.where(success == 1, 1, progress))
    success = np.where(stopped, 0, np.where(np.isnan(success), np.floor(progress), success))
    return Rollouts(policy, task, cells.labels(table, 'embodiment'), progress, success)
