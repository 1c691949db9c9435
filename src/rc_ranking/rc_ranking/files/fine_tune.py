"""The fine-tune file: a row a rollout."""

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.progress import read_progress
from rc_ranking.files.table import Layouts, Table
from rc_ranking.results import Rollouts, refuse

_COLUMNS = ('policy', 'task', 'progress', 'success', 'safety_stop', 'embodiment')
LAYOUT: Layouts = {('policy', 'task'): (*_COLUMNS, *cells.KIND_COLUMNS)}


def to_rollouts(table: Table) -> Rollouts:
    if not table.columns.keys() & {'progress', 'success'}:
        raise ResultsError('there are no scores: add a column progress or success')
    policy, task = cells.labels(table, 'policy'), cells.labels(table, 'task')
    success = cells.yes_no(table, 'success')
    scored, notes = read_progress(table, ('progress',), success[:, None])
    progress = scored[:, 0]
    stopped = cells.yes_no(table, 'safety_stop') == 1
    for problem, bad in {
        'the policy is missing': policy.codes < 0,
        'the task is missing': task.codes < 0,
        'there is no progress or success': np.isnan(progress) & np.isnan(success) & ~stopped,
        'it is a success, but its progress is not full': (success == 1) & (progress < 1) & ~stopped,
    }.items():
        refuse(bad, table.place, problem)
    return Rollouts(
        policy=policy,
        task=task,
        embodiment=cells.labels(table, 'embodiment'),
        progress=progress,
        success=np.where(stopped, 0, np.where(np.isnan(success), np.floor(progress), success)),
        stopped=stopped,
        kind=cells.kinds(table),
        notes=(*table.notes, *notes),
        place=table.place,
    )
