"""Packs observations for the likelihood.

A rollout that ends between two cuts has the probability of passing the lower, times that of
missing the upper, times a factor that depends on their gap alone. So every rollout is one or two
yes-or-no *steps*, and both DCR models are one logistic mixed model. Identical steps, and
identical one-pair tasks, are stored once. Blocks bound the memory that a fit needs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from rc_ranking.arrays import Floats, Ints, Scalar, tally
from rc_ranking.models.dcr.levels import UNSCORED
from rc_ranking.models.dcr.observations import RATINGS, Observations
from rc_ranking.models.dcr.priors import Effects

_PAIRS_PER_BLOCK = 3000


@dataclass(frozen=True, eq=False)
class Block:
    """Holds one batch of packed observations."""

    used: Ints
    """The effects that this block reads."""
    columns: Ints
    """For each step, the entries of `used` that make its logit, with `signs`."""
    signs: Floats
    passed: Floats
    policy: Ints
    site: Ints
    members: csr_matrix
    """Tasks by steps: how often a task holds each step."""
    copies: Floats
    """How many identical tasks each row of `members` stands for."""
    owner: Ints | None
    """Each step's task, in a block of tasks with more than two rollouts."""
    pairs: Ints
    """The trials in this block, and below, the row of `members` for each."""
    task_of_pair: Ints
    fine: bool = False
    """Whether tasks vary so widely that the usual quadrature nodes are too far apart."""

    def logits(self, effects: Floats) -> Floats:
        """Return the steps' logits, but for each task's own part."""
        return effects[self.used][self.columns] @ self.signs

    def by_effect(self, of_step: Floats) -> Floats:
        """Sum a value for each step onto the used effects, with their signs."""
        weights = np.outer(of_step, self.signs).ravel()
        return np.bincount(self.columns.ravel(), weights, len(self.used)).astype(float)

    def by_task_and_effect(self, of_member: Floats) -> Floats:
        """Sum a value for each stored entry of `members` onto the effects, task by task."""
        members = self.members
        weights = np.outer(of_member * members.data, self.signs).ravel()
        task = self.for_members(np.arange(members.shape[0]))[:, None]
        columns = self.columns.take(members.indices, axis=0)
        return tally(task, columns, (members.shape[0], len(self.used)), weights)

    def for_members(self, of_task: NDArray[Scalar]) -> NDArray[Scalar]:
        """Repeat each task's row, once for each of its stored steps."""
        return of_task.repeat(np.diff(self.members.indptr), axis=0)


def pack(seen: Observations, at: Effects) -> list[Block]:
    pairs = np.flatnonzero(seen.level[:, 0] != UNSCORED)
    task = np.where(seen.task < 0, seen.task.max() + 1 + np.arange(len(seen.task)), seen.task)
    task = task[pairs]
    repeated = (np.bincount(task)[task] > 1) | (seen.rollouts[pairs] > 2)
    setting = (seen.site * (seen.pool.max() + 1) + seen.pool) * (RATINGS + 1) + seen.rating

    levels = len(seen.cuts) + 1
    outcomes = len(seen.group) * levels**2 + 1
    single = pairs[~repeated]
    outcome = (seen.policy * levels + seen.level) * levels + seen.ceiling
    first, second = np.where(seen.level == UNSCORED, 0, 1 + outcome)[single, :2].T
    key = (setting[single] * outcomes + np.minimum(first, second)) * outcomes
    key += np.maximum(first, second)

    passed, missed = seen.steps()
    steps = np.stack([missed, passed])
    blocks = []
    for rows, keys, shared in ((single, key, False), (pairs[repeated], task[repeated], True)):
        if not len(rows):
            continue
        order = np.argsort(keys)
        rows = rows[order]
        new = np.diff(keys[order], prepend=-1) != 0
        unit = np.cumsum(new) - 1
        work = np.flatnonzero(new)[unit] if shared else unit
        block_starts = np.flatnonzero(np.diff(work // _PAIRS_PER_BLOCK)) + 1
        for part in np.split(np.arange(len(rows)), block_starts):
            local = unit[part] - unit[part[0]]
            blocks.append(_block(seen, at, setting, steps, rows[part], local, shared))
    return blocks


def _block(
    seen: Observations,
    at: Effects,
    setting: Ints,
    steps: Ints,
    pairs: Ints,
    task: Ints,
    shared: bool,
) -> Block:
    tasks = int(task[-1]) + 1
    kept = np.arange(len(pairs)) if shared else np.flatnonzero(np.diff(task, prepend=-1))
    cuts = steps[:, pairs[kept]]
    passed, index, side = np.nonzero(cuts >= 0)
    cut = cuts[passed, index, side]
    pair, unit = pairs[kept[index]], task[kept[index]]
    policy = seen.policy[pair, side]

    key = setting[pair] + (unit * (setting.max() + 1) if shared else 0)
    key = ((key * len(seen.group) + policy) * len(seen.cuts) + cut) * 2 + passed
    _, one, step = np.unique(key, return_index=True, return_inverse=True)
    columns, signs = _terms(seen, at, pair[one], policy[one], cut[one])
    used = np.bincount(columns.ravel()) > 0
    return Block(
        used=np.flatnonzero(used),
        columns=(np.cumsum(used) - 1)[columns],
        signs=signs,
        passed=passed[one].astype(float),
        policy=policy[one],
        site=seen.site[pair[one]],
        members=csr_matrix((np.ones(len(step)), (unit, step)), shape=(tasks, len(one))),
        copies=np.ones(tasks) if shared else np.bincount(task).astype(float),
        owner=unit[one] if shared else None,
        pairs=pairs,
        task_of_pair=task,
    )


def _terms(
    seen: Observations, at: Effects, pair: Ints, policy: Ints, cut: Ints
) -> tuple[Ints, Floats]:
    """List the effects that add up to each step's logit, and their signs."""
    terms = [(policy, 1.0), (at.difficulty.start + seen.rating[pair], -1.0)]
    for start, index, sign, count in (
        (at.pool.start, seen.pool[pair], -1.0, at.pool.stop - at.pool.start),
        (at.site.start, seen.site[pair], -1.0, at.site.stop - at.site.start),
        (at.cut.start, cut, 1.0, len(seen.cuts)),
    ):
        if count > 1:  # a lone pool, site or cut is fixed at zero
            terms.append((start + index, sign))
    columns, signs = zip(*terms, strict=True)
    return np.column_stack(columns), np.array(signs)
