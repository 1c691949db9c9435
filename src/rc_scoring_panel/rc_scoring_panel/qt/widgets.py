"""Provides the small widgets that the panel is made of."""

from collections.abc import Collection, Mapping, Sequence
from typing import Generic, TypeVar

from qtpy.QtCore import QRegularExpression, Qt
from qtpy.QtGui import QPainter, QPaintEvent, QPen, QRegularExpressionValidator
from qtpy.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QFormLayout,
    QFrame,
    QLabel,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.qt.keys import bind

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


def row(owner: QWidget, *parts: QWidget) -> QVBoxLayout:
    layout = column(owner, *parts)
    layout.setDirection(QBoxLayout.Direction.LeftToRight)
    return layout


class Scroll(QScrollArea):
    """Scrolls text that is longer than any real task's, by Page Up and Page Down too."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidgetResizable(True)
        self.setWidget(content)


class Button(QPushButton):
    """Shows its key. It never has the focus, so no other key can press it."""

    def __init__(self, name: str, label: str = '', key: str = '') -> None:
        super().__init__()
        self.setObjectName(name)
        self.offer(label, key)

    def offer(self, label: str, key: str) -> None:
        first, newline, rest = label.partition('\n')
        shown = f' ({key})' if key and key != label else ''
        # Qt would take an ampersand for the mark of a shortcut.
        self.setText(f'{first}{shown}{newline}{rest}'.replace('&', '&&'))
        bind(self, key)


class NumberField(QLineEdit):
    """Takes any digits, so that a number out of range is refused and never cut short."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName(name)
        # A full stop or a comma that was dropped would turn 7.5 into 75.
        self.setValidator(QRegularExpressionValidator(QRegularExpression('[-0-9.,]{0,9}'), self))

    def number(self) -> float | None:
        """Return the number, with a full stop or a comma before its decimals, if it is one."""
        try:
            return float(self.text().replace(',', '.'))
        except ValueError:
            return None

    def within(self, low: int, high: int) -> int | None:
        text = self.text()
        return int(text) if text.isdigit() and low <= int(text) <= high else None


class Label(QLabel):
    """Shows plain text, whoever wrote it. It wraps, and never makes the window wider."""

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
        """Show the text, or take no room if there is none."""
        self.setText(text)
        self.setVisible(bool(text))


class Items(QWidget):
    """Shows lines of text that wrap, each beside its mark."""

    def __init__(self, lines: Sequence[str] = (), name: str = '') -> None:
        super().__init__()
        self.setObjectName(name)
        self._items: list[tuple[str, str]] = []
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setVerticalSpacing(2)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.show_items([('•', line) for line in lines])

    def text(self) -> str:
        return '\n'.join(f'{mark} {line}' for mark, line in self._items)

    def show_items(self, items: list[tuple[str, str]]) -> None:
        if items == self._items:
            return
        self._items = items
        while self._form.rowCount():
            self._form.removeRow(0)
        for mark, line in items:
            sign = QLabel(mark)
            sign.setTextFormat(Qt.TextFormat.PlainText)
            sign.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._form.addRow(sign, Label(line))


class Callout(Label):
    """Shows a text that must stand out."""

    def __init__(self, name: str, tone: Tone, scale: float | None = None) -> None:
        super().__init__(name=name, scale=scale)
        self.setStyleSheet(tone_style(tone) + 'padding: 3px 6px;')


class Badge(Callout):
    """Shows a few words on one line."""

    def __init__(self, name: str, tone: Tone) -> None:
        super().__init__(name, tone, scale=1)
        self.setWordWrap(False)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)


class Choice(QWidget, Generic[T]):
    """Offers a few answers, each with a key. None is chosen until the operator chooses."""

    def __init__(
        self,
        name: str,
        labels: Mapping[T, tuple[str, str]],
        direction: QBoxLayout.Direction = QBoxLayout.Direction.LeftToRight,
    ) -> None:
        super().__init__()
        self.buttons = {
            value: Button(f'{name}_{value}'.lower(), label, key)
            for value, (label, key) in labels.items()
        }
        self.setObjectName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.group = QButtonGroup(self)
        self.setStyleSheet(f'QPushButton:checked {{ {CHOSEN} }}')
        layout = QBoxLayout(direction, self)
        layout.setContentsMargins(3, 3, 3, 3)
        layout.setSpacing(3)
        for button in self.buttons.values():
            button.setCheckable(True)
            button.setMinimumSize(30, button.sizeHint().height() + 6)
            self.group.addButton(button)
            layout.addWidget(button)

    @property
    def value(self) -> T | None:
        return next((value for value, button in self.buttons.items() if button.isChecked()), None)

    @property
    def offered(self) -> list[T]:
        return [value for value, button in self.buttons.items() if button.isEnabledTo(self)]

    def withhold(self, withheld: Collection[T]) -> None:
        """Offer every answer but these, and take back a choice of one of them."""
        for value, button in self.buttons.items():
            button.setEnabled(value not in withheld)
        if self.value in withheld:
            self.choose(None)

    def choose(self, chosen: T | None) -> None:
        # An exclusive group refuses to be emptied.
        self.group.setExclusive(False)
        for value, button in self.buttons.items():
            button.setChecked(value == chosen)
        self.group.setExclusive(True)

    def paintEvent(self, _: QPaintEvent) -> None:  # noqa: N802
        if self.hasFocus():
            with QPainter(self) as painter:
                painter.setPen(QPen(self.palette().highlight(), 2))
                painter.drawRect(self.rect().adjusted(1, 1, -1, -1))
