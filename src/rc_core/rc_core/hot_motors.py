"""How a driver says that motors are too hot, and what the robot may still do then."""

from collections.abc import Iterable

_TOO_HOT = 'these motors are too hot, and must cool: '
# A slow move's name starts with its purpose.
OPENING = 'opening-'
# These take the load off a motor.
_RELIEVING = (OPENING, 'parking-', 'backing-off-')


def describe(joints: Iterable[str]) -> str:
    """The driver's problem in words, or nothing if no joint is hot."""
    names = ', '.join(joints)
    return _TOO_HOT + names if names else ''


def is_the_problem(problem: str) -> bool:
    return problem.startswith(_TOO_HOT)


def allow(motion: str) -> bool:
    """Whether the motion of this name may run while a motor is too hot."""
    return motion.startswith(_RELIEVING)
