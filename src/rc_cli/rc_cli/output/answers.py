"""Prints the answer to a lab's question."""

from dataclasses import asdict
from typing import Any

from rc_cli.output.tables import show_heading, show_notes, show_table
from rc_ranking import Answer, Comparison
from rc_ranking.comparison.contest import Contest
from rc_ranking.comparison.question import THRESHOLD
from rc_ranking.comparison.verdict import comparison_of
from rc_ranking.comparison.wording import (
    ANY_LOOK,
    TIME_SCORE,
    claim,
    describe_guess,
    describe_remaining,
)


def answer_document(answer: Answer, found: Contest) -> dict[str, Any]:
    document = asdict(answer)
    question: dict[str, Any] = document.pop('question')
    basis = {key: getattr(found, key) for key in ('kind', 'measure', 'trials', 'notes')}
    of_two = asdict(comparison_of(found)) if len(found.policies) == 2 else {}
    return question | document | basis | of_two


def show_answer(answer: Answer, found: Contest) -> None:
    where = '' if found.kind == 'real' else f' in {found.kind} trials'
    if answer.verdict:
        show_heading(f'{claim(answer, answer.verdict, found.measure)}{where}. You may stop.')
    elif answer.question.asks in ('best', 'better'):
        show_heading('No winner yet. Run more trials, or stop if the range below is narrow enough.')
    else:
        show_heading('No verdict yet. Run more trials, or stop if the range below is enough.')
    if len(found.policies) == 1:
        figures = _rate_figures(answer, found)
    elif len(found.policies) == 2:
        figures = _pair_figures(comparison_of(found), answer)
    else:
        figures = _show_standings(answer, found)
    if found.measure == 'time':
        figures.append(TIME_SCORE)
    show_notes([*figures, *_outlook(answer, found), *found.notes])


def _rate_figures(answer: Answer, found: Contest) -> list[str]:
    if found.means is None:
        return []
    (rate,) = answer.standings
    return [
        f'Mean {found.measure}: {rate.policy} {found.means[0]:.1%} (trials: {found.trials}).',
        f'The true mean is between {rate.low:.1%} and {rate.high:.1%} ({ANY_LOOK}).',
    ]


def _pair_figures(found: Comparison, answer: Answer) -> list[str]:
    if found.means is None:
        return []
    (first, second), (mean_first, mean_second) = found.policies, found.means
    figures = [
        f'Mean {found.measure}: {first} {mean_first:.1%}, {second} {mean_second:.1%} '
        f'(trials each: {found.trials}).',
        f'{first} less {second} is between {100 * found.low:+.1f} and {100 * found.high:+.1f} '
        f'percentage points ({ANY_LOOK}).',
    ]
    if answer.question.asks != 'no-worse':
        evidence = f'{found.evidence:.3g}; {THRESHOLD:.0f} names a winner'
        figures.append(f'The evidence (e-value) is {evidence}.')
    return figures


def _show_standings(answer: Answer, found: Contest) -> list[str]:
    """Print the table of rivals, and return its notes."""
    rivals = sorted(answer.standings, key=lambda rival: (not rival.trials, -(rival.estimate or 0)))
    show_table(
        ['policy', 'state', f'less {answer.reference}', 'range', 'trials'],
        [
            [
                rival.policy,
                'out' if rival.out else 'in',
                '-' if rival.estimate is None else f'{100 * rival.estimate:+.1f}',
                f'{100 * rival.low:+.1f} to {100 * rival.high:+.1f}',
                rival.trials,
            ]
            for rival in rivals
        ],
        names=2,
    )
    notes = [f'These are percentage points of mean {found.measure} (each range {ANY_LOOK}).']
    if not answer.verdict and any(rival.out for rival in rivals):
        notes.append('A policy that is out is not the best, and need not run again.')
    return notes


def _outlook(answer: Answer, found: Contest) -> list[str]:
    if answer.verdict or not any(rival.trials for rival in answer.standings):
        return []
    notes = []
    if guess := describe_guess(answer, found.measure):
        notes.append(f'If you must stop now, the best guess is that {guess}.')
    if remaining := describe_remaining(answer):
        notes.append(remaining)
    if not answer.question.margin:
        notes.append('With --margin, a difference too small to matter also ends the trials.')
    return notes
