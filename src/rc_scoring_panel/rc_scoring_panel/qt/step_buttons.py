"""Shows the next step's button, and those of the actions beside it."""

from collections.abc import Callable, Iterable
from functools import partial

from qtpy.QtWidgets import QSizePolicy, QWidget

from rc_scoring_panel.model.actions import MOTIONS, RESCORES
from rc_scoring_panel.model.status import Tone
from rc_scoring_panel.model.step import Action
from rc_scoring_panel.qt.keys import MOTION_KEY, NEXT_KEY, UNDO_KEY
from rc_scoring_panel.qt.widgets import CHOSEN, Button, column, emphasise, row, tone_style

# A plain letter serves only where no text is typed.
_PAGE_KEYS = {'back': 'Alt+Left', 'new': 'N', 'edit': 'E', 'practice': 'Ctrl+P'}
_ROBOT_KEYS = {
    'home': 'Ctrl+H',
    'park': 'Ctrl+J',  # no text field has a use for it
    'open_gripper': 'Ctrl+G',
    'back_off': 'Ctrl+B',
    'reset': 'Ctrl+R',
    'surface': 'Ctrl+T',
}
_TRIAL_KEYS = {
    'rename': 'Ctrl+O',
    'mark': 'Ctrl+U',
    'drop': 'Ctrl+D',
    'save': 'Ctrl+S',
    'recall': 'Ctrl+L',
    'shift': 'Ctrl+E',
    'pedal': 'Ctrl+F',
}
# The first is offered only in a trial, and the second only between trials.
_SLIP_KEYS = {
    'undo': UNDO_KEY,
    'change_preference': UNDO_KEY,
    'retract': 'Ctrl+K',
    'strike': 'Ctrl+I',
}
_RESCORE_KEYS = {command: f'Ctrl+{number}' for number, command in enumerate(RESCORES, start=1)}
_RESCORES_IN_A_ROW = 4


def _style(moves_arm: bool) -> str:
    """Colour a button that moves the arm as motion, so that it is not pressed by rote."""
    colours = tone_style(Tone.MOVING) if moves_arm else CHOSEN
    return (
        f'QPushButton {{ padding: 4px 8px; }} QPushButton:enabled {{ {colours} }}'
        'QPushButton:pressed { border: 3px solid palette(window-text); }'
    )


class StepButtons:
    """Keeps a step's buttons, in rows.

    `page_row` belongs under the step's page, and `other_rows` where there is room.
    """

    def __init__(self, take: Callable[[Action], None]) -> None:
        self._take = take
        self._actions: dict[str, Action | None] = {}
        self.next = Button('next')
        emphasise(self.next, 1.5)
        self.next.setFixedHeight(self.next.fontMetrics().lineSpacing() * 2 + 6)
        self._keys = _PAGE_KEYS | _ROBOT_KEYS | _TRIAL_KEYS | _SLIP_KEYS | _RESCORE_KEYS
        self._side = {command: Button(command) for command in self._keys}
        self._all = {'next': self.next, **self._side}
        for name, button in self._all.items():
            button.clicked.connect(partial(self._press, name))
            if name in MOTIONS:
                button.setStyleSheet(_style(moves_arm=True))
        self.page_row = self._row(_PAGE_KEYS)
        self.other_rows = QWidget()
        rescores = tuple(RESCORES)
        groups = rescores[:_RESCORES_IN_A_ROW], rescores[_RESCORES_IN_A_ROW:], tuple(_SLIP_KEYS)
        self._optional_rows = {commands: self._row(commands) for commands in groups}
        rows = *self._optional_rows.values(), self._row(_TRIAL_KEYS), self._row(_ROBOT_KEYS)
        column(self.other_rows, *rows).setSpacing(2)

    def _row(self, commands: Iterable[str]) -> QWidget:
        owner = QWidget()
        owner.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        owner.setFixedHeight(self._side['reset'].sizeHint().height())
        row(owner, *(self._side[command] for command in commands)).addStretch(1)
        return owner

    def show_next(self, action: Action | None, answer: str, enabled: bool) -> None:
        self._actions['next'] = action
        # Reset and Home keep their own keys when they become the next step.
        self.next.setProperty('other_key', _ROBOT_KEYS.get(action.command) if action else None)
        moves_arm = action is not None and action.command in MOTIONS
        if action:
            label = f'{action.label}: {answer}' if answer else action.label
            self.next.offer(label, MOTION_KEY if moves_arm else NEXT_KEY)
        else:
            self.next.offer('Please wait', '')
        if (style := _style(moves_arm)) != self.next.styleSheet():
            self.next.setStyleSheet(style)
        self.next.setEnabled(enabled)

    def show_side(self, actions: tuple[Action, ...], enabled: Callable[[Action], bool]) -> None:
        offered = {action.command: action for action in actions}
        for command, button in self._side.items():
            action = self._actions[command] = offered.get(command)
            if action:
                button.offer(action.label, self._keys[command])
            button.setEnabled(action is not None and enabled(action))
            button.setVisible(action is not None)
        self.page_row.setVisible(not offered.keys().isdisjoint(_PAGE_KEYS))
        for commands, optional_row in self._optional_rows.items():
            optional_row.setVisible(not offered.keys().isdisjoint(commands))

    def lock(self) -> None:
        """Disable every button, which also forgets a press that has not been released."""
        for button in self._all.values():
            button.setEnabled(False)

    def _press(self, name: str, *_: object) -> None:
        if action := self._actions[name]:
            self._take(action)
