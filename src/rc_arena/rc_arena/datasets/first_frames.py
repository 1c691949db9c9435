"""Reads the state in which each episode of a LeRobot dataset starts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from rc_arena.datasets.frames import read_frames
from rc_arena.datasets.info import Info, LenientModel, read_info, read_json
from rc_arena.datasets.robot_match import robot_faults
from rc_core.datasets.manifests import dataset_paths
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import parse

MODALITY = 'meta/modality.json'


class _Part(LenientModel):
    """Reads which columns hold one part of the state."""

    start: int
    end: int
    original_key: str | None = None


class _Modality(LenientModel):
    """Reads the file in which GR00T's datasets name the parts of their state."""

    state: dict[str, _Part] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FirstFrames:
    """Holds the first state of each episode, in the dataset's units."""

    episodes: list[int]
    states: Vector  # a row for each episode
    parts: dict[str, Vector]  # columns of `states`, by GR00T's names, if the dataset has those


def read_first_frames(folder: Path, robot: Embodiment) -> FirstFrames:
    """Read the data alone, so the videos may be missing."""
    paths = dataset_paths(folder)
    try:
        info = read_info(folder)
        if faults := robot_faults(info, robot, roles=['state']):
            raise UserError(f'it does not fit {robot.name}: {"; ".join(faults)}')
        firsts: dict[int, Vector] = {}
        for (_, index), frames in read_frames(folder, info, paths).items():
            firsts.setdefault(index, frames.first_state)
        if not firsts:
            raise UserError('it has no episode in data/')
        states = np.array(list(firsts.values()))
        parts = _parts(folder, info, states) if MODALITY in paths else {}
    except UserError as error:
        raise UserError(f'{folder}: {error}') from None
    return FirstFrames(list(firsts), states, parts)


def _parts(folder: Path, info: Info, states: Vector) -> dict[str, Vector]:
    (document,) = read_json(folder, MODALITY)
    return {
        name: states[:, part.start : part.end]
        for name, part in parse(_Modality, document, MODALITY).state.items()
        if part.original_key is None or [part.original_key] == info.vectors['state']
    }
