"""Shows what the operator reads or fills in at the steps of an open trial, scoring apart."""

import textwrap

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QBoxLayout, QPlainTextEdit, QProgressBar, QWidget

from rc_core.errors import UserError
from rc_core.records import barred_sides
from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import EndedRollout, Trial, is_card, verdict
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.qt.widgets import Callout, Choice, Items, Label, column

Fields = dict[str, object]

_STACKED = QBoxLayout.Direction.TopToBottom
_PREFERENCES = {'A': ('A', 'A'), 'tie': ('Tie', 'T'), 'B': ('B', 'B')}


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
        """The command's request. A UserError says why there is none yet."""
        return {}

    def answer(self) -> str:
        """What `fields` would send, in a few words for the button."""
        return ''

    def take_key(self, key: str) -> bool:
        """A key that no button has."""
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
        self._steps.setText(
            f'Step {trial.steps} of {budget}. The clock waits while the policy thinks.'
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
    if is_card(trial):
        return run.capitalize()
    return f'{rollout.side}, {run}' if len(runs) > 1 else f'Side {rollout.side}'


class ReviewPage(StepPage):
    """Shows the scores for a last look. A card's trial is submitted from here."""

    def __init__(self) -> None:
        super().__init__()
        self._scores = Label(name='scores', scale=1.3)
        self._details = Items(name='score_details')
        self._feedback = text_box('feedback', 'Shift+Enter starts a new line', lines=2)
        caption = Label('Feedback, if you have any  (Tab)')
        self._layout = column(self, self._scores, self._details, caption, self._feedback)

    def refresh(self, trial: Trial) -> None:
        if is_card(trial):
            scores = [status.score_words(score) for score in trial.scores]
            details = [
                ('✓' if met else '✗', text)
                for score in trial.scores
                for met, text in zip(score.conditions_met, trial.task.conditions, strict=False)
            ]
        else:
            scores = [f'{score.side}: {status.score_words(score)}' for score in trial.scores]
            details = [
                (
                    '•',
                    f"At {each.side}'s start, the difference from A's first frame was: "
                    f'{status.difference_words(trial.cameras, each.scene_difference)}.',
                )
                for each in trial.finished
                if len(each.scene_difference)
            ]
        self._scores.setText('\n'.join(scores))
        self._details.show_items(details)

    def fields(self) -> Fields:
        return {'feedback': self._feedback.toPlainText()}


class ComparePage(ReviewPage):
    """Shows both scores, and asks which side was better."""

    def __init__(self) -> None:
        super().__init__()
        self._preference = Choice('prefer', _PREFERENCES)
        self._surprise = Callout('surprise', Tone.MARK)
        self._layout.insertWidget(2, self._preference)
        self._layout.insertWidget(3, self._surprise)
        self.setFocusProxy(self._preference)
        self.setTabOrder(self._preference, self._feedback)

    def refresh(self, trial: Trial) -> None:
        super().refresh(trial)
        ranks = {score.side: (score.progress, score.success) for score in trial.scores}
        unsafe = [side for side in ranks if verdict(trial, side) == 'zero']
        barred = min(barred_sides(ranks, unsafe), default=None)
        self._preference.withhold(barred)
        side = self._preference.value
        if barred:
            self._surprise.say(f'{barred} moved unsafely or collided, so it cannot be preferred.')
        elif side in ranks and ranks[side] < max(ranks.values()):
            self._surprise.say(f'{side} has the lower score. Is that your choice?')
        else:
            self._surprise.say('')

    def fields(self) -> Fields:
        if self._preference.value is None:
            *keys, last = (_PREFERENCES[value][1] for value in self._preference.offered)
            raise UnansweredError(f'Press {", ".join(keys)} or {last} to choose.', self._preference)
        return {'preference': self._preference.value, **super().fields()}

    def answer(self) -> str:
        value = self._preference.value
        return 'a tie' if value == 'tie' else f'{value} did better'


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
