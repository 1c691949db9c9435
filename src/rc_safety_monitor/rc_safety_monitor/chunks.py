"""Decides whether a chunk is taken, refused outright or ignored, and where it joins a rollout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.wire import MAX_CHUNK_STEPS

POSITION, STEP = 'position', 'step'


class BadChunkError(ValueError):
    """Says why a chunk is refused, in words that quote none of it."""


@dataclass(frozen=True)
class Chunk:
    """Holds the fields of an rc_msgs/ActionChunk, without ROS."""

    rollout_id: str
    mode: str
    joint_names: Sequence[str]
    values: Sequence[float]
    first_step: int
    monitor_clock: float
    out_of_reach: Sequence[bool] = ()


class Joins:
    """Joins one rollout's chunks, each at the step that has really been reached.

    A chunk's first row is for the step of its observation. It takes the place of all queued rows.
    """

    def __init__(self, rollout_id: str, embodiment: Embodiment) -> None:
        self._rollout_id = rollout_id
        self._embodiment = embodiment
        self._last_first_step = -1

    def is_next(self, chunk: Chunk, steps: int) -> bool:
        """Tell a new chunk from a repeat, an older one, or one for a step that is yet to come."""
        in_order = self._last_first_step < chunk.first_step <= steps
        return chunk.rollout_id == self._rollout_id and in_order

    def take(self, chunk: Chunk, steps: int) -> tuple[Vector, Sequence[bool]]:
        """Return the rows whose steps have not run, if any, and whether each is out of reach."""
        rows = checked_rows(chunk, self._embodiment)
        self._last_first_step = chunk.first_step
        overtaken = steps - chunk.first_step
        return rows[overtaken:], chunk.out_of_reach[overtaken:]


def checked_rows(chunk: Chunk, embodiment: Embodiment) -> Vector:
    """Return the chunk with a row for each step, or raise a BadChunkError."""
    if chunk.mode not in (POSITION, STEP):
        raise BadChunkError('its mode is unknown')
    if tuple(chunk.joint_names) != embodiment.joint_names:
        raise BadChunkError("its joints are not this robot's, in order")
    steps, leftover = divmod(len(chunk.values), len(embodiment.joints))
    if leftover or not 1 <= steps <= MAX_CHUNK_STEPS:
        raise BadChunkError(f'it is not 1 to {MAX_CHUNK_STEPS} whole rows')
    if len(chunk.out_of_reach) not in (0, steps):
        raise BadChunkError('it does not say of each row whether it is out of reach')
    rows = np.array(chunk.values, dtype=np.float64).reshape(steps, -1)
    # First, because NaN passes every range check.
    if not np.isfinite(rows).all():
        raise BadChunkError('it holds a value that is not finite')
    if name := embodiment.in_wrong_units(rows, chunk.mode == STEP):
        raise BadChunkError(f'{name} is so far out of range that its units must be wrong')
    return rows
