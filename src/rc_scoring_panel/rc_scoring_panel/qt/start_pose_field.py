"""Asks for a task's start pose, which can be typed or taken from the arm."""

from collections.abc import Sequence
from queue import SimpleQueue
from typing import Any

from qtpy.QtWidgets import QLineEdit, QWidget

from rc_core.errors import UserError
from rc_core.start_pose import as_config, read_pose
from rc_runtime.console import Console
from rc_scoring_panel.model.states import JointPosition
from rc_scoring_panel.model.status import Tone, sentence
from rc_scoring_panel.qt.pages import UnansweredError
from rc_scoring_panel.qt.widgets import Button, Callout, column, row


class StartPoseField(QWidget):
    """Shows a pose as the line that a site's config takes, so that it can be copied there."""

    def __init__(self, console: Console, pose: Sequence[JointPosition]) -> None:
        super().__init__()
        self._console = console
        self._replies: SimpleQueue[Any] = SimpleQueue()  # from the ROS thread
        self._line = QLineEdit()
        self._line.setObjectName('start_pose')
        self._line.setPlaceholderText("The site's own")
        self._refusal = Callout('start_pose_refusal', Tone.STOPPED)
        self._refusal.hide()
        self._line.textEdited.connect(self._refusal.hide)
        take = Button('pose_from_arm', 'From the arm', 'Ctrl+F')
        take.clicked.connect(self._ask)
        line = QWidget()
        row(line, self._line, take).setStretch(0, 1)
        column(self, line, self._refusal)
        self._show(pose)

    def pose(self) -> dict[str, float]:
        try:
            return read_pose(self._line.text())
        except UserError as error:
            words = f'{error}. Write the start pose as in "elbow_flex: 1.2, gripper: 0"'
            raise UnansweredError(words, self._line) from None

    def refresh(self) -> None:
        while not self._replies.empty():
            reply = self._replies.get()
            self._refusal.say('' if reply.success else sentence(reply.message))
            if reply.success:
                self._show(reply.home)

    def _ask(self) -> None:
        self._console.command('check_home', self._replies.put, from_arm=True)

    def _show(self, pose: Sequence[JointPosition]) -> None:
        by_name = {joint.name: joint.position for joint in pose}
        self._line.setText(as_config(by_name) if pose else '')
        self._line.setCursorPosition(0)
