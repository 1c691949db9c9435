"""Gives the step to which a side action leads, away from the one that is due."""

from dataclasses import replace

from rc_core.states import trial_noun
from rc_scoring_panel.model import actions
from rc_scoring_panel.model.due_step import ASK_NAME
from rc_scoring_panel.model.offers import why_no_pair
from rc_scoring_panel.model.states import Recorder, Safety, Trial
from rc_scoring_panel.model.status import subject, surface_now
from rc_scoring_panel.model.step import Action, Page, Step, UnsentInput

_BACK = Action('back', 'Go back')


def detour_step(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    match unsent.detour:
        case 'rename':
            return replace(ASK_NAME, side_actions=(_BACK,))
        case 'new' | 'edit':
            return Step(
                'Set the task',
                'It is fixed before the pair is drawn, and is the same for every side.',
                actions.claim(trial, recorder, unsent, why_no_pair(trial), card=False),
                Page.TASK,
                (_BACK, actions.practice(unsent)),
            )
        case 'mark':
            return Step(
                'Mark a rollout unsafe?',
                'This cannot be undone. Its side fails with zero progress, whatever its score, '
                'and is not run again.',
                Action('mark_unsafe', 'Yes, mark it unsafe'),
                Page.MARK,
                (_BACK,),
            )
        case 'surface':
            return Step(
                "Set the surface's height",
                f'{surface_now(safety)} The hand slows down near this height and goes no lower. '
                'If it is set too low, the hand can hit the table at speed.',
                Action('set_surface', 'Set the surface'),
                Page.SURFACE,
                (_BACK,),
            )
        case 'drop':
            noun = trial_noun(trial.sides)
            return Step(
                f'Drop this {noun}?',
                'This cannot be undone. It is counted and any score is kept, but it is never '
                'ranked.',
                Action('drop_pair', f'Yes, drop this {noun}'),
                Page.DROP,
                (_BACK,),
            )
    side = actions.RESCORES[unsent.detour]
    title = f'Change the score of {subject(trial, side)}'
    return Step(title, '', actions.SAVE_SCORE, Page.CHANGE, (_BACK,), side)
