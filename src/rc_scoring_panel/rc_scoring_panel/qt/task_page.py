"""Shows the form for a task of the open track."""

from qtpy.QtWidgets import QLineEdit, QWidget

from rc_core import records
from rc_core.models import parse
from rc_runtime.console import Console
from rc_runtime.tasks import task_message
from rc_scoring_panel.model import states
from rc_scoring_panel.model.step import UnsentInput
from rc_scoring_panel.qt.keys import ListBox
from rc_scoring_panel.qt.pages import Fields, StepPage, UnansweredError, text_box
from rc_scoring_panel.qt.start_pose_field import StartPoseField
from rc_scoring_panel.qt.widgets import Choice, Label, NumberField, column, row


def task_fields(task: dict[str, object], unsent: UnsentInput) -> Fields:
    checked = parse(records.Task, {**task, 'practice': unsent.practice})
    return {
        'task': task_message(checked),
        'operator_name': unsent.operator,
        'most_sides': max(unsent.most_sides, 2),
    }


class TaskPage(StepPage):
    """Asks for a task. It starts blank, or filled in with a task to edit."""

    def __init__(
        self, unsent: UnsentInput, task: states.Task | None, trial: states.Trial, console: Console
    ) -> None:
        super().__init__()
        self._unsent = unsent
        self._instruction = QLineEdit()
        self._instruction.setObjectName('instruction')
        self._instruction.setPlaceholderText('What the policy is told to do')
        self._instruction.textEdited.connect(self._forget_inherited_difficulty)
        self._difficulty = Choice('difficulty', {n: (str(n), str(n % 10)) for n in range(1, 11)})
        self._difficulty.group.buttonClicked.connect(self._own_difficulty)
        self._difficulty_inherited = task is not None
        self._conditions = text_box('conditions', 'Without any, progress is 0 to 100', 5, ListBox)
        self._timeout = NumberField('timeout')
        self._longest = states.longest_timeout(trial)
        usual = min(records.DEFAULT_TIMEOUT_STEPS / trial.control_rate, self._longest)
        self._timeout.setText(f'{round(states.timeout_of(task, trial) if task else usual, 2):g}')
        self._start_pose = StartPoseField(console, task.home if task else ())
        self._seconds = Label(name='timeout_seconds')
        timeout = QWidget()
        row(timeout, self._timeout, self._seconds).setStretch(1, 1)
        column(
            self,
            Label('Instruction  (Tab goes to the next field)', scale=1),
            self._instruction,
            Label('Difficulty, from 1 (easy) to 10 (hard)', scale=1),
            self._difficulty,
            Label('Progress conditions, one a line (optional)', scale=1),
            self._conditions,
            Label('Timeout', scale=1),
            timeout,
            Label('Start pose, in radians (optional)', scale=1),
            self._start_pose,
        ).setSpacing(3)
        self.setFocusProxy(self._instruction)
        if task:
            self._instruction.setText(task.instruction)
            self._difficulty.choose(task.difficulty)
            self._conditions.setPlainText('\n'.join(task.conditions))

    def refresh(self, trial: states.Trial) -> None:
        self._longest = states.longest_timeout(trial)
        self._seconds.setText(f'seconds of motion, up to {self._longest:g}')
        self._start_pose.refresh()

    def fields(self) -> Fields:
        if not self._instruction.text().strip():
            raise UnansweredError('Write the instruction.', self._instruction)
        if self._difficulty.value is None:
            words = 'Choose the difficulty: Tab to it, and press a digit.'
            raise UnansweredError(words, self._difficulty)
        seconds = self._timeout.number()
        if seconds is None or not 0 < seconds <= self._longest:
            words = f'Give a timeout of up to {self._longest:g} seconds.'
            raise UnansweredError(words, self._timeout)
        entered = {
            'instruction': self._instruction.text(),
            'difficulty': self._difficulty.value,
            'conditions': list(filter(str.strip, self._conditions.toPlainText().splitlines())),
            'timeout': seconds,
            'home': self._start_pose.pose(),
        }
        return task_fields(entered, self._unsent)

    def answer(self) -> str:
        return f'difficulty {self._difficulty.value}'

    def _own_difficulty(self) -> None:
        self._difficulty_inherited = False

    def _forget_inherited_difficulty(self) -> None:
        # The earlier task's difficulty would be a hidden default for a new one.
        if self._difficulty_inherited:
            self._difficulty.choose(None)
            self._difficulty_inherited = False
