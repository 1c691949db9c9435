"""Says that motors are too hot, and decides what the robot may still do then."""

from collections.abc import Sequence

from rc_core.problems import Problem, ProblemKind
from rc_core.states import SlowMove

# These take the load off a motor.
_RELIEVING = (SlowMove.OPENING, SlowMove.PARKING, SlowMove.BACKING_OFF)


def problem(joints: Sequence[str]) -> Problem:
    text = f'these motors are too hot, and must cool: {", ".join(joints)}'
    return Problem(text, ProblemKind.HOT_MOTOR)


def allow(move: SlowMove | None) -> bool:
    """Say whether this move may run while a motor is too hot. None stands for a rollout."""
    return move in _RELIEVING
