"""Gives the step to which a side action leads, away from the one that is due."""

from dataclasses import replace

from rc_core.states import trial_noun
from rc_scoring_panel.model import actions
from rc_scoring_panel.model.due_step import ASK_NAME
from rc_scoring_panel.model.offers import why_no_trial
from rc_scoring_panel.model.scenes import kept_words
from rc_scoring_panel.model.states import Recorder, Safety, Trial, task_is_due
from rc_scoring_panel.model.status import count, subject, surface_now
from rc_scoring_panel.model.step import Action, Page, Step, UnsentInput

_BACK = Action('back', 'Go back')
# These read the same in every trial.
_PLAIN = {
    'rename': ASK_NAME,
    'undo': Step(
        'Was Finish pressed by accident?',
        'The side is then run again from the start, with the same policy. The ledger keeps the '
        'first rollout, and that you took its Finish back.',
        Action('undo_finish', 'Yes, run it again'),
        Page.UNDO,
    ),
    'retract': Step(
        'Take back “unsafe”?',
        'Do this only if you called it unsafe by mistake. The ledger keeps your first answer.',
        Action('retract_unsafe', 'Yes, it was safe'),
        Page.RETRACT,
    ),
    'change_preference': Step(
        'Change the last preference',
        'The ledger keeps your first answer too.',
        Action('correct_preference', 'Change it'),
        Page.PREFER,
    ),
    'save': Step(
        'Save this scene',
        "This keeps the task and A's first frames at this site, with faces covered, so that the "
        'scene can be laid out again.',
        Action('save_scene', 'Save the scene'),
        Page.SAVE,
    ),
    'recall': Step(
        'Lay out a saved scene',
        'Its pictures will lie over the live ones.',
        Action('recall_scene', 'Lay it out'),
        Page.RECALL,
    ),
    'pedal': Step(
        'Set up a foot pedal',
        'The pedal will press Start and Finish, and nothing else. So will the same key on the '
        'keyboard. It is not a Stop.',
        Action('set_pedal', 'Save'),
        Page.PEDAL,
    ),
}


def detour_step(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    match unsent.detour:
        case 'new' | 'edit':
            obstacle = why_no_trial(trial, unsent.practice)
            if task_is_due(trial, unsent.practice):
                obstacle = 'The question draws its own tasks. Any other can run only as practice.'
            return Step(
                'Set the task',
                'It is fixed before the policies are drawn, and is the same for every side.',
                actions.claim(trial, recorder, unsent, obstacle, card=False),
                Page.TASK,
                (_BACK, actions.practice(unsent)),
            )
        case 'mark':
            return Step(
                'Mark a rollout unsafe?',
                'Its side fails with zero progress, whatever its score, and is not run again.',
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
                f'This cannot be undone. {kept_words(trial)}',
                Action('drop_pair', f'Yes, drop this {noun}'),
                Page.DROP,
                (_BACK,),
            )
        case 'shift':
            return Step(
                'End the shift?',
                f'The arena is keeping the policies of {count(trial.shift_trials, "trial")} '
                'unnamed. Either answer names them, and is recorded.',
                Action('end_shift', 'Name them'),
                Page.SHIFT,
                (_BACK,),
            )
        case 'strike':
            which = 'this' if trial.assignment_id else 'the last'
            return Step(
                f'Was {which} scene bad?',
                'Say so only if the fault is in the scene, such as a missing object. The trial '
                'keeps its scores and is counted, but is not ranked. This cannot be undone.',
                Action('strike_scene', f'Yes, strike {which} scene'),
                Page.STRIKE,
                (_BACK,),
            )
    if step := _PLAIN.get(unsent.detour):
        return replace(step, side_actions=(_BACK,))
    side = actions.RESCORES[unsent.detour]
    title = f'Change the score of {subject(trial, side)}'
    return Step(title, '', actions.SAVE_SCORE, Page.CHANGE, (_BACK,), side)
