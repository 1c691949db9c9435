"""Puts a question and its answer into words, for the commands, the report and the pages."""

from rc_ranking.comparison.answer import Answer
from rc_ranking.comparison.forecast import MOST_TRIALS
from rc_ranking.comparison.question import Question, Verdict

ANY_LOOK = '95%, however often you look'
TIME_SCORE = 'Time is scored as the share of the limit left unused; a failure scores 0.'


def describe_question(question: Question, measure: str) -> str:
    first, *others = question.policies
    margin = f'{100 * question.margin:g} percentage points'
    if question.asks == 'no-worse':
        return f'Is {first} at most {margin} worse than {others[0]}, in mean {measure}?'
    if question.asks == 'rate' and question.threshold is None:
        within = f', to within {margin}' if question.margin else ''
        return f'What is the mean {measure} of {first}{within}?'
    if question.threshold is not None:
        words = f'Is the mean {measure} of {first} above {100 * question.threshold:g}%?'
    elif question.asks == 'better':
        words = f'Is {first} better than {others[0]}, in mean {measure}?'
    else:
        words = f'Which of {", ".join(question.policies)} is the best, in mean {measure}?'
    return f'{words} Less than {margin} does not matter.' if question.margin else words


def claim(answer: Answer, verdict: Verdict, measure: str, *, in_full: bool = False) -> str:
    """Say what a verdict means. `in_full` also names the policy that a better one beats."""
    question, policy = answer.question, answer.policy
    other, margin = answer.reference, f'{100 * question.margin:g} percentage points'
    rate, bar = f'The mean {measure} of {policy}', f'{100 * (question.threshold or 0):g}%'
    worse = f'{policy} is worse than {other} by more than {margin}'
    close = f'{policy} is worse than {other}, too nearly by {margin} to tell if it is by more'

    def better(winner: str | None, loser: str | None) -> str:
        return f'{winner} is better than {loser}' if in_full else f'{winner} is better'

    claims: dict[Verdict, str] = {
        'best': f'{policy} is the best',
        'near-best': f'{policy} is the best, or within {margin} of the best',
        'better': better(policy, other),
        'worse': worse if question.asks == 'no-worse' else better(other, policy),
        'equal': f'{policy} and {other} are equal to within {margin}',
        'no-worse': f'{policy} is no worse than {other}, with a margin of {margin}',
        'above': f'{rate} is above {bar}',
        'below': f'{rate} is below {bar}',
        'borderline': f'{rate} is within {margin} of {bar}' if other is None else close,
        'precise': f'{rate} is known to within {margin}',
    }
    return claims[verdict]


def describe_guess(answer: Answer, measure: str, *, in_full: bool = False) -> str | None:
    """Give the likelier verdict with its chance, as part of a sentence."""
    if answer.guess is None or answer.chance is None:
        return None
    chance = 'over 99%' if answer.chance > 0.99 else f'about {answer.chance:.0%}'
    guess = claim(answer, answer.guess, measure, in_full=in_full)
    return f'{guess.replace("The mean", "the mean", 1)} ({chance} likely)'


def describe_remaining(answer: Answer) -> str | None:
    if answer.remaining is not None:
        each = ' of each policy' if answer.reference else ''
        trials = 'trial' if answer.remaining == 1 else 'trials'
        return f'A verdict takes roughly {answer.remaining:,} more {trials}{each}.'
    if answer.question.margin:
        return f'A verdict is unlikely within {MOST_TRIALS:,} more trials.'
    return None
