"""Shows what the operator reads or fills in at the steps of an open trial, up to its scores."""

import textwrap

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QBoxLayout, QPlainTextEdit, QProgressBar, QWidget

from rc_core.errors import UserError
from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import EndedRollout, Trial, timeout_of
from rc_scoring_panel.qt.widgets import Choice, Items, Label, column

Fields = dict[str, object]

_STACKED = QBoxLayout.Direction.TopToBottom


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


class SetupPage(StepPage):
    """Shows the step at which the scene is set up."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        column(self, Items(trial.task.card.setup, 'setup'))


class ClockPage(StepPage):
    """Shows the rollout's clock."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._time = Label(name='time_left', scale=2.6)
        self._bar = QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.setFixedHeight(12)
        self._steps = Label()
        column(self, self._time, self._bar, self._steps, Items(trial.task.conditions))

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
        self._cause = Choice('cause', labels, _STACKED)
        column(self, self._cause)

    def fields(self) -> Fields:
        if self._cause.value is None:
            raise UnansweredError('Choose the cause.', self._cause)
        return {'unsafe_motion': self._cause.value == 'unsafe'}


class MarkPage(StepPage):
    """Asks which rollout moved unsafely. None is chosen at first, since a mark is final."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._names: dict[str, str] = {}
        labels = {}
        for number, rollout in enumerate(trial.rollouts, start=1):
            if not rollout.unsafe:
                name = self._names[rollout.rollout_id] = _rollout_name(trial, rollout)
                ending = textwrap.shorten(status.sentence(rollout.description), 64, placeholder='…')
                labels[rollout.rollout_id] = f'{name}\n{ending}', str(number)
        self._rollout = Choice('rollout', labels, _STACKED)
        column(self, self._rollout)

    def fields(self) -> Fields:
        if self._rollout.value is None:
            raise UnansweredError('Choose the rollout by its digit.', self._rollout)
        return {'rollout_id': self._rollout.value}

    def answer(self) -> str:
        return self._names.get(self._rollout.value or '', '')


def _rollout_name(trial: Trial, rollout: EndedRollout) -> str:
    runs = [each.rollout_id for each in trial.rollouts if each.side == rollout.side]
    run = f'run {runs.index(rollout.rollout_id) + 1}'
    if len(trial.sides) == 1:
        return run.capitalize()
    return f'{rollout.side}, {run}' if len(runs) > 1 else f'Side {rollout.side}'


class DropPage(StepPage):
    """Asks why the trial is dropped."""

    def __init__(self) -> None:
        super().__init__()
        labels = {
            'lost': ('The scene is lost\nIt cannot be put back: this is void', 'L'),
            'abandon': ('Abandon it\nFor any other reason', 'A'),
        }
        self._kind = Choice('drop', labels, _STACKED)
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
