"""Measures a dataset's videos, without decoding them."""

from pathlib import Path

import av
from av.container import InputContainer


def video_seconds(path: Path) -> float:
    """Gives the length of an MP4 file's video. Raises a ValueError if the file is not whole."""
    try:
        # With the format named, no file can pose as a playlist that refers to others.
        with av.open(f'file:{path}', 'r', 'mp4', metadata_errors='ignore') as mp4:
            return _last_frame_end(mp4)
    except av.FFmpegError:
        raise ValueError('it is not an MP4 file, or is cut short') from None


def _last_frame_end(mp4: InputContainer) -> float:
    """Reads every packet, because a file that is cut short may still state its whole length."""
    if not mp4.streams.video:
        raise ValueError('it holds no video')
    end = 0.0
    for packet in mp4.demux(video=0):
        if packet.is_corrupt:
            raise ValueError('it is cut short')
        if packet.pts is not None:
            ticks = packet.pts + (packet.duration or 0)
            end = max(end, float(ticks * packet.time_base))
    return end
