"""Checks that each row of a dataset is on time, and has a picture of its own in each video.

LeRobot takes the picture that is nearest to the start of the episode's span plus the row's
timestamp. From half a frame off, that is another row's picture, so the dataset is refused.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from rc_arena.datasets.episodes import Episode, Span
from rc_arena.datasets.files import reading
from rc_arena.datasets.info import INFO
from rc_arena.datasets.videos import picture_times
from rc_core.embodiment import Vector
from rc_core.errors import UserError

LEROBOT_TOLERANCE = 1e-4  # s: the default of its `tolerance_s`


def check_timing(folder: Path, episodes: Sequence[Episode], fps: float) -> list[str]:
    """Raise a UserError for the first row that is out of step, or return notes for the teams."""
    errors = [_clock_error(episode, fps) for episode in episodes]
    videos = defaultdict[str, list[tuple[Episode, Span]]](list)
    for episode in episodes:
        for path, span in episode.videos.items():
            videos[path].append((episode, span))
    spare: set[int] = set()
    for path, spans in videos.items():
        with reading(folder, path):
            times = picture_times(folder / path)
            _check_spans(spans, fps)
            errors += [_picture_error(episode, span, times, fps) for episode, span in spans]
        spare.update(_with_spare_pictures(spans, times, fps))

    notes = []
    if (worst := max(errors, default=0)) > LEROBOT_TOLERANCE:
        notes.append(
            f'Its timestamps are up to {worst:.2g} s off its rate or its videos: to train on it, '
            f"raise LeRobot's tolerance_s above that, from {LEROBOT_TOLERANCE:g}."
        )
    if spare:
        notes.append(
            f'In {len(spare)} of its episodes, first in episode {min(spare)}, a video has more '
            'pictures than there are rows: check that the pictures are in step with the joints.'
        )
    return notes


def _clock_error(episode: Episode, fps: float) -> float:
    """Return how far a timestamp strays from an even clock, at most, in seconds."""
    elapsed = episode.timestamps - episode.timestamps[0]
    errors = np.abs(elapsed - np.arange(len(elapsed)) / fps)
    if (off := np.flatnonzero(errors >= 0.5 / fps)).size:
        raise UserError(
            f'the timestamps of episode {episode.index} do not follow the {fps:g} frames a second '
            f'of {INFO}: frame {off[0]} comes {elapsed[off[0]]:.3f} s after the first, '
            f'not {off[0] / fps:.3f} s'
        )
    return float(errors.max())


def _check_spans(spans: list[tuple[Episode, Span]], fps: float) -> None:
    for episode, span in spans:
        needed = episode.timestamps[-1] + 1 / fps
        if span.end is not None and span.end - span.start <= needed - 0.5 / fps:
            raise ValueError(
                f'episode {episode.index} has {span.end - span.start:.2f} s of it, and its '
                f'{len(episode.timestamps)} rows need {needed:.2f} s'
            )
    in_order = sorted(spans, key=lambda each: each[1].start)
    for (earlier, before), (later, after) in pairwise(in_order):
        if before.start + earlier.timestamps[-1] + 0.5 / fps >= after.start:
            raise ValueError(
                f'episodes {earlier.index} and {later.index} overlap in it, '
                f'from {after.start:.2f} s'
            )


def _picture_error(episode: Episode, span: Span, times: Vector, fps: float) -> float:
    """Return how far a row is from its picture, at most, in seconds."""
    wanted = span.start + episode.timestamps
    nearest = np.searchsorted((times[:-1] + times[1:]) / 2, wanted)
    errors = np.abs(times[nearest] - wanted)
    if (lacking := np.flatnonzero(errors >= 0.5 / fps)).size:
        raise ValueError(
            f'it has no picture for {len(lacking)} of the {len(wanted)} rows of episode '
            f'{episode.index}, first at {wanted[lacking[0]]:.2f} s; it has {len(times)} pictures, '
            f'the last at {times[-1]:.2f} s'
        )
    return float(errors.max())


def _with_spare_pictures(
    spans: list[tuple[Episode, Span]], times: Vector, fps: float
) -> Iterator[int]:
    for episode, span in spans:
        ends = np.array([span.start, np.inf if span.end is None else span.end])
        first, after = np.searchsorted(times, ends - 0.5 / fps)
        # Some encoders add a last picture.
        if after - first > len(episode.timestamps) + 1:
            yield episode.index
