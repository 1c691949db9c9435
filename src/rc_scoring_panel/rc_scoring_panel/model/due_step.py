"""Gives the step that is due in each phase of a trial."""

from dataclasses import replace

from rc_core.records import MAX_RERUNS
from rc_core.states import Mode, Phase, trial_noun
from rc_scoring_panel.model import actions, scenes
from rc_scoring_panel.model.states import Recorder, Safety, Trial, resets_scene, surface_moved
from rc_scoring_panel.model.status import capitalised, centimetres, subject, surface_now
from rc_scoring_panel.model.step import Action, Page, Step, UnsentInput

ASK_NAME = Step(
    'Who is operating?',
    'Your name stays at this site. The arena sees only a pseudonym.',
    Action('name', 'Continue'),
    Page.NAME,
)
_MOTION_TITLES: dict[str, str] = {
    Mode.FREEING: 'The arm is being freed',
    Mode.HOMING: 'The arm is going home',
    Mode.PARKING: 'The arm is parking',
    Mode.OPENING: 'The gripper is opening',
}


def due_step(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    name, noun = subject(trial, trial.side), trial_noun(trial.sides)
    rescoring, last_try = actions.rescoring(trial), scenes.last_rerun_warning(trial)
    match trial.phase:
        case Phase.IDLE:
            return _choose_task(trial, safety, recorder, unsent) if unsent.operator else ASK_NAME
        case Phase.CLAIMING:
            return Step('Waiting for the arena', 'It is drawing what will run.')
        case Phase.PREPARING | Phase.LOADING | Phase.READY:
            drop = Action('drop', f'Drop this {noun}…')
            step = _before_start(trial, safety, recorder)
            return replace(step, side_actions=(*rescoring, drop), warning=last_try)
        case Phase.RUNNING:
            return Step(
                f'{capitalised(name)} is running',
                'Finish when the task is done, or when no more progress will come. '
                'If anything looks unsafe, press Stop.',
                Action('finish', f'Finish {name}'),
                Page.CLOCK,
            )
        case Phase.EXPLAINING if trial.late_stop:
            hint = 'Stop was pressed just as it ended, or just after.'
            action = Action('explain_stop', 'Record the answer')
            return Step(f'Did {name} move unsafely?', hint, action, Page.EXPLAIN, side=trial.side)
        case Phase.EXPLAINING:
            action = Action('explain_stop', 'Record the cause')
            title = f'Why was {name} stopped?'
            warning = last_try and f'After one more outside cause, this {noun} cannot go on.'
            return Step(title, '', action, Page.EXPLAIN, side=trial.side, warning=warning)
        case Phase.VOIDING:
            return Step(
                f'This {noun} cannot go on',
                f'One side was cut short {MAX_RERUNS} times. If a rollout moved unsafely, mark it '
                f'now: that cannot be done later. {scenes.kept_words(trial)}',
                Action('drop_pair', f'{"End" if trial.kept_if_dropped else "Void"} this {noun}'),
                side_actions=rescoring,
            )
        case Phase.SCORING:
            return Step(f'Score {name}', '', actions.SAVE_SCORE, Page.SCORE, rescoring, trial.side)
        case Phase.COMPARING:
            title, label = _submit_words(trial)
            hint = 'Once you submit, no score can be changed, and nothing can be marked unsafe.'
            return Step(title, hint, Action('submit', label), Page.SUBMIT, rescoring)
    return Step(
        'Trial state unknown',
        f"This panel does not know the phase {trial.phase!r}. Open the site's own version of it.",
    )


def _submit_words(trial: Trial) -> tuple[str, str]:
    """Return the last step's title, and the label of its button."""
    sides = len(trial.sides)
    if not trial.preferences:
        title = 'Check the score' if sides == 1 else 'Check the scores'
        return title, f'Submit the {trial_noun(trial.sides)}'
    return 'Which did better?' if sides == 2 else 'Which did best?', 'Submit'


def _choose_task(
    trial: Trial, safety: Safety | None, recorder: Recorder | None, unsent: UnsentInput
) -> Step:
    chosen = unsent.chosen
    if chosen is None:
        action = actions.claim(trial, recorder, unsent, '', card=False)
        if trial.cards:
            action = replace(action, label='Get a trial')
    else:
        action = actions.claim(trial, recorder, unsent, chosen.obstacle, card=bool(chosen.version))
    side_actions = (
        Action('new', 'New task'),
        Action('edit', 'Edit', '' if chosen and chosen.task else 'Choose a recent task.'),
        actions.practice(unsent),
        Action('rename', 'Change operator'),
        *([Action('shift', 'End shift…')] if trial.shift_trials else []),
        Action('pedal', 'Pedal…'),
        actions.home(safety),
    )
    return Step('Choose the task', trial.left_out, action, Page.CHOOSE, side_actions)


def _before_start(trial: Trial, safety: Safety | None, recorder: Recorder | None) -> Step:
    name = subject(trial, trial.side)
    if safety and safety.mode in _MOTION_TITLES:
        return Step(_MOTION_TITLES[safety.mode], 'Keep clear until it holds still.')
    if safety and surface_moved(trial, safety):
        return _put_surface_back(trial, safety)
    if trial.phase == Phase.LOADING:
        return Step(f'Loading {name}', 'The policy is warming up. The arm waits for Start.')
    if safety and not safety.at_home:
        hint = 'The arm will move slowly to the start pose. Clear its path, and keep clear.'
        return Step(f'Home the arm for {name}', hint, actions.home(safety))
    if trial.phase == Phase.READY:
        return Step(
            f'Ready for {name}',
            'The arm may move as soon as you press Start. Keep clear, with a hand near Stop.',
            Action('start', f'Start {name}', actions.why_no_motion(safety)),
        )
    # Hands go into the scene at this step, so the arm must be known to be holding.
    if safety is None or safety.mode not in (Mode.DISARMED, Mode.STOPPED):
        return Step('Keep clear', 'Wait until the safety monitor says that the arm is holding.')
    action = Action('confirm_scene', 'The scene is set')
    return Step(f'Set the scene for {name}', _scene_hint(trial, recorder), action, Page.SETUP)


def _put_surface_back(trial: Trial, safety: Safety) -> Step:
    height, noun = centimetres(trial.surface_height), trial_noun(trial.sides)
    return Step(
        "Put the surface's height back",
        f'{surface_now(safety)} This {noun} first ran at {height}, and every rollout '
        f'needs the same. If the table itself has moved, drop the {noun} instead.',
        Action('set_surface', f'Set it to {height}'),
        Page.SURFACE_BACK,
    )


def _scene_hint(trial: Trial, recorder: Recorder | None) -> str:
    if recorder and resets_scene(trial, recorder) and recorder.reference_is_saved:
        if trial.simulated:
            return 'A simulator cannot lay out a saved scene. The button lays out a new one.'
        return 'Lay out the objects as in the saved scene.'
    if trial.scores:
        hint = f'Put the scene back as it was before {trial.scores[0].side} ran.'
    elif trial.task.card.setup:
        hint = 'Lay out the objects as below.'
    else:
        # These words cover both a first attempt and a rerun.
        hint = (
            'Lay out the objects: every side gets the same scene. '
            f'If {trial.side} is being run again, put the scene back as it was.'
        )
    if trial.simulated:
        hint += ' In simulation, the button does this for you.'
    return hint
