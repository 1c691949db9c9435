"""Takes one side's score: a checklist, or progress from 0 to 100."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QWidget

from rc_core.records import Verdict
from rc_msgs.msg import SideScore
from rc_scoring_panel.model import states, status
from rc_scoring_panel.qt.pages import Fields, Outright, StepPage, UnansweredError
from rc_scoring_panel.qt.widgets import CHOSEN, Button, Choice, Label, NumberField, column, row


class _Tick(QWidget):
    """Shows a button with its key, beside words that wrap. A click on either ticks it."""

    def __init__(self, name: str, key: str, text: str) -> None:
        super().__init__()
        self.box = Button(name, key, key)
        self.box.setAccessibleName(text)
        self.box.setCheckable(True)
        self.box.setStyleSheet(f'QPushButton:checked {{ {CHOSEN} }}')
        line = self.fontMetrics().lineSpacing()
        self.box.setFixedSize(line * 3, line + 7)
        self.box.toggled.connect(lambda met: self.box.setText(f'{key} ✓' if met else key))
        row(self, self.box, Label(text)).setStretch(1, 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        if event.button() == Qt.MouseButton.LeftButton:
            self.box.click()


class ScorePage(StepPage):
    """Asks for a score.

    It starts blank, and one key may then give the whole score. With `change`, it starts with the
    side's saved score, which must be changed.
    """

    def __init__(self, trial: states.Trial, side: str, *, change: bool) -> None:
        super().__init__()
        self._side = side
        self._failed = not states.has_verdict(trial, side, Verdict.SCORED)
        self._ticks = [
            _Tick(f'condition_{index}', str((index + 1) % 10), text)
            for index, text in enumerate(trial.task.conditions)
        ]
        self._none = _Tick('condition_none', 'X', 'None was met')
        self._percent = NumberField('progress')
        self._success = Choice('success', {'yes': ('Yes', 'Y'), 'no': ('No', 'N')})
        self._question = QWidget()
        row(self._question, Label('Was it a success?', scale=1), self._success).setStretch(0, 1)
        self._rule = Label(name='success_rule')
        self._outright = Outright('Save', self.decide)
        self._outright.success.setVisible(not self._failed)

        if self._ticks:
            heading = Label('Tick each condition that was met, in any order', scale=1)
            layout = column(self, heading, *self._ticks, self._none)
            for tick in self._ticks:
                tick.box.clicked.connect(lambda: self._none.box.setChecked(False))
            self._none.box.clicked.connect(self._untick_all)
        else:
            layout = column(self, Label('Progress, from 0 to 100', scale=1), self._percent)
            self.setFocusProxy(self._percent)
        layout.setSpacing(2)
        layout.addWidget(self._question)
        layout.addWidget(self._outright)
        layout.addWidget(self._rule)

        self._saved = next((each for each in trial.scores if change and each.side == side), None)
        if self._saved:
            self._load(self._saved)

    def decide(self, success: bool) -> None:
        """Give the whole score: a success, or no progress at all."""
        if not (success and self._failed):
            met = [success] * len(self._ticks)
            self._load(SideScore(progress=float(success), success=success, conditions_met=met))
            self.decided = True

    def refresh(self, trial: states.Trial) -> None:
        asks = self._can_succeed()
        if not asks:
            self._success.choose(None)
            if self._success.hasFocus():
                self.setFocus()
        self._question.setVisible(asks)
        blank = self._progress() is None and not self._percent.text()
        self._outright.setVisible(blank and not self._saved)
        rule = 'Success needs full progress. You can rescore until you submit.'
        if self._failed:
            rule = "The policy's own fault ended it, so it is not a success."
        self._rule.say('' if asks else rule)

    def fields(self) -> Fields:
        return {'score': self._score()}

    def answer(self) -> str:
        return status.score_words(self._score())

    def _score(self) -> SideScore:
        progress = self._progress()
        if progress is None and self._ticks:
            raise UnansweredError('Tick the conditions by their keys, or press X for none.', self)
        if progress is None:
            raise UnansweredError('Enter the progress: a whole number from 0 to 100.', self)
        if self._can_succeed() and self._success.value is None:
            raise UnansweredError('Say whether it was a success: press Y or N.', self)
        success = self._can_succeed() and self._success.value == 'yes'
        score = SideScore(
            side=self._side, progress=progress, success=success, conditions_met=self._met()
        )
        if score == self._saved:
            raise UnansweredError('This is the saved score. Change it, or go back.', self)
        return score

    def _load(self, score: states.SideScore) -> None:
        for tick, met in zip(self._ticks, score.conditions_met, strict=False):
            tick.box.setChecked(met)
        self._none.box.setChecked(not score.progress)
        self._percent.setText(str(round(score.progress * 100)))
        self._percent.selectAll()
        self._success.choose('yes' if score.success else 'no')

    def _untick_all(self) -> None:
        for tick in self._ticks:
            tick.box.setChecked(False)

    def _met(self) -> list[bool]:
        return [tick.box.isChecked() for tick in self._ticks]

    def _progress(self) -> float | None:
        if met := self._met():
            # An untouched list is no answer: it would be a default of zero.
            answered = any(met) or self._none.box.isChecked()
            return sum(met) / len(met) if answered else None
        percent = self._percent.within(0, 100)
        return None if percent is None else percent / 100

    def _can_succeed(self) -> bool:
        return not self._failed and self._progress() == 1
