"""The logic behind the nodes cannot import rc_msgs, so its words are held to the messages here."""

import pytest

from rc_core.problems import Problem, ProblemKind, from_message
from rc_core.states import Cause, Mode, Phase, SlowMove
from rc_msgs import msg

pytestmark = pytest.mark.quick


def constants(message):
    names = [name for name in dir(message) if name.isupper() and not name.startswith('_')]
    return {name: value for name in names if isinstance(value := getattr(message, name), str)}


@pytest.mark.parametrize(
    ('words', 'message', 'others'),
    [
        (Phase, msg.TrialState, ()),
        (Mode, msg.SafetyState, ()),
        (Cause, msg.RolloutReport, ()),
        (ProblemKind, msg.ProblemKind, ()),
        (SlowMove, msg.ActionChunk, ('POSITION', 'STEP', 'HOLD')),
    ],
)
def test_the_words_are_the_messages_constants(words, message, others):
    published = {name: value for name, value in constants(message).items() if name not in others}
    assert {word.name: f'{word}' for word in words} == published


def test_a_blocker_of_an_unknown_kind_or_of_none_still_blocks():
    assert from_message(['one', 'two'], ['newer']) == [Problem('one'), Problem('two')]
