"""Writes a recording's cameras side by side, as an MP4 that browsers play."""

import math
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from rc_core.backend import Frame
from rc_core.playback.recording import Recording
from rc_core.recordings import NANOSECONDS

# The video is for people to watch, and the pages and reports that hold it should stay small.
FRAME_RATE = 10
MAX_HEIGHT = 360


def write_video(recording: Recording, path: Path) -> None:
    firsts = [recording.frame(camera, 0) for camera in recording.cameras]
    # H.264's usual colour format needs even sides.
    height = min(MAX_HEIGHT, max(frame.shape[0] for frame in firsts) + 1) // 2 * 2
    widths = [_even_width(frame, height) for frame in firsts]

    def tile(column: int, frame: Frame) -> Frame:
        return np.asarray(cv2.resize(frame, (widths[column], height), interpolation=cv2.INTER_AREA))

    tiles = [tile(*first) for first in enumerate(firsts)]
    # Each frame of the video shows the last pictures of its tenth of a second.
    count = math.floor(recording.seconds * FRAME_RATE) + 1
    ends = (recording.start + (n + 1) * NANOSECONDS // FRAME_RATE - 1 for n in range(count))
    shown: dict[str, bytes] = {}
    with av.open(str(path), 'w', format='mp4', options={'movflags': '+faststart'}) as container:
        options = {'preset': 'veryfast', 'crf': '25', 'threads': '1', 'g': str(5 * FRAME_RATE)}
        stream = container.add_stream('libx264', FRAME_RATE, options)
        stream.width, stream.height, stream.pix_fmt = sum(widths), height, 'yuv420p'
        for number, jpegs in enumerate(recording.jpegs_at(ends, recording.cameras)):
            changed = [name for name, jpeg in jpegs.items() if jpeg is not shown.get(name)]
            if not changed:
                continue
            shown = jpegs
            for name in changed:
                column = recording.cameras.index(name)
                tiles[column] = tile(column, recording.decode(jpegs[name]))
            picture = av.VideoFrame.from_ndarray(np.hstack(tiles), format='rgb24')
            picture.pts, picture.time_base = number, Fraction(1, FRAME_RATE)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _even_width(frame: Frame, height: int) -> int:
    width = height * frame.shape[1] / frame.shape[0]
    return 2 * max(1, round(width / 2))
