"""Computes each task's posterior difficulty."""

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.models.dcr.laplace import find_mode
from rc_ranking.models.dcr.likelihood import task_posterior
from rc_ranking.models.dcr.observations import observe
from rc_ranking.results import Results


def difficulty_by_pair(results: Results, graded: bool) -> tuple[Floats, Floats]:
    """Return the mean and standard deviation, in logits, of each pair's task; NaN if unscored.

    It is the ability that succeeds half the time there, so site and pool count towards it.
    """
    mode = find_mode(observe(results, graded))
    at, effects = mode.model.prior.effects, mode.effects
    tau, covariance = effects[at.tau], mode.covariance
    setting = np.zeros(at.size)
    setting[at.difficulty.start : at.site.stop] = -1
    mean, variance = np.full((2, len(results)), np.nan)
    for block in mode.model.blocks:
        task, members = task_posterior(block, at, effects), block.members
        centre = (task.weight * task.nodes).sum(axis=1)
        moment = task.weight * (task.nodes - centre[:, None])
        expected = np.zeros((len(centre), at.size))
        expected[:, block.used] = block.by_task_and_effect(np.ones(members.nnz))
        expected *= setting / (members @ np.ones(members.shape[1]))[:, None]

        # How the task's mean moves with the effects: the covariance of z with their score.
        residual = block.passed[:, None] - task.chance
        loading = (residual[members.indices] * block.for_members(moment)).sum(axis=1)
        slope = expected.copy()
        slope[:, block.used] += tau * block.by_task_and_effect(loading)
        slope[:, at.tau] = centre - tau * (moment * task.nodes * (members @ residual)).sum(axis=1)

        own = tau**2 * (moment * task.nodes).sum(axis=1)
        shared = (slope @ covariance * slope).sum(axis=1)
        mean[block.pairs] = (expected @ effects + tau * centre)[block.task_of_pair]
        variance[block.pairs] = (own + shared)[block.task_of_pair]
    return mean, np.sqrt(variance)
