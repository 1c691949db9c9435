"""Puts the answer to a summary's question into one sentence, with what it rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rc_arena.summary.wording import count, lead
from rc_ranking import Answer
from rc_ranking.comparison.answer import Standing
from rc_ranking.comparison.contest import Contest
from rc_ranking.comparison.wording import (
    ANY_LOOK,
    TIME_SCORE,
    claim,
    describe_guess,
    describe_question,
    describe_remaining,
)


@dataclass(frozen=True)
class Verdict:
    """Holds the answer in words, with each policy under its short name."""

    question: str
    sentence: str
    settled: bool
    details: tuple[str, ...]
    measure: str
    reference: str | None
    leads: tuple[Standing, ...]  # over the reference, of those that have met it
    notes: tuple[str, ...]


def verdict_of(answer: Answer, found: Contest, names: Mapping[str, str]) -> Verdict:
    answer, measure = _renamed(answer, names), found.measure
    met = sorted((s for s in answer.standings if s.trials), key=lambda s: -(s.estimate or 0))
    where = '' if found.kind == 'real' else f' in {found.kind} trials'
    details = [_figures(answer, met[0], measure)] if met else []
    if answer.verdict:
        words = claim(answer, answer.verdict, measure, in_full=True)
        sentence = f'{words}{where}, with 95% confidence.'
    elif not met:
        sentence = 'There is no verdict, because these policies have not met.'
    elif _is_level(answer, met):
        sentence = f'No verdict yet{where}: no policy is ahead of the others.'
    elif guess := describe_guess(answer, measure, in_full=True):
        sentence = f'No verdict yet{where}: the best guess is that {guess}.'
    else:
        sentence = details.pop()
    if met and (unmet := [each.policy for each in answer.standings if not each.trials]):
        details.append(f'Nothing here compares {answer.reference} with {", ".join(unmet)}.')
    elif met and not answer.verdict and (remaining := describe_remaining(answer)):
        details.append(remaining)
    return Verdict(
        question=describe_question(answer.question, measure),
        sentence=sentence,
        settled=answer.verdict is not None,
        details=tuple(details),
        measure=measure,
        reference=answer.reference,
        leads=tuple(met) if answer.reference else (),
        notes=(*[TIME_SCORE] * (measure == 'time'), *found.notes),
    )


def _is_level(answer: Answer, met: Sequence[Standing]) -> bool:
    """Tell whether the order of the names is all that a best guess would rest on."""
    names_a_winner = answer.question.asks in ('better', 'best') and answer.guess != 'equal'
    return names_a_winner and not any(each.estimate for each in met)


def _figures(answer: Answer, nearest: Standing, measure: str) -> str:
    """Describe a single policy's mean, or the lead between the reference and its best rival."""
    estimate, low, high = nearest.estimate or 0, nearest.low, nearest.high
    if answer.reference is None:
        return (
            f'The mean {measure} of {nearest.policy} is {estimate:.0%} over '
            f'{count(nearest.trials, "trial")}, and truly between {low:.0%} and {high:.0%} '
            f'({ANY_LOOK}).'
        )
    ahead, behind = nearest.policy, answer.reference
    if estimate < 0:
        ahead, behind, estimate, low, high = behind, ahead, -estimate, -high, -low
    points = count(round(100 * estimate), 'percentage point')
    seen = (
        f'leads {behind} by {points} of' if round(100 * estimate) else f'is level with {behind} in'
    )
    return (
        f'Over {count(nearest.trials, "trial")} of each, {ahead} {seen} mean {measure}. The true '
        f'lead is between {lead(low)} and {lead(high)} ({ANY_LOOK}).'
    )


def _renamed(answer: Answer, names: Mapping[str, str]) -> Answer:
    policies = tuple(names[policy] for policy in answer.question.policies)
    return replace(
        answer,
        question=replace(answer.question, policies=policies),
        policy=names[answer.policy],
        reference=answer.reference and names[answer.reference],
        standings=tuple(replace(each, policy=names[each.policy]) for each in answer.standings),
    )
