"""Picks the step that the panel shows: the one that is due, a detour, or the reset of a stop.

A state is None while its node is silent.
"""

from dataclasses import replace

from rc_core.states import Mode, Phase
from rc_scoring_panel.model import actions
from rc_scoring_panel.model.detours import detour_step
from rc_scoring_panel.model.due_step import due_step
from rc_scoring_panel.model.question import cost_line
from rc_scoring_panel.model.states import Recorder, Safety, Trial
from rc_scoring_panel.model.step import Page, Step, UnsentInput

_SILENT_MANAGER = Step(
    'Trial state unknown',
    'The trial manager is silent. The site may still be starting. If this lasts, check that it is '
    'running, in the same namespace and ROS domain as this panel.',
)
# The steps with these pages lead to a motion, so a stop comes before them.
_NEED_THE_ROBOT = (Page.BLANK, Page.CHOOSE, Page.SETUP)
# Between trials, a stop holds up all but these. Reset even waits for a surface that is not set.
_ANY_TIME = ('surface', 'change_preference', 'strike', 'shift')


def next_step(
    trial: Trial | None, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    step = _SILENT_MANAGER if trial is None else _due_or_detour(trial, safety, recorder, unsent)
    if safety and safety.mode == Mode.STOPPED:
        return _while_stopped(step, trial, safety)
    return step


def _due_or_detour(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    step = due_step(trial, safety, recorder, unsent)
    beside = (
        *step.side_actions,
        *actions.marking(trial),
        *actions.mending(trial),
        *actions.keeping_scenes(trial, recorder),
        *actions.between_rollouts(trial, safety),
    )
    if any(action.command == unsent.detour for action in beside):
        detour = detour_step(trial, safety, recorder, unsent)
        return replace(detour, warning=cost_line(trial, unsent.detour))
    return replace(step, side_actions=beside)


def _while_stopped(step: Step, trial: Trial | None, safety: Safety) -> Step:
    reset, freeing = actions.reset(safety), actions.freeing(safety)
    if trial is None or trial.phase == Phase.VOIDING or step.page not in _NEED_THE_ROBOT:
        return replace(step, side_actions=(*step.side_actions, reset, *freeing))
    kept = [each for each in step.side_actions if trial.assignment_id or each.command in _ANY_TIME]
    return Step(
        'Reset the stop',
        'Deal with the cause first. Reset does not move the arm. If the arm is caught, '
        'Open gripper lets go, and Back off slowly retraces its last motion.',
        reset,
        side_actions=(*kept, *freeing),
    )
