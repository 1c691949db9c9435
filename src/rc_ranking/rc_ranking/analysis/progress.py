"""Defines how a long analysis tells its caller how far it has come."""

from collections.abc import Callable

Say = Callable[[str], None]
"""Takes a few words on the step that is about to start."""


def say_nothing(_step: str) -> None:
    """Stand in for a caller that does not ask."""
