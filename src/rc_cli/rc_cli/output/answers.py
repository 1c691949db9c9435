"""Prints the answer to a lab's question."""

from dataclasses import asdict
from typing import Any

from rc_cli.output.tables import show_heading, show_notes, show_table
from rc_ranking import Answer, Comparison, Question
from rc_ranking.comparison.contest import Contest
from rc_ranking.comparison.forecast import MOST_TRIALS
from rc_ranking.comparison.question import THRESHOLD, Verdict
from rc_ranking.comparison.verdict import comparison_of

_ANY_LOOK = '95%, however often you look'


def answer_document(answer: Answer, found: Contest) -> dict[str, Any]:
    document = asdict(answer)
    question: dict[str, Any] = document.pop('question')
    basis = {key: getattr(found, key) for key in ('kind', 'measure', 'trials', 'notes')}
    of_two = asdict(comparison_of(found)) if len(found.policies) == 2 else {}
    return question | document | basis | of_two


def describe_question(question: Question, measure: str) -> str:
    first, *others = question.policies
    margin = f'{100 * question.margin:g} percentage points'
    if question.asks == 'no-worse':
        return f'Is {first} at most {margin} worse than {others[0]}, in mean {measure}?'
    if question.asks == 'rate' and question.threshold is None:
        return f'What is the mean {measure} of {first}, to within {margin}?'
    if question.threshold is not None:
        words = f'Is the mean {measure} of {first} above {100 * question.threshold:g}%?'
    elif question.asks == 'better':
        words = f'Is {first} better than {others[0]}, in mean {measure}?'
    else:
        words = f'Which of {", ".join(question.policies)} is the best, in mean {measure}?'
    return f'{words} Less than {margin} does not matter.' if question.margin else words


def show_answer(answer: Answer, found: Contest) -> None:
    where = '' if found.kind == 'real' else f' in {found.kind} trials'
    if answer.verdict:
        show_heading(f'{_claim(answer, answer.verdict, found.measure)}{where}. You may stop.')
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
        figures.append('Time is scored as the share of the limit left unused; a failure scores 0.')
    show_notes([*figures, *_outlook(answer, found), *found.notes])


def _claim(answer: Answer, verdict: Verdict, measure: str) -> str:
    question, policy = answer.question, answer.policy
    other, margin = answer.reference, f'{100 * question.margin:g} percentage points'
    rate, bar = f'The mean {measure} of {policy}', f'{100 * (question.threshold or 0):g}%'
    worse = f'{policy} is worse than {other} by more than {margin}'
    close = f'{policy} is worse than {other}, too nearly by {margin} to tell if it is by more'
    claims: dict[Verdict, str] = {
        'best': f'{policy} is the best',
        'near-best': f'{policy} is the best, or within {margin} of the best',
        'better': f'{policy} is better',
        'worse': worse if question.asks == 'no-worse' else f'{other} is better',
        'equal': f'{policy} and {other} are equal to within {margin}',
        'no-worse': f'{policy} is no worse than {other}, with a margin of {margin}',
        'above': f'{rate} is above {bar}',
        'below': f'{rate} is below {bar}',
        'borderline': f'{rate} is within {margin} of {bar}' if other is None else close,
        'precise': f'{rate} is known to within {margin}',
    }
    return claims[verdict]


def _rate_figures(answer: Answer, found: Contest) -> list[str]:
    if found.means is None:
        return []
    (rate,) = answer.standings
    return [
        f'Mean {found.measure}: {rate.policy} {found.means[0]:.1%} (trials: {found.trials}).',
        f'The true mean is between {rate.low:.1%} and {rate.high:.1%} ({_ANY_LOOK}).',
    ]


def _pair_figures(found: Comparison, answer: Answer) -> list[str]:
    if found.means is None:
        return []
    (first, second), (mean_first, mean_second) = found.policies, found.means
    figures = [
        f'Mean {found.measure}: {first} {mean_first:.1%}, {second} {mean_second:.1%} '
        f'(trials each: {found.trials}).',
        f'{first} less {second} is between {100 * found.low:+.1f} and {100 * found.high:+.1f} '
        f'percentage points ({_ANY_LOOK}).',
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
    notes = [f'These are percentage points of mean {found.measure} (each range {_ANY_LOOK}).']
    if not answer.verdict and any(rival.out for rival in rivals):
        notes.append('A policy that is out is not the best, and need not run again.')
    return notes


def _outlook(answer: Answer, found: Contest) -> list[str]:
    if answer.verdict or not any(rival.trials for rival in answer.standings):
        return []
    notes = []
    if answer.guess and answer.chance is not None:
        chance = 'over 99%' if answer.chance > 0.99 else f'about {answer.chance:.0%}'
        guess = _claim(answer, answer.guess, found.measure).replace('The mean', 'the mean', 1)
        notes.append(f'If you must stop now, the best guess is that {guess} ({chance} likely).')
    if answer.remaining is not None:
        each = ' of each policy' if answer.reference else ''
        trials = 'trial' if answer.remaining == 1 else 'trials'
        notes.append(f'A verdict takes roughly {answer.remaining:,} more {trials}{each}.')
    elif answer.question.margin:
        notes.append(f'A verdict is unlikely within {MOST_TRIALS:,} more trials.')
    if not answer.question.margin:
        notes.append('With --margin, a difference too small to matter also ends the trials.')
    return notes
