"""Shows the task, what last happened, and the cameras or the replay, on the panel's left."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from qtpy.QtWidgets import QWidget

from rc_scoring_panel.link import Link
from rc_scoring_panel.model import question, scenes, status
from rc_scoring_panel.model.offers import Brief, Offer, open_brief
from rc_scoring_panel.model.states import FinishedSide, Recorder, Safety, Trial
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.model.step import Page, Step
from rc_scoring_panel.qt.brief_view import BriefView
from rc_scoring_panel.qt.cameras import Cameras
from rc_scoring_panel.qt.replay import Replay
from rc_scoring_panel.qt.widgets import Button, Callout, Label, column, row

_GAP = 4


class SceneView(QWidget):
    """Shows the task above the cameras or the replay."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        # The GUI thread handles Stop, so it reads no file.
        self._disk = ThreadPoolExecutor(1, thread_name_prefix='disk')
        self._task = Label(name='task', scale=1.3)
        self._scene_name = Label(name='scene_line')
        self._goal = Label(name='goal', scale=1)
        self._answered = Callout('answered', Tone.MARK, scale=1.3)
        self._shifted = Callout('shifted', Tone.MOVING, scale=1)
        self._supervised = Callout('supervised', Tone.MOVING, scale=1)
        self._unguarded = Callout('unguarded', Tone.MOVING)
        self._notice = Callout('notice', Tone.MARK)
        self._recorder = Callout('recorder_notice', Tone.MOVING)
        self._link = link
        self._error = Callout('panel_error', Tone.STOPPED)
        self._cameras = Cameras(link, self._disk)
        self._replay = Replay(self._disk)
        self._replay.hide()
        self._watch_again = Button('watch_again')
        self._watch_again.setCheckable(True)
        self._switch = QWidget()
        row(self._switch, self._watch_again).addStretch(1)
        self._brief = BriefView()
        self._words = (
            self._answered,
            self._goal,
            self._task,
            self._scene_name,
            self._error,
            self._supervised,
            self._unguarded,
            self._shifted,
            self._notice,
            self._recorder,
        )
        for label in self._words:
            label.setMaximumHeight(label.fontMetrics().lineSpacing() * 6)
        layout = column(self, *self._words, self._cameras, self._replay, self._switch, self._brief)
        layout.setSpacing(_GAP)
        layout.setStretchFactor(self._cameras, 1)
        layout.setStretchFactor(self._replay, 1)

    def refresh(
        self,
        trial: Trial | None,
        safety: Safety | None,
        recorder: Recorder | None,
        chosen: Offer | None,
        step: Step,
    ) -> None:
        brief = chosen.brief if chosen else Brief()
        if trial and trial.assignment_id:
            brief = open_brief(trial)
        elif trial and step.page in (Page.PREFER, Page.STRIKE):
            brief = Brief(trial.last_trial.task.instruction)
        self._task.say(brief.instruction and f'Task: {brief.instruction}')
        self._error.say(status.error_line(self._link.error))
        self._supervised.say(status.supervision_line(trial))
        self._unguarded.say(status.guard_line(safety))
        self._notice.say(status.sentence(trial.notice) if trial else '')
        self._recorder.say(status.recorder_line(trial, recorder))
        self._goal.say(question.progress_line(trial) if trial else '')
        self._answered.say(question.stop_line(trial) if trial else '')
        self._scene_name.say(scenes.scene_line(trial, recorder) if trial and recorder else '')
        self._shifted.say(scenes.shift_line(trial, recorder) if trial and recorder else '')
        scoring = step.page in (Page.SCORE, Page.CHANGE)
        again = scoring and self._watch_again.isChecked()
        self._watch_again.setChecked(again)
        self._watch_again.offer('Back to the live picture' if again else 'Watch it again', 'R')
        self._switch.setVisible(scoring)
        shown: QWidget
        hidden: QWidget
        if trial and recorder and trial.cameras and (sides := _replayed(trial, step, again)):
            self._replay.refresh(trial, recorder, sides)
            shown, hidden = self._replay, self._cameras
        else:
            self._replay.unload()
            # Only while the arm holds and hands may go in: never over a picture of it moving.
            self._cameras.refresh(trial, recorder if step.page is Page.SETUP else None)
            shown, hidden = self._cameras, self._replay
        hidden.hide()
        shown.show()
        used = sum(
            label.height() + _GAP for label in (*self._words, self._switch) if label.isVisible()
        )
        used += shown.minimumSizeHint().height() + _GAP
        self._brief.show_brief(brief, self.height() - used)

    def shut_down(self) -> None:
        self._replay.unload()
        self._disk.shutdown(wait=False)


def _replayed(trial: Trial, step: Step, again: bool) -> Sequence[FinishedSide]:
    """Return the sides to replay. Where there is a choice, they are those to choose from."""
    if again:
        return [each for each in trial.finished if each.side == step.side]
    if step.page not in (Page.SUBMIT, Page.PREFER):
        return ()
    scored = trial.last_trial if step.page is Page.PREFER else trial
    rivals = [each for each in scored.finished if each.side in scored.preferences]
    return rivals if len(rivals) > 1 else scored.finished
