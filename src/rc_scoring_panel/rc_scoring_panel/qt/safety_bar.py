"""Shows the safety state in words and colour, and Stop, at the top of the panel."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QHBoxLayout, QPushButton, QWidget

from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import Safety
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.qt.widgets import Label, column, emphasise, tone_style

_STOP_STYLE = """
QPushButton { background: #d50000; color: white; border: 5px solid #ffd600; border-radius: 10px; }
QPushButton:pressed { background: #7f0000; }
"""


class SafetyBar(QWidget):
    """Shows the safety state beside the Stop button."""

    def __init__(self, stop_width: int) -> None:
        super().__init__()
        self._tone: Tone | None = None
        self._banner = QFrame()
        self._headline = Label(name='safety', scale=1.8)
        self._detail = Label(name='safety_detail', scale=1.1)
        self._warning = Label(name='focus_warning', scale=1.1)
        self._warning.setStyleSheet(tone_style(Tone.STOPPED) + 'padding: 4px;')
        words = column(self._banner, self._headline, self._detail, self._warning)
        words.setContentsMargins(14, 3, 14, 3)
        words.setSpacing(2)

        self.stop = QPushButton('STOP  (Esc)')
        self.stop.setObjectName('stop')
        self.stop.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.stop.setStyleSheet(_STOP_STYLE)
        emphasise(self.stop, 2.8)
        # No text, however long, may move Stop from under the operator's hand.
        height = self.fontMetrics().lineSpacing() * 5 + 6
        self.stop.setFixedSize(stop_width, height)
        self.setFixedHeight(height)

        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._banner, 1)
        row.addWidget(self.stop)

    def refresh(self, safety: Safety | None, has_keyboard: bool) -> None:
        words = status.safety_words(safety)
        warning = status.focus_warning(safety, has_keyboard)
        self._headline.setText(words.headline)
        self._detail.say('' if warning else words.detail)
        self._warning.say(warning)
        if words.tone is not self._tone:
            self._tone = words.tone
            self._banner.setStyleSheet(tone_style(words.tone))
