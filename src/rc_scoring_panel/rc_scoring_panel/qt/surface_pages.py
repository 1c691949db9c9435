"""Asks for the height of the work surface."""

from qtpy.QtWidgets import QBoxLayout

from rc_scoring_panel.model import status
from rc_scoring_panel.model.states import Trial
from rc_scoring_panel.qt.pages import Fields, StepPage, UnansweredError
from rc_scoring_panel.qt.widgets import Choice, Label, NumberField, column


class SurfacePage(StepPage):
    """Takes a height in centimetres, or has the safety monitor take it from the hand."""

    def __init__(self) -> None:
        super().__init__()
        labels = {
            'typed': ('Type the height\nAs you measured it', 'T'),
            'hand': ('Take it from the hand\nThe hand rests on the table now', 'H'),
        }
        self._source = Choice('surface_from', labels, QBoxLayout.Direction.TopToBottom)
        self._height = NumberField('surface_centimetres')
        self._height.textEdited.connect(lambda _: self._source.choose('typed'))
        self._source.buttons['hand'].clicked.connect(self._height.clear)
        caption = Label("Centimetres above the robot's base frame, with a minus sign if below")
        column(self, self._source, caption, self._height)
        self.setFocusProxy(self._height)

    def fields(self) -> Fields:
        if self._source.value == 'hand':
            return {'from_hand': True}
        return {'height': self._metres()}

    def answer(self) -> str:
        return (
            'from the hand' if self._source.value == 'hand' else status.centimetres(self._metres())
        )

    def _metres(self) -> float:
        if (centimetres := self._height.number()) is None:
            words = 'Type the height in centimetres, such as -2.5, or press H.'
            raise UnansweredError(words, self._height)
        return centimetres / 100


class SurfaceBackPage(StepPage):
    """Sends the height under which the open trial first ran. It asks nothing."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._height = trial.surface_height

    def fields(self) -> Fields:
        return {'height': self._height}
