"""Asks which rollout was unsafe, and what is needed to put a slip right."""

import textwrap
from collections.abc import Callable

from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import EndedRollout, Trial
from rc_scoring_panel.qt.digit_list import DigitList
from rc_scoring_panel.qt.pages import Fields, StepPage, UnansweredError, text_box
from rc_scoring_panel.qt.submit_page import PreferenceField, ScoreTable
from rc_scoring_panel.qt.widgets import Label, column


class RolloutPage(StepPage):
    """Asks which of the `offered` rollouts is meant. None is chosen at first."""

    def __init__(self, trial: Trial, offered: Callable[[EndedRollout], bool]) -> None:
        super().__init__()
        self._rollouts = list(filter(offered, trial.rollouts))
        self._names = [_rollout_name(trial, rollout) for rollout in self._rollouts]
        endings = [
            textwrap.shorten(status.sentence(rollout.description), 64, placeholder='…')
            for rollout in self._rollouts
        ]
        self._list = DigitList('rollouts')
        self._list.show_rows(list(zip(self._names, endings, strict=True)))
        column(self, self._list)

    def take_key(self, key: str) -> bool:
        return self._list.take_key(key)

    def fields(self) -> Fields:
        if self._list.chosen is None:
            raise UnansweredError('Choose the rollout by its digit.', self)
        return {'rollout_id': self._rollouts[self._list.chosen].rollout_id}

    def answer(self) -> str:
        return '' if self._list.chosen is None else self._names[self._list.chosen]


def _rollout_name(trial: Trial, rollout: EndedRollout) -> str:
    runs = [each.rollout_id for each in trial.rollouts if each.side == rollout.side]
    run = f'run {runs.index(rollout.rollout_id) + 1}'
    if len(trial.sides) == 1:
        return run.capitalize()
    return f'{rollout.side}, {run}' if len(runs) > 1 else f'Side {rollout.side}'


class StrikePage(StepPage):
    """Asks what was wrong with the open trial's scene, or else with the last one's."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._assignment_id = trial.assignment_id or trial.last_trial.assignment_id
        self._reason = text_box('strike_reason', 'What was wrong with it?', lines=3)
        column(self, Label('Reason'), self._reason)
        self.setFocusProxy(self._reason)

    def fields(self) -> Fields:
        if not (reason := self._reason.toPlainText().strip()):
            raise UnansweredError('Give a reason.', self._reason)
        return {'assignment_id': self._assignment_id, 'reason': reason}


class PreferPage(StepPage):
    """Asks for the last trial's preference again."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._last = last = trial.last_trial
        scores, self._preference = ScoreTable(last.sides), PreferenceField(last.sides)
        scores.show_scores(last.scores)
        self._preference.offer([each for each in last.preferences if each != last.preference])
        said = Label(f'You said: {self._preference.words(last.preference)}.', name='first_answer')
        column(self, scores, said, self._preference)
        self.setFocusProxy(self._preference)

    def fields(self) -> Fields:
        return {'assignment_id': self._last.assignment_id, 'preference': self._preference.chosen()}

    def answer(self) -> str:
        return self._preference.words(self._preference.chosen())
