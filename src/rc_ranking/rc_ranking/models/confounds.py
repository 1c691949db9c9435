"""Finds the ways in which a design can mislead a ranking: who could meet whom, when and where."""

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix
from scipy.sparse.csgraph import connected_components

from rc_ranking.arrays import Bools, Floats, Ints, tally
from rc_ranking.meetings import Meetings
from rc_ranking.results import Results

_MOST_POOLS = 250
_MOST_SITES = 400
_SMALLEST_POOL = 5
_FALSE_ABSENCE = 0.01
_MOSTLY = 0.7
"""The Bhattacharyya overlap of two policies' eras, when one ran for half the other's time."""
_TELLING_MEETINGS = 2
"""Two policies that a random draw would match less often may be strangers by chance."""


def connected_groups(
    results: Results, used: Bools | None = None, through_tasks: Bools | None = None
) -> Ints:
    """Number the policies by the chain of `used` trials that joins them.

    The trials marked in `through_tasks` also join all others so marked on their task. Rollouts
    that ran alone, without a task, are taken to share one.
    """
    count = len(results.policies)
    sides = results.policy.codes if used is None else results.policy.codes[used]
    row, side = np.nonzero(sides[:, 1:] >= 0)
    left, right = sides[row, 0], sides[row, side + 1]
    if through_tasks is not None:
        named = through_tasks & ((results.task.codes >= 0) | (results.sizes == 1))
        right = np.concatenate([right, count + 1 + results.task.codes[named]])
        left = np.concatenate([left, results.policy.codes[named, 0]])
    size = int(max(count, right.max(initial=0) + 1))
    links = coo_matrix((np.ones(len(left)), (left, right)), shape=(size, size))
    _, component = connected_components(links, directed=False)
    return np.asarray(component[:count], dtype=np.int64)


def pools(results: Results, group: Ints) -> Ints:
    """Number the trials by who was eligible: as recorded, or else as dates and meetings show.

    A rollout that ran alone was drawn from no pool, so all such rollouts share a number.
    """
    key = results.pool.codes.copy()
    alone = results.sizes == 1
    unrecorded = (key < 0) & ~alone
    if unrecorded.any():
        drawn = results.take(np.flatnonzero(~alone)) if alone.any() else results
        era = _eras(drawn)[unrecorded[~alone]]
        circle = _circles(results.take(np.flatnonzero(unrecorded)), era)
        both = era * (circle.max() + 1) + circle
        key[unrecorded] = key.max() + 1 + np.unique(both, return_inverse=True)[1]
    key[key < 0] = key.max() + 1
    merged = _merge_rare(key, _MOST_POOLS, _SMALLEST_POOL)
    group_of_trial = group[results.policy.codes[:, 0]]
    return _merge_rare(merged * (group.max() + 1) + group_of_trial, _MOST_POOLS)


def sites(results: Results) -> Ints:
    """Number the trials by site. Blank sites count as one."""
    return _merge_rare(results.site.codes + 1, _MOST_SITES)


def policy_mix(results: Results, setting: Ints) -> Floats:
    """Measure how each site's or pool's mix of policies departs from the arena's, beyond chance.

    Under one random draw for all this is zero. Otherwise it lets those that run the same policies
    share a difficulty, however small each is (Mundlak's device).
    """
    shape = (int(setting.max()) + 1, len(results.policies))
    # Whoever runs a policy alone has chosen it, which says nothing of the task.
    row, side = np.nonzero(results.present & (results.sizes > 1)[:, None])
    counts = tally(setting[row], results.policy.codes[row, side], shape)
    size = counts.sum(axis=1, keepdims=True)
    settings, policies = np.count_nonzero(size), np.count_nonzero(counts.sum(axis=0))
    # How many policies a trial leaves out, for the average rollout.
    left_out = policies - results.sizes[row].sum() / max(1, len(row))
    if settings < 2 or left_out < 1:
        return np.zeros(shape)
    overall = counts.sum(axis=0) / size.sum()
    excess = counts / size.clip(1) - overall
    # Pearson's statistic; a trial holds different policies, which lowers its mean.
    statistic = (size * excess**2 / overall.clip(1e-12)).sum() / left_out
    freedom = settings - 1
    surplus = statistic - freedom - 2 * np.sqrt(2 * freedom / (policies - 1))
    dispersion = np.clip(surplus / (size.sum() - (size**2).sum() / size.sum()), 0, 1)
    trust = size * dispersion / (1 + (size - 1).clip(0) * dispersion)
    mix: Floats = trust * excess * np.sqrt(policies / 2)
    return mix


def _eras(results: Results) -> Ints:
    """Number the stretches of time with the same policies present. 0 where dates cannot tell."""
    era = np.zeros(len(results), dtype=np.int64)
    dated = ~np.isnan(results.time)
    _, moment, size = np.unique(results.time[dated], return_inverse=True, return_counts=True)
    if len(size) < 2:
        return era
    before = np.concatenate([[0], np.cumsum(size)])
    policy = results.policy.codes[dated][results.present[dated]]
    of_rollout = moment.repeat(results.sizes[dated])
    order = np.lexsort((of_rollout, policy))
    appearances = np.split(of_rollout[order], np.flatnonzero(np.diff(policy[order])) + 1)
    absences = []
    for index, seen in enumerate(appearances):
        starts, ends = np.append(0, seen + 1), np.append(seen, len(size))
        real = _beyond_chance(before[ends] - before[starts], before[-1], len(appearances))
        absences += [(index, *span) for span in zip(starts[real], ends[real], strict=True)]
    edges = np.unique([0, *(edge for _, *span in absences for edge in span)])
    absent = np.zeros((len(edges), len(appearances)), dtype=bool)
    for index, start, end in absences:
        absent[np.searchsorted(edges, start) : np.searchsorted(edges, end), index] = True
    stretch = np.unique(absent, axis=0, return_inverse=True)[1].ravel()
    era[dated] = 1 + stretch[np.searchsorted(edges, moment, side='right') - 1]
    return era


def _circles(results: Results, era: Ints) -> Ints:
    """Number the trials by the policies that could meet all of theirs.

    Two that never met, though a random draw would surely have matched them, were not eligible
    together: as when each checkpoint is run against the last.
    """
    count, meetings = len(results.policies), Meetings.of(results)
    met = tally(meetings.policy[:, 0], meetings.policy[:, 1], (count, count))
    met += met.T
    trials = met.sum(axis=1)
    expected = np.outer(trials, trials) / trials.sum()
    strangers = (met + np.eye(count) == 0) & ~_ran_alongside(results, era)
    surely = np.exp(-expected[strangers]) * count * (count - 1) / 2 < _FALSE_ABSENCE
    # A rule that has favourites leaves strangers too, but among many that met once or twice.
    if not surely.any() or strangers.sum() <= 3 * np.isin(met, (1, 2)).sum():
        return np.zeros(len(results), dtype=np.int64)
    together = np.packbits(~strangers | (expected < _TELLING_MEETINGS), axis=1)
    sides = np.where(results.present, results.policy.codes, results.policy.codes[:, :1])
    distinct, of_trial = np.unique(sides, axis=0, return_inverse=True)
    could_meet = np.bitwise_and.reduce(together[distinct], axis=1)
    circle = np.unique(could_meet, axis=0, return_inverse=True)[1].ravel()
    return np.asarray(circle[of_trial.ravel()])


def _ran_alongside(results: Results, era: Ints) -> Bools:
    """Mark which two policies share a task, or had most of their trials in the same eras."""

    def trials_by(setting: Ints) -> csr_matrix:
        row, side = np.nonzero(results.present & (setting >= 0)[:, None])
        cells = setting[row], results.policy.codes[row, side]
        shape = setting.max() + 1, len(results.policies)
        return csr_matrix((np.ones(len(cells[0])), cells), shape)

    by_task, by_era = trials_by(results.task.codes), trials_by(era - 1).sqrt()
    trials = results.trials()
    overlap = (by_era.T @ by_era).toarray() / np.sqrt(np.outer(trials, trials))
    alongside: Bools = ((by_task.T @ by_task).toarray() > 0) | (overlap > _MOSTLY)
    return alongside


def _beyond_chance(gaps: Ints, pairs: int, policies: int) -> Bools:
    """Mark which of a policy's gaps, in pairs, a random draw would hardly leave."""
    appearances = len(gaps) - 1
    # A gap at either end is one of two chances; one in the middle is one of many.
    chances = np.full(len(gaps), 2.0 * appearances)
    chances[[0, -1]] = 4
    probability = (1 - gaps.clip(0) / pairs) ** appearances
    unlikely: Bools = probability * chances * policies < _FALSE_ABSENCE
    return unlikely


def _merge_rare(key: Ints, most: int, smallest: int = 1) -> Ints:
    """Renumber from 0, with one number for all keys that are small or beyond the largest few."""
    size = np.bincount(key)
    if len(size) > most:
        smallest = max(smallest, int(np.sort(size)[-most - 1]) + 1)
    kept = size >= smallest
    return np.where(kept, np.cumsum(kept) - 1, kept.sum())[key]
