"""Reads and checks the rows of a LeRobot dataset's Parquet files."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rc_arena.datasets.files import parquet_files, reading
from rc_arena.datasets.info import INFO, Info
from rc_core.embodiment import Vector


@dataclass(frozen=True, eq=False)
class Frames:
    """Holds what is kept of one episode's rows in one file."""

    timestamps: Vector
    first_state: Vector  # in the dataset's units


def read_frames(folder: Path, info: Info, paths: list[str]) -> dict[tuple[str, int], Frames]:
    """Read each episode's rows, by file and episode. `paths` are all of the dataset's files."""
    frames: dict[tuple[str, int], Frames] = {}
    for path in parquet_files(paths, 'data/'):
        with reading(folder, path):
            frames |= {(path, index): own for index, own in _read(folder / path, info).items()}
    return frames


def _read(path: Path, info: Info) -> dict[int, Frames]:
    """Images in the file are not read."""
    vectors = [key for keys in info.vectors.values() for key in keys]
    columns = ['episode_index', 'timestamp', *vectors]
    timestamps, first_states = defaultdict[int, list[Vector]](list), dict[int, Vector]()
    with pq.ParquetFile(path) as file:
        if absent := {*columns, *info.keys_of('image')} - set(file.schema_arrow.names):
            raise ValueError(f'it has no column {min(absent)}')
        for batch in file.iter_batches(columns=columns):
            episodes = _numbers(batch, 'episode_index', 1).ravel().astype(int)
            times = _numbers(batch, 'timestamp', 1).ravel()
            values = {key: _numbers(batch, key, info.features[key].size) for key in vectors}
            states = np.hstack([values[key] for key in info.vectors['state']])
            for index, first in zip(*np.unique(episodes, return_index=True), strict=True):
                timestamps[int(index)].append(times[episodes == index])
                first_states.setdefault(int(index), states[first].copy())
    return {i: Frames(np.concatenate(timestamps[i]), first_states[i]) for i in timestamps}


def _numbers(batch: pa.RecordBatch, key: str, size: int) -> Vector:
    column, sizes = batch.column(key), {1}
    if pa.types.is_nested(column.type):
        sizes = set(pc.list_value_length(column).unique().to_pylist())
        column = column.flatten()
    if sizes != {size}:
        raise ValueError(f'a row of {key} does not have the {size} values that {INFO} states')
    values = np.asarray(column.to_numpy(zero_copy_only=False), np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f'{key} has a value that is missing or not finite')
    return values.reshape(batch.num_rows, size)
