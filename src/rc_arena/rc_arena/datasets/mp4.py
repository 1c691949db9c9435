"""Tells a whole MP4 file from a broken one by its boxes (ISO/IEC 14496-12), without decoding."""

import math
import struct
from pathlib import Path
from typing import BinaryIO


def video_seconds(path: Path) -> float:
    """Raises a ValueError if it is not whole. A file in fragments states no length: infinity."""
    with path.open('rb') as stream:
        try:
            boxes = _boxes(stream, 0, path.stat().st_size)
            if b'moof' in boxes:
                return math.inf
            stream.seek(_boxes(stream, *boxes[b'moov'])[b'mvhd'][0])
            header = stream.read(32)
            ticks_a_second, ticks = struct.unpack_from('>20xIQ' if header[0] else '>12xII', header)
            return float(ticks / ticks_a_second)
        except (IndexError, KeyError, ZeroDivisionError, struct.error):
            raise ValueError('it is not an MP4 file, or was never finished') from None


def _boxes(stream: BinaryIO, start: int, end: int) -> dict[bytes, tuple[int, int]]:
    """Where the content of each kind of box starts and ends."""
    boxes = {}
    while start < end:
        stream.seek(start)
        size, kind = struct.unpack('>I4s', stream.read(8))
        if size == 1:
            (size,) = struct.unpack('>Q', stream.read(8))
        stop = start + size if size else end
        if not stream.tell() <= stop <= end:
            raise ValueError('it is cut short, or is not an MP4 file')
        boxes[kind], start = (stream.tell(), stop), stop
    return boxes
