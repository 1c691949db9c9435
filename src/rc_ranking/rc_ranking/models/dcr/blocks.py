"""Packs observations for the likelihood.

A rollout that ends between two cuts has the probability of passing the lower, times that of
missing the upper, times a factor that depends on their gap alone. So every rollout is one or two
yes-or-no *steps*, and both DCR models are one logistic mixed model. Identical steps, and
identical one-pair tasks, are stored once. Blocks bound the memory that a fit needs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_matrix, csr_matrix

from rc_ranking.arrays import Floats, Ints, Scalar, tally
from rc_ranking.models.dcr.levels import UNSCORED
from rc_ranking.models.dcr.observations import RATINGS, Observations
from rc_ranking.models.dcr.priors import Effects

_PAIRS_PER_BLOCK = 3000
_MANY_EFFECTS = 80


@dataclass(frozen=True, eq=False)
class _NarrowTable:
    """Lays out a table of tasks by effects, without the effects that a task does not read."""

    cells: Ints
    """The flat cell that each term adds to."""
    effects: Ints
    """Each cell's effect."""
    effect_pairs: Ints

    @classmethod
    def of(cls, task: Ints, effect: Ints, count: int) -> '_NarrowTable':
        distinct, of_term = np.unique((task * count + effect).ravel(), return_inverse=True)
        row, read = np.divmod(distinct, count)
        column = np.arange(len(row)) - np.searchsorted(row, row)
        effects = np.zeros((row[-1] + 1, column.max() + 1), dtype=np.int64)
        effects[row, column] = read
        return cls((row * effects.shape[1] + column)[of_term], effects, _pairs_of(effects, count))

    def summed(self, terms: Floats) -> Floats:
        sums = np.bincount(self.cells, terms, self.effects.size)
        return sums.reshape(self.effects.shape).astype(float, copy=False)


def _pairs_of(effects: Ints, count: int) -> Ints:
    """List the cells that each row's effects make in a flat table of effects by effects."""
    cells: Ints = effects[:, :, None] * count + effects[:, None, :]
    return cells.ravel()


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

    @cached_property
    def holders(self) -> csc_matrix:
        """Return steps by tasks. SciPy takes longer to transpose a small table than to use it."""
        return self.members.T

    @cached_property
    def effect_pairs(self) -> Ints:
        return _pairs_of(self.columns, len(self.used))

    @cached_property
    def _member_places(self) -> tuple[Ints, Ints]:
        """Return the task and the effects of each stored entry of `members`."""
        task = self.for_members(np.arange(self.members.shape[0]))[:, None]
        return task, self.columns.take(self.members.indices, axis=0)

    @cached_property
    def _narrow_table(self) -> _NarrowTable:
        return _NarrowTable.of(*self._member_places, len(self.used))

    def logits(self, effects: Floats) -> Floats:
        """Return the steps' logits, but for each task's own part."""
        return effects[self.used][self.columns] @ self.signs

    def by_effect(self, of_step: Floats) -> Floats:
        """Sum a value for each step onto the used effects, with their signs."""
        weights = np.outer(of_step, self.signs).ravel()
        return np.bincount(self.columns.ravel(), weights, len(self.used)).astype(float)

    def by_task_and_effect(self, of_member: Floats) -> Floats:
        """Sum a value for each stored entry of `members` onto the effects, task by task."""
        shape = self.members.shape[0], len(self.used)
        return tally(*self._member_places, shape, self._terms(of_member))

    def task_products(self, of_member: Floats, of_task: Floats) -> tuple[Floats, Floats]:
        """Multiply `by_task_and_effect` with itself, and with a value for each task."""
        count = len(self.used)
        if self.owner is not None or count < _MANY_EFFECTS:
            part = self.by_task_and_effect(of_member)
            return part.T @ part, of_task @ part
        # A pair reads only a few effects, however many sites there are.
        table = self._narrow_table
        part = table.summed(self._terms(of_member))
        squares = np.bincount(
            table.effect_pairs, np.einsum('ij,ik->ijk', part, part).ravel(), count**2
        )
        mixed = np.bincount(table.effects.ravel(), (of_task[:, None] * part).ravel(), count)
        return squares.reshape(count, count).astype(float), mixed.astype(float)

    def _terms(self, of_member: Floats) -> Floats:
        return np.outer(of_member * self.members.data, self.signs).ravel()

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
