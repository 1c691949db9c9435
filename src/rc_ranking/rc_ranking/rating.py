"""Defines one row of a leaderboard."""

from dataclasses import dataclass

from rc_ranking.integrity.reliance import Reliance


@dataclass(frozen=True)
class Rating:
    """Holds one policy's place. Ranges hold 95% of the probability."""

    policy: str
    rating: float
    low: float
    high: float
    trials: int
    best_rank: int
    worst_rank: int
    group: int
    """From 1. Ratings in different groups rest on no shared evidence."""
    beats: dict[str, float]
    """The chance of being truly better than each other policy of the group."""
    reliance: Reliance | None = None
    """None without organisations."""
