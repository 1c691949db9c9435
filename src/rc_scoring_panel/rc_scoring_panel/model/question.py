"""Puts a single lab's question in words. The site is never told a policy's name."""

from rc_scoring_panel.model.states import Trial
from rc_scoring_panel.model.status import count


def progress_line(trial: Trial) -> str:
    question = trial.question
    if not question.asked or question.stop:
        return ''
    goal = "measure one policy's success" if question.alone else "answer the lab's question"
    left = f'about {question.remaining} to go' if question.remaining else 'no estimate of the rest'
    return f'Goal: {goal}. {count(question.trials, "trial")} done, {left}.'


def stop_line(trial: Trial) -> str:
    if not trial.question.stop:
        return ''
    when = ' after this trial' if trial.assignment_id else ''
    words = f'The question is answered, so you can stop{when}.'
    return (
        f'{words} End your shift, then run `colosseum question answer`.'
        if trial.shift_trials
        else words
    )
