"""Describes one control step of a recorded rollout."""

from collections.abc import Sequence
from typing import NamedTuple


class Step(NamedTuple):
    """Holds one step. Its fields are those of `Steps`, which has a row for each."""

    number: int
    time: int
    waited: float
    measured: Sequence[float]
    asked: Sequence[float]
    sent: Sequence[float]
    relative: bool
    clamped: bool
    clamps: tuple[str, ...]


class StepList(NamedTuple):
    """Holds a rollout's steps, with what they share."""

    joint_names: Sequence[str] = ()
    control_rate: float = 0.0
    steps: Sequence[Step] = ()
    ran: int = 0  # how many there were, as far as the recording tells
