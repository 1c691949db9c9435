"""Bounds the scores that reruns and dropped pairs have hidden.

Whoever cuts a rollout short has seen how it was going, so a second try's score is no fair sample.
The comparison is therefore of first tries, and a first try without a score takes the value that is
worst for the bet. Wealth rises with the lead, so this can only lower it, and the bet stays valid
whatever decided the reruns.
"""

from collections.abc import Sequence

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.results import Pair


def first_tries(
    scores: Floats, rerun: Bools, dropped: Sequence[Pair], first: str, measure: str
) -> Floats:
    """Return each pair's first tries, with NaN for one that has no score.

    The columns of `scores`, `rerun` and the result are the policy `first`, and then the other.
    """
    if measure == 'preference':  # it judges both sides at once
        judged = np.where(rerun.any(axis=1, keepdims=True), np.nan, scores)
        return np.vstack([judged, np.full((len(dropped), 2), np.nan)])
    given_up = []
    for pair in dropped:
        sides = 'ab' if pair.policy_a == first else 'ba'
        given_up.append([_first_try(pair, side, measure) for side in sides])
    return np.vstack([np.where(rerun, np.nan, scores), np.array(given_up, float).reshape(-1, 2)])


def _first_try(pair: Pair, side: str, measure: str) -> float | None:
    return None if getattr(pair, f'rerun_{side}') else getattr(pair, f'{measure}_{side}')


def at_worst(backed: Floats, rival: Floats) -> tuple[Floats, Floats]:
    """Fill each NaN with the score that is worst for a bet on `backed`."""
    return np.nan_to_num(backed, nan=0.0), np.nan_to_num(rival, nan=1.0)


def rerun_note(names: Sequence[str], reruns: Sequence[int], dropped: int) -> list[str]:
    facts = []
    if any(reruns):
        facts.append(f'Run again: {names[0]} in {reruns[0]} trials, {names[1]} in {reruns[1]}.')
    if dropped:
        facts.append(f'Pairs dropped after a side had started: {dropped}.')
    if not facts:
        return []
    rule = 'The verdict and the range hold however those first tries would have ended.'
    return [' '.join([*facts, rule])]
