"""Loads the next side's policy while the operator homes the arm, scores and resets the scene."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from rc_core.records import MAX_RERUNS, Assignment, Side

SILENCE_TIMEOUT = 3.0
# From the end of loading, and short of the ten minutes for which the relay keeps a policy waiting.
START_TIMEOUT = 540.0
# So that an operator who confirms the scene has at least a minute left to press Start.
PRELOAD_TIMEOUT = START_TIMEOUT - 60.0


class Bridge(Protocol):
    """Stands for the policy bridge, which holds one policy at a time."""

    def load(self, rollout_id: str, ticket: str) -> None: ...

    def unload(self) -> None: ...


@dataclass
class Load:
    """Holds what is known of a policy that the bridge was asked to load."""

    rollout_id: str
    heard_at: float
    loaded_at: float | None = None
    unconfirmed: bool = False  # it was begun ahead, and has not been heard of since it was taken

    def hear(self, now: float, loaded: bool) -> None:
        self.heard_at, self.unconfirmed = now, False
        if loaded and self.loaded_at is None:
            self.loaded_at = now

    def is_silent(self, now: float) -> bool:
        return now - self.heard_at > SILENCE_TIMEOUT

    def has_waited(self, seconds: float, now: float) -> bool:
        return self.loaded_at is not None and now - self.loaded_at > seconds


class Preloader:
    """Loads a policy ahead of its scene, once for each rollout that is due.

    Nothing of this is shown or recorded. A load that fails is forgotten, and is made again when the
    scene is confirmed. Only that one can cost an attempt.
    """

    def __init__(self, bridge: Bridge, now: Callable[[], float]) -> None:
        self._bridge = bridge
        self._now = now
        self._held: Load | None = None
        self._turn: tuple[str, int] | None = None  # for which a load was last made
        self._timed_out = False

    def follow(self, assignment: Assignment | None, *, may_load: bool) -> None:
        """Hold the policy that runs next, and no other. Call it only between rollouts."""
        turn = _next_turn(assignment) if assignment else None
        if turn != self._turn:
            self.let_go()
            self._turn = None
            if turn and may_load:
                self._held = self._load(turn)
        elif held := self._held:
            self._timed_out = held.has_waited(PRELOAD_TIMEOUT, self._now())
            if self._timed_out or held.is_silent(self._now()):
                self.let_go()

    def take(self, assignment: Assignment, side: Side) -> Load:
        """Hand over the load of this side's policy, and begin it now if there is none."""
        self.follow(assignment, may_load=False)
        held, self._held = self._held, None
        if held is None:
            return self._load(_turn_of(assignment, side))
        return replace(held, unconfirmed=True)

    def let_go(self) -> None:
        if self._held:
            self._held = None
            self._bridge.unload()

    def try_again(self) -> None:
        """Allow another load for the same rollout, since what ended the last one has passed."""
        if self._held is None:
            self._turn = None

    def on_operator_back(self) -> None:
        if self._timed_out:
            self.try_again()

    def on_bridge(self, rollout_id: str, loaded: bool) -> None:
        if self._held and self._held.rollout_id == rollout_id:
            self._held.hear(self._now(), loaded)

    def on_ending(self, rollout_id: str) -> None:
        if self._held and self._held.rollout_id == rollout_id:
            self.let_go()

    def _load(self, turn: tuple[str, int]) -> Load:
        self._turn, self._timed_out = turn, False
        load = Load(secrets.token_hex(16), heard_at=self._now())
        self._bridge.load(load.rollout_id, ticket=turn[0])
        return load


def _next_turn(assignment: Assignment) -> tuple[str, int] | None:
    side = next((side for side in assignment.sides if not assignment.standing(side)), None)
    if side is None or assignment.reruns(side) >= MAX_RERUNS:
        return None
    return _turn_of(assignment, side)


def _turn_of(assignment: Assignment, side: Side) -> tuple[str, int]:
    """Name a side's next rollout, by its ticket and the number of attempts before it."""
    return assignment.ticket(side), sum(attempt.side == side for attempt in assignment.attempts)
