"""The task form. It outlives each pair, so that a task can be run again."""

from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QSpinBox

from rc_core import records
from rc_core.errors import UserError
from rc_core.models import parse
from rc_msgs.msg import Task
from rc_scoring_panel import states
from rc_scoring_panel.pages import Fields, StepPage, text_box
from rc_scoring_panel.widgets import Choice, Label, column


class _SpinBox(QSpinBox):
    def wheelEvent(self, event: QWheelEvent) -> None:  # noqa: N802
        # Scrolling the form must not change the task.
        event.ignore()


class TaskPage(StepPage):
    def __init__(self) -> None:
        super().__init__()
        self._instruction = QLineEdit()
        self._instruction.setObjectName('instruction')
        self._instruction.setPlaceholderText('What the policy is told to do')
        self._instruction.textEdited.connect(self._forget_inherited_difficulty)
        self._difficulty = Choice('difficulty', {level: str(level) for level in range(1, 11)})
        self._difficulty.group.buttonClicked.connect(self._own_difficulty)
        self._difficulty_inherited = False
        self._conditions = text_box('conditions', 'Without any, progress is 0 to 100', lines=4)
        self._timeout = _SpinBox()
        self._timeout.setObjectName('timeout')
        self._timeout.setRange(1, records.MAX_TIMEOUT_STEPS)
        self._timeout.setValue(records.MAX_TIMEOUT_STEPS)
        self._seconds = Label(name='timeout_seconds')
        self._practice = QCheckBox('Practice: kept, but never ranked')
        self._practice.setObjectName('practice')
        self._loaded = False

        layout = column(
            self,
            Label('Instruction', scale=1),
            self._instruction,
            Label('Difficulty, from 1 (easy) to 10 (hard)', scale=1),
            self._difficulty,
            Label('Progress conditions, one a line (optional)', scale=1),
            self._conditions,
            Label('Timeout', scale=1),
        )
        timeout = QHBoxLayout()
        timeout.addWidget(self._timeout)
        timeout.addWidget(self._seconds, 1)
        layout.addLayout(timeout)
        layout.addWidget(self._practice)

    @property
    def is_practice(self) -> bool:
        return self._practice.isChecked()

    def load(self, task: states.Task) -> None:
        self._instruction.setText(task.instruction)
        self._instruction.setCursorPosition(0)
        self._difficulty.choose(task.difficulty)
        self._conditions.setPlainText('\n'.join(task.conditions))
        self._timeout.setValue(task.timeout_steps)
        self._practice.setChecked(task.practice)
        self._difficulty_inherited = self._loaded = True

    def suggest(self, task: states.Task) -> None:
        """Fill the form once, and never over what the operator has entered."""
        entered = (
            self._instruction.text()
            or self._conditions.toPlainText()
            or self._difficulty.value
            or self._practice.isChecked()
        )
        if not (self._loaded or entered):
            self.load(task)

    def refresh(self, trial: states.Trial) -> None:
        seconds = self._timeout.value() / trial.control_rate
        self._seconds.setText(f'steps, or {seconds:.1f} s of motion')

    def fields(self) -> Fields:
        if not self._instruction.text().strip():
            raise UserError('Write the instruction.')
        if self._difficulty.value is None:
            raise UserError('Choose the difficulty.')
        entered = {
            'instruction': self._instruction.text(),
            'difficulty': self._difficulty.value,
            'conditions': list(filter(str.strip, self._conditions.toPlainText().splitlines())),
            'timeout_steps': self._timeout.value(),
            'practice': self._practice.isChecked(),
        }
        return {'task': Task(**parse(records.Task, entered).model_dump(exclude={'card'}))}

    def _own_difficulty(self) -> None:
        self._difficulty_inherited = False

    def _forget_inherited_difficulty(self) -> None:
        # The last task's difficulty would be a hidden default for a new one.
        if self._difficulty_inherited:
            self._difficulty.choose(None)
            self._difficulty_inherited = False
