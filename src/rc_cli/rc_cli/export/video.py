"""Encodes one camera's frames of one episode."""

import os
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from rc_core.backend import Frame


class Codec(NamedTuple):
    """Says how videos are encoded, and what a reader of them then finds."""

    encoder: str
    options: dict[str, str]
    name: str
    pixels: str = 'yuv420p'
    encoded_pixels: str = 'yuv420p'


CODECS = {
    'h264': Codec('libx264', {'crf': '20', 'preset': 'veryfast'}, 'h264'),
    'av1': Codec('libsvtav1', {'crf': '30', 'preset': '12'}, 'av1'),
    'lossless': Codec('libx264rgb', {'qp': '0', 'preset': 'ultrafast'}, 'h264', 'gbrp', 'rgb24'),
}
# Training reads single frames at random, so every second one is a key frame, as in LeRobot.
_KEY_FRAMES = {'g': '2'}
_SAMPLED_ROWS = 12  # of each frame's pixels


def write_video(path: Path, frames: Iterable[Frame], fps: float, codec: Codec) -> NDArray[np.uint8]:
    """Writes frame number n at the time n / fps, and returns a sample of the pixels."""
    os.environ.setdefault('SVT_LOG', '1')  # or the AV1 encoder prints its settings for each file
    rate = Fraction(fps).limit_denominator(1001)
    pixels = bytearray()  # a small array for each frame would keep the frames' memory from reuse
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), 'w', format='mp4', options={'movflags': '+faststart'}) as container:
        stream: Any = container.add_stream(codec.encoder, rate, codec.options | _KEY_FRAMES)
        stream.pix_fmt = codec.encoded_pixels
        for number, frame in enumerate(frames):
            if not number:
                stream.height, stream.width = frame.shape[:2]
            picture = av.VideoFrame.from_ndarray(frame, format='rgb24')
            picture.pts, picture.time_base = number, 1 / rate
            container.mux(stream.encode(picture))
            stride = max(1, min(frame.shape[:2]) // _SAMPLED_ROWS)
            first = number % stride
            pixels += frame[first::stride, first::stride].tobytes()
        container.mux(stream.encode())
    return np.frombuffer(pixels, np.uint8).reshape(-1, 3)
