"""Counts a LeRobot dataset's episodes in its data, and checks its metadata and videos by them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rc_arena.datasets.info import INFO, Info, LenientModel, read_json
from rc_arena.datasets.videos import video_seconds
from rc_core.errors import UserError
from rc_core.models import parse

# Encoders differ by a frame or two in the length that they state.
VIDEO_SLACK_SECONDS = 0.25

_LFS_POINTER = b'version https://git-lfs'


class _Row(LenientModel):
    """Reads an episode's number and its length in frames from the metadata."""

    episode_index: int
    length: int


class _Place(LenientModel):
    """Reads which file holds an episode's data or video, and where in it the video ends."""

    chunk_index: int
    file_index: int
    to_timestamp: float = 0.0


@dataclass(frozen=True)
class _Episode:
    """Holds an episode as the metadata lists it, with its files."""

    index: int
    length: int
    data: str
    videos: dict[str, float]  # each file, and the second in it at which the episode ends


def episode_lengths(folder: Path, info: Info, paths: list[str]) -> list[int]:
    """The frames of each episode. `paths` are all of the dataset's files."""
    legacy = info.codebase_version != 'v3.0'
    frames = Counter[tuple[str, int]]()
    for path in _parquet_files(paths, 'data/'):
        with _reading(folder, path):
            frames.update((path, index) for index in _episode_indices(folder / path, info))
    lengths = Counter[int]()
    for (_, index), count in frames.items():
        lengths[index] += count

    _require(paths, 'meta/tasks.jsonl' if legacy else 'meta/tasks.parquet')
    read_episodes = _legacy_episodes if legacy else _episodes
    listed = list(read_episodes(folder, info, paths))
    _require(paths, *(path for episode in listed for path in (episode.data, *episode.videos)))
    if not len(lengths) == len({e.index for e in listed}) == len(listed) == info.total_episodes:
        raise UserError(
            f'its data holds {len(lengths)} episodes, its metadata lists {len(listed)}, '
            f'and {INFO} says {info.total_episodes}'
        )
    for episode in listed:
        if not episode.length == lengths[episode.index] == frames[episode.data, episode.index] > 0:
            raise UserError(
                f'episode {episode.index} should have {episode.length} frames, all in '
                f'{episode.data}: it has {frames[episode.data, episode.index]} there, '
                f'and {lengths[episode.index]} in all'
            )
    if lengths.total() != info.total_frames:
        raise UserError(f'it has {lengths.total()} frames, and {INFO} says {info.total_frames}')
    _check_videos(folder, listed)
    return list(lengths.values())


def _episode_indices(path: Path, info: Info) -> Iterator[int]:
    """That of each frame, once its values are checked. Images in the file are not read."""
    vectors = [key for keys in info.vectors.values() for key in keys]
    columns = ['episode_index', 'timestamp', *vectors]
    with pq.ParquetFile(path) as file:
        if absent := {*columns, *info.keys_of('image')} - set(file.schema_arrow.names):
            raise ValueError(f'it has no column {min(absent)}')
        for batch in file.iter_batches(columns=columns):
            episodes = _numbers(batch, 'episode_index', 1)
            for key in vectors:
                _numbers(batch, key, info.features[key].size)
            steps = np.diff(_numbers(batch, 'timestamp', 1))[np.diff(episodes) == 0]
            if steps.size and abs(np.median(steps) * info.fps - 1) > 0.1:
                raise ValueError(
                    f'its frames are {np.median(steps):.3g} s apart, and {INFO} says '
                    f'{info.fps:g} a second'
                )
            yield from episodes.astype(int).tolist()


def _numbers(batch: pa.RecordBatch, key: str, size: int) -> np.typing.NDArray[np.float64]:
    column, sizes = batch.column(key), {1}
    if pa.types.is_nested(column.type):
        sizes = set(pc.list_value_length(column).unique().to_pylist())
        column = column.flatten()
    if sizes != {size}:
        raise ValueError(f'a row of {key} does not have the {size} values that {INFO} states')
    values = np.asarray(column.to_numpy(zero_copy_only=False), np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f'{key} has a value that is missing or not finite')
    return values


def _episodes(folder: Path, info: Info, paths: list[str]) -> Iterator[_Episode]:
    for path in _parquet_files(paths, 'meta/episodes/'):
        with _reading(folder, path), pq.ParquetFile(folder / path) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith('stats/')]
            rows = file.read(columns).to_pylist()
        for cells in rows:
            row, videos = parse(_Row, cells, path), {}
            for key in info.keys_of('video'):
                place = _place(cells, f'videos/{key}/', path)
                video = _filled(info.video_path, video_key=key, **place.model_dump())
                videos[video] = place.to_timestamp
            data = _filled(info.data_path, **_place(cells, 'data/', path).model_dump())
            yield _Episode(row.episode_index, row.length, data, videos)


def _place(cells: dict[str, object], prefix: str, path: str) -> _Place:
    own = {key.removeprefix(prefix): cell for key, cell in cells.items() if key.startswith(prefix)}
    return parse(_Place, own, f'{path}: episode {cells["episode_index"]}: {prefix}')


def _legacy_episodes(folder: Path, info: Info, paths: list[str]) -> Iterator[_Episode]:
    """Before v3.0, each episode had files of its own."""
    path = 'meta/episodes.jsonl'
    _require(paths, path)
    for line in read_json(folder, path):
        row = parse(_Row, line, path)
        index = row.episode_index
        place = {'episode_index': index, 'episode_chunk': index // info.chunks_size}
        videos = {
            _filled(info.video_path, video_key=key, **place): row.length / info.fps
            for key in info.keys_of('video')
        }
        yield _Episode(index, row.length, _filled(info.data_path, **place), videos)


def _check_videos(folder: Path, episodes: list[_Episode]) -> None:
    ends: dict[str, float] = {}
    for episode in episodes:
        for path, end in episode.videos.items():
            ends[path] = max(end, ends.get(path, 0))
    for path, end in ends.items():
        with _reading(folder, path):
            if (seconds := video_seconds(folder / path)) < end - VIDEO_SLACK_SECONDS:
                raise ValueError(f'it lasts {seconds:.1f} s, and its episodes need {end:.1f} s')


def _filled(template: str | None, **fields: object) -> str:
    if template is None:
        raise UserError(f'{INFO} has videos, and no video_path')
    try:
        return template.format(**fields)
    except (IndexError, KeyError, ValueError):
        raise UserError(f'{INFO}: {template} is not a path of its codebase_version') from None


def _parquet_files(paths: list[str], prefix: str) -> list[str]:
    return [path for path in paths if path.startswith(prefix) and path.endswith('.parquet')]


def _require(paths: list[str], *needed: str) -> None:
    if missing := sorted(set(needed) - set(paths)):
        more = f', and {len(missing) - 1} more files' if len(missing) > 1 else ''
        raise UserError(f'it lacks {missing[0]}{more}')


@contextmanager
def _reading(folder: Path, path: str) -> Iterator[None]:
    try:
        with (folder / path).open('rb') as stream:
            if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise UserError(f'{path} is only a pointer to its content: run `git lfs pull`')
        yield
    except (OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise UserError(f'{path}: {error}') from None
