"""Measures how far two rankings agree."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.labels import name_key
from rc_ranking.models.estimate import Estimate


@dataclass(frozen=True)
class Agreement:
    """Holds the measures of agreement between two rankings."""

    policies: int
    """How many are in both rankings; only these count."""
    spearman: float | None
    """None where either ranking is all ties, like `pearson`."""
    pearson: float | None
    preserved_pairs: float
    """Pairs of policies in the same order. A tie in one ranking alone counts as half."""
    pairs: int
    mmrv: float
    """Mean maximum rank violation (Li et al., 2024), in the reference's units."""

    @property
    def preserved_share(self) -> float:
        return self.preserved_pairs / self.pairs


def agreement(scores: Mapping[str, float], reference: Mapping[str, float]) -> Agreement:
    """Compare two sets of scores, where higher is better."""
    known = {name_key(name): score for name, score in reference.items()}
    shared = [name for name in scores if name_key(name) in known]
    if len(shared) < 2:
        raise ResultsError('the two rankings share fewer than two policies')
    ours = np.array([scores[name] for name in shared])
    theirs = np.array([known[name_key(name)] for name in shared])
    our_order, their_order = _order(ours), _order(theirs)
    violation = np.abs(our_order - their_order) / 2
    violated_gap = (violation > 0) * np.abs(theirs[:, None] - theirs)
    pairs = len(shared) * (len(shared) - 1) // 2
    return Agreement(
        policies=len(shared),
        # A policy's wins less its losses is its mid-rank, but for a shift and a scale.
        spearman=_correlation(our_order.sum(axis=1), their_order.sum(axis=1)),
        pearson=_correlation(ours, theirs),
        preserved_pairs=float(pairs - violation.sum() / 2),
        pairs=pairs,
        mmrv=float(violated_gap.max(axis=1).mean()),
    )


def kendall_w(scores: Floats) -> float | None:
    """Measure how alike the rows rank the columns, corrected for ties. None if all are ties."""
    centred_ranks = np.array([_order(row).sum(axis=1) for row in scores])
    spread = len(scores) * (centred_ranks**2).sum()
    return float((centred_ranks.sum(axis=0) ** 2).sum() / spread) if spread else None


def scores_of(estimate: Estimate) -> dict[str, float]:
    """Return the scores rounded, so that policies with equal records tie."""
    return dict(zip(estimate.policies, estimate.mean.round(7).tolist(), strict=True))


def share_in_order(estimate: Estimate, reference: Mapping[str, float]) -> float:
    """Return the share of the reference's pairs in order. An unseen policy counts as average."""
    scores = dict.fromkeys(reference, float(estimate.mean.mean())) | scores_of(estimate)
    return agreement(scores, reference).preserved_share


def _order(scores: Floats) -> Floats:
    order: Floats = np.sign(scores[:, None] - scores)
    return order


def _correlation(one: Floats, other: Floats) -> float | None:
    return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else None
