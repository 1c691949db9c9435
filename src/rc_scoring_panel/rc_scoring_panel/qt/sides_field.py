"""Asks how often the next scene can be laid out, which caps the sides of its trial."""

from qtpy.QtWidgets import QWidget

from rc_scoring_panel.model.states import Trial
from rc_scoring_panel.model.step import UnsentInput
from rc_scoring_panel.qt.widgets import Button, Label, row


class SidesField(QWidget):
    """Starts at the operator's last answer, or else at the site's most."""

    def __init__(self, unsent: UnsentInput) -> None:
        super().__init__()
        self._unsent, self._cap, self._fewest = unsent, 0, 0
        self._words = Label(name='most_sides', scale=1)
        fewer, more = Button('fewer', 'Fewer', 'Alt+Down'), Button('more', 'More', 'Alt+Up')
        fewer.clicked.connect(lambda: self._set(self._shown - 1))
        more.clicked.connect(lambda: self._set(self._shown + 1))
        row(self, self._words, fewer, more).setStretch(0, 1)
        self.hide()

    def follow(self, trial: Trial) -> None:
        self._cap = trial.max_sides
        wanted = self._unsent.most_sides or trial.most_sides or self._cap
        self._unsent.most_sides = min(wanted, self._cap)

    def ask(self, fewest: int) -> None:
        """Take answers from `fewest` up. With 0, ask nothing."""
        self._fewest = fewest
        times = {1: 'once', 2: 'twice'}.get(self._shown, f'up to {self._shown} times')
        self._words.setText(f'I can lay this scene out {times}')
        self.setVisible(bool(fewest))

    @property
    def _shown(self) -> int:
        return max(self._unsent.most_sides, self._fewest)

    def _set(self, sides: int) -> None:
        self._unsent.most_sides = min(max(sides, self._fewest), self._cap)
