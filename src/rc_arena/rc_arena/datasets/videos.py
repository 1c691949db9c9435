"""Finds when each picture of a video is shown, without decoding it."""

from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from rc_core.embodiment import Vector


def picture_times(path: Path) -> Vector:
    """Give the times in seconds, in order. Raises a ValueError if the MP4 file is not whole."""
    try:
        # With the format named, no file can pose as a playlist that refers to others.
        with av.open(f'file:{path}', 'r', 'mp4', metadata_errors='ignore') as mp4:
            return _packet_times(mp4)
    except av.FFmpegError:
        raise ValueError('it is not an MP4 file, or is cut short') from None


def _packet_times(mp4: InputContainer) -> Vector:
    """Reads every packet, because a file that is cut short may still state its whole length."""
    if not mp4.streams.video:
        raise ValueError('it holds no video')
    times = []
    for packet in mp4.demux(video=0):
        if packet.is_corrupt:
            raise ValueError('it is cut short')
        if packet.pts is not None:
            times.append(float(packet.pts * packet.time_base))
    if not times:
        raise ValueError('it holds no video')
    return np.sort(times)
