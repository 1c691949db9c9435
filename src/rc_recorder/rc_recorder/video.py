"""Writes a recording's cameras side by side, as an MP4 that browsers play."""

import heapq
import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from rc_core.backend import Frame
from rc_recorder.capture import FRAME_RATE
from rc_runtime.recordings import NANOSECONDS, Recording

MAX_HEIGHT = 360


def write_video(recording: Recording, path: Path) -> None:
    firsts = [recording.frame(camera, 0) for camera in recording.cameras]
    # H.264's usual colour format needs even sides.
    height = min(MAX_HEIGHT, max(frame.shape[0] for frame in firsts) + 1) // 2 * 2
    widths = [_even_width(frame, height) for frame in firsts]

    def tile(column: int, frame: Frame) -> Frame:
        return np.asarray(cv2.resize(frame, (widths[column], height), interpolation=cv2.INTER_AREA))

    def timed(column: int) -> Iterator[tuple[int, int, Frame]]:
        for time, frame in recording.frames(recording.cameras[column]):
            yield (time - recording.start) * FRAME_RATE // NANOSECONDS, column, frame

    tiles = [tile(*first) for first in enumerate(firsts)]
    frames = heapq.merge(*map(timed, range(len(tiles))), key=lambda entry: entry[0])
    with av.open(str(path), 'w', format='mp4', options={'movflags': '+faststart'}) as container:
        options = {'preset': 'veryfast', 'crf': '25', 'threads': '1', 'g': str(5 * FRAME_RATE)}
        stream = container.add_stream('libx264', FRAME_RATE, options)
        stream.width, stream.height, stream.pix_fmt = sum(widths), height, 'yuv420p'
        for number, changes in itertools.groupby(frames, key=lambda entry: entry[0]):
            for _, column, frame in changes:
                tiles[column] = tile(column, frame)
            picture = av.VideoFrame.from_ndarray(np.hstack(tiles), format='rgb24')
            picture.pts, picture.time_base = number, Fraction(1, FRAME_RATE)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _even_width(frame: Frame, height: int) -> int:
    width = height * frame.shape[1] / frame.shape[0]
    return 2 * max(1, round(width / 2))
