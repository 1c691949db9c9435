"""Says what a scene is laid out from, which cameras have shifted, and what a lost scene keeps."""

from rc_core.states import BEFORE_START, trial_noun
from rc_scoring_panel.model.states import CameraShift, Recorder, Trial
from rc_scoring_panel.model.status import count, joined

_SINCE = {
    'last_rollout': 'the last rollout',
    'saved_scene': 'the scene was saved',
    'demonstrations': 'the demonstrations',
}


def reference_name(recorder: Recorder) -> str:
    return 'the saved scene' if recorder.reference_is_saved else "A's first frame"


def scene_line(trial: Trial, recorder: Recorder) -> str:
    named = recorder.scene_name and recorder.assignment_id == trial.assignment_id
    return f'Saved scene: {recorder.scene_name}' if named else ''


def shifts(trial: Trial, recorder: Recorder) -> dict[str, CameraShift]:
    """Return, by camera, the first of its shifts that the recorder lists."""
    found = recorder.shifts if trial.phase in BEFORE_START else ()
    return {shift.camera: shift for shift in reversed(found)}


def shift_line(trial: Trial, recorder: Recorder) -> str:
    sentences = []
    for camera in sorted(shifts(trial, recorder)):
        amounts = [
            f'{shift.pixels:.0f} pixels since {_SINCE.get(shift.since, "before")}'
            for shift in recorder.shifts
            if shift.camera == camera
        ]
        sentences.append(f'The {camera} camera has shifted by {joined(amounts, "and")}.')
    if not sentences:
        return ''
    return f'{" ".join(sentences)} Turn it back, unless you moved it on purpose.'


def kept_words(trial: Trial) -> str:
    """Say what counts if the trial ends now, with sides left to run."""
    if not trial.kept_if_dropped:
        return f'The {trial_noun(trial.sides)} is counted and any score is kept, but never ranked.'
    return f'What has finished is kept and still ranked: {count(trial.kept_if_dropped, "side")}.'


def last_rerun_warning(trial: Trial) -> str:
    if trial.reruns_left != 1:
        return ''
    noun = trial_noun(trial.sides)
    return f'Last try: if this side is cut short once more, the {noun} cannot go on.'
