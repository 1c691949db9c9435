"""Writes the files of a dataset in LeRobot's format v3.0, an episode at a time."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rc_cli.export.statistics import Statistics
from rc_cli.export.video import CODECS, write_video
from rc_core.backend import Frame
from rc_core.embodiment import Vector

STATE, ACTION = 'observation.state', 'action'

_FILES_IN_A_CHUNK = 1000
_EPISODES_IN_A_TABLE = 100
_FILE = 'chunk-{chunk_index:03d}/file-{file_index:03d}'
_DATA_PATH = f'data/{_FILE}.parquet'
_EPISODES_PATH = f'meta/episodes/{_FILE}.parquet'
_VIDEO_PATH = f'videos/{{video_key}}/{_FILE}.mp4'
_COUNTERS = 'frame_index', 'episode_index', 'index', 'task_index'
# LeRobot reads the tasks with pandas, and expects their texts to be the index.
_TASK_IS_THE_INDEX = {
    'index_columns': ['task'],
    'columns': [
        {
            'name': name,
            'field_name': name,
            'pandas_type': kind,
            'numpy_type': dtype,
            'metadata': None,
        }
        for name, kind, dtype in (('task_index', 'int64', 'int64'), ('task', 'unicode', 'object'))
    ],
}


@dataclass(frozen=True)
class Layout:
    """Holds what all the episodes of a dataset must share."""

    robot_type: str
    fps: float
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    cameras: tuple[tuple[str, int, int], ...]  # each one's feature, height and width


@dataclass(frozen=True, eq=False)
class Episode:
    """Holds a row of states, a row of actions and a frame of each camera for every step."""

    task: str
    states: Vector
    actions: Vector
    frames: Mapping[str, Iterable[Frame]]
    labels: Mapping[str, object]  # further columns for the table of episodes


class DatasetWriter:
    """Fills an empty folder. Each episode has its own videos, so one that fails leaves no trace."""

    def __init__(self, folder: Path, layout: Layout, labels: pa.Schema, codec: str) -> None:
        self._layout = layout
        self._videos = [feature for feature, _, _ in layout.cameras]
        self.episodes = self.frames = 0
        self._folder, self._labels, self._codec = folder, labels, CODECS[codec]
        self._tasks: dict[str, int] = {}
        self._statistics = {
            key: Statistics(feature['shape'][-1]) for key, feature in self._features().items()
        }
        self._unwritten: list[tuple[pa.Table, dict[str, object]]] = []

    def add(self, episode: Episode) -> None:
        pixels = self._write_videos(episode)
        columns = self._columns(episode)
        length = len(episode.states)
        row = self._episode_row(episode)
        for key, values in (columns | pixels).items():
            rows = values.reshape(len(values), -1)
            self._statistics[key].add(rows)
            own = Statistics(rows.shape[1])
            own.add(rows)
            row |= {f'stats/{key}/{name}': x for name, x in self._summary(key, own, length).items()}
        self._unwritten.append((pa.table({k: _array(v) for k, v in columns.items()}), row))
        self.episodes += 1
        self.frames += length
        if len(self._unwritten) == _EPISODES_IN_A_TABLE:
            self._write_tables()

    def finish(self) -> None:
        """Writes what makes the folder a dataset. There must be an episode."""
        if self._unwritten:
            self._write_tables()
        tasks = pa.table({'task_index': list(self._tasks.values()), 'task': list(self._tasks)})
        tasks = tasks.replace_schema_metadata({'pandas': json.dumps(_TASK_IS_THE_INDEX)})
        pq.write_table(tasks, self._path('meta/tasks.parquet'))
        statistics = {k: self._summary(k, own, self.frames) for k, own in self._statistics.items()}
        self._path('meta/stats.json').write_text(json.dumps(statistics, indent=4))
        self._path('meta/info.json').write_text(json.dumps(self._info(), indent=4))

    def _write_videos(self, episode: Episode) -> dict[str, NDArray[Any]]:
        place = _place(self.episodes)
        paths = {key: self._path(_VIDEO_PATH, video_key=key, **place) for key in self._videos}
        try:
            return {
                key: write_video(path, episode.frames[key], self._layout.fps, self._codec)
                for key, path in paths.items()
            }
        except Exception:
            for path in paths.values():
                path.unlink(missing_ok=True)
            raise

    def _columns(self, episode: Episode) -> dict[str, NDArray[Any]]:
        steps = np.arange(len(episode.states), dtype=np.int64)
        task = self._tasks.setdefault(episode.task, len(self._tasks))
        return {
            ACTION: episode.actions.astype(np.float32),
            STATE: episode.states.astype(np.float32),
            'timestamp': (steps / self._layout.fps).astype(np.float32),
            'frame_index': steps,
            'episode_index': np.full_like(steps, self.episodes),
            'index': self.frames + steps,
            'task_index': np.full_like(steps, task),
        }

    def _episode_row(self, episode: Episode) -> dict[str, object]:
        length, table = len(episode.states), _place(self.episodes // _EPISODES_IN_A_TABLE)
        video = {
            **_place(self.episodes),
            'from_timestamp': 0.0,
            'to_timestamp': length / self._layout.fps,
        }
        return {
            'episode_index': self.episodes,
            'tasks': [episode.task],
            'length': length,
            'dataset_from_index': self.frames,
            'dataset_to_index': self.frames + length,
            **{f'{kind}/{k}': v for kind in ('data', 'meta/episodes') for k, v in table.items()},
            **{f'videos/{key}/{k}': v for key in self._videos for k, v in video.items()},
            **episode.labels,
        }

    def _write_tables(self) -> None:
        place = _place((self.episodes - 1) // _EPISODES_IN_A_TABLE)
        tables, rows = zip(*self._unwritten, strict=True)
        with pq.ParquetWriter(self._path(_DATA_PATH, **place), tables[0].schema) as data:
            for table in tables:  # a row group each, so that an episode can be read alone
                data.write_table(table)
        # A label's type is stated, since a table may hold no value from which to tell it.
        types = dict(zip(self._labels.names, self._labels.types, strict=True))
        columns = {key: pa.array([row[key] for row in rows], types.get(key)) for key in rows[0]}
        pq.write_table(pa.table(columns), self._path(_EPISODES_PATH, **place))
        self._unwritten = []

    def _summary(self, key: str, statistics: Statistics, frames: int) -> dict[str, object]:
        summary = statistics.summary()
        if key in self._videos:
            summary = {name: values.reshape(3, 1, 1) / 255 for name, values in summary.items()}
        return {name: values.tolist() for name, values in summary.items()} | {'count': [frames]}

    def _features(self) -> dict[str, dict[str, Any]]:
        layout = self._layout
        vectors = {ACTION: layout.action_names, STATE: layout.state_names}
        return {
            **{k: {'dtype': 'float32', 'shape': [len(v)], 'names': v} for k, v in vectors.items()},
            **{key: self._video_feature(*size) for key, *size in layout.cameras},
            'timestamp': {'dtype': 'float32', 'shape': [1], 'names': None},
            **{key: {'dtype': 'int64', 'shape': [1], 'names': None} for key in _COUNTERS},
        }

    def _video_feature(self, height: int, width: int) -> dict[str, Any]:
        return {
            'dtype': 'video',
            'shape': [height, width, 3],
            'names': ['height', 'width', 'channels'],
            'info': {
                'video.height': height,
                'video.width': width,
                'video.codec': self._codec.name,
                'video.pix_fmt': self._codec.pixels,
                'video.is_depth_map': False,
                'video.fps': _whole(self._layout.fps),
                'video.channels': 3,
                'has_audio': False,
            },
        }

    def _info(self) -> dict[str, object]:
        return {
            'codebase_version': 'v3.0',
            'robot_type': self._layout.robot_type,
            'total_episodes': self.episodes,
            'total_frames': self.frames,
            'total_tasks': len(self._tasks),
            'chunks_size': _FILES_IN_A_CHUNK,
            'data_files_size_in_mb': 100,
            'video_files_size_in_mb': 200,
            'fps': _whole(self._layout.fps),
            'splits': {'train': f'0:{self.episodes}'},
            'data_path': _DATA_PATH,
            'video_path': _VIDEO_PATH,
            'features': self._features(),
        }

    def _path(self, template: str, **fields: object) -> Path:
        path = self._folder / template.format(**fields)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _place(file: int) -> dict[str, int]:
    return dict(zip(('chunk_index', 'file_index'), divmod(file, _FILES_IN_A_CHUNK), strict=True))


def _array(values: NDArray[Any]) -> pa.Array:
    """LeRobot stores a feature of one value as that value, and not as a list."""
    if values.size == len(values):
        return pa.array(values.ravel())
    return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])


def _whole(rate: float) -> float:
    return int(rate) if rate == int(rate) else rate
