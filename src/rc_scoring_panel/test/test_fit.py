"""1280x660 is what a 1366x768 screen leaves inside a desktop's bars and rqt's frame."""

import pytest
from qtpy.QtWidgets import QApplication, QPushButton, QScrollArea

from rc_core.cards import load_card, shipped_cards
from rc_msgs.msg import Question, SideScore


def cut_off(panel):
    for _ in range(4):  # the card's height follows the room that the last layout left
        panel.refresh()
        QApplication.processEvents()
    scrolls = [area for area in panel.findChildren(QScrollArea) if area.isVisible()]
    buttons = [button for button in panel.findChildren(QPushButton) if button.isVisible()]
    return [area for area in scrolls if area.verticalScrollBar().maximum()] + [
        button.text()
        for button in buttons
        if button.width() < button.fontMetrics().size(0, button.text()).width()
    ]


@pytest.fixture
def longest(operator, peer):
    if not operator.panel.fontInfo().family():
        pytest.skip('no font is installed, so text has no true size')
    operator.panel.resize(1280, 660)
    peer.trial.cameras = ['front', 'left', 'right']
    return peer.offer(max(shipped_cards(), key=lambda name: len(str(load_card(name))))).card


def test_the_longest_card_fits_at_every_step(operator, peer, longest):
    peer.trial.notice = 'Side A ended: its budget is spent.'
    operator.sees('campaigns', '1 card')
    operator.hit('1')
    assert not cut_off(operator.panel)
    longest.conditions = (list(longest.conditions) * 10)[:10]
    scores = [SideScore(side='A', conditions_met=[False] * 10)]
    for phase, title in (
        ('preparing', 'Set the scene'),
        ('running', 'running'),
        ('scoring', 'Score'),
        ('comparing', 'Check'),
    ):
        peer.enter(phase, card=longest, scores=scores if phase == 'comparing' else ())
        operator.sees('step_title', title)
        assert not cut_off(operator.panel)
        if phase == 'scoring':
            operator.hit(*'1234567890')
            assert not cut_off(operator.panel)
    assert (operator.panel.width(), operator.panel.height()) == (1280, 660)
    operator.panel.resize(1280, 400)
    assert cut_off(operator.panel)


@pytest.mark.parametrize('sides', ['AB', 'ABCDEFGH'])
def test_every_sides_score_and_buttons_fit(operator, peer, longest, sides):
    scores = [SideScore(side=side, progress=1.0) for side in sides]
    peer.trial.can_strike, peer.trial.notice = True, 'The score of side H is saved.'
    peer.trial.question = Question(asked=True, trials=120, remaining=300)
    peer.recorder.assignment_id, peer.recorder.reference = '1', ['first.jpg']
    peer.enter('comparing', side='', sides=sides, scores=scores)
    for rollout, finished in zip(peer.trial.rollouts, peer.trial.finished, strict=True):
        rollout.can_retract = rollout.can_undo_finish = True
        finished.scene_difference = [0.125] * 3
    operator.until(lambda: operator.shows('undo') and operator.shows('save'))
    operator.sees('score_details', '12.5%')
    operator.sees('step_title', 'Which did')
    assert not cut_off(operator.panel)
    operator.panel.resize(900, 900)  # as wide as rqt opens it
    assert not [name for name in cut_off(operator.panel) if 'Ctrl+1' in str(name)]
