"""Decides when an operator's preference tells something that the scores do not."""

from collections.abc import Collection, Mapping
from typing import TypeVar

Name = TypeVar('Name')
Score = tuple[bool | None, float | None]
"""A side's success and its progress."""


def sides_to_choose_from(
    scores: Mapping[Name, Score], barred: Collection[Name] = ()
) -> tuple[Name, ...]:
    """Return the sides among which to ask for a preference, or none if the scores settle it.

    They are the sides that share the best score. `barred` sides cannot be preferred.
    """
    merit = {side: _merit(*score) for side, score in scores.items() if side not in barred}
    best = tuple(side for side in merit if merit[side] == max(merit.values()))
    return best if len(best) > 1 else ()


def _merit(success: bool | None, progress: float | None) -> tuple[bool, float]:
    succeeded = progress == 1 if success is None else success
    return succeeded, 1.0 if succeeded else round(progress or 0.0, 6)
