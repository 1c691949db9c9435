"""The panel at a real site, used by mouse and keyboard alone."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import rclpy
from qtpy.QtCore import QSettings, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QWidget

from harness.lab import COLOSSEUM, POLICIES, Lab, Program
from harness.puppet import UNFOLDED
from rc_core import clock
from rc_scoring_panel.link import NODE_NAME, Link
from rc_scoring_panel.model import pedal
from rc_scoring_panel.qt.panel import Panel

# The trials of a scripted policy, such as a puppet, are never held back.
UNSCRIPTED = """
import sys
from rc_policy_sdk import serve

serve(lambda seen: [seen.robot.home] * 10, name='okapi', embodiment='so101', arena=sys.argv[1])
"""


class Window:
    def __init__(self, qtbot, site):
        self._qtbot, self._site = qtbot, site
        self.keys = []
        self.open()

    def open(self):
        context = self._site.operator.node.context
        self._node = rclpy.create_node(NODE_NAME, namespace=self._site.name, context=context)
        self._link = Link(self._node)
        self._panel = Panel(self._link)
        self._panel.resize(1280, 680)
        self._panel.show()
        self._panel.activateWindow()
        self.until(lambda: self._link.console.ready and self._panel.isActiveWindow())

    def close(self):
        if self._panel.isVisible():
            self._panel.shut_down()
            self._panel.close()
            self._link.close()
            self._node.destroy_node()

    def find(self, name):
        return next((w for w in self._panel.findChildren(QWidget, name) if w.isVisible()), None)

    def text(self, name):
        return widget.text() if (widget := self.find(name)) else ''

    def until(self, condition):
        """Waits in Qt's event loop, which the panel's heartbeat needs."""

        def check():
            shown = ('safety', 'safety_detail', 'step_title', 'notice', 'refusal', 'obstacle')
            shown += ('start_pose_refusal',)
            assert condition(), [self.text(name) for name in shown]

        self._qtbot.waitUntil(check, timeout=60_000)

    def sees(self, name, words):
        self.until(lambda: words in self.text(name))

    def click(self, name):
        self.until(lambda: self.find(name) and self.find(name).isEnabled())
        self._qtbot.mouseClick(self.find(name), Qt.MouseButton.LeftButton)
        self._panel.refresh()

    def write(self, name, text):
        self.until(lambda: self.find(name))
        field = self.find(name)
        self._qtbot.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        self._qtbot.keyClick(field, Qt.Key.Key_Delete)
        self._qtbot.keyClicks(field, text)

    def hit(self, *keys):
        for key in keys:
            QTest.keySequence(self._panel.windowHandle(), QKeySequence(key))
            self.keys.append(key)

    def answer(self, label, key):
        """Press the key once, when the large button has this label and is free."""
        self.until(lambda: label in self.text('next') and self.find('next').isEnabled())
        self.hit(key)

    def let_pass(self, seconds):
        end = clock.now() + seconds
        self.until(lambda: clock.now() >= end)

    def take(self, label):
        self.sees('next', label)
        self.click('next')

    def write_task(self, instruction):
        self.until(lambda: self.find('operator_name') or self.find('new'))
        if not self.trial(lambda _: True).operator_name:
            self.write('operator_name', 'Robin')
            self.hit('Return')
        self.click('new')
        self.write('instruction', instruction)
        self.click('difficulty_6')

    def get_a_pair(self):
        self.write_task('swing')
        self.take('Get a')
        return self.trial(lambda trial: trial.assignment_id).assignment_id

    def start(self, side):
        """Do whatever the panel asks for, until the arm has swung well away from home."""
        while True:
            self.until(lambda: self.find('next').isEnabled())
            label = self.text('next')
            self.click('next')
            self.until(lambda label=label: self.text('next') != label)
            if label.startswith(f'Start {side}'):
                break
        self.sees('safety', 'Armed: may move at any moment')
        self.trial(lambda trial: trial.steps > 10)

    def trial(self, condition):
        console = self._site.operator.console
        self.until(lambda: (trial := console.trial.get()) and condition(trial))
        return console.trial.get()


@pytest.fixture
def window(qtbot, site, tmp_path):
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
    site.operator.present = False
    window = Window(qtbot, site)
    yield window
    window.close()


def test_a_minute_long_task_from_a_folded_pose_with_one_camera_called_top(qtbot, lab, own_site):
    joints = ('shoulder_pan', 'shoulder_lift', 'elbow_flex', 'wrist_flex', 'wrist_roll', 'gripper')
    folded = dict(zip(joints, (0.0, -1.815, 1.693, 1.222, 0.0, 0.0), strict=True))
    site = own_site(cameras=['top'], home=folded)
    operator = site.operator
    with closing(Window(qtbot, site)) as window:
        window.write_task('unfold')
        window.until(lambda: window.find('camera_top').picture)
        window.write('timeout', '60')
        # The monitor gives no pose until it has heard from every part of the site.
        window.until(lambda: (safety := operator.console.safety.get()) and not safety.blockers)
        window.click('pose_from_arm')
        window.sees('start_pose', 'home: {shoulder_pan: 0.0, shoulder_lift: -0.')
        window.write('start_pose', 'shoulder_lift: 1.2, elbow_flex: 0')
        window.take('Get a')
        window.sees('notice', 'Nothing was drawn: in the start pose, the jaw touches the surface')
        window.write('start_pose', 'shoulder_pan: 0.3')
        window.take('Get a')
        window.sees('step_title', 'Home the arm')
    start, pair = folded | {'shoulder_pan': 0.3}, operator.trial().assignment_id
    assert 'Home the arm first' in operator.ask('confirm_scene').message
    operator.run_side(0.5)
    assert operator.held_pose() == pytest.approx(UNFOLDED, abs=0.05)

    # Side B starts from the task's pose, and not the site's, though both its keepers have died.
    site.node('safety_monitor').kill()
    site.node('trial_manager').kill()
    operator.trial(lambda state: 'restored' in state.notice)
    operator.safety(lambda state: 'restarted' in state.stop_reason and state.home[0] == 0.3)
    operator.run_side(0.5)
    operator.submit('tie')

    for policy in POLICIES:
        told = json.loads((lab.folder / f'told_{policy}.json').read_text())
        assert np.abs(np.subtract(told.pop('positions'), told['home'])).max() < 0.1
        assert told == {'home': list(start.values()), 'cameras': ['top'], 'max_steps': 1800}
    query = 'select timeout, home, cameras from assignments where id = ?'
    ((timeout, home, cameras),) = lab.query(query, pair)
    assert (timeout, json.loads(home), json.loads(cameras)) == (60, start, ['top'])
    assert lab.endings(pair) == [('A', 'done'), ('B', 'done')]


def test_a_pair_with_a_stop_and_a_reopening_and_its_scene_again_in_five_keys_a_rollout(lab, window):
    pair = window.get_a_pair()
    window.until(lambda: window.find('camera_front').picture and window.find('simulated_mark'))
    window.start('A')
    window.sees('time_left', 'left')
    window.take('Finish A')
    window.sees('step_title', 'Score A')
    window.write('progress', '60')
    window.take('Save: 60%, no success')

    window.start('B')
    window.hit('Esc')
    window.sees('safety_detail', 'The operator pressed Stop')
    window.sees('step_title', 'Why was B stopped?')

    window.close()
    window.open()
    window.sees('step_title', 'Why was B stopped?')
    window.sees('safety', 'Stopped')
    window.sees('task', 'swing')
    window.click('cause_outside')
    window.take('Record the cause')
    window.take('Reset')
    window.sees('safety', 'Disarmed')
    window.sees('difference', 'front')

    window.start('B')
    window.take('Finish B')
    window.sees('step_title', 'Score B')
    window.hit('1', '0', '0', 'Y', 'Return')
    window.sees('score_details', "At B's start")
    window.until(lambda: window.find('replay_a').picture and window.find('replay_b').picture)
    assert not window.find('prefer_b')
    window.hit('Ctrl+1', '1', '0', '0', 'Y', 'Return')
    window.sees('scores', 'A: 100%')
    window.click('save')
    window.write('scene_name', 'Swing / 1')
    window.take('Save the scene')
    window.sees('scene_line', 'Swing / 1')
    window.click('prefer_b')
    window.write('feedback', 'B went <all> the way')
    window.take('Submit: B did better')
    window.click('change_preference')
    window.hit('T')
    window.take('Change it: a tie')
    window.sees('site', 'Robin')
    window.until(lambda: lab.outcome(pair))

    assert lab.endings(pair) == [('A', 'finished'), ('B', 'outside_stop'), ('B', 'finished')]
    sql = 'select side, progress, success from scores where assignment_id = ? order by rowid'
    assert lab.query(sql, pair) == [('A', 0.6, 0), ('B', 1.0, 1), ('A', 1.0, 1)]
    sql = 'select outcome, preference, feedback from closures where assignment_id = ?'
    assert lab.query(sql, pair) == [('complete', 'B', 'B went <all> the way')]
    window.until(
        lambda: lab.query('select preference from states where id = ?', pair) == [('tie',)]
    )

    # The saved scene is laid out again. Each key from here on is counted.
    window.sees('step_title', 'Choose the task')
    window.hit('Ctrl+F', 'F9', 'Return')
    window.sees('pedal_mark', 'F9')
    offers = window.find('offers')
    assert 'Swing / 1' in offers.item(offers.count() - 1).text()
    window.keys = []
    window.hit(str(offers.count()))
    window.answer('Get a', 'Return')
    spent = [len(window.keys)]
    for side, start, ending in (('A', 'F9', ['F9', 'Y']), ('B', 'Ctrl+Return', ['N'])):
        window.sees('step_title', f'for {side}')
        window.until(window.find('next').isEnabled)
        if 'Home' in window.text('next'):  # a swing may end at the start pose
            window.hit('Ctrl+Return')
        window.sees('difference', 'the saved scene' if side == 'A' else "A's first frame")
        window.answer('The scene is set', 'Return')
        window.answer(f'Start {side}', start)
        window.let_pass(pedal.SHORTEST_ROLLOUT if start == 'F9' else 0)
        window.answer(f'Finish {side}', ending[0])
        if ending[1:]:
            window.sees('step_title', f'Score {side}')
            window.hit(*ending[1:])
        spent.append(len(window.keys) - sum(spent))
    again = window.trial(lambda _: True).assignment_id
    window.answer('Submit', 'Return')
    window.until(lambda: lab.outcome(again))
    assert lab.scores(again) == [('A', 1.0, 1), ('B', 0.0, 0)]
    assert all(keys <= most for keys, most in zip(spent, (2, 5, 4), strict=True)), window.keys
    assert len(window.keys) == sum(spent) + 1

    window.until(lambda: window.find('offers'))
    window.click('strike')
    window.write('strike_reason', 'The cube was missing')
    window.take('Yes, strike the last scene')
    window.until(lambda: lab.query('select state from states where id = ?', again) == [('void',)])


def test_slips_are_put_right_and_a_side_is_marked_unsafe_and_the_arm_is_parked_without_a_stop(
    lab, window
):
    pair = window.get_a_pair()
    window.start('A')
    window.take('Finish A')
    window.click('undo')
    window.hit('1')
    window.take('Yes, run it again')
    window.start('A')
    window.take('Finish A')
    window.sees('step_title', 'Score A')
    window.click('mark')
    window.hit('2')
    window.take('Yes, mark it unsafe: A, run 2')
    window.click('retract')
    window.hit('1')
    window.take('Yes, it was safe')
    window.sees('step_title', 'Score A')
    window.click('mark')
    window.sees('step_title', 'Mark a rollout unsafe?')
    window.hit('2')
    window.take('Yes, mark it unsafe: A, run 2')
    window.sees('notice', 'Side A is marked unsafe')
    for button, banner in (('open_gripper', 'Opening'), ('park', 'Parking')):
        window.click(button)
        window.sees('safety', banner)
        window.sees('safety', 'Disarmed')
    window.click('drop')
    window.click('drop_abandon')
    window.write('drop_reason', 'The day is over')
    window.take('Yes, drop this pair')
    window.until(lambda: lab.outcome(pair))
    assert lab.endings(pair) == [('A', 'finished')] * 2
    assert lab.query('select side from counted_attempts where ending = ?', 'unsafe_motion') == [
        ('A',)
    ]
    assert lab.scores(pair) == [('A', 0.0, 0)] * 2  # one for each mark


def test_closing_the_panel_in_mid_rollout_stops_the_arm(lab, site, window):
    pair = window.get_a_pair()
    window.start('A')
    window.close()
    site.operator.safety(lambda state: state.mode == 'stopped')
    site.operator.held_pose()

    window.open()
    window.sees('safety_detail', 'panel')
    window.sees('next', 'Reset')
    window.click('drop')
    window.click('drop_lost')
    window.write('drop_reason', 'The cube fell')
    window.take('Yes, drop this pair')
    window.until(lambda: lab.outcome(pair))
    assert lab.endings(pair) == [('A', 'site_fault')]
    assert lab.outcome(pair) == [('void', '')]


def test_a_question_is_run_to_its_end_and_is_answered_once_the_shift_is_over(qtbot, tmp_path):
    def colosseum(*words):
        return subprocess.check_output([*COLOSSEUM, *map(str, words)], text=True)

    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
    tasks = tmp_path / 'tasks.txt'
    tasks.write_text('hold still\n')
    with closing(Lab(tmp_path, pages='off')) as lab:
        server = Program([sys.executable, '-c', UNSCRIPTED, lab.address], tmp_path / 'okapi')
        lab.policies = {'okapi': server}
        site = lab.add_site()
        for program in (lab.arena, server, site.program):
            program.start()
        site.operator.trial(lambda state: state.arena_online)
        with closing(Window(qtbot, site)) as window:
            window.until(lambda: lab.query('select 1 from policies'))
            question = 'okapi', '--threshold', 0.05, '--tasks', tasks, '--ledger', lab.ledger
            colosseum('question', 'ask', *question)
            window.write('operator_name', 'Robin')
            window.answer('Continue', 'Return')
            done = 0
            while not window.find('answered'):
                window.sees('task', 'hold still')
                window.answer('Get a trial', 'Return')
                window.start('the trial')
                window.answer('Finish', 'Y')
                window.answer('Submit', 'Return')
                done += 1
                counted = f'. {done} trial'
                window.until(lambda c=counted: c in window.text('goal') or window.find('answered'))
            window.sees('answered', 'End your shift')
            assert 'held back' in colosseum('question', 'answer', lab.ledger)
            window.hit('Ctrl+E', 'E')
            window.answer('Name them', 'Return')
            window.sees('answered', 'To read the answer')
        assert lab.query('select cause, trials from shift_endings') == [('ended', done)]
        answer = json.loads(colosseum('question', 'answer', lab.ledger, '--json'))
        assert (answer['stop'], answer['held']) == (True, 0)
