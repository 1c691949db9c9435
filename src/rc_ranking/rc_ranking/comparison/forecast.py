"""Guesses the answer to a question, and how many more trials it needs.

Both come from a normal approximation to the true leads. No verdict rests on it.
"""

from functools import cache, partial

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.comparison.betting import largest_stake, projected_wealth
from rc_ranking.comparison.leads import Leads, evidence_of, table
from rc_ranking.comparison.question import LEAST_MARGIN, Question, is_out, is_settled

MOST_TRIALS = 20_000
_STEPS = sorted({round(float(f'{step:.2g}')) for step in np.geomspace(1, MOST_TRIALS, 70)})
_PRIOR_SPREAD = 0.3
"""The standard deviation of a lead, or of a rate, before any trial."""
_GUESSES, _FUTURES = 2000, 100


class Forecast:
    """Holds what the trials so far suggest of every lead."""

    def __init__(self, question: Question, leads: Leads) -> None:
        self._question, self._leads = question, leads
        self._trials = table({pair: lead.trials for pair, lead in leads.items()})
        self._seen = table({pair: lead.mean for pair, lead in leads.items()})
        variance = table({pair: lead.variance for pair, lead in leads.items()})
        self._variance = (variance + variance.T) / 2 + np.eye(len(variance))
        self._lead, self._error = self._posterior(self._variance)

    def chances(self) -> Floats:
        """Return each policy's chance of being the best; or the chances of yes and of no."""
        # A few trials may have missed the rare outcomes, so allow for one a whole scale away.
        lead, error = self._posterior(self._variance + 1 / (self._trials + 1))
        truth = lead + error * self._noise(_GUESSES, np.random.default_rng(0))
        if self._question.asks != 'best':
            yes = (truth[:, 0, 1] > (self._question.bar or 0)).mean()
            return np.array([yes, 1 - yes])
        count = len(self._lead)
        best = (truth + 9 * np.eye(count)).min(axis=-1).argmax(axis=-1)
        return np.bincount(best, minlength=count) / len(best)

    def remaining(self) -> int | None:
        """Return the median number of scenes to a verdict, if each runs all that are not out.

        It is None if that is above MOST_TRIALS.
        """
        question, rng = self._question, np.random.default_rng(0)
        if question.bar is None and not question.margin:
            return None
        now = evidence_of(self._leads)(0)
        out = is_out(now) & (question.asks == 'best')
        frozen = (out[:, None] | out) & ~out.all()
        # Without a threshold it is the range's width that matters, and not where the rate lies.
        doubt = 0 if question.bar is None else 1
        unknown = (self._seen + self._seen.T) / 2  # what reruns cost each bet, in every trial
        truth = self._lead + unknown + doubt * self._error * self._noise(_FUTURES, rng)
        luck = doubt * np.sqrt(self._variance) * self._noise(_FUTURES, rng)

        def evidence(more: int, null: float) -> Floats:
            trials = self._trials + more
            mean = (self._trials * self._seen + more * truth + np.sqrt(more) * luck) / trials
            ahead = projected_wealth(mean - null, self._variance, trials, self._stake(null))
            return np.where(frozen, now, ahead)

        settled: Bools = np.zeros(_FUTURES, dtype=bool)
        for more in _STEPS:
            done = self._trials[0, 1]
            rate = (done * self._seen[0, 1] + more * self._lead[0, 1]) / (done + more)
            settled |= is_settled(question, cache(partial(evidence, more)), rate)
            if settled.mean() >= 0.5:
                return more
        return None

    def _posterior(self, variance: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each true lead."""
        prior = np.array([[0, 0.5], [-0.5, 0]]) if self._question.asks == 'rate' else 0
        weight = self._trials / variance
        precision = weight + _PRIOR_SPREAD**-2
        lead = prior + weight / precision * ((self._seen - self._seen.T) / 2 - prior)
        return lead, precision**-0.5

    def _stake(self, null: float) -> Floats:
        if self._question.asks != 'rate':
            return largest_stake(null)
        stake: Floats = 1 / np.clip([[1, null], [1 + null, 1]], LEAST_MARGIN, 1)
        return stake

    def _noise(self, draws: int, rng: np.random.Generator) -> Floats:
        """Draw a standard normal error for each lead, as the difference of its policies' errors.

        Each draw is also used with its sign turned, so that equal policies get equal chances.
        """
        own = rng.normal(0, 0.5**0.5, (draws // 2, len(self._lead)))
        own = np.vstack([own, -own])
        return own[:, :, None] - own[:, None, :]
