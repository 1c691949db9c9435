"""Answers a question from the evidence for each lead."""

from dataclasses import dataclass

import numpy as np

from rc_ranking.comparison.betting import lower_bound
from rc_ranking.comparison.forecast import Forecast
from rc_ranking.comparison.leads import Leads, evidence_of
from rc_ranking.comparison.question import (
    LOG_THRESHOLD,
    Question,
    Verdict,
    is_out,
    verdicts,
    winner,
)


@dataclass(frozen=True)
class Standing:
    """Holds one policy's lead over the reference, or else its rate."""

    policy: str
    trials: int
    """In which both ran."""
    estimate: float | None
    low: float
    """A 95% range for this one figure, which is valid at every look."""
    high: float
    out: bool
    """It is shown not to be the best. Only the question `best` puts a policy out."""


@dataclass(frozen=True)
class Answer:
    """Holds the state of a question. It names policies, so it is not for a blind operator."""

    question: Question
    verdict: Verdict | None
    """If there is one, the lab may stop. The chance of ever getting a wrong one is at most 5%."""
    policy: str
    """The best, or the best guess at it. For the other questions, the first policy."""
    guess: Verdict | None
    """The likelier answer, for when time runs out. A rate without a threshold has none."""
    chance: float | None
    """That the guess is right. It is an approximation, without the verdict's guarantee."""
    remaining: int | None
    """The median number of further scenes. None if no end is in sight."""
    reference: str | None
    """The policy that the standings are measured against. A rate has none."""
    standings: tuple[Standing, ...]


def answer_from(question: Question, leads: Leads) -> Answer:
    evidence, forecast = evidence_of(leads), Forecast(question, leads)
    verdict, chances = verdict_from(question, leads), forecast.chances()
    names, out = question.policies, np.zeros(len(chances), dtype=bool)
    guess: Verdict | None
    if question.asks == 'best':
        out = is_out(evidence(0))
        chosen = int(winner(question, evidence) if verdict else (chances - out).argmax())
        guess, chance, reference = 'best', chances[chosen], chosen
    else:
        chosen, reference, chance = 0, 1, chances.max()
        guess = None if question.bar is None else question.outcomes[int(chances.argmax())]
    return Answer(
        question=question,
        verdict=verdict,
        policy=names[chosen],
        guess=guess,
        chance=None if guess is None else round(float(chance), 3),
        remaining=0 if verdict else forecast.remaining(),
        reference=None if question.asks == 'rate' else names[reference],
        standings=tuple(
            _standing(name, leads, (index, reference), bool(out[index]))
            for index, name in enumerate(names)
            if index != reference
        ),
    )


def verdict_from(question: Question, leads: Leads) -> Verdict | None:
    supported = verdicts(question, evidence_of(leads), estimate(leads, (0, 1)))
    return next((verdict for verdict, holds in supported.items() if holds), None)


def estimate(leads: Leads, pair: tuple[int, int]) -> float:
    """Return the mean lead, with each unknown score half-way between its bounds."""
    return (leads[pair].mean - leads[pair[::-1]].mean) / 2


def lead_range(leads: Leads, pair: tuple[int, int]) -> tuple[float, float]:
    low, reverse = (lower_bound(leads[way].wealth, LOG_THRESHOLD) for way in (pair, pair[::-1]))
    return round(low, 4) + 0.0, round(-reverse, 4) + 0.0


def _standing(name: str, leads: Leads, pair: tuple[int, int], out: bool) -> Standing:
    trials = leads[pair].trials
    mean = round(estimate(leads, pair), 4) if trials else None
    return Standing(name, trials, mean, *lead_range(leads, pair), out)
