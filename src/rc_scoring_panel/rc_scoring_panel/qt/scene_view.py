"""Shows the task, what last happened, and the cameras or the replay, on the panel's left."""

from concurrent.futures import ThreadPoolExecutor

from qtpy.QtWidgets import QWidget

from rc_core.states import Phase
from rc_scoring_panel.link import Link
from rc_scoring_panel.model import status
from rc_scoring_panel.model.offers import Brief, Offer, open_brief
from rc_scoring_panel.model.states import Recorder, Safety, Trial
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.model.step import Page
from rc_scoring_panel.qt.brief_view import BriefView
from rc_scoring_panel.qt.cameras import Cameras
from rc_scoring_panel.qt.replay import Replay
from rc_scoring_panel.qt.widgets import Callout, Label, column

_GAP = 4


class SceneView(QWidget):
    """Shows the task above the cameras or the replay."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        # The GUI thread handles Stop, so it reads no file.
        self._disk = ThreadPoolExecutor(1, thread_name_prefix='disk')
        self._task = Label(name='task', scale=1.3)
        self._supervised = Callout('supervised', Tone.MOVING, scale=1)
        self._unguarded = Callout('unguarded', Tone.MOVING)
        self._notice = Callout('notice', Tone.MARK)
        self._recorder = Callout('recorder_notice', Tone.MOVING)
        self._link = link
        self._error = Callout('panel_error', Tone.STOPPED)
        self._cameras = Cameras(link, self._disk)
        self._replay = Replay(self._disk)
        self._replay.hide()
        self._brief = BriefView()
        self._words = (
            self._task,
            self._error,
            self._supervised,
            self._unguarded,
            self._notice,
            self._recorder,
        )
        for label in self._words:
            label.setMaximumHeight(label.fontMetrics().lineSpacing() * 6)
        layout = column(self, *self._words, self._cameras, self._replay, self._brief)
        layout.setSpacing(_GAP)
        layout.setStretchFactor(self._cameras, 1)
        layout.setStretchFactor(self._replay, 1)

    def refresh(
        self,
        trial: Trial | None,
        safety: Safety | None,
        recorder: Recorder | None,
        chosen: Offer | None,
        page: Page,
    ) -> None:
        brief = chosen.brief if chosen else Brief()
        if trial and trial.assignment_id:
            brief = open_brief(trial)
        self._task.say(brief.instruction and f'Task: {brief.instruction}')
        self._error.say(status.error_line(self._link.error))
        self._supervised.say(status.supervision_line(trial))
        self._unguarded.say(status.guard_line(safety))
        self._notice.say(status.sentence(trial.notice) if trial else '')
        self._recorder.say(status.recorder_line(trial, recorder))
        shown: QWidget
        hidden: QWidget
        if trial and recorder and trial.phase == Phase.COMPARING and trial.cameras:
            self._replay.refresh(trial, recorder)
            shown, hidden = self._replay, self._cameras
        else:
            self._replay.unload()
            # Only while the arm holds and hands may go in: never over a picture of it moving.
            self._cameras.refresh(trial, recorder if page is Page.SETUP else None)
            shown, hidden = self._cameras, self._replay
        hidden.hide()
        shown.show()
        used = sum(label.height() + _GAP for label in self._words if label.isVisible())
        used += shown.minimumSizeHint().height() + _GAP
        self._brief.show_brief(brief, self.height() - used)

    def shut_down(self) -> None:
        self._replay.unload()
        self._disk.shutdown(wait=False)
