"""Fits a rollout's video into a budget of bytes, and takes its last picture as a poster."""

import io
import math
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from rc_core.errors import UserError

_RATE = 10  # pictures a second, of a shortened video
_MOST_PICTURES, _MOST_KEY_FRAMES = 150, 25
_MOST_PIXELS = 720 * 180
_POSTER_PIXELS = 1280 * 360
# Without its filter the decoder takes half the time, which hardly shows in a smaller picture.
_DECODER = {'skip_loop_filter': 'all', 'threads': '1'}
_ENCODER = {'preset': 'ultrafast', 'crf': '27', 'threads': '1'}


class Clip(NamedTuple):
    """Holds an MP4 file, and a JPEG file of its last picture."""

    video: bytes
    poster: bytes
    speed: float  # how many times as fast as the rollout it plays


def clip_of(path: Path, most_bytes: int, most_decoded: int) -> Clip:
    """Return the video as it is if it fits, and else a smaller and faster copy.

    Decoding takes the time, so one of over `most_decoded` pixels in all keeps only some key frames.
    """
    try:
        with av.open(str(path), format='mp4') as container:
            container.streams.video[0].codec_context.options = dict(_DECODER)
            poster = _poster(container)
            if path.stat().st_size <= most_bytes:
                return Clip(path.read_bytes(), poster, 1)
            video, speed = _shortened(container, most_bytes, most_decoded)
    except Exception as error:  # noqa: BLE001 - a damaged file fails in many ways
        problem = 'is missing' if isinstance(error, FileNotFoundError) else 'is damaged'
        raise UserError(f'the video {problem}') from None
    if len(video) > most_bytes:
        raise UserError('the video is too large')
    return Clip(video, poster, speed)


def _poster(container: InputContainer) -> bytes:
    container.seek(container.duration or 0)
    last: Any = deque(container.decode(video=0), maxlen=1)[0]
    file = io.BytesIO()
    last.to_image(**_size_within(last, _POSTER_PIXELS)).save(file, 'JPEG', quality=70)
    return file.getvalue()


def _shortened(
    container: InputContainer, most_bytes: int, most_decoded: int
) -> tuple[bytes, float]:
    seconds = (container.duration or 0) / av.time_base
    speed = max(1, math.ceil(seconds * _RATE / _MOST_PICTURES))
    # The encoder may run ahead by its buffer, which holds one second.
    bits = int(0.8 * 8 * most_bytes / (seconds / speed + 1))
    options = _ENCODER | {'maxrate': str(bits), 'bufsize': str(bits)}
    file = io.BytesIO()
    with av.open(file, 'w', format='mp4') as output:
        stream: Any = output.add_stream('libx264', _RATE, options)
        for count, (number, frame) in enumerate(_sampled(container, speed, most_decoded)):
            size = _size_within(frame, _MOST_PIXELS)
            if not count:
                stream.width, stream.height, stream.pix_fmt = *size.values(), 'yuv420p'
            picture = frame.reformat(**size, format='yuv420p')
            picture.pts, picture.time_base = number, Fraction(1, _RATE)
            picture.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(picture))
        output.mux(stream.encode())
    return file.getvalue(), speed


def _sampled(
    container: InputContainer, speed: int, most_decoded: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield the pictures of the faster video, each with its number."""
    source = container.streams.video[0]
    container.seek(0)
    packets: Iterable[Any] = container.demux(source)
    if source.frames * source.width * source.height > most_decoded:
        packets = _key_frames(packets)
    elif speed > 2:
        source.codec_context.skip_frame = 'NONREF'
    last = -1
    for frame in (frame for packet in packets for frame in packet.decode()):
        if (number := int(frame.time * _RATE / speed)) > last:
            yield (last := number), frame


def _key_frames(packets: Iterable[Any]) -> list[Any]:
    """Keep evenly spaced ones up to the last, and the empty packet that drains the decoder."""
    *keys, end = (packet for packet in packets if packet.is_keyframe or not packet.size)
    kept = np.unique(np.linspace(0, len(keys) - 1, _MOST_KEY_FRAMES).round().astype(int))
    return [*(keys[index] for index in kept), end]


def _size_within(frame: av.VideoFrame, pixels: int) -> dict[str, Any]:
    scale = min(1, math.sqrt(pixels / (frame.width * frame.height)))
    # H.264's usual colour format needs even sides.
    width, height = (2 * max(1, round(scale * side / 2)) for side in (frame.width, frame.height))
    return {'width': width, 'height': height}
