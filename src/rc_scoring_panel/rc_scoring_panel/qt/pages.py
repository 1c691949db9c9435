"""Shows what the operator reads or fills in at the steps of an open trial, up to its scores."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QBoxLayout, QPlainTextEdit, QProgressBar, QWidget

from rc_core.errors import UserError
from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import Trial, timeout_of
from rc_scoring_panel.model.step import UnsentInput
from rc_scoring_panel.qt.widgets import Button, Choice, Items, Label, column, row

Fields = dict[str, object]

STACKED = QBoxLayout.Direction.TopToBottom


class UnansweredError(UserError):
    """Says what is still to be answered, and in which field."""

    def __init__(self, words: str, field: QWidget) -> None:
        super().__init__(words)
        self.field = field


class StepPage(QWidget):
    """Shows one step's content. On its own, it is the blank page of a step that asks nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.decided = False  # one key has answered it, so its step needs no other

    def refresh(self, trial: Trial) -> None:
        """Follow the trial, and the operator's other answers."""

    def fields(self) -> Fields:
        """Return the command's request. A UserError says why there is none yet."""
        return {}

    def answer(self) -> str:
        """Say what `fields` would send, in a few words for the button."""
        return ''

    def take_key(self, key: str) -> bool:
        """Take a key that no button has, and say whether it meant anything here."""
        return False


def text_box(
    name: str, placeholder: str, lines: int, kind: type[QPlainTextEdit] = QPlainTextEdit
) -> QPlainTextEdit:
    box = kind()
    box.setObjectName(name)
    box.setPlaceholderText(placeholder)
    box.setTabChangesFocus(True)
    box.setFixedHeight(box.fontMetrics().lineSpacing() * lines + 14)
    return box


class Outright(QWidget):
    """Offers the two scores that one key gives: a success, or a failure with no progress."""

    def __init__(self, verb: str, answer: Callable[[bool], None]) -> None:
        super().__init__()
        self.success = Button('outright_yes', f'{verb} as a success', 'Y')
        failure = Button('outright_no', f'{verb} with no progress', 'N')
        self.success.clicked.connect(lambda: answer(True))
        failure.clicked.connect(lambda: answer(False))
        row(self, self.success, failure)


class SetupPage(StepPage):
    """Shows the step at which the scene is set up."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        column(self, Items(trial.task.card.setup, 'setup'))


class ClockPage(StepPage):
    """Shows the rollout's clock. One key may both finish the rollout and score it."""

    def __init__(self, trial: Trial, unsent: UnsentInput) -> None:
        super().__init__()
        self._unsent, self._rollout_id = unsent, trial.rollout_id
        self._time = Label(name='time_left', scale=2.6)
        self._bar = QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.setFixedHeight(12)
        self._steps = Label()
        outright = Outright('Finish', self._decide)
        column(self, self._time, self._bar, self._steps, outright, Items(trial.task.conditions))

    def _decide(self, success: bool) -> None:
        self._unsent.success, self.decided = {self._rollout_id: success}, True

    def refresh(self, trial: Trial) -> None:
        budget = trial.task.timeout_steps
        self._time.setText(status.time_left(trial))
        self._bar.setMaximum(budget)
        self._bar.setValue(trial.steps)
        seconds = timeout_of(trial.task, trial)
        self._steps.setText(
            f'Step {trial.steps} of {budget}, which take {seconds:.4g} s. '
            'The clock waits while the policy thinks.'
        )


class ExplainPage(StepPage):
    """Asks why the robot was stopped."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        outside = "An outside cause\nNot the policy's fault: it is run again"
        if trial.late_stop:
            outside = 'No unsafe motion\nThe rollout stands as it ended'
        labels = {
            'unsafe': ('Unsafe motion\nThe policy fails, with zero progress', 'U'),
            'outside': (outside, 'O'),
        }
        self._cause = Choice('cause', labels, STACKED)
        column(self, self._cause)

    def fields(self) -> Fields:
        if self._cause.value is None:
            raise UnansweredError('Choose the cause.', self._cause)
        return {'unsafe_motion': self._cause.value == 'unsafe'}


class DropPage(StepPage):
    """Asks why the trial is dropped."""

    def __init__(self) -> None:
        super().__init__()
        labels = {
            'lost': ('The scene is lost\nIt cannot be put back', 'L'),
            'abandon': ('Abandon it\nFor any other reason', 'A'),
        }
        self._kind = Choice('drop', labels, STACKED)
        self._reason = text_box('drop_reason', 'What happened?', lines=3)
        self._kind.group.buttonClicked.connect(lambda _: self._reason.setFocus())
        column(self, self._kind, Label('Reason'), self._reason)
        self.setFocusProxy(self._kind)

    def fields(self) -> Fields:
        reason = self._reason.toPlainText().strip()
        if self._kind.value is None:
            raise UnansweredError('Say whether the scene is lost.', self._kind)
        if not reason:
            raise UnansweredError('Give a reason.', self._reason)
        return {'scene_lost': self._kind.value == 'lost', 'reason': reason}
