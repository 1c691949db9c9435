"""The parts of the site's messages that the panel's decisions read, typed without ROS."""

from collections.abc import Sequence
from typing import Protocol


class Task(Protocol):
    instruction: str
    difficulty: int
    conditions: Sequence[str]
    timeout_steps: int
    practice: bool


class SideScore(Protocol):
    side: str
    progress: float
    success: bool


class FinishedSide(Protocol):
    side: str
    verdict: str


class PairRequest(Protocol):
    pairs: int


class Trial(Protocol):
    phase: str
    notice: str
    assignment_id: str
    task: Task
    side: str
    steps: int
    seconds_left: float
    finished: Sequence[FinishedSide]
    scores: Sequence[SideScore]
    site: str
    embodiment: str
    cameras: Sequence[str]
    control_rate: float
    simulated: bool
    arena_online: bool
    request: PairRequest
    uploads_waiting: int
    trials_completed: int


class Safety(Protocol):
    mode: str
    stop_reason: str
    blockers: Sequence[str]
    at_home: bool
    can_back_off: bool
