"""Lists a LeRobot dataset's episodes, and checks its metadata against its data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow.parquet as pq

from rc_arena.datasets.files import parquet_files, reading, require
from rc_arena.datasets.frames import read_frames
from rc_arena.datasets.info import INFO, Info, LenientModel, read_json
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.models import parse


class Span(NamedTuple):
    """Says which seconds of a video belong to an episode."""

    start: float = 0.0
    end: float | None = None  # None if it has the whole file


@dataclass(frozen=True, eq=False)
class Episode:
    """Holds the times of an episode's rows, and its span in each video file."""

    index: int
    timestamps: Vector
    videos: dict[str, Span]


class _Row(LenientModel):
    """Reads an episode's number and its length in frames from the metadata."""

    episode_index: int
    length: int


class _Place(LenientModel):
    """Reads which file holds an episode's data or video."""

    chunk_index: int
    file_index: int


class _VideoPlace(_Place):
    """Also reads where in the file the episode's video lies."""

    from_timestamp: float
    to_timestamp: float


_P = TypeVar('_P', bound=_Place)


@dataclass(frozen=True)
class _Listed:
    """Holds an episode as the metadata lists it, with its files."""

    index: int
    length: int
    data: str
    videos: dict[str, Span]


def read_episodes(folder: Path, info: Info, paths: list[str]) -> list[Episode]:
    """Raise a UserError unless data and metadata agree. `paths` are all of the dataset's files."""
    legacy = info.codebase_version != 'v3.0'
    rows = read_frames(folder, info, paths)
    frames = Counter({place: len(own.timestamps) for place, own in rows.items()})
    lengths = Counter[int]()
    for (_, index), count in frames.items():
        lengths[index] += count

    require(paths, 'meta/tasks.jsonl' if legacy else 'meta/tasks.parquet')
    list_episodes = _legacy_episodes if legacy else _episodes
    listed = list(list_episodes(folder, info, paths))
    require(paths, *(path for episode in listed for path in (episode.data, *episode.videos)))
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
    return [Episode(e.index, rows[e.data, e.index].timestamps, e.videos) for e in listed]


def _episodes(folder: Path, info: Info, paths: list[str]) -> Iterator[_Listed]:
    for path in parquet_files(paths, 'meta/episodes/'):
        with reading(folder, path), pq.ParquetFile(folder / path) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith('stats/')]
            rows = file.read(columns).to_pylist()
        for cells in rows:
            row, videos = parse(_Row, cells, path), {}
            for key in info.keys_of('video'):
                place = _place(_VideoPlace, cells, f'videos/{key}/', path)
                video = _filled(info.video_path, video_key=key, **place.model_dump())
                videos[video] = Span(place.from_timestamp, place.to_timestamp)
            data = _filled(info.data_path, **_place(_Place, cells, 'data/', path).model_dump())
            yield _Listed(row.episode_index, row.length, data, videos)


def _place(kind: type[_P], cells: dict[str, object], prefix: str, path: str) -> _P:
    own = {key.removeprefix(prefix): cell for key, cell in cells.items() if key.startswith(prefix)}
    return parse(kind, own, f'{path}: episode {cells["episode_index"]}: {prefix}')


def _legacy_episodes(folder: Path, info: Info, paths: list[str]) -> Iterator[_Listed]:
    """Before v3.0, each episode had files of its own."""
    path = 'meta/episodes.jsonl'
    require(paths, path)
    for line in read_json(folder, path):
        row = parse(_Row, line, path)
        index = row.episode_index
        place = {'episode_index': index, 'episode_chunk': index // info.chunks_size}
        videos = {
            _filled(info.video_path, video_key=key, **place): Span()
            for key in info.keys_of('video')
        }
        yield _Listed(index, row.length, _filled(info.data_path, **place), videos)


def _filled(template: str | None, **fields: object) -> str:
    if template is None:
        raise UserError(f'{INFO} has videos, and no video_path')
    try:
        return template.format(**fields)
    except (IndexError, KeyError, ValueError):
        raise UserError(f'{INFO}: {template} is not a path of its codebase_version') from None
