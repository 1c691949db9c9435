"""Asks a question of a file's or a ledger's trials."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rc_ranking.comparison.answer import Answer, answer_from, lead_range, verdict_from
from rc_ranking.comparison.contest import Contest, contest
from rc_ranking.comparison.measures import Measure
from rc_ranking.comparison.question import Question
from rc_ranking.results import Results, Rollouts
from rc_ranking.trials import Kind, Pair, Scene


@dataclass(frozen=True)
class Comparison:
    """Holds the verdict on two policies, and its evidence."""

    policies: tuple[str, str]
    better: str | None
    """If there is one, the lab may stop."""
    kind: Kind
    """Of the trials that count."""
    measure: str
    trials: int
    """For each policy. On a task with unequal counts, the fewer."""
    means: tuple[float, float] | None
    low: float
    """A 95% confidence sequence for the first policy's lead: valid at every look."""
    high: float
    evidence: float
    """The e-value for the policy that is ahead. THRESHOLD names a winner."""
    notes: tuple[str, ...]


def compare(
    trials: Results | Rollouts,
    first: str,
    second: str,
    *,
    measure: str | None = None,
    time_limit: float | None = None,
    embodiment: str | None = None,
    dropped: Sequence[Pair | Scene] = (),
) -> Comparison:
    """Test two policies' mean scores. It may be run after every trial.

    `measure` defaults to the first of MEASURES that any trial has. Choose it before looking.
    `dropped` has the trials that were given up after a side had started.
    """
    chosen = Measure(measure, time_limit)
    return comparison_of(contest(trials, (first, second), chosen, embodiment, dropped))


def ask(
    trials: Results | Rollouts,
    question: Question,
    *,
    measure: str | None = None,
    time_limit: float | None = None,
    embodiment: str | None = None,
    dropped: Sequence[Pair | Scene] = (),
) -> tuple[Answer, Contest]:
    """Return the answer, and what it rests on. The options are those of `compare`."""
    found = contest(trials, question.policies, Measure(measure, time_limit), embodiment, dropped)
    return answer_from(replace(question, policies=found.policies), found.leads), found


def comparison_of(found: Contest) -> Comparison:
    first, second = found.policies
    verdict = verdict_from(Question('better', found.policies, margin=0), found.leads)
    low, high = lead_range(found.leads, (0, 1))
    return Comparison(
        policies=(first, second),
        better=None if verdict is None else first if verdict == 'better' else second,
        kind=found.kind,
        measure=found.measure,
        trials=found.trials,
        means=(found.means[0], found.means[1]) if found.means else None,
        low=low,
        high=high,
        evidence=math.exp(min(max(lead.wealth(0) for lead in found.leads.values()), 700)),
        notes=found.notes,
    )
