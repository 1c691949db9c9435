"""Defines what a lab can ask, and which evidence settles it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.errors import ResultsError
from rc_ranking.labels import name_key

Asks = Literal['best', 'better', 'no-worse', 'rate']
Verdict = Literal[
    'best',
    'near-best',
    'better',
    'no-worse',
    'worse',
    'equal',
    'above',
    'below',
    'borderline',
    'precise',
]
FALSE_WINNERS = 0.05
THRESHOLD = 2 / FALSE_WINNERS
"""Each direction of error gets half the allowance."""
LOG_THRESHOLD = math.log(THRESHOLD)
MOST_POLICIES = 50
LEAST_MARGIN, MOST_MARGIN = 0.01, 0.5
_POLICIES = {'best': (2, MOST_POLICIES), 'better': (2, 2), 'no-worse': (2, 2), 'rate': (1, 1)}
_AMPLE = 30.0
"""Log wealth beyond this changes no verdict, and is cut off before it overflows."""

Evidence = Callable[[float], Floats]
"""For a value, the log wealth from betting that policy i leads j by more, at [..., i, j].

A rate is the lead over a second policy that always scores 0. Leading axes hold separate studies.
"""


@dataclass(frozen=True)
class Question:
    """Holds what a lab wants to know. The error rate holds if it is fixed before any trial."""

    asks: Asks
    policies: tuple[str, ...]
    """For `better` and `no-worse`, the new policy and then the one to compare it with."""
    margin: float
    """A difference in mean score too small to matter. With 0, a tie never gets a verdict."""
    threshold: float | None = None
    """The value to test a rate against. Without it, the rate is measured to within the margin."""

    def __post_init__(self) -> None:
        if self.asks not in _POLICIES:
            known = ', '.join(get_args(Asks))
            raise ResultsError(f'unknown question {self.asks!r}: choose from {known}')
        least, most = _POLICIES[self.asks]
        if not least <= len(self.policies) <= most:
            wanted = f'{least} to {most}' if least < most else least
            raise ResultsError(
                f'the question {self.asks!r} is about {wanted} of the policies, '
                f'not {len(self.policies)}'
            )
        if len(set(map(name_key, self.policies))) < len(self.policies):
            raise ResultsError('name different policies')
        if self.margin and not LEAST_MARGIN <= self.margin <= MOST_MARGIN:
            raise ResultsError(
                f'the margin must be from {LEAST_MARGIN} to {MOST_MARGIN}, not {self.margin:g}'
            )
        if self.asks == 'no-worse' and not self.margin:
            raise ResultsError('no-worse needs a margin: how much worse would not matter?')
        if self.threshold is not None and self.asks != 'rate':
            raise ResultsError("a threshold is for one policy's rate")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise ResultsError(f'the threshold must be between 0 and 1, not {self.threshold:g}')
        if self.threshold is not None and self.margin >= min(self.threshold, 1 - self.threshold):
            raise ResultsError("the margin must be less than the threshold's distance from 0 and 1")

    @property
    def bar(self) -> float | None:
        """The value that the first policy's lead, or its rate, is tested against."""
        if self.asks == 'rate':
            return self.threshold
        return -self.margin if self.asks == 'no-worse' else 0.0

    @property
    def outcomes(self) -> tuple[Verdict, Verdict, Verdict]:
        """The verdicts for above the bar, below it, and within the margin of it."""
        if self.asks == 'rate':
            return 'above', 'below', 'borderline'
        if self.asks == 'no-worse':
            return 'no-worse', 'worse', 'borderline'
        return 'better', 'worse', 'equal'


def verdicts(question: Question, evidence: Evidence, rate: float = 0.0) -> dict[Verdict, Bools]:
    """Tell which verdicts the evidence supports, the strongest first.

    `rate` is the mean score so far, which only a rate without a threshold needs.
    """
    margin = question.margin
    if question.asks == 'best':
        left = ~is_out(evidence(0))
        found: dict[Verdict, Bools] = {'best': left.sum(axis=-1) == 1}
        if margin:
            found['near-best'] = is_near_best(evidence(0), evidence(-margin)).any(axis=-1)
        return found

    def above(value: float) -> Bools:
        return evidence(value)[..., 0, 1] >= LOG_THRESHOLD

    def below(value: float) -> Bools:
        return evidence(-value)[..., 1, 0] >= LOG_THRESHOLD

    if (bar := question.bar) is None:
        return {'precise': above(rate - margin) & below(rate + margin)} if margin else {}
    yes, no, close = question.outcomes
    found = {yes: above(bar), no: below(bar)}
    if margin:
        found[close] = above(bar - margin) & below(bar + margin)
    return found


def is_settled(question: Question, evidence: Evidence, rate: float = 0.0) -> Bools:
    settled: Bools = np.any(list(verdicts(question, evidence, rate).values()), axis=0)
    return settled


def against(log_wealth: Floats) -> Floats:
    """Return the evidence against each policy being the best: the mean wealth of its rivals' bets.

    For the best policy every one of those bets is fair or losing, and so is their mean.
    """
    mean: Floats = _wealth(log_wealth).sum(axis=-2) / (log_wealth.shape[-1] - 1)
    return mean


def is_out(log_wealth: Floats) -> Bools:
    return against(log_wealth) >= THRESHOLD


def is_near_best(at_zero: Floats, at_margin: Floats) -> Bools:
    """Tell which policies are not out, and are shown to be within the margin of every rival.

    If the best policy leads one by more than the margin, that one's bet is losing even with the
    margin as a head start. So it may replace its plain bet in the evidence against each rival.
    """
    count = at_zero.shape[-1]
    head_start = (_wealth(at_margin) - _wealth(at_zero)) / (count - 1)
    beaten = against(at_zero)[..., None, :] + head_start >= THRESHOLD
    near: Bools = (beaten | np.eye(count, dtype=bool)).all(axis=-1) & ~is_out(at_zero)
    return near


def winner(question: Question, evidence: Evidence) -> Ints:
    """Return the policy that a verdict of `best` or `near-best` is about."""
    doubt = against(evidence(0))
    if question.margin:
        doubt = np.where(is_near_best(evidence(0), evidence(-question.margin)), doubt, np.inf)
    index: Ints = doubt.argmin(axis=-1)
    return index


def _wealth(log_wealth: Floats) -> Floats:
    """Return the wealth, with none on the diagonal, where a policy would bet against itself."""
    wealth: Floats = np.exp(np.minimum(log_wealth, _AMPLE)) * (1 - np.eye(log_wealth.shape[-1]))
    return wealth
