"""What the operator reads or fills in at each step of an open pair."""

from qtpy.QtCore import QRegularExpression, Qt
from qtpy.QtGui import QMouseEvent, QRegularExpressionValidator
from qtpy.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QWidget,
)

from rc_core.errors import UserError
from rc_msgs.msg import SideScore
from rc_scoring_panel import status
from rc_scoring_panel.states import Trial
from rc_scoring_panel.widgets import Choice, Label, column

Fields = dict[str, object]

_STACKED = QBoxLayout.Direction.TopToBottom


class StepPage(QWidget):
    """On its own, the blank page of a step that asks nothing."""

    def refresh(self, trial: Trial) -> None:
        """Follow the trial, and the operator's other answers."""

    def fields(self) -> Fields:
        """The command's request. A UserError says what is still to be answered."""
        return {}


def text_box(name: str, placeholder: str, lines: int) -> QPlainTextEdit:
    box = QPlainTextEdit()
    box.setObjectName(name)
    box.setPlaceholderText(placeholder)
    box.setTabChangesFocus(True)
    box.setFixedHeight(box.fontMetrics().lineSpacing() * lines + 14)
    return box


class ClockPage(StepPage):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._time = Label(name='time_left', scale=3.5)
        self._bar = QProgressBar()
        self._bar.setTextVisible(False)
        self._steps = Label()
        conditions = Label('\n'.join(f'•  {text}' for text in trial.task.conditions))
        column(self, self._time, self._bar, self._steps, conditions)

    def refresh(self, trial: Trial) -> None:
        budget = trial.task.timeout_steps
        self._time.setText(status.time_left(trial))
        self._bar.setMaximum(budget)
        self._bar.setValue(trial.steps)
        self._steps.setText(
            f'Step {trial.steps} of {budget}. The clock waits while the policy thinks.'
        )


class ExplainPage(StepPage):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        labels = {
            'unsafe': f'Unsafe motion\n{trial.side} fails, with zero progress',
            'outside': f"An outside cause\nNot the policy's fault: {trial.side} is run again",
        }
        self._cause = Choice('cause', labels, _STACKED)
        column(self, self._cause)

    def fields(self) -> Fields:
        if self._cause.value is None:
            raise UserError('Choose the cause.')
        return {'unsafe_motion': self._cause.value == 'unsafe'}


class _Condition(QWidget):
    """A check box's own text neither wraps nor shows an ampersand."""

    def __init__(self, index: int, text: str) -> None:
        super().__init__()
        self.box = QCheckBox()
        self.box.setObjectName(f'condition_{index}')
        self.box.setAccessibleName(text)
        self.box.setStyleSheet('QCheckBox::indicator { width: 22px; height: 22px; }')
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 2, 0, 2)
        row.addWidget(self.box)
        row.addWidget(Label(text), 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        if event.button() == Qt.MouseButton.LeftButton:
            self.box.toggle()


class ScorePage(StepPage):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._side = trial.side
        self._success_allowed = all(
            each.verdict == 'scored' for each in trial.finished if each.side == self._side
        )
        self._conditions = [_Condition(*item) for item in enumerate(trial.task.conditions)]
        self._percent = QLineEdit()
        self._percent.setObjectName('progress')
        self._percent.setValidator(
            QRegularExpressionValidator(QRegularExpression('100|[0-9]{0,2}'), self)
        )
        self._success = Choice('success', {'yes': 'Yes', 'no': 'No'})
        self._rule = Label(name='success_rule')
        progress: list[QWidget] = [Label('Progress, from 0 to 100', scale=1), self._percent]
        if self._conditions:
            progress = [Label('Tick each condition that was met', scale=1), *self._conditions]
        layout = column(self, *progress)
        layout.addSpacing(12)
        for part in (Label('Was it a success?', scale=1), self._success, self._rule):
            layout.addWidget(part)

    def refresh(self, trial: Trial) -> None:
        self._success_allowed = all(
            each.verdict == 'scored' for each in trial.finished if each.side == self._side
        )
        if not self._success_allowed:
            self._rule.setText("The policy's own fault ended this side, so it is not a success.")
        else:
            self._rule.setText('Success needs full progress.')
        self._success.buttons['yes'].setEnabled(self._can_succeed())
        if self._success.value == 'yes' and not self._can_succeed():
            self._success.choose(None)

    def fields(self) -> Fields:
        progress = self._progress()
        if progress is None:
            raise UserError('Enter the progress.')
        success = self._success.value == 'yes'
        if self._success.value is None or (success and not self._can_succeed()):
            raise UserError('Say whether it was a success.')
        return {
            'score': SideScore(
                side=self._side, progress=progress, success=success, conditions_met=self._met()
            )
        }

    def _met(self) -> list[bool]:
        return [condition.box.isChecked() for condition in self._conditions]

    def _progress(self) -> float | None:
        if met := self._met():
            return sum(met) / len(met)
        return int(self._percent.text()) / 100 if self._percent.text() else None

    def _can_succeed(self) -> bool:
        return self._success_allowed and self._progress() == 1


class ComparePage(StepPage):
    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._preference = Choice('prefer', {'A': 'A', 'tie': 'Tie', 'B': 'B'})
        self._feedback = text_box('feedback', 'What made the difference?', lines=6)
        scores = Label(status.scores_lines(trial), name='scores')
        column(self, scores, self._preference, Label('Feedback (optional)'), self._feedback)

    def fields(self) -> Fields:
        if self._preference.value is None:
            raise UserError('Choose A, tie or B.')
        return {'preference': self._preference.value, 'feedback': self._feedback.toPlainText()}


class DropPage(StepPage):
    def __init__(self, _: Trial) -> None:
        super().__init__()
        labels = {
            'lost': 'The scene is lost\nIt cannot be put back: the pair is void',
            'abandon': 'Abandon the pair\nFor any other reason',
        }
        self._kind = Choice('drop', labels, _STACKED)
        self._reason = text_box('drop_reason', 'What happened?', lines=3)
        column(self, self._kind, Label('Reason'), self._reason)

    def fields(self) -> Fields:
        reason = self._reason.toPlainText().strip()
        if self._kind.value is None:
            raise UserError('Say whether the scene is lost.')
        if not reason:
            raise UserError('Give a reason.')
        return {'scene_lost': self._kind.value == 'lost', 'reason': reason}
