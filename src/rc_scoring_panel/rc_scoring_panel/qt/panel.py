"""Assembles the panel. It keeps no trial state: each refresh draws what the site last said."""

from collections.abc import Callable

from qtpy.QtCore import QSettings, Qt, QTimer
from qtpy.QtGui import QFocusEvent, QShowEvent
from qtpy.QtWidgets import QApplication, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from rc_core import clock
from rc_runtime import topics
from rc_scoring_panel.link import Link
from rc_scoring_panel.model import status
from rc_scoring_panel.model.pedal import Pedal, why_unfit
from rc_scoring_panel.model.settling import Settling
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.qt.inputs import InputWatcher
from rc_scoring_panel.qt.keys import bound_button
from rc_scoring_panel.qt.safety_bar import SafetyBar
from rc_scoring_panel.qt.scene_view import SceneView
from rc_scoring_panel.qt.step_view import StepView
from rc_scoring_panel.qt.widgets import Badge, Label, Scroll, row

REFRESH_PERIOD = 1 / 15
STEP_WIDTH = 500

_PAGING = {'PgUp': -1, 'PgDown': 1}
# These only move a view, so they may be held down.
_REPEATING = ('Up', 'Down', 'Left', 'Right', *_PAGING)


class Panel(QWidget):
    """Lays out and refreshes the panel's parts, and passes keys on to them."""

    def __init__(self, link: Link, now: Callable[[], float] = clock.now) -> None:
        super().__init__()
        self.setObjectName('ScoringPanel')
        self.setWindowTitle('Scoring Panel')
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._link = link
        self._settling, self._pedal = Settling(now), Pedal(now)
        self._settings = QSettings('robocolosseum', 'panel')
        self._pedal_key = str(self._settings.value('pedal', ''))

        self._safety = SafetyBar(STEP_WIDTH)
        self._safety.stop.pressed.connect(self._stop)
        self._scene_view = SceneView(link)
        self._steps = StepView(link.console, self._settling)
        self._steps.unsent.pedal = '' if why_unfit(self._pedal_key) else self._pedal_key
        self._steps.setFixedWidth(STEP_WIDTH)
        self._site = Label(name='site')
        self._site.setWordWrap(False)
        self._uploads = Badge('uploads', Tone.MARK)
        self._kept_back = Badge('kept_back', Tone.MOVING)
        self._simulated = Badge('simulated_mark', Tone.MARK)
        self._practice = Badge('practice_mark', Tone.MARK)
        self._surface = Badge('surface_mark', Tone.MARK)
        self._sides = Badge('sides_mark', Tone.MARK)
        self._pedal_mark = Badge('pedal_mark', Tone.MARK)
        self._lay_out()

        self._inputs = InputWatcher(
            self, self._stop, self._settling.note_press, self._take_key, self._note_key
        )
        # On the GUI thread on purpose: if Stop cannot be pressed, the heartbeat ends too.
        self._timers = [
            self._every(topics.HEARTBEAT_PERIOD, self._beat),
            self._every(REFRESH_PERIOD, self.refresh),
        ]
        self.refresh()

    def _lay_out(self) -> None:
        # Nothing that is said may make the window larger.
        self._scene_view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        footer = QWidget()
        footer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        footer.setFixedHeight(self._uploads.sizeHint().height())
        left = self._simulated, self._practice, self._sides, self._site
        marks = *left, self._pedal_mark, self._surface, self._kept_back, self._uploads
        row(footer, *marks).setStretchFactor(self._site, 1)
        scene = QVBoxLayout()
        scene.addWidget(self._scene_view, 1)
        scene.addWidget(self._steps.buttons.other_rows)
        body = QHBoxLayout()
        body.addLayout(scene, 1)
        body.addWidget(self._steps)
        whole = QVBoxLayout(self)
        whole.setContentsMargins(8, 6, 8, 4)
        whole.addWidget(self._safety)
        whole.addLayout(body, 1)
        whole.addWidget(footer)

    def _every(self, period: float, call: Callable[[], None]) -> QTimer:
        timer = QTimer(self)
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(call)
        timer.start(round(period * 1000))
        return timer

    def shut_down(self) -> None:
        """End the heartbeat, so the safety monitor stops any motion. Call before Link.close."""
        for timer in self._timers:
            timer.stop()
        self._inputs.close()
        self._scene_view.shut_down()

    def refresh(self) -> None:
        console = self._link.console
        trial, safety, recorder = console.trial.get(), console.safety.get(), console.recorder.get()
        scene = console.scene.get() if trial and trial.simulated else None
        self._safety.refresh(safety, has_keyboard=QApplication.focusWindow() is not None)
        self._steps.refresh(trial, safety, recorder, scene.task if scene else None)
        unsent = self._steps.unsent
        self._scene_view.refresh(trial, safety, recorder, unsent.chosen, self._steps.step)
        self._site.setText(status.site_line(trial, unsent.operator))
        self._uploads.say(status.uploads_line(trial, recorder))
        self._surface.say(status.surface_line(safety))
        self._kept_back.say(status.kept_back_line(recorder))
        self._simulated.say('SIMULATED' if trial and trial.simulated else '')
        self._practice.say('PRACTICE' if unsent.practice else '')
        self._sides.say(status.sides_line(trial))
        self._follow_pedal(unsent.pedal)

    def _follow_pedal(self, key: str) -> None:
        action = self._steps.step.action
        self._pedal.follow(action.command if action else '')
        self._pedal_mark.say(key and f'Pedal: {key}')
        if key != self._pedal_key:
            self._pedal_key = key
            self._settings.setValue('pedal', key)

    def showEvent(self, _: QShowEvent) -> None:  # noqa: N802
        self._steps.focus_page()

    def focusInEvent(self, _: QFocusEvent) -> None:  # noqa: N802
        self._steps.focus_page()

    def _take_key(self, key: str, held: bool) -> bool:
        # A fast typist's Enter must see the digits before it.
        self.refresh()
        if key == self._pedal_key:
            if held:
                self._pedal.note_movement()
            elif self._pedal.press():
                self._steps.buttons.next.click()  # which does nothing while it is disabled
            if self._pedal.in_play:
                return True
        button = bound_button(self, key)
        if held and key not in _REPEATING:
            self._settling.note_press()
            return button is not None
        if button and button.isEnabled():
            button.click()
        elif not (self._steps.take_key(key) or self._scroll(key)):
            if button is None:
                return False
            self._settling.note_press()
        self.refresh()
        return True

    def _scroll(self, key: str) -> bool:
        if key in _PAGING:
            for bar in (scroll.verticalScrollBar() for scroll in self.findChildren(Scroll)):
                bar.setValue(bar.value() + _PAGING[key] * bar.pageStep())
        return key in _PAGING

    def _note_key(self, key: str) -> None:
        if key == self._pedal_key:
            self._pedal.note_movement()

    def _beat(self) -> None:
        # A panel that is put away has no Stop within reach.
        if self._link.alive and self.isVisible() and not self.window().isMinimized():
            self._link.console.beat()

    def _stop(self) -> None:
        if self._link.alive:
            self._link.console.stop()
