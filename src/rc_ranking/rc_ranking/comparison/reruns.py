"""Bounds the scores that reruns and dropped trials have hidden.

Whoever cuts a rollout short has seen how it was going, so a second try's score is no fair sample.
The comparison is therefore of first tries, and a first try without a score takes the value that is
worst for the bet. Wealth rises with the lead, so this can only lower it, and the bet stays valid
whatever decided the reruns.
"""

from collections.abc import Sequence

import numpy as np

from rc_ranking.arrays import Floats


def at_worst(backed: Floats, rival: Floats) -> tuple[Floats, Floats]:
    """Fill each NaN with the score that is worst for a bet on `backed`."""
    return np.nan_to_num(backed, nan=0.0), np.nan_to_num(rival, nan=1.0)


def rerun_note(names: Sequence[str], reruns: Sequence[int], dropped: int) -> list[str]:
    facts = []
    if any(reruns):
        counts = [f'{name} in {count}' for name, count in zip(names, reruns, strict=True)]
        facts.append(f'Run again: {", ".join([f"{counts[0]} trials", *counts[1:]])}.')
    if dropped:
        facts.append(f'Trials dropped after a side had started: {dropped}.')
    if not facts:
        return []
    rule = 'The verdict and the range hold however those first tries would have ended.'
    return [' '.join([*facts, rule])]
