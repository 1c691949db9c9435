"""A panel on real ROS, facing a node that says what a test tells it to and notes what it hears."""

import threading
import uuid
from contextlib import closing
from copy import copy
from functools import partial

import pytest
import rclpy
from qtpy.QtCore import QSettings, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Empty

from rc_core.cards import load_card
from rc_core.errors import UserError
from rc_msgs.msg import (
    Card,
    CardRequest,
    EndedRollout,
    FinishedSide,
    PairRequest,
    RecorderState,
    SafetyState,
    SceneState,
    Task,
    TrialState,
)
from rc_runtime import qos, topics
from rc_runtime.console import COMMANDS
from rc_runtime.scheduling import every
from rc_runtime.services import serve
from rc_scoring_panel.link import Link
from rc_scoring_panel.model.settling import SETTLE_TIME
from rc_scoring_panel.qt.panel import Panel

PATIENCE_MS = 20_000


class Peer:
    """Repeats `trial`, `safety`, `recorder`, `scene` and `image`; one that is None falls silent."""

    def __init__(self, node):
        self.namespace = node.get_namespace()
        self.trial = TrialState(
            phase='idle',
            site='bench',
            embodiment='so101',
            cameras=['front'],
            control_rate=30.0,
            arena_online=True,
            request=PairRequest(pairs=1),
            operator_name='Robin',
        )
        self.safety = SafetyState(mode='disarmed', at_home=True, guarded=True)
        self.recorder = RecorderState()
        self.scene = self.image = None
        self.refusal = ''
        self.requests, self.stops, self.beats = [], [], []
        self._publishers = {
            'trial': node.create_publisher(TrialState, topics.TRIAL_STATE, qos.STATE),
            'safety': node.create_publisher(SafetyState, topics.SAFETY_STATE, qos.STATE),
            'recorder': node.create_publisher(RecorderState, topics.RECORDER_STATE, qos.STATE),
            'scene': node.create_publisher(SceneState, topics.SCENE_STATE, qos.STATE),
            'image': node.create_publisher(Image, topics.camera('front'), qos.SENSOR),
        }
        node.create_subscription(Empty, topics.STOP, self.stops.append, qos.EVENT)
        node.create_subscription(Empty, topics.PANEL_HEARTBEAT, self.beats.append, qos.COMMAND)
        for command, (server, kind) in COMMANDS.items():
            serve(node, kind, f'{server}/{command}', partial(self._handle, command))
        every(node, 0.05, self._publish)

    @property
    def commands(self):
        return [command for command, _ in self.requests]

    def enter(self, phase, side='A', pair='1', verdict='scored', scores=(), sides='', **task):
        trial = copy(self.trial)  # so that no state is published half changed
        if card := task.get('card'):
            task.update(instruction=card.instruction, conditions=card.conditions, difficulty=0)
        trial.task = Task(
            **{'instruction': 'Stack the cups', 'difficulty': 4, 'timeout_steps': 300, **task}
        )
        ran = [score.side for score in scores] + ([side] if phase == 'scoring' else [])
        trial.finished = [
            FinishedSide(side=each, rollout_id=each.lower() * 32, verdict=verdict) for each in ran
        ]
        trial.rollouts = [
            EndedRollout(
                rollout_id=each.rollout_id,
                side=each.side,
                description='its budget is spent',
                can_mark=True,
            )
            for each in trial.finished
        ]
        trial.sides = list(sides or ('A' if card else 'AB'))
        trial.scores, trial.rollout_id = list(scores), side.lower() * 32
        trial.preferences = [*trial.sides, 'tie'] if phase == 'comparing' and not card else []
        trial.assignment_id, trial.side, trial.phase = pair, side, phase
        self.trial = trial

    def offer(self, name, left=12, waiting=''):
        """Put a shipped card on offer."""
        card = load_card(name)
        request = CardRequest(campaign='spring', trials=50, left=left, waiting=waiting)
        request.version, request.card = card.version, Card(**card.model_dump(mode='json'))
        self.trial.cards = [*self.trial.cards, request]
        return request

    def _handle(self, command, request):
        self.requests.append((command, request))
        if self.refusal:
            raise UserError(self.refusal)

    def _publish(self):
        for name, publisher in self._publishers.items():
            if (message := getattr(self, name)) is not None:
                publisher.publish(message)


class Operator:
    """Uses the panel by mouse and keyboard. Settling runs on a clock that only `pause` moves."""

    def __init__(self, qtbot, link, peer):
        self._qtbot, self._peer, self.link = qtbot, peer, link
        self._time = 0.0
        self.panel = Panel(link, lambda: self._time)
        qtbot.addWidget(self.panel)
        self.panel.resize(1280, 680)
        self.panel.show()
        self.panel.activateWindow()
        self.until(lambda: link.console.ready and peer.beats and self.panel.isActiveWindow())
        self.sees('step_title', 'Choose the task')
        self.until(link.console.recorder.get)
        self.sees('safety', 'Disarmed')

    def __getitem__(self, name):
        (widget,) = [w for w in self.panel.findChildren(QWidget, name) if w.isVisible()]
        return widget

    def shows(self, name):
        return any(widget.isVisible() for widget in self.panel.findChildren(QWidget, name))

    def until(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def sees(self, name, words):
        self.until(lambda: self.shows(name) and words in self[name].text())

    def pause(self, seconds=SETTLE_TIME):
        self._time += seconds
        self.panel.refresh()

    def can_press(self, name='next'):
        self.pause()
        return self[name].isEnabled()

    def click(self, name):
        self._qtbot.mouseClick(self[name], Qt.MouseButton.LeftButton)
        self.panel.refresh()

    def hit(self, *keys):
        """Keys go to the window, which gives them to whatever has the focus."""
        for key in keys:
            QTest.keySequence(self.panel.windowHandle(), QKeySequence(key))

    def type(self, text):
        for character in text:
            self._qtbot.keyClick(QApplication.focusWidget(), character)

    def write(self, name, text):
        self[name].setFocus()
        self.hit('Ctrl+A', 'Del')
        for index, line in enumerate(text.split('\n')):
            if index:
                self.hit('Return')
            self.type(line)
        self.panel.refresh()

    def enter(self, key='Return'):
        """Take the next step by its key, and return the command and request that it sent."""
        sent = len(self._peer.requests)
        self.until(self.can_press)
        self.hit(key)
        self.until(lambda: len(self._peer.requests) > sent)
        return self._peer.requests[-1]

    def hurries(self):
        """Press Enter with nothing more answered, and say whether that took the step."""
        enabled = self.can_press()
        self.hit('Return')
        return enabled

    def press(self, name='next'):
        self.until(lambda: self.shows(name) and self.can_press(name))
        self.click(name)

    def send(self, name='next'):
        """Press a button, and return the command and request that it sent."""
        sent = len(self._peer.requests)
        self.press(name)
        self.until(lambda: len(self._peer.requests) > sent)
        return self._peer.requests[-1]


@pytest.fixture
def ros_context():
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    yield context
    context.try_shutdown()


@pytest.fixture
def peer(ros_context):
    node = rclpy.create_node('peer', namespace=f'panel_{uuid.uuid4().hex}', context=ros_context)
    peer = Peer(node)
    executor = SingleThreadedExecutor(context=ros_context)
    executor.add_node(node)
    done = threading.Event()

    def spin():
        while not done.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin)
    thread.start()
    yield peer
    done.set()
    thread.join()
    executor.shutdown()
    node.destroy_node()


@pytest.fixture
def operator(qtbot, ros_context, peer, tmp_path):
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
    node = rclpy.create_node('scoring_panel', namespace=peer.namespace, context=ros_context)
    with closing(Link(node)) as link:
        operator = Operator(qtbot, link, peer)
        yield operator
        operator.panel.shut_down()
    node.destroy_node()
