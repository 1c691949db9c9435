"""Asks, between trials, who is operating and which task comes next."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLineEdit, QListWidget, QSizePolicy

from rc_scoring_panel.model.offers import Offer
from rc_scoring_panel.model.step import UnsentInput
from rc_scoring_panel.qt.pages import Fields, StepPage, UnansweredError
from rc_scoring_panel.qt.task_page import task_fields
from rc_scoring_panel.qt.widgets import CHOSEN, Label, column

_MAX_NAME_CHARACTERS = 100
_DIGITS = tuple('123456789')


class NamePage(StepPage):
    """Asks for the operator's name."""

    def __init__(self) -> None:
        super().__init__()
        self._name = QLineEdit()
        self._name.setObjectName('operator_name')
        self._name.setMaxLength(_MAX_NAME_CHARACTERS)
        self._name.setPlaceholderText('Your name, spelt the same each day')
        column(self, self._name)
        self.setFocusProxy(self._name)

    def fields(self) -> Fields:
        if not (name := self._name.text().strip()):
            raise UnansweredError('Type your name.', self._name)
        return {'operator': name}


class ChoosePage(StepPage):
    """Asks which task or card comes next.

    Nothing is chosen at first: a trial that is drawn by accident cannot be taken back.
    """

    def __init__(self, unsent: UnsentInput) -> None:
        super().__init__()
        self._unsent = unsent
        self._offers: list[Offer] = []
        self._list = QListWidget()
        self._list.setObjectName('offers')
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._list.setStyleSheet(
            f'QListView::item {{ padding: 2px; border: 1px solid transparent; }}'
            f'QListView::item:selected {{ {CHOSEN} }}'
        )
        self._campaigns = Label(name='campaigns')
        column(self, self._campaigns, self._list).setStretch(1, 1)

    @property
    def chosen(self) -> Offer | None:
        rows = [index.row() for index in self._list.selectedIndexes()]
        return self._offers[rows[0]] if rows else None

    def show_offers(self, offers: list[Offer], campaigns: str) -> None:
        self._campaigns.say(campaigns)
        if offers == self._offers:
            return
        chosen, self._offers = self.chosen, offers
        self._list.clear()
        for index, offer in enumerate(offers):
            key = f'({_DIGITS[index]})' if index < len(_DIGITS) else '     '
            self._list.addItem(f'{key}  {" ".join(offer.title.split())}\n       {offer.detail}')
            if chosen and offer.identity == chosen.identity:
                self._list.setCurrentRow(index)

    def take_key(self, key: str) -> bool:
        if key in _DIGITS:
            # A digit with no row must not leave an earlier choice standing.
            self._list.clearSelection()
            self._list.setCurrentRow(int(key) - 1)
        elif key in ('Up', 'Down'):
            move = 1 if key == 'Down' else -1
            wanted = self._list.currentRow() + move if self.chosen else 0
            self._list.setCurrentRow(min(max(wanted, 0), len(self._offers) - 1))
        else:
            return False
        return True

    def fields(self) -> Fields:
        unsent, chosen = self._unsent, self.chosen
        if not self._offers:
            raise UnansweredError('There is no task yet. Press N to write one.', self)
        if chosen is None:
            raise UnansweredError('Choose by its digit or with ↑ and ↓, or press N.', self)
        if chosen.task is None:
            fields = {'version': chosen.version, 'operator_name': unsent.operator}
            return {**fields, 'practice': unsent.practice}
        names = ('instruction', 'difficulty', 'conditions', 'timeout_steps', 'timeout', 'home')
        return task_fields({name: getattr(chosen.task, name) for name in names}, unsent)
