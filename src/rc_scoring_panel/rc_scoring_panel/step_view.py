"""The next step: its words, its page and its buttons."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QHBoxLayout, QPushButton, QScrollArea, QWidget

from rc_core.errors import UserError
from rc_runtime.console import Console
from rc_scoring_panel import pages
from rc_scoring_panel.settling import Settling
from rc_scoring_panel.states import Safety, Trial
from rc_scoring_panel.status import Tone, sentence
from rc_scoring_panel.steps import SIDE_LABELS, Action, Page, Step, next_step
from rc_scoring_panel.task_page import TaskPage
from rc_scoring_panel.widgets import CHOSEN, Callout, Label, column, emphasise, tone_style

# Built afresh for each side and pair, so that no answer can carry over.
_PAIR_PAGES: dict[Page, Callable[[Trial], pages.StepPage]] = {
    Page.CLOCK: pages.ClockPage,
    Page.EXPLAIN: pages.ExplainPage,
    Page.SCORE: pages.ScorePage,
    Page.COMPARE: pages.ComparePage,
    Page.DROP: pages.DropPage,
}


def _button_style(moves_arm: bool) -> str:
    """A button that moves the arm has the colour of motion, so that it is not pressed by rote."""
    colours = tone_style(Tone.MOVING) if moves_arm else CHOSEN
    return (
        f'QPushButton {{ padding: 4px 8px; }} QPushButton:enabled {{ {colours} }}'
        'QPushButton:focus, QPushButton:pressed { border: 3px solid palette(window-text); }'
    )


class StepView(QWidget):
    def __init__(self, console: Console, settling: Settling) -> None:
        super().__init__()
        self._console = console
        self._settling = settling
        self._step = next_step(None, None)
        self._step_key: object = None
        self._page_key: object = None
        self._assignment_id = ''
        self._dropping = False
        self._awaiting_reply = False
        self._replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()  # from the ROS thread

        self.task_page = TaskPage()
        self._page: pages.StepPage = self.task_page
        self._title = Label(name='step_title', scale=1.8)
        self._hint = Label(name='step_hint')
        emphasise(self._hint, 1.15, bold=False)
        self._notice = Callout('notice', Tone.MARK)
        self._refusal = Callout('refusal', Tone.STOPPED)
        self._obstacle = Label(name='obstacle', scale=1)
        self._buttons: list[QPushButton] = []
        self._next = self._button('next', '', self._take_next)
        self._side_buttons = {
            command: self._button(command, label, partial(self._send, command))
            for command, label in SIDE_LABELS.items()
        }
        self._drop = self._button('drop', '', self._toggle_dropping)
        self._lay_out()

    def _lay_out(self) -> None:
        content = QWidget()
        self._content = column(content, self._hint, self._refusal, self._notice, self.task_page)
        self._content.setSpacing(10)
        self._content.addStretch(1)
        self._scroll = QScrollArea()
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidgetResizable(True)
        self._scroll.setWidget(content)

        line = self.fontMetrics().lineSpacing()
        self._obstacle.setMaximumHeight(line * 5)
        emphasise(self._next, 1.7)
        self._next.setFixedHeight(line * 4)
        for command, button in self._side_buttons.items():
            if Action(command, '').moves_arm:
                button.setStyleSheet(_button_style(moves_arm=True))
        self._drop.setFlat(True)
        # Its height is fixed, so that the next step's button stays in one place.
        side_row = QWidget()
        side_row.setFixedHeight(self._side_buttons['home'].sizeHint().height())
        row = QHBoxLayout(side_row)
        row.setContentsMargins(0, 0, 0, 0)
        for button in self._side_buttons.values():
            row.addWidget(button)
        row.addStretch(1)
        row.addWidget(self._drop)
        column(self, self._title, self._scroll, self._obstacle, self._next, side_row)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._refusal.hide()

    def _button(self, name: str, label: str, act: Callable[[], None]) -> QPushButton:
        button = QPushButton(label)
        button.setObjectName(name)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.clicked.connect(lambda: self._press(act))
        self._buttons.append(button)
        return button

    def refresh(self, trial: Trial | None, safety: Safety | None) -> None:
        while not self._replies.empty():
            self._take_reply(*self._replies.get())
        if trial:
            self._follow(trial, safety)
        step = self._step = next_step(trial, safety, dropping=self._dropping)
        actions = (step.action, *step.side_actions)
        key = (step.title, self._assignment_id, [action and action.command for action in actions])
        if key != self._step_key:
            self._step_key = key
            self._lock()
            self._next.setStyleSheet(_button_style(bool(step.action and step.action.moves_arm)))
        self._title.setText(step.title)
        self._hint.say(step.hint)
        self._notice.say(sentence(trial.notice) if trial else '')
        # A silent trial manager hides the page, and keeps what was entered on it.
        if trial:
            self._turn_page(trial)
            self._page.refresh(trial)
        self._page.setVisible(trial is not None)
        self._refresh_buttons(step)

    def _follow(self, trial: Trial, safety: Safety | None) -> None:
        if trial.assignment_id != self._assignment_id:
            self._assignment_id = trial.assignment_id
            self._dropping = False
            if trial.assignment_id:
                self.task_page.load(trial.task)
        if not next_step(trial, safety).can_drop:
            self._dropping = False

    def _turn_page(self, trial: Trial) -> None:
        page = self._step.page
        key = (page, trial.assignment_id, trial.side)
        if key == self._page_key:
            return
        self._page_key = key
        if self._page.isAncestorOf(self.focusWidget()):
            self._park_focus()
        self._page.hide()
        self._content.removeWidget(self._page)
        if self._page is not self.task_page:
            self._page.deleteLater()
        if page in _PAIR_PAGES:
            self._page = _PAIR_PAGES[page](trial)
        else:
            self._page = self.task_page if page is Page.TASK else pages.StepPage()
        self._content.insertWidget(self._content.count() - 1, self._page)
        self._scroll.verticalScrollBar().setValue(0)

    def _refresh_buttons(self, step: Step) -> None:
        free = not (self._awaiting_reply or self._settling.active)
        obstacle = self._obstacle_to(step.action) if step.action else ''
        self._next.setText(step.action.label if step.action else 'Please wait')
        self._enable(self._next, free and step.action is not None and not obstacle)
        offered = {action.command: action for action in step.side_actions}
        for command, button in self._side_buttons.items():
            self._enable(button, free and command in offered and not offered[command].obstacle)
            button.setVisible(command in offered)
        if 'reset' in offered and offered['reset'].obstacle:
            obstacle = f'{obstacle}\nReset must wait. {offered["reset"].obstacle}'.strip()
        self._obstacle.say(obstacle)
        can_toggle = step.can_drop or step.page is Page.DROP
        self._drop.setText('No, keep the pair' if self._dropping else 'Drop this pair…')
        self._enable(self._drop, free and can_toggle)
        self._drop.setVisible(can_toggle)

    def _obstacle_to(self, action: Action) -> str:
        try:
            self._fields(action.command)
        except UserError as error:
            return action.obstacle or sentence(str(error))
        return action.obstacle

    def _fields(self, command: str) -> pages.Fields:
        return {} if command in SIDE_LABELS else self._page.fields()

    def _enable(self, button: QPushButton, enabled: bool) -> None:
        if not enabled and self.focusWidget() is button:
            self._park_focus()
        button.setEnabled(enabled)

    def _park_focus(self) -> None:
        """Qt would hand the focus on to the next button, which may be one that moves the arm."""
        if self.isAncestorOf(self.window().focusWidget()):
            self.setFocus()

    def _lock(self) -> None:
        """Disabling a button also forgets a press that has not been released."""
        self._settling.restart()
        for button in self._buttons:
            self._enable(button, False)

    def _press(self, act: Callable[[], None]) -> None:
        self._lock()
        self._refusal.say('')
        act()

    def _take_next(self) -> None:
        if self._step.action:
            self._send(self._step.action.command)

    def _toggle_dropping(self) -> None:
        self._dropping = not self._dropping

    def _send(self, command: str) -> None:
        try:
            fields = self._fields(command)
        except UserError:
            # The page changed since the last refresh; the next one says what is missing.
            return
        self._awaiting_reply = True
        action = self._step.action
        is_next = action is not None and action.command == command
        label = (self._next if is_next else self._side_buttons[command]).text()
        self._console.command(command, lambda reply: self._replies.put((label, reply)), **fields)

    def _take_reply(self, label: str, reply: Any) -> None:
        self._awaiting_reply = False
        self._settling.restart()
        if not reply.success:
            self._refusal.say(f'“{label}” failed. {sentence(reply.message)}')
            self._scroll.verticalScrollBar().setValue(0)
