"""Sees the application's keys and clicks before any widget does."""

from collections.abc import Callable
from typing import cast

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QApplication

_KEYS = (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride)
_CLICKS = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


class InputWatcher(QObject):
    """A QShortcut would miss Esc in a menu, a drop-down or a modal dialog, or with Shift held."""

    def __init__(self, on_escape: Callable[[], None], on_click: Callable[[], None]) -> None:
        super().__init__()
        self._on_escape = on_escape
        self._on_click = on_click
        self._application = cast(QApplication, QApplication.instance())
        self._application.installEventFilter(self)

    def close(self) -> None:
        self._application.removeEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:  # noqa: N802
        kind = event.type()
        if kind in _CLICKS:
            self._on_click()
        if kind not in _KEYS or cast(QKeyEvent, event).key() != Qt.Key.Key_Escape:
            return False
        # An accepted override keeps the key from any other plugin's shortcut.
        event.accept()
        if kind == QEvent.Type.KeyPress:
            self._on_escape()
            if popup := QApplication.activePopupWidget():
                popup.close()
        return True
