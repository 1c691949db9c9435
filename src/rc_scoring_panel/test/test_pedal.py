"""A foot pedal that sends B, as the commonest does out of its box."""

import pytest
from qtpy.QtCore import QEvent, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QApplication

from rc_msgs.msg import SideScore
from rc_scoring_panel.model.pedal import LATE_PRESS, Pedal
from rc_scoring_panel.qt.panel import Panel

pytestmark = pytest.mark.quick


def taken(*events):
    """Play (seconds, what) in order, and return the times of the presses that took a step."""
    now, times = 0.0, []
    pedal = Pedal(lambda: now)
    for now, what in events:
        if what == 'press':
            times += [now] if pedal.press() else []
        elif what == 'release':
            pedal.note_movement()
        else:
            pedal.follow(what)
    return times


def presses(*times):
    return [(at, 'press') for at in times]


@pytest.mark.parametrize(
    'extra',
    [
        presses(5.01, 5.02),  # a bounce
        presses(5.4, 5.9, 6.4),  # double presses
        presses(*(5.66 + repeat / 25 for repeat in range(200))),  # repeats that are not marked so
        [(9, 'release'), (9.01, 'press')],  # a bounce as the foot is lifted
    ],
)
def test_one_press_starts_and_only_a_later_one_finishes(extra):
    assert taken((0, 'start'), (5, 'press'), (5, 'finish'), *extra, (20, 'press')) == [5, 20]


def test_a_foot_that_was_tapping_or_resting_does_not_start_the_arm():
    assert taken((0, ''), *presses(1, 1.8), (2, 'start'), *presses(2.6, 3.4, 4.2, 5.3)) == [5.3]


def test_a_press_that_was_meant_to_finish_never_starts_the_next_rollout():
    assert taken((0, 'finish'), (30, 'start'), *presses(30.1, 31.5, 33.1)) == [33.1]


@pytest.mark.parametrize('command', ['', 'home', 'confirm_scene', 'score', 'submit', 'reset'])
def test_it_takes_no_other_step(command):
    assert taken((0, command), (5, 'press')) == []


@pytest.fixture
def pedal(operator):
    operator.hit('Ctrl+F', 'Y')
    operator.sees('obstacle', 'The panel needs Y')
    operator.hit('B')
    operator.sees('next', 'the pedal sends B')
    operator.hit('Return')
    operator.sees('pedal_mark', 'B')


def test_the_pedal_starts_and_finishes_and_stop_stays_stop(operator, peer, pedal):
    peer.enter('ready')
    operator.sees('next', 'Start A')
    operator.hit('B')  # it had not seen the step
    operator.hit('Ctrl+D', 'L')
    operator.pause(2)
    operator.hit('B')
    assert operator['drop_reason'].toPlainText() == 'b'
    operator.hit('Alt+Left')
    operator.pause(0.8)
    operator.hit('B')  # it was being typed a moment ago
    operator.pause(2)
    repeat = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_B, Qt.KeyboardModifier.NoModifier, '', True)
    QApplication.sendEvent(QApplication.focusWidget(), repeat)
    assert operator['next'].isEnabled()
    operator.pause(2)
    assert operator.enter('B')[0] == 'start'

    peer.enter('running')
    operator.sees('next', 'Finish A')
    operator.pause(2)
    assert operator.enter('B')[0] == 'finish'
    assert not peer.stops
    operator.hit('B', 'Esc')
    operator.until(lambda: peer.stops)

    peer.enter('comparing', side='', scores=[SideScore(side=side) for side in 'AB'])
    operator.sees('step_title', 'Which did better?')
    operator.hit('B')
    assert not operator['prefer_b'].isChecked()
    operator.pause(LATE_PRESS)
    operator.hit('B')
    assert operator['prefer_b'].isChecked()
    assert peer.commands == ['start', 'finish']


def test_the_pedal_is_remembered_until_it_is_switched_off(qtbot, operator, peer, pedal):
    def remembered():
        qtbot.addWidget(panel := Panel(operator.link))
        panel.shut_down()
        return panel.findChild(type(operator['site']), 'pedal_mark').text()

    assert remembered() == 'Pedal: B'
    operator.hit('Ctrl+F', 'Del', 'Return')
    assert not remembered()
    peer.enter('ready')
    operator.sees('next', 'Start A')
    operator.pause(2)
    operator.hit('B')
    assert operator['next'].isEnabled()
