"""Shows the next step: its words, its page and its buttons."""

from queue import SimpleQueue
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from rc_core.errors import UserError
from rc_runtime.console import COMMANDS, Console
from rc_scoring_panel.model import offers, scenes, status
from rc_scoring_panel.model.actions import MOTIONS, fewest_sides
from rc_scoring_panel.model.next_step import next_step
from rc_scoring_panel.model.settling import Settling
from rc_scoring_panel.model.states import Recorder, Safety, Task, Trial, resets_scene
from rc_scoring_panel.model.status import Tone, sentence
from rc_scoring_panel.model.step import Action, Page, Step, UnsentInput
from rc_scoring_panel.qt import pages
from rc_scoring_panel.qt.idle_pages import ChoosePage
from rc_scoring_panel.qt.keys import MOTION_KEY, NEXT_KEY
from rc_scoring_panel.qt.page_builder import build_page
from rc_scoring_panel.qt.sides_field import SidesField
from rc_scoring_panel.qt.step_buttons import StepButtons
from rc_scoring_panel.qt.widgets import Callout, Label, Scroll, column, emphasise

# Their answers outlast a detour or a failed draw, but never the trial. Others start afresh.
_KEPT = (Page.CHOOSE, Page.TASK, Page.SCORE, Page.SUBMIT)
# Once granted, these lead back to the step that is due.
_END_DETOUR = (
    *('score', 'mark_unsafe', 'set_surface', 'save_scene', 'recall_scene', 'end_shift'),
    *('undo_finish', 'retract_unsafe', 'correct_preference', 'strike_scene'),
)
# Their lists take all the room that there is.
_LISTS = (Page.CHOOSE, Page.MARK, Page.UNDO, Page.RETRACT, Page.RECALL)
# The monitor may take two seconds to answer these.
_PLANNED = ('home', 'park')


class StepView(QWidget):
    """Turns to the page of each new step, and passes keys on to it."""

    def __init__(self, console: Console, settling: Settling) -> None:
        super().__init__()
        self._console = console
        self._settling = settling
        self.unsent = UnsentInput()
        self._step = next_step(None, None, None, self.unsent)
        self._step_key: object = None
        self._assignment_id = ''
        self._awaited = ''  # the command whose reply has not come yet
        self._sent_answers = False  # whether that command carried what the operator entered
        self._lacked_answer = False  # whether the page has, since the last step or command
        self._replies: SimpleQueue[tuple[Action, Any]] = SimpleQueue()  # from the ROS thread
        self._page = pages.StepPage()
        self._page_key: tuple[Page, str] | None = None
        self._kept: dict[tuple[Page, str], pages.StepPage] = {}

        self.buttons = StepButtons(self._take)
        self._title = Label(name='step_title', scale=1.6)
        self._hint = Label(name='step_hint')
        emphasise(self._hint, 1.1, bold=False)
        self._refusal = Callout('refusal', Tone.STOPPED)
        self._refusal.hide()
        self._warning = Callout('warning', Tone.MOVING, scale=1)
        self._sides = SidesField(self.unsent)
        self._difference = Label(name='difference', scale=1.1)
        self._obstacle = Label(name='obstacle', scale=1)
        self._obstacle.setMaximumHeight(self.fontMetrics().lineSpacing() * 6)
        content = QWidget()
        words = self._refusal, self._warning, self._hint, self._difference
        self._content = column(content, *words, self._page)
        self._content.addStretch(1)
        self._scroll = Scroll(content)
        below = self._sides, self.buttons.page_row, self._obstacle, self.buttons.next
        column(self, self._title, self._scroll, *below).setSpacing(4)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def refresh(
        self,
        trial: Trial | None,
        safety: Safety | None,
        recorder: Recorder | None,
        scene_task: Task | None,
    ) -> None:
        while not self._replies.empty():
            self._take_reply(*self._replies.get())
        if trial:
            self._follow(trial)
            self._recall_scene(trial, recorder)
        self.unsent.chosen = self._page.chosen if isinstance(self._page, ChoosePage) else None
        step = self._step = next_step(trial, safety, recorder, self.unsent)
        key = (step.title, self._assignment_id, [action.command for action in step.side_actions])
        if key != self._step_key:
            self._step_key = key
            self._lock()
        self._title.setText(step.title)
        self._hint.say(step.hint)
        self._warning.say(step.warning)
        self._sides.ask(fewest_sides(trial, step, self.unsent) if trial else 0)
        self._difference.say(self._difference_words(trial, recorder))
        # A silent trial manager hides the page, and keeps what was entered on it.
        if trial:
            self._turn_page(trial, recorder)
            if isinstance(self._page, ChoosePage):
                saved = recorder.saved_scenes if recorder else ()
                found = offers.offers(trial, scene_task, saved, self.unsent.practice)
                self._page.show_offers(found, offers.campaigns_line(trial))
            self._page.refresh(trial)
        self._show_page(trial is not None)
        self._refresh_buttons()
        self._take_decided()

    @property
    def step(self) -> Step:
        return self._step

    def take_key(self, key: str) -> bool:
        """Take a key that pressed no button, and say whether it meant anything."""
        if key not in (NEXT_KEY, MOTION_KEY):
            return self._page.isVisible() and self._page.take_key(key)
        self._settling.note_press()
        try:
            self._page.fields()
        except pages.UnansweredError as error:
            error.field.setFocus()
        except UserError:
            pass  # it is shown above the button
        return True

    def focus_page(self) -> None:
        (self._page if self._page.isVisibleTo(self) else self).setFocus()

    def _follow(self, trial: Trial) -> None:
        unsent = self.unsent
        unsent.operator = unsent.operator or trial.operator_name
        self._sides.follow(trial)
        if trial.assignment_id != self._assignment_id:
            self._assignment_id = trial.assignment_id
            unsent.detour, self._page_key = '', None
            self._forget(*self._kept)
        if trial.assignment_id:
            unsent.practice = trial.task.practice
            # If an "unsafe" is taken back, its side is scored afresh.
            self._forget(*((Page.SCORE, score.side) for score in trial.scores))
            if self._step.page in (Page.CLOCK, Page.EXPLAIN):
                unsent.detour = ''
                # A side that is run again is scored afresh.
                self._forget((Page.SCORE, trial.side))

    def _recall_scene(self, trial: Trial, recorder: Recorder | None) -> None:
        """Name the saved scene for which this trial was drawn, once the recorder knows of it."""
        name = self.unsent.saved_scene
        if name and trial.assignment_id and recorder and not self._awaited:
            self.unsent.saved_scene = ''
            self._send(Action('recall_scene', 'Lay out the saved scene'), {'name': name})

    def _difference_words(self, trial: Trial | None, recorder: Recorder | None) -> str:
        if not (trial and recorder and resets_scene(trial, recorder)) or self.unsent.detour:
            return ''
        shares = status.difference_words(trial.cameras, recorder.scene_difference)
        return f'Difference from {scenes.reference_name(recorder)}: {shares}.' if shares else ''

    def _turn_page(self, trial: Trial, recorder: Recorder | None) -> None:
        key = (self._step.page, self._step.side)
        if key == self._page_key:
            return
        self._show_page(False)
        self._content.removeWidget(self._page)
        if self._page not in self._kept.values():
            self._page.deleteLater()
        self._page_key = key
        self._page = self._kept.get(key) or build_page(
            self._step, trial, recorder, self.unsent, self._console
        )
        if self._step.page in _KEPT:
            self._kept[key] = self._page
        self._page.hide()
        fills = self._step.page in _LISTS
        self._content.insertWidget(self._content.count() - 1, self._page, 1000 if fills else 0)
        self._scroll.verticalScrollBar().setValue(0)

    def _show_page(self, shown: bool) -> None:
        """Show or hide the page. The focus follows, unless another of rqt's plugins has it."""
        if shown == self._page.isVisibleTo(self):
            return
        focus = self.window().focusWidget()
        ours = focus is None or self.isAncestorOf(focus)
        if ours:
            self.setFocus()
        self._page.setVisible(shown)
        if ours:
            self.focus_page()

    def _forget(self, *keys: tuple[Page, str]) -> None:
        for key in keys:
            if (page := self._kept.pop(key, None)) and page is not self._page:
                page.deleteLater()

    def _refresh_buttons(self) -> None:
        step, answer = self._step, ''
        obstacle = step.action.obstacle if step.action else ''
        try:
            if step.action:
                self._page.fields()
                answer = self._page.answer()
        except UserError as error:
            obstacle, self._lacked_answer = obstacle or sentence(str(error)), True
        settled = not (self._awaited or self._settling.active)
        # Whoever has just answered has seen this step, and need not wait.
        free = settled or (self._lacked_answer and not self._awaited)
        self.buttons.show_next(step.action, answer, bool(free and step.action and not obstacle))
        self.buttons.show_side(
            step.side_actions,
            lambda action: not action.obstacle and (settled or action.command not in COMMANDS),
        )
        for action in step.side_actions:
            if action.command == 'reset' and action.obstacle:
                obstacle = f'{obstacle}\nReset must wait. {action.obstacle}'.strip()
        if self._awaited in _PLANNED:
            obstacle = 'Looking for a clear path. Keep clear: the arm moves once one is found.'
        self._obstacle.say(obstacle)

    def _take_decided(self) -> None:
        """Take the step of a page that one key has answered, unless a reply is awaited."""
        action = self._step.action
        if self._page.decided and action and not self._awaited:
            self._page.decided = False
            # A score is its own proof that the operator has seen the step. A Finish is not.
            if self._step.page is Page.SCORE or self.buttons.next.isEnabled():
                self._take(action)
            else:
                self.unsent.success = {}

    def _lock(self) -> None:
        self._settling.restart()
        self._lacked_answer = False
        self.buttons.lock()

    def _take(self, action: Action) -> None:
        try:
            asked = action is self._step.action and action.command not in MOTIONS
            fields = self._page.fields() if asked else {}
        except UserError:
            # The page changed since the last refresh; the next one says what is missing.
            return
        self._refusal.say('')
        if action.command not in COMMANDS:
            self._note_input(action.command, fields)
            return
        if action.command in ('define_task', 'claim_card'):
            chosen = self.unsent.chosen
            self.unsent.saved_scene = chosen.saved_scene if chosen else ''
        self._send(action, fields)

    def _send(self, action: Action, fields: pages.Fields) -> None:
        self._lock()
        self._awaited, self._sent_answers = action.command, bool(fields)
        self._console.command(
            action.command, lambda reply: self._replies.put((action, reply)), **fields
        )

    def _note_input(self, command: str, fields: pages.Fields) -> None:
        unsent = self.unsent
        match command:
            case 'name':
                unsent.operator, unsent.detour = str(fields['operator']), ''
            case 'set_pedal':
                unsent.pedal, unsent.detour = str(fields['key']), ''
            case 'practice':
                unsent.practice = not unsent.practice
            case 'back':
                unsent.detour = ''
            case _:
                unsent.detour = command
                self._forget((Page.TASK, ''))

    def _take_reply(self, action: Action, reply: Any) -> None:
        self._awaited = ''
        self._settling.restart()
        if not reply.success:
            words = status.refusal(action.label, reply.message, had_answers=self._sent_answers)
            self._refusal.say(words)
            self._scroll.verticalScrollBar().setValue(0)
        elif action.command in _END_DETOUR:
            self.unsent.detour = ''
