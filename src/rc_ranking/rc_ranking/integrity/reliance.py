"""Measures how much each policy's place rests on one organisation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats, Ints, tally
from rc_ranking.integrity import measures
from rc_ranking.models.estimate import Estimate
from rc_ranking.models.methods import WINNER_METHODS, usable_method
from rc_ranking.results import Results

_WORTH_A_REFIT = 0.5
"""In standard errors, by the linear model."""
_MOST_REFITS = 6
_REFITTED_ROLLOUTS = 60_000


@dataclass(frozen=True)
class Reliance:
    """Says which organisation ran most of a policy's trials, and if its rank depends on one."""

    organisation: str
    """The one with the largest share of the policy's trials."""
    share: float
    depends_on: str | None = None
    """Without this organisation the rank changes, and the rating by over a standard error."""
    rank_without: int | None = None
    """The rank then, if anyone else has run the policy."""


def reliances(
    results: Results, method: str, estimate: Estimate, refit: Callable[[Results, str], Estimate]
) -> dict[str, Reliance]:
    """Measure the reliance of each policy that a named organisation has run."""
    names, source = results.organisation.names, results.organisation.codes
    shape = len(names) + 1, len(results.policies)
    ran = source.repeat(results.sizes) + 1, results.policy.codes[results.present]
    share = tally(*ran, shape)[1:] / results.trials()
    error = np.sqrt(np.diag(estimate.covariance)).clip(1e-9)
    shift = error * _influence(results, method, shape)[1:] * (share < 1)
    pull = np.abs(shift / error).max(axis=1)
    refits = min(_MOST_REFITS, _REFITTED_ROLLOUTS // int(results.sizes.sum()))
    for row in np.argsort(-pull)[:refits]:
        if pull[row] <= _WORTH_A_REFIT:
            break
        rest = results.take(np.flatnonzero(source != row))
        left = np.flatnonzero(share[row] < 1)
        if usable_method(rest, method) == method:
            shift[row, left] = refit(rest, method).mean - estimate.mean[left]
            # Abilities are centred anew if a policy has gone. Mean progress is not.
            if method != 'progress':
                shift[row, left] -= shift[row, left].mean()

    ranks = _ranks(estimate.mean + shift)
    moved = np.abs(shift / error) * (ranks != _ranks(estimate.mean))
    found = {}
    for policy, (largest, pivot) in enumerate(zip(share.argmax(0), moved.argmax(0), strict=True)):
        name = results.policies[policy]
        most = names[largest], round(float(share[largest, policy]), 4)
        if share[largest, policy] == 1:
            found[name] = Reliance(*most, names[largest])
        elif moved[pivot, policy] > 1:
            found[name] = Reliance(*most, names[pivot], int(ranks[pivot, policy]))
        elif share[largest, policy]:
            found[name] = Reliance(*most)
    return found


def _influence(results: Results, method: str, shape: tuple[int, int]) -> Floats:
    """Estimate each policy's move without each organisation, in standard errors, linearly."""
    if method in WINNER_METHODS:
        measure = measures.wins(results)
        residual = measure.residual
    else:
        scores = results.successes() if method == 'dcr' else measures.scores_of(results)
        measure = measures.level(results, scores)
        own, other = measure.residual, measure.of_others(measure.residual)
        # What the sides share is the task's doing.
        residual = own - other * (own * other).sum() / max((other**2).sum(), 1e-9)
    cell = results.organisation.codes[measure.rows] + 1, measure.policy
    pairs, total = tally(*cell, shape), tally(*cell, shape, residual)
    trials = pairs.sum(axis=0)
    influence: Floats = -total / (trials - pairs).clip(1) * np.sqrt(trials)
    return influence / max(float(residual.std()), 1e-3)


def _ranks(scores: Floats) -> Ints:
    return 1 + np.argsort(np.argsort(-scores, kind='stable'))
