"""Tests whether other sites, or fewer trials, would have given the same ranking."""

from dataclasses import dataclass

import numpy as np

from rc_ranking.analysis.concordance import Agreement, agreement, scores_of, share_in_order
from rc_ranking.analysis.planning import CurvePoint, checkpoints, curve, matched_run
from rc_ranking.arrays import Ints, tally
from rc_ranking.match_state import RULES
from rc_ranking.models.methods import DEFAULT_METHOD, fit
from rc_ranking.results import Results

_FEWEST_REPLAYED = 10
_MOST_REPLAYED = 2000


@dataclass(frozen=True)
class SiteSplit:
    """Holds how far the rankings from separate groups of sites agree."""

    sites: int
    splits: int
    preserved_share: float
    """The mean over the splits, like `spearman`."""
    lowest_share: float
    spearman: float | None


def site_split(
    results: Results, method: str = DEFAULT_METHOD, repeats: int = 10
) -> SiteSplit | None:
    """Rank random halves of the sites apart. None if no two halves share two policies."""
    sites, site = len(results.site.names), results.site.codes
    rng = np.random.default_rng(0)
    if sites < 2:
        return None
    halves = {tuple(rng.permutation(sites) < sites // 2) for _ in range(repeats)}
    found: list[Agreement] = []
    # A split and its mirror image are one.
    for half in sorted({tuple(np.equal(half, half[0])) for half in halves}):
        first = np.array(half)[site]
        parts = [results.take(np.flatnonzero((site >= 0) & rows)) for rows in (first, ~first)]
        if len(set(parts[0].policies) & set(parts[1].policies)) > 1:
            found.append(agreement(*(scores_of(fit(part, method)) for part in parts)))
    if not found:
        return None
    shares = [one.preserved_share for one in found]
    spearman = [one.spearman for one in found if one.spearman is not None]
    mean_spearman = float(np.mean(spearman)) if spearman else None
    return SiteSplit(sites, len(found), float(np.mean(shares)), min(shares), mean_spearman)


def agreement_by_trials(
    results: Results, method: str = DEFAULT_METHOD, repeats: int = 10
) -> dict[str, tuple[CurvePoint, ...]]:
    """Replay fewer pairs under each matchmaking rule, and compare with the ranking of all.

    The replay stops at half the pairs: beyond that every rule is left with the same ones.
    Other trials than pairs are replayed whole, in random order, under the name 'uniform'.
    """
    last = min(len(results) // 2, _MOST_REPLAYED)
    if last < _FEWEST_REPLAYED:
        return {}
    sizes = checkpoints(_FEWEST_REPLAYED, last, growth=1.8)
    reference = scores_of(fit(results, method))
    if not results.only_pairs:
        orders = [rng.permutation(len(results)) for rng in np.random.default_rng(0).spawn(repeats)]
        shares = [
            [share_in_order(fit(results.take(order[:size]), method), reference) for size in sizes]
            for order in orders
        ]
        return {'uniform': curve(sizes, np.array(shares))}
    curves = {}
    for rule in RULES:
        shares = []
        for rng in np.random.default_rng(0).spawn(repeats):
            replay = _Replay(results, rng)
            fits = matched_run(
                results.policies, replay.run, sizes, method, rule, rng, replay.supply
            )
            shares.append([share_in_order(estimate, reference) for _, estimate in fits])
        curves[rule] = curve(sizes, np.array(shares))
    return curves


class _Replay:
    """Answers each draw with a recorded pair of those two policies, never the same one twice."""

    def __init__(self, results: Results, rng: np.random.Generator) -> None:
        self._results = results
        count = len(results.policies)
        met = tally(results.policy.codes[:, 0], results.policy.codes[:, 1], (count, count))
        self.supply = met + met.T
        keys = self._keys(results.policy.codes)
        self._rows = np.lexsort((rng.random(len(results)), keys))
        self._sorted_keys = keys[self._rows]

    def run(self, sides: Ints) -> Results:
        keys = np.sort(self._keys(sides))
        earlier = np.arange(len(keys)) - np.searchsorted(keys, keys)
        rows = self._rows[np.searchsorted(self._sorted_keys, keys) + earlier]
        return self._results.take(np.sort(rows))

    def _keys(self, sides: Ints) -> Ints:
        keys: Ints = sides.min(axis=1) * len(self._results.policies) + sides.max(axis=1)
        return keys
