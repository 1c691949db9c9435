"""Asks, between trials, who is operating, which task comes next, and how the shift ends."""

from qtpy.QtWidgets import QLineEdit

from rc_scoring_panel.model import pedal
from rc_scoring_panel.model.offers import DUE, Offer
from rc_scoring_panel.model.step import UnsentInput
from rc_scoring_panel.qt.digit_list import DigitList
from rc_scoring_panel.qt.pages import STACKED, Fields, StepPage, UnansweredError
from rc_scoring_panel.qt.task_page import task_fields
from rc_scoring_panel.qt.widgets import Button, Choice, Label, column

_MAX_NAME_CHARACTERS = 100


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

    Only a task that is due is chosen at first: a trial drawn by accident cannot be taken back.
    """

    def __init__(self, unsent: UnsentInput) -> None:
        super().__init__()
        self._unsent = unsent
        self._offers: list[Offer] = []
        self._list = DigitList('offers')
        self._campaigns = Label(name='campaigns')
        column(self, self._campaigns, self._list).setStretch(1, 1)

    @property
    def chosen(self) -> Offer | None:
        return None if self._list.chosen is None else self._offers[self._list.chosen]

    def show_offers(self, offers: list[Offer], campaigns: str) -> None:
        self._campaigns.say(campaigns)
        if offers == self._offers:
            return
        wanted, self._offers = self.chosen.identity if self.chosen else DUE, offers
        self._list.show_rows([(offer.title, offer.detail) for offer in offers])
        identities = [offer.identity for offer in offers]
        if wanted in identities:
            self._list.setCurrentRow(identities.index(wanted))

    def take_key(self, key: str) -> bool:
        return self._list.take_key(key)

    def fields(self) -> Fields:
        unsent, chosen = self._unsent, self.chosen
        if not self._offers:
            raise UnansweredError('There is no task yet. Press N to write one.', self)
        if chosen is None:
            raise UnansweredError('Choose by its digit or with ↑ and ↓, or press N.', self)
        if chosen.task is None:
            fields = {'version': chosen.version, 'operator_name': unsent.operator}
            return {**fields, 'practice': unsent.practice, 'most_sides': unsent.most_sides}
        names = ('instruction', 'difficulty', 'conditions', 'timeout_steps', 'timeout', 'home')
        return task_fields({name: getattr(chosen.task, name) for name in names}, unsent)


class ShiftPage(StepPage):
    """Asks whether the shift is over, or the operator goes on unblinded."""

    def __init__(self) -> None:
        super().__init__()
        labels = {
            'end': ('My shift is over\nI score no more trials for now', 'E'),
            'unblind': ('Unblind me\nI go on scoring, and may then know the policies', 'U'),
        }
        self._wish = Choice('shift', labels, STACKED)
        column(self, self._wish)

    def fields(self) -> Fields:
        if self._wish.value is None:
            raise UnansweredError('Press E or U to choose.', self._wish)
        return {'unblind': self._wish.value == 'unblind'}

    def answer(self) -> str:
        return 'I go on' if self._wish.value == 'unblind' else 'shift over'


class PedalPage(StepPage):
    """Learns which key the foot pedal sends."""

    def __init__(self) -> None:
        super().__init__()
        self._key: str | None = None
        none = Button('no_pedal', 'Use no pedal', 'Del')
        none.clicked.connect(lambda: self.take_key(''))
        column(self, Label('Press the pedal now.', scale=1.3), none)

    def take_key(self, key: str) -> bool:
        self._key = key
        return True

    def fields(self) -> Fields:
        if self._key is None:
            raise UnansweredError('No key has come yet.', self)
        if problem := pedal.why_unfit(self._key):
            raise UnansweredError(problem, self)
        return {'key': self._key}

    def answer(self) -> str:
        return f'the pedal sends {self._key}' if self._key else 'no pedal'
