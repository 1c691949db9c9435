"""Shows a trial's scores for a last look, and asks which side did best if that is asked."""

from collections.abc import Sequence

from qtpy.QtCore import Qt

from rc_core.records import Verdict, barred_sides
from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import SideScore, Trial, has_verdict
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


class PreferenceField(Choice[str]):
    """Shows a button for each side, and one for a tie."""

    def __init__(self, sides: Sequence[str]) -> None:
        self._labels = _preferences(sides)
        super().__init__('prefer', self._labels)
        self._better = 'better' if len(sides) == 2 else 'best'

    def offer(self, preferences: Sequence[str]) -> None:
        self.withhold(self._labels.keys() - preferences)

    def chosen(self) -> str:
        if self.value is None:
            keys = [self._labels[value][1] for value in self.offered]
            raise UnansweredError(f'Press {status.joined(keys, "or")} to choose.', self)
        return self.value

    def words(self, preference: str) -> str:
        return 'a tie' if preference == _TIE else f'{preference} did {self._better}'


class ScoreTable(Label):
    """Shows each side's score, two to a line if there are many."""

    def __init__(self, sides: Sequence[str]) -> None:
        self._alone, self._across = len(sides) == 1, 1 if len(sides) <= 4 else 2
        super().__init__(name='scores', scale=1.3 if self._across == 1 else 1.1)

    def show_scores(self, scores: Sequence[SideScore]) -> None:
        cells = [
            ('' if self._alone else f'{score.side}: ') + status.score_words(score)
            for score in scores
        ]
        starts = range(0, len(cells), self._across)
        self.setText('\n'.join('\t'.join(cells[at : at + self._across]) for at in starts))


class SubmitPage(StepPage):
    """Takes the preference and the feedback with which a trial is submitted."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._sides = list(trial.sides)
        self._asks = False
        self._scores = ScoreTable(self._sides)
        self._details = Items(name='score_details')
        self._preference = PreferenceField(self._sides)
        self._surprise = Callout('surprise', Tone.MARK)
        self._feedback = text_box('feedback', 'Shift+Enter starts a new line', lines=2)
        caption = Label('Feedback, if you have any  (Tab)')
        question = self._preference, self._surprise
        column(self, self._scores, *question, self._details, caption, self._feedback)
        self._preference.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Tab goes to the feedback

    def refresh(self, trial: Trial) -> None:
        self._scores.show_scores(trial.scores)
        alone = len(self._sides) == 1
        self._details.show_items(_conditions(trial) if alone else _differences(trial))
        # A rescore or a mark may change whether a preference is asked.
        self._asks = bool(trial.preferences)
        self._preference.setVisible(self._asks)
        self._preference.offer(trial.preferences)
        unsafe = [side for side in self._sides if has_verdict(trial, side, Verdict.ZERO)]
        barred = sorted(barred_sides(self._sides, unsafe)) if self._asks else []
        remarks = _barred_words(barred), self._lower_score_words(trial)
        self._surprise.say(' '.join(filter(None, remarks)))

    def fields(self) -> Fields:
        preference = self._preference.chosen() if self._asks else ''
        return {'preference': preference, 'feedback': self._feedback.toPlainText()}

    def answer(self) -> str:
        return self._preference.words(self._preference.chosen()) if self._asks else ''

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
    measured = [each for each in trial.finished if len(each.scene_difference)]
    if len(measured) > 2:
        largest = ', '.join(f'{each.side} {max(each.scene_difference):.1%}' for each in measured)
        return [('•', f'At each start, the scene differed by at most: {largest}.')]
    found = []
    for each in measured:
        shares = status.difference_words(trial.cameras, each.scene_difference)
        found.append(('•', f"At {each.side}'s start, the scene differed by: {shares}."))
    return found
