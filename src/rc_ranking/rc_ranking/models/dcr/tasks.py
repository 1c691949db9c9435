"""Computes each task's posterior difficulty."""

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.models.dcr.laplace import find_mode
from rc_ranking.models.dcr.likelihood import task_posterior
from rc_ranking.models.dcr.observations import observe
from rc_ranking.results import Results


def difficulty_by_pair(results: Results, graded: bool, groups: Ints) -> tuple[Floats, Floats]:
    """Return the mean and standard deviation, in logits, of each pair's task; NaN if unscored.

    Pairs with the same number in `groups` all get the average over their tasks.
    It is the ability that succeeds half the time there, so site and pool count towards it.
    """
    mode = find_mode(observe(results, graded))
    at, effects = mode.model.prior.effects, mode.effects
    tau, covariance = effects[at.tau], mode.covariance
    setting = np.zeros(at.size)
    setting[at.difficulty.start : at.site.stop] = -1
    scored = np.zeros(len(results), dtype=bool)
    count, total, own_variance = np.zeros((3, groups.max(initial=0) + 1))
    slopes = np.zeros((len(count), at.size))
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
        group, of_pair = groups[block.pairs], block.task_of_pair
        scored[block.pairs] = True
        np.add.at(count, group, 1)
        np.add.at(total, group, (expected @ effects + tau * centre)[of_pair])
        np.add.at(own_variance, group, own[of_pair])
        np.add.at(slopes, group, slope[of_pair])
    pairs = np.where(scored, count[groups], np.nan)
    # The pairs of a named task share one difficulty, so their own errors do not average out.
    alike = np.where(results.task.codes >= 0, pairs, 1)
    shared = (slopes @ covariance * slopes).sum(axis=1)
    return total[groups] / pairs, np.sqrt(own_variance[groups] * alike + shared[groups]) / pairs
