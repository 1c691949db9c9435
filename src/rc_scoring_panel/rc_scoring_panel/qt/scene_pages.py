"""Asks for the name under which a scene is saved, or for the saved scene to lay out."""

from collections.abc import Sequence

from qtpy.QtWidgets import QLineEdit

from rc_scoring_panel.model.states import SavedScene
from rc_scoring_panel.qt.digit_list import DigitList
from rc_scoring_panel.qt.pages import Fields, StepPage, UnansweredError
from rc_scoring_panel.qt.widgets import column


class SavePage(StepPage):
    """Asks for the scene's name."""

    def __init__(self) -> None:
        super().__init__()
        self._name = QLineEdit()
        self._name.setObjectName('scene_name')
        self._name.setPlaceholderText('A name that you will know next week')
        column(self, self._name)
        self.setFocusProxy(self._name)

    def fields(self) -> Fields:
        if not (name := self._name.text().strip()):
            raise UnansweredError('Type a name.', self._name)
        return {'name': name}


class RecallPage(StepPage):
    """Asks which saved scene to lay out."""

    def __init__(self, scenes: Sequence[SavedScene]) -> None:
        super().__init__()
        self._scenes = scenes
        self._list = DigitList('saved_scenes')
        self._list.show_rows(
            [(each.name, f'{each.date} · {each.task.instruction}') for each in scenes]
        )
        column(self, self._list)

    def take_key(self, key: str) -> bool:
        return self._list.take_key(key)

    def fields(self) -> Fields:
        if self._list.chosen is None:
            raise UnansweredError('Choose by its digit, or with ↑ and ↓.', self)
        return {'name': self._scenes[self._list.chosen].name}
