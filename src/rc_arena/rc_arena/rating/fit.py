"""Defines what one fit yields. It crosses from the fitting process as one line of JSON."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from rc_ranking import Kind, MatchState, Outlier, Rating

Matrix = list[list[float]]


class FittedBoard(BaseModel, frozen=True):
    """Holds one board's ratings, and what the matchmaking needs of them."""

    embodiment: str
    kind: Kind
    method: str
    pairs: int
    ratings: tuple[Rating, ...]
    notes: tuple[str, ...]
    policies: tuple[str, ...]
    meetings: Matrix
    outcome_variance: Matrix
    ability: list[float]
    covariance: Matrix
    set_aside: tuple[Outlier, ...] = ()

    @cached_property
    def match_state(self) -> MatchState:
        arrays = self.meetings, self.outcome_variance, self.ability, self.covariance
        return MatchState(self.policies, *map(np.array, arrays))


class Fit(BaseModel, frozen=True):
    """Holds the boards of one fit of the ledger."""

    last_closure: int = 0  # the newest row of the closures table that it has seen
    boards: tuple[FittedBoard, ...] = ()
    failure: str = ''

    def match_state(self, embodiment: str, kind: Kind) -> MatchState:
        for board in self.boards:
            if (board.embodiment, board.kind) == (embodiment, kind):
                return board.match_state
        return MatchState()
