"""Flags a site that drops scored trials according to how one policy did in them.

A policy may be on every scene, and then the count of its dropped trials shows nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rc_arena.results.incidents import Incidents
from rc_ranking import Flag
from rc_ranking.integrity.flags import excesses

# The odds by which an honest site's dropped trials may differ, however long it runs.
_HONEST_ODDS = 1.5


class _Suspicion(NamedTuple):
    site: str
    organisation: str
    embodiment: str
    policy: str
    place: str  # 'below' or 'above' the trial's mean progress


@dataclass
class _Evidence:
    """Holds, for each trial, whether the policy had the place in question."""

    kept: list[bool] = field(default_factory=list)
    dropped: list[bool] = field(default_factory=list)
    by_lot: list[float] = field(default_factory=list)  # its chance in each dropped trial

    def honest_share(self) -> float:
        """Allow for either: a bad scene is like any other, or it deals its scores out by lot."""
        usual = (sum(self.kept) + 1) / (len(self.kept) + 2)
        share = max(usual, fmean(self.by_lot))
        return _HONEST_ODDS * share / (_HONEST_ODDS * share + 1 - share)


def selective_strikes(trials: Sequence[Incidents]) -> Iterator[Flag]:
    cases = [case for case in _gather(trials).items() if case[1].dropped]
    counts = [(sum(seen.dropped), len(seen.dropped), seen.honest_share()) for _, seen in cases]
    for index, p_value in excesses(*np.array(counts).reshape(-1, 3).T):
        (site, organisation, embodiment, policy, place), seen = cases[index]
        share, usual = fmean(seen.dropped), fmean(seen.kept or [0])
        yield Flag(
            kind='selective-strikes',
            site=site,
            organisation=organisation or None,
            policy=policy,
            embodiment=embodiment,
            count=len(seen.dropped),
            observed=round(share, 4),
            expected=round(usual, 4),
            p_value=p_value,
            words=f'{site} struck or dropped {len(seen.dropped)} trials that {policy} had been '
            f'scored in. It was {place} the mean in {share:.0%} of them, and in {usual:.0%} of '
            'the trials that were kept. The site may know it by sight: watch those trials.',
        )


def _gather(trials: Sequence[Incidents]) -> dict[_Suspicion, _Evidence]:
    evidence: dict[_Suspicion, _Evidence] = defaultdict(_Evidence)
    for trial in trials:
        scores = {s.policy: s.progress for s in trial.sides if s.policy and s.progress is not None}
        if len(set(scores.values())) < 2:
            continue
        mean = fmean(scores.values())
        for place, sign in (('below', -1), ('above', 1)):
            placed = {policy: sign * (score - mean) > 1e-9 for policy, score in scores.items()}
            by_lot = fmean(placed.values())
            for policy, has_place in placed.items():
                key = _Suspicion(trial.site, trial.organisation, trial.embodiment, policy, place)
                if trial.dropped:
                    evidence[key].dropped.append(has_place)
                    evidence[key].by_lot.append(by_lot)
                else:
                    evidence[key].kept.append(has_place)
    return evidence
