"""Describes what keeps a robot from moving: a sentence for people, and a kind for programs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rc_core.errors import UserError
from rc_core.states import Word


class ProblemKind(Word):
    """Sorts problems by what can be done about them, as rc_msgs/ProblemKind does."""

    HOT_MOTOR = 'hot_motor'
    DOUBTED_READING = 'doubted_reading'
    SILENT_NODE = 'silent_node'
    SILENT_PANEL = 'silent_panel'
    SILENT_DEVICE = 'silent_device'
    FROZEN_CAMERA = 'frozen_camera'
    SECOND_PUBLISHER = 'second_publisher'
    OTHER = 'other'

    @classmethod
    def _missing_(cls, value: object) -> 'ProblemKind':
        """Take an unknown kind for the one that allows no motion and has no advice."""
        return cls.OTHER


@dataclass(frozen=True)
class Problem:
    """Holds one problem. Its text starts in lower case and has no full stop."""

    text: str
    kind: ProblemKind = ProblemKind.OTHER


ADVICE = {
    ProblemKind.SILENT_NODE: (
        "It restarts by itself: try again shortly. If this lasts, read the site's terminal."
    ),
    ProblemKind.SILENT_PANEL: "Keep the panel's window open and in view.",
    ProblemKind.SILENT_DEVICE: "Check its cable and its power, and read the site's terminal.",
    ProblemKind.FROZEN_CAMERA: 'Unplug that camera, and plug it in again.',
    ProblemKind.SECOND_PUBLISHER: 'Close the other program that publishes there.',
}


def from_message(texts: Iterable[str], kinds: Iterable[str]) -> list[Problem]:
    """Pair a message's sentences with its kinds. A sentence that has no kind is still a problem."""
    remaining = iter(kinds)
    return [Problem(text, ProblemKind(next(remaining, ''))) for text in texts]


def not_running(node: str) -> Problem:
    return Problem(f'the {node} is not running', ProblemKind.SILENT_NODE)


def listed(problems: Iterable[Problem]) -> str:
    return '; '.join(problem.text for problem in problems)


def with_advice(problems: Sequence[Problem], otherwise: str = '') -> str:
    """List the problems, and say what to do about the first for which there is advice."""
    advice = [ADVICE[problem.kind] for problem in problems if problem.kind in ADVICE]
    what_to_do = advice[0] if advice else otherwise
    return f'{listed(problems)}. {what_to_do}' if what_to_do else listed(problems)


class BlockedError(UserError):
    """Refuses a command until these problems are put right."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(with_advice(problems))


class StoppedError(UserError):
    """Refuses a command while a stop is latched."""

    def __init__(self, reason: str) -> None:
        super().__init__(f'stopped until a reset: {reason}. Deal with that, then press Reset.')


class NotAtHomeError(UserError):
    """Refuses a rollout that would not begin at the start pose."""

    def __init__(self) -> None:
        super().__init__('the arm is not at the start pose. Home the arm first.')
