"""Small widgets that the panel is made of."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from rc_scoring_panel.status import Tone

T = TypeVar('T')

# Each tone sets both of its colours, so it reads the same on light and dark palettes.
_COLOURS = {
    Tone.HOLDING: ('#1b5e20', 'white'),
    Tone.MOVING: ('#ffb300', 'black'),
    Tone.STOPPED: ('#7f1010', 'white'),
    Tone.UNKNOWN: ('#6a1b9a', 'white'),
    Tone.MARK: ('#b3e5fc', 'black'),
}
CHOSEN = 'background: #1558b0; color: white; border: 1px solid #1558b0; border-radius: 4px;'


def tone_style(tone: Tone) -> str:
    background, text = _COLOURS[tone]
    return f'background: {background}; color: {text}; border-radius: 4px;'


def emphasise(widget: QWidget, scale: float, *, bold: bool = True) -> None:
    font = widget.font()
    font.setPointSizeF(widget.fontInfo().pointSizeF() * scale)
    font.setBold(bold)
    widget.setFont(font)


def column(owner: QWidget, *parts: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return layout


class Label(QLabel):
    """Plain text, whoever wrote it. It wraps, and never makes the window wider."""

    def __init__(self, text: str = '', *, name: str = '', scale: float | None = None) -> None:
        super().__init__()
        self.setObjectName(name)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setWordWrap(True)
        self.setText(text)
        if scale:
            emphasise(self, scale)

    def say(self, text: str) -> None:
        """Takes no room while there is nothing to say."""
        self.setText(text)
        self.setVisible(bool(text))


class Callout(Label):
    def __init__(self, name: str, tone: Tone, scale: float | None = None) -> None:
        super().__init__(name=name, scale=scale)
        self.setStyleSheet(tone_style(tone) + 'padding: 6px;')


class Badge(Callout):
    """A few words on one line."""

    def __init__(self, name: str, tone: Tone) -> None:
        super().__init__(name, tone, scale=1)
        self.setWordWrap(False)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)


class Choice(QWidget, Generic[T]):
    """One of a few answers, with none chosen until the operator chooses."""

    def __init__(
        self,
        name: str,
        labels: Mapping[T, str],
        direction: QBoxLayout.Direction = QBoxLayout.Direction.LeftToRight,
    ) -> None:
        super().__init__()
        self.buttons = {value: QPushButton(label) for value, label in labels.items()}
        self.group = QButtonGroup(self)
        self.setStyleSheet(f'QPushButton:checked {{ {CHOSEN} }}')
        layout = QBoxLayout(direction, self)
        layout.setContentsMargins(0, 0, 0, 0)
        for value, button in self.buttons.items():
            button.setObjectName(f'{name}_{value}'.lower())
            button.setCheckable(True)
            button.setMinimumSize(30, button.sizeHint().height() + 10)
            self.group.addButton(button)
            layout.addWidget(button)

    @property
    def value(self) -> T | None:
        return next((value for value, button in self.buttons.items() if button.isChecked()), None)

    def choose(self, chosen: T | None) -> None:
        # An exclusive group refuses to be emptied.
        self.group.setExclusive(False)
        for value, button in self.buttons.items():
            button.setChecked(value == chosen)
        self.group.setExclusive(True)
