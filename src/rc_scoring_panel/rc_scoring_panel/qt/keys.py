"""Names keys, and the buttons that they press."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QAbstractButton, QLineEdit, QPlainTextEdit, QWidget

NEXT_KEY = 'Enter'
# No other step takes it, so that no habit of pressing Enter can move the arm.
MOTION_KEY = 'Ctrl+Enter'
UNDO_KEY = 'Ctrl+Z'

_MODIFIERS = {
    Qt.KeyboardModifier.ControlModifier: 'Ctrl+',
    Qt.KeyboardModifier.AltModifier: 'Alt+',
    Qt.KeyboardModifier.MetaModifier: 'Meta+',
    Qt.KeyboardModifier.ShiftModifier: 'Shift+',
}


class ListBox(QPlainTextEdit):
    """Takes one item a line, so Enter is its own."""


def bind(button: QAbstractButton, key: str) -> None:
    button.setProperty('key', key)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)


def bound_button(root: QWidget, key: str) -> QAbstractButton | None:
    buttons = root.findChildren(QAbstractButton)
    return next((b for b in buttons if b.isVisible() and key in _keys(b)), None)


def _keys(button: QAbstractButton) -> tuple[object, object]:
    return button.property('key'), button.property('other_key')


def key_name(event: QKeyEvent) -> str:
    name = QKeySequence(event.key()).toString().replace('Return', 'Enter')
    held = ''.join(word for modifier, word in _MODIFIERS.items() if event.modifiers() & modifier)
    # Some layouts need Shift for a digit.
    return (held.replace('Shift+', '') if len(name) == 1 else held) + name


def is_typing(focus: QWidget | None, key: str) -> bool:
    """Say whether the key belongs to the field that has the focus."""
    if key == NEXT_KEY:
        return isinstance(focus, ListBox)
    if key.startswith(('Ctrl+', 'Alt+', 'Pg')) and key != UNDO_KEY:
        return False
    if isinstance(focus, QLineEdit) and focus.validator():
        # A number leaves letters to the buttons.
        return key.isdigit() or (len(key) > 1 and key not in ('Space', UNDO_KEY))
    return isinstance(focus, QLineEdit | QPlainTextEdit)
