"""The whole panel. It keeps no trial state: each refresh draws what the site last said."""

from collections.abc import Callable

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication, QHBoxLayout, QVBoxLayout, QWidget

from rc_runtime import topics
from rc_scoring_panel import status
from rc_scoring_panel.cameras import Cameras
from rc_scoring_panel.inputs import InputWatcher
from rc_scoring_panel.link import Link
from rc_scoring_panel.safety_bar import SafetyBar
from rc_scoring_panel.settling import Settling
from rc_scoring_panel.states import Trial
from rc_scoring_panel.status import Tone
from rc_scoring_panel.step_view import StepView
from rc_scoring_panel.widgets import Badge, Label

REFRESH_PERIOD = 1 / 15


class Panel(QWidget):
    def __init__(self, link: Link, settling: Settling | None = None) -> None:
        super().__init__()
        self.setObjectName('ScoringPanel')
        self.setWindowTitle('Scoring Panel')
        self._link = link
        settling = settling or Settling()
        step_width = self.fontMetrics().lineSpacing() * 29

        self._safety = SafetyBar(step_width)
        self._safety.stop.pressed.connect(self._stop)
        self._cameras = Cameras(link)
        self._steps = StepView(link.console, settling)
        self._steps.setFixedWidth(step_width)
        self._task = Label(name='task', scale=1.3)
        self._task.setMaximumHeight(self._task.fontMetrics().lineSpacing() * 7)
        self._site = Label(name='site')
        self._uploads = Badge('uploads', Tone.MOVING)
        self._simulated = Badge('simulated_mark', Tone.MARK)
        self._practice = Badge('practice_mark', Tone.MARK)
        self._lay_out()

        self._inputs = InputWatcher(self._stop, settling.note_click)
        # On the GUI thread on purpose: if Stop cannot be pressed, the heartbeat ends too.
        self._timers = [
            self._every(topics.HEARTBEAT_PERIOD, self._beat),
            self._every(REFRESH_PERIOD, self.refresh),
        ]
        self.refresh()
        self._steps.setFocus()

    def _lay_out(self) -> None:
        footer = QHBoxLayout()
        footer.addWidget(self._simulated)
        footer.addWidget(self._practice)
        footer.addWidget(self._site, 1)
        footer.addWidget(self._uploads)
        scene = QVBoxLayout()
        scene.addWidget(self._task)
        scene.addWidget(self._cameras, 1)
        scene.addLayout(footer)
        body = QHBoxLayout()
        body.addLayout(scene, 1)
        body.addWidget(self._steps)
        whole = QVBoxLayout(self)
        whole.addWidget(self._safety)
        whole.addLayout(body, 1)

    def _every(self, period: float, call: Callable[[], None]) -> QTimer:
        timer = QTimer(self)
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(call)
        timer.start(round(period * 1000))
        return timer

    def shut_down(self) -> None:
        """Ends the heartbeat, so the safety monitor stops any motion. Call before Link.close."""
        for timer in self._timers:
            timer.stop()
        self._inputs.close()

    def refresh(self) -> None:
        console = self._link.console
        trial, safety = console.trial.get(), console.safety.get()
        self._safety.refresh(safety, has_keyboard=QApplication.focusWindow() is not None)
        if trial:
            self._cameras.watch(tuple(trial.cameras))
            if trial.simulated and (scene := console.scene.get()):
                self._steps.task_page.suggest(scene.task)
        self._steps.refresh(trial, safety)
        self._cameras.refresh()
        self._task.say(status.task_line(trial))
        self._site.setText(status.site_line(trial))
        self._uploads.say(status.uploads_line(trial))
        self._simulated.say('SIMULATED' if trial and trial.simulated else '')
        self._practice.say('PRACTICE' if trial and self._is_practice(trial) else '')

    def _is_practice(self, trial: Trial) -> bool:
        return trial.task.practice if trial.assignment_id else self._steps.task_page.is_practice

    def _beat(self) -> None:
        # A panel that is put away has no Stop within reach.
        if self._link.alive and self.isVisible() and not self.window().isMinimized():
            self._link.console.beat()

    def _stop(self) -> None:
        if self._link.alive:
            self._link.console.stop()
