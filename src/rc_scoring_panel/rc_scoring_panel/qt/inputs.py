"""Sees the application's keys and clicks before any widget does."""

from collections.abc import Callable
from typing import cast

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QApplication, QWidget

from rc_scoring_panel.qt.keys import is_typing, key_name

_KEYS = (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride)
_CLICKS = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


class InputWatcher(QObject):
    """Filters the whole application's input events.

    A QShortcut would miss Esc in a menu, a drop-down or a modal dialog, or with Shift held.

    Esc counts anywhere in the application. Other keys count within `panel`, and go to `on_key`
    with whether they come from being held down. It says whether it took them. Every other press
    and every release goes to `on_other_key`.
    """

    def __init__(
        self,
        panel: QWidget,
        on_escape: Callable[[], None],
        on_click: Callable[[], None],
        on_key: Callable[[str, bool], bool],
        on_other_key: Callable[[str], None],
    ) -> None:
        super().__init__(panel)  # so that it never outlives it
        self._panel = panel
        self._on_escape = on_escape
        self._on_click = on_click
        self._on_key = on_key
        self._on_other_key = on_other_key
        self._application = cast(QApplication, QApplication.instance())
        self._application.installEventFilter(self)

    def close(self) -> None:
        self._application.removeEventFilter(self)

    def eventFilter(self, target: QObject, event: QEvent) -> bool:  # noqa: N802
        kind = event.type()
        if kind in _CLICKS:
            self._on_click()
        if kind == QEvent.Type.KeyRelease:
            self._on_other_key(key_name(cast(QKeyEvent, event)))
        if kind not in _KEYS:
            return False
        stroke, pressed = cast(QKeyEvent, event), kind == QEvent.Type.KeyPress
        if stroke.key() != Qt.Key.Key_Escape:
            return pressed and self._offer(target, stroke)
        # An accepted override keeps the key from any other plugin's shortcut.
        event.accept()
        if pressed:
            self._on_escape()
            if popup := QApplication.activePopupWidget():
                popup.close()
        return True

    def _offer(self, target: QObject, stroke: QKeyEvent) -> bool:
        # A key that its field ignores comes by again, on its way up through the parents.
        focus = self._panel.window().focusWidget()
        key = key_name(stroke)
        if not (focus and self._panel.isAncestorOf(focus)) or is_typing(focus, key):
            self._on_other_key(key)
            return False
        return target is focus and bool(key) and self._on_key(key, stroke.isAutoRepeat())
