"""Puts a single lab's question in words. The site is never told a policy's name."""

from rc_scoring_panel.model.states import Trial
from rc_scoring_panel.model.status import count

_WORST = 'counts as the worst that it could have been, so the answer may take longer.'
_COSTS = {
    'undo': f"For the lab's question, a side that is run again {_WORST}",
    'drop': f"For the lab's question, once any side has started, each without a score {_WORST}",
    'strike': "If it was drawn for the lab's question, its scores still count there.",
}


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
    how = 'End your shift, then run' if trial.shift_trials else 'To read the answer, run'
    return f'The question is answered, so you can stop{when}. {how} `colosseum question answer`.'


def cost_line(trial: Trial, detour: str) -> str:
    """Say what a detour does to the question, which is stricter than a ranking."""
    task = trial.task if trial.assignment_id else trial.last_trial.task
    # The last trial may be the one that answered it.
    over = trial.question.stop and trial.assignment_id
    if not trial.question.asked or over or task.practice or task.card.name:
        return ''
    return _COSTS.get(detour, '')
