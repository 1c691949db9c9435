import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPoint, Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QApplication, QComboBox, QDialog, QLabel, QShortcut, QWidget

from rc_msgs.msg import SafetyState, SideScore
from rc_runtime.console import Console
from rc_runtime.images import to_message
from rc_scoring_panel.model.settling import SETTLE_TIME

LEFT = Qt.MouseButton.LeftButton


def test_stop_acts_on_press_with_every_node_silent(qtbot, operator, peer):
    peer.trial = peer.safety = None
    operator.sees('safety', 'unknown')
    operator.sees('step_title', 'unknown')
    qtbot.mousePress(operator['stop'], LEFT)
    operator.until(lambda: peer.stops)


@pytest.mark.parametrize('place', ['text field', 'shortcut', 'drop-down', 'modal dialog'])
@pytest.mark.parametrize('held', ['NoModifier', 'ShiftModifier'])
def test_escape_stops_whatever_has_the_focus(qtbot, operator, peer, place, held):
    operator.hit('N')
    target = operator['instruction']
    if place == 'shortcut':
        QShortcut(QKeySequence('Esc'), target)
    elif place == 'drop-down':
        box = QComboBox(operator.panel)
        box.addItems(['one', 'two'])
        box.show()
        box.showPopup()
        target = box.view()
    elif place == 'modal dialog':
        target = QDialog(operator.panel)
        target.open()
    qtbot.keyClick(target, Qt.Key.Key_Escape, getattr(Qt.KeyboardModifier, held))
    operator.until(lambda: peer.stops)
    assert QApplication.activePopupWidget() is None


def test_warns_while_armed_without_the_keyboard(monkeypatch, operator, peer):
    peer.safety.mode = 'armed'
    operator.sees('safety', 'Armed: may move at any moment')
    assert not operator.shows('focus_warning')
    # Offscreen, there is no other application to hand the keyboard to.
    monkeypatch.setattr(QApplication, 'focusWindow', lambda: None)
    operator.sees('focus_warning', 'Esc will NOT stop')


def test_reset_and_home_keep_their_own_keys_as_the_next_step(operator, peer):
    peer.enter('preparing')
    peer.safety = SafetyState(mode='stopped', stop_reason='the operator pressed Stop')
    operator.sees('next', 'Reset')
    operator.enter('Ctrl+R')
    peer.safety.mode = 'disarmed'
    operator.sees('next', 'Home the arm')
    operator.enter('Ctrl+H')
    assert peer.commands == ['reset', 'home']


def test_repeated_clicks_never_run_on_into_home(operator, peer):
    peer.enter('preparing')
    peer.safety = SafetyState(mode='stopped', stop_reason='the operator pressed Stop')
    operator.sees('safety_detail', 'The operator pressed Stop.')
    operator.send()
    peer.safety.mode = 'disarmed'
    operator.sees('next', 'Home the arm')
    for _ in range(10):
        operator.pause(SETTLE_TIME * 0.7)
        assert not operator['next'].isEnabled()
        operator.click('next')
    operator.send()
    assert peer.commands == ['reset', 'home']


def test_a_press_held_across_a_change_of_step_is_forgotten(qtbot, operator, peer):
    peer.enter('preparing')
    operator.sees('next', 'The scene is set')
    operator.until(operator.can_press)
    qtbot.mousePress(operator['next'], LEFT)
    peer.enter('ready')
    operator.sees('next', 'Start A')
    operator.until(operator.can_press)
    qtbot.mouseRelease(operator['next'], LEFT)
    assert operator['next'].isEnabled()
    assert peer.commands == []


def test_only_a_fresh_press_of_its_own_key_starts_the_arm(operator, peer):
    def hold():
        control = Qt.KeyboardModifier.ControlModifier
        event = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Return, control, '', True)
        QApplication.sendEvent(QApplication.focusWidget(), event)

    peer.enter('ready')
    peer.safety.at_home = False
    operator.sees('next', 'Home the arm (Ctrl+Enter)')
    operator.enter('Ctrl+Return')
    peer.safety.at_home = True
    operator.sees('next', 'Start A (Ctrl+Enter)')
    for _ in range(5):
        operator.hit('Ctrl+Return')
        operator.pause(SETTLE_TIME * 0.7)
    operator.until(operator.can_press)
    hold()
    for _ in range(3):
        operator.hit('Return', 'Enter', 'Shift+Return', 'Space', 'Tab')
    # A press would have locked the button.
    assert operator['next'].isEnabled()
    operator.enter('Ctrl+Return')
    assert peer.commands == ['home', 'start']


def test_the_key_that_moves_the_arm_takes_no_other_step(operator, peer):
    peer.enter('running')
    operator.sees('next', 'Finish A (Enter)')
    operator.until(operator.can_press)
    operator.hit('Ctrl+Return')
    assert operator['next'].isEnabled()
    operator.enter()
    assert peer.commands == ['finish']


def test_keys_typed_in_another_plugin_are_left_alone(qtbot, operator, peer):
    peer.enter('ready')
    operator.sees('next', 'Start A')
    operator.until(operator.can_press)
    other = QWidget()
    qtbot.addWidget(other)
    qtbot.keyClick(other, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    assert operator['next'].isEnabled()


def test_reset_waits_beside_an_open_question(operator, peer):
    peer.enter('explaining')
    peer.safety.mode = 'stopped'
    operator.sees('step_title', 'Why was A stopped?')
    assert operator.send('reset')[0] == 'reset'


def test_a_stale_or_unreadable_camera_shows_no_old_picture(operator, peer):
    view = operator['camera_front']

    def is_red():
        return view.grab().toImage().pixelColor(view.width() // 2, view.height() // 3).red() == 255

    red = to_message(np.full((30, 41, 3), (255, 0, 0), np.uint8))
    unreadable = to_message(np.zeros((2, 2, 3), np.uint8))
    unreadable.encoding = '16UC1'
    for image, words in ((unreadable, '16UC1'), (None, 'silent')):
        peer.image = red
        operator.until(is_red)
        peer.image = image
        operator.until(lambda words=words: words in view.problem)
        assert not is_red()


@pytest.mark.parametrize('phase', ['idle', 'running', 'scoring'])
def test_long_markup_stays_text_and_leaves_stop_in_place(operator, peer, phase):
    stop = operator['stop']
    place = (stop.mapTo(operator.panel, QPoint()), stop.size())
    text = '<h1>&' + 'W' * 100 + ' wide' * 78
    peer.enter(phase, instruction=text, conditions=[text] * 10)
    peer.recorder.notice = peer.trial.notice = peer.trial.site = text
    peer.safety = SafetyState(mode='stopped', stop_reason=text, blockers=[text] * 8)
    for name in ('notice', 'safety_detail', 'task'):
        operator.sees(name, text)
    QApplication.processEvents()
    labels = operator.panel.findChildren(QLabel)
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    assert not any(widget.toolTip() for widget in operator.panel.findChildren(QWidget))
    assert (stop.mapTo(operator.panel, QPoint()), stop.size()) == place
    assert (operator.panel.width(), operator.panel.height()) == (1280, 680)


@pytest.mark.parametrize('put_away', ['showMinimized', 'hide'])
def test_a_panel_that_is_put_away_sends_no_heartbeat(monkeypatch, operator, put_away):
    beats = []
    monkeypatch.setattr(Console, 'beat', lambda console: beats.append(console))
    operator.panel._beat()
    getattr(operator.panel, put_away)()
    operator.panel._beat()
    assert len(beats) == 1


@pytest.mark.parametrize(('command', 'key'), [('open_gripper', 'Ctrl+G'), ('back_off', 'Ctrl+B')])
def test_a_latched_panel_frees_the_arm(operator, peer, command, key):
    peer.enter('explaining')
    peer.safety = SafetyState(mode='stopped', stop_reason='blocked', can_back_off=True)
    operator.until(lambda: operator.shows(command) and operator.can_press(command))
    operator.hit(key)
    operator.until(lambda: peer.commands == [command])


def test_a_mark_needs_a_choice_and_a_confirmation(operator, peer):
    peer.enter('scoring', side='B', scores=[SideScore(side='A', progress=1.0)])
    operator.press('mark')
    operator.sees('step_title', 'Mark a rollout unsafe?')
    assert not operator.hurries()
    operator.hit('1')
    operator.sees('next', 'Yes, mark it unsafe: Side A')
    assert peer.commands == []
    command, request = operator.enter()
    assert (command, request.rollout_id) == ('mark_unsafe', 'a' * 32)
    operator.sees('step_title', 'Score B')


def test_a_park_without_a_clear_path_says_what_to_do(operator, peer):
    peer.refusal = 'there is no clear path: the elbow would meet the shelf'
    assert operator.send('park')[0] == 'park'
    operator.sees('refusal', 'would meet the shelf.')


def test_a_robot_without_a_guard_is_named_as_such(operator, peer):
    assert not operator.shows('unguarded')
    peer.safety.guarded = False
    operator.sees('unguarded', 'Only joint limits protect this robot')


def test_the_surface_is_typed_in_centimetres_or_taken_from_the_hand(operator, peer):
    peer.safety.surface_height, peer.safety.surface_adjustable = float('nan'), True
    operator.sees('surface_mark', 'not set')
    operator.press('surface')
    operator.write('surface_centimetres', '1.2.3')
    assert not operator.hurries()
    operator.write('surface_centimetres', '-2,5')
    command, request = operator.enter()
    assert (command, request.height, request.from_hand) == ('set_surface', -0.025, False)
    peer.safety.surface_height = -0.025
    operator.sees('surface_mark', '-2.5 cm')
    operator.press('surface')
    operator.hit('H')
    assert operator.enter()[1].from_hand


def test_a_surface_that_was_changed_between_sides_is_put_back(operator, peer):
    peer.trial.surface_height, peer.trial.surface_fixed = 0.12345, True
    peer.enter('preparing', side='B', scores=[SideScore(side='A')])
    operator.sees('next', 'Set it to 12.3 cm')
    assert operator.enter()[1].height == 0.12345


def test_an_error_on_the_ros_thread_is_shown_and_the_panel_still_hears_the_site(operator, peer):
    operator.link.console.command('reset', lambda reply: 1 / 0)
    operator.sees('panel_error', 'ZeroDivisionError')
    peer.safety = SafetyState(mode='armed')
    operator.sees('safety', 'Armed')
