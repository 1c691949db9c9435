"""Shows a trial's scores for a last look, and asks which side did best if there are several."""

from collections.abc import Sequence

from rc_core.records import Verdict, barred_sides
from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import Trial, has_verdict
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.qt.pages import Fields, StepPage, UnansweredError, text_box
from rc_scoring_panel.qt.widgets import Callout, Choice, Items, Label, column

_TIE = 'tie'


def _preferences(sides: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return each answer's label and key, from left to right."""
    tie = {_TIE: ('Tie', 'T')}
    if len(sides) == 2:
        first, second = sides
        return {first: (first, first), **tie, second: (second, second)}
    # Digits, because the replay has the key C.
    return {side: (side, str(number)) for number, side in enumerate(sides, start=1)} | tie


class SubmitPage(StepPage):
    """Takes the preference and the feedback with which a trial is submitted."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._sides = list(trial.sides)
        self._compares = len(self._sides) > 1
        self._labels = _preferences(self._sides)
        self._scores = Label(name='scores', scale=1.3)
        self._details = Items(name='score_details')
        self._preference = Choice('prefer', self._labels)
        self._surprise = Callout('surprise', Tone.MARK)
        self._feedback = text_box('feedback', 'Shift+Enter starts a new line', lines=2)
        caption = Label('Feedback, if you have any  (Tab)')
        question = self._preference, self._surprise
        column(self, self._scores, *question, self._details, caption, self._feedback)
        self._preference.setVisible(self._compares)
        if self._compares:
            self.setFocusProxy(self._preference)
            self.setTabOrder(self._preference, self._feedback)

    def refresh(self, trial: Trial) -> None:
        self._scores.setText('\n'.join(self._score_lines(trial)))
        self._details.show_items(_differences(trial) if self._compares else _conditions(trial))
        unsafe = [side for side in self._sides if has_verdict(trial, side, Verdict.ZERO)]
        barred = barred_sides(self._sides, unsafe)
        self._preference.withhold(barred)
        remarks = _barred_words(sorted(barred)), self._lower_score_words(trial)
        self._surprise.say(' '.join(filter(None, remarks)))

    def fields(self) -> Fields:
        feedback: Fields = {'feedback': self._feedback.toPlainText()}
        if not self._compares:
            return feedback
        if self._preference.value is None:
            keys = [self._labels[value][1] for value in self._preference.offered]
            words = f'Press {status.joined(keys, "or")} to choose.'
            raise UnansweredError(words, self._preference)
        return {'preference': self._preference.value, **feedback}

    def answer(self) -> str:
        value = self._preference.value
        if value is None:
            return ''
        if value == _TIE:
            return 'a tie'
        return f'{value} did better' if len(self._sides) == 2 else f'{value} did best'

    def _score_lines(self, trial: Trial) -> list[str]:
        if self._compares:
            return [f'{score.side}: {status.score_words(score)}' for score in trial.scores]
        return [status.score_words(score) for score in trial.scores]

    def _lower_score_words(self, trial: Trial) -> str:
        ranks = {score.side: (score.progress, score.success) for score in trial.scores}
        side = self._preference.value
        if side in ranks and ranks[side] < max(ranks.values()):
            return f'{side} has a lower score. Is that your choice?'
        return ''


def _barred_words(sides: Sequence[str]) -> str:
    if not sides:
        return ''
    pronoun = 'it' if len(sides) == 1 else 'they'
    names = status.joined(sides, 'and')
    return f'{names} moved unsafely or collided, so {pronoun} cannot be preferred.'


def _conditions(trial: Trial) -> list[tuple[str, str]]:
    return [
        ('✓' if met else '✗', condition)
        for score in trial.scores
        for met, condition in zip(score.conditions_met, trial.task.conditions, strict=False)
    ]


def _differences(trial: Trial) -> list[tuple[str, str]]:
    found = []
    for finished in trial.finished:
        if shares := status.difference_words(trial.cameras, finished.scene_difference):
            words = (
                f"At {finished.side}'s start, the difference from A's first frame was: {shares}."
            )
            found.append(('•', words))
    return found
