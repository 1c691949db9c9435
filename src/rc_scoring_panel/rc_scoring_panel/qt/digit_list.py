"""Provides a list whose rows are chosen by their digits, the arrow keys or the mouse."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QSizePolicy

from rc_scoring_panel.qt.widgets import CHOSEN

_DIGITS = tuple('123456789')


class DigitList(QListWidget):
    """Shows rows of two lines. None is chosen at first."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setStyleSheet(
            f'QListView::item {{ padding: 2px; border: 1px solid transparent; }}'
            f'QListView::item:selected {{ {CHOSEN} }}'
        )

    @property
    def chosen(self) -> int | None:
        return next((index.row() for index in self.selectedIndexes()), None)

    def show_rows(self, rows: Sequence[tuple[str, str]]) -> None:
        """Show each row's title above its detail."""
        self.clear()
        for index, (title, detail) in enumerate(rows):
            key = f'({_DIGITS[index]})' if index < len(_DIGITS) else '     '
            self.addItem(f'{key}  {" ".join(title.split())}\n       {" ".join(detail.split())}')

    def take_key(self, key: str) -> bool:
        if key in _DIGITS:
            # A digit with no row must not leave an earlier choice standing.
            self.clearSelection()
            self.setCurrentRow(int(key) - 1)
        elif key in ('Up', 'Down'):
            wanted = 0 if self.chosen is None else self.chosen + (1 if key == 'Down' else -1)
            self.setCurrentRow(min(max(wanted, 0), self.count() - 1))
        else:
            return False
        return True
