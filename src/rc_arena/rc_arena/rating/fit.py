"""Defines what a fit yields. Each board crosses from the fitting process as JSON."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from rc_ranking import Kind, MatchState, Outlier, Rating

Matrix = list[list[float]]


class BoardKey(NamedTuple):
    """Names one board of the open track."""

    embodiment: str
    kind: Kind


class Matchmaking(BaseModel, frozen=True):
    """Holds what the draws need of a board's fit. The default knows nothing."""

    last_closure: int = 0  # the newest row of the closures table that the fit has seen
    policies: tuple[str, ...] = ()
    meetings: Matrix = []
    outcome_variance: Matrix = []
    ability: list[float] = []
    covariance: Matrix = []

    @cached_property
    def state(self) -> MatchState:
        if not self.policies:
            return MatchState()
        arrays = self.meetings, self.outcome_variance, self.ability, self.covariance
        return MatchState(self.policies, *map(np.array, arrays))


class FittedBoard(BaseModel, frozen=True):
    """Holds one board's ratings, or the reason why it has none."""

    embodiment: str
    kind: Kind
    method: str
    pairs: int
    ratings: tuple[Rating, ...] = ()
    notes: tuple[str, ...] = ()
    set_aside: tuple[Outlier, ...] = ()
    matchmaking: Matchmaking = Matchmaking()
    failure: str = ''

    @classmethod
    def failed(cls, key: BoardKey, method: str, pairs: int, reason: str) -> 'FittedBoard':
        return cls(
            embodiment=key.embodiment,
            kind=key.kind,
            method=method,
            pairs=pairs,
            notes=(f'This board has no ranking: {reason}.',),
            failure=reason,
        )


class Fit(BaseModel, frozen=True):
    """Holds the newest fit of each board."""

    last_closure: int = 0  # the newest row of the closures table when the boards were listed
    boards: tuple[FittedBoard, ...] = ()

    def matchmaking(self, embodiment: str, kind: Kind) -> Matchmaking:
        for board in self.boards:
            if (board.embodiment, board.kind) == (embodiment, kind):
                return board.matchmaking
        return Matchmaking(last_closure=self.last_closure)
