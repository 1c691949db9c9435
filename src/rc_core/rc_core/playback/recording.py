"""Opens a rollout's recording, and reads its messages and pictures."""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import simplejpeg
from mcap.reader import SeekingReader
from mcap_ros2.decoder import DecoderFactory

from rc_core.backend import Frame
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.recordings import (
    BLURRED,
    NANOSECONDS,
    UNBLURRED,
    VERSION,
    camera_topic,
    recorded_topic,
)

_MAX_CHUNK_BYTES = 64 * 2**20
# How a file ends: where its summary starts, another offset, the summary's CRC, and MCAP's magic.
_FOOTER = struct.Struct('<Q8xI8x')
_UNCHECKED_BYTES = 12


class Recording:
    """Reads the recording in a folder, on one thread. A damaged one raises a UserError.

    Times are in nanoseconds, and say when the recorder received each message.
    """

    def __init__(self, folder: Path, *, unblurred: bool = False) -> None:
        """With `unblurred`, it reads the original if the blurring has not yet replaced it."""
        self._folder = folder
        self._decoders = DecoderFactory()
        self._file = _open(folder, unblurred)
        try:
            with self.checked():
                self._read_summary()
        except UserError:
            self.close()
            raise

    def __enter__(self) -> 'Recording':
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Blame the file for whatever goes wrong with what was read from it."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # noqa: BLE001 - a damaged file fails in many ways
            raise UserError(f'the recording in {self._folder} is damaged: {error!r}') from None

    def count(self, topic: str) -> int:
        return self.counts.get(recorded_topic(topic), 0)

    def messages(self, *topics: str, every: int = 1) -> Iterator[tuple[str, int, Any]]:
        """Yield the messages of these topics in order, each with its topic and its time."""
        return self._decoded({recorded_topic(topic): topic for topic in topics}, every)

    def last_report(self) -> Any:
        """Return the safety monitor's last report of this rollout, or None."""
        states = self._decoded({recorded_topic('safety_state'): 'safety_state'}, reverse=True)
        reports = (state.rollout for _, _, state in states)
        own = self.metadata['rollout_id']
        return next((report for report in reports if report.rollout_id == own), None)

    def calibrated_range(self) -> tuple[Vector, Vector] | None:
        """Return each joint's lowest and highest position on that very arm, if its driver knew."""
        for _, _, state in self.messages('driver_state'):
            with self.checked():
                if state.calibrated_lower:
                    return np.array(state.calibrated_lower), np.array(state.calibrated_upper)
        return None

    def jpegs(self, cameras: Iterable[str]) -> Iterator[tuple[str, int, bytes]]:
        """Yield each picture of these cameras in order, with its camera and its time."""
        for camera, time, picture in self._decoded({camera_topic(name): name for name in cameras}):
            yield camera, time, picture.data

    def jpegs_at(self, times: Iterable[int], cameras: Sequence[str]) -> Iterator[dict[str, bytes]]:
        """Yield what each camera last showed at each of these rising times, or its first picture.

        A picture that stands for several times is the same object in each.
        """
        shown = {camera: self._jpeg(camera, self.start) for camera in cameras}
        pictures = self.jpegs(cameras)
        coming = next(pictures, None)
        for time in times:
            while coming and coming[1] <= time:
                shown[coming[0]] = coming[2]
                coming = next(pictures, None)
            yield dict(shown)

    def frame(self, camera: str, seconds: float) -> Frame:
        """Return what the camera last showed that long after the start, or its first picture."""
        time = self.start + round(max(seconds, 0) * NANOSECONDS)
        return self.decode(self._jpeg(camera, time))

    def frames(self, camera: str) -> Iterator[tuple[int, Frame]]:
        """Yield each of a camera's pictures in order, with its time."""
        for _, time, jpeg in self.jpegs([camera]):
            yield time, self.decode(jpeg)

    def decode(self, jpeg: bytes) -> Frame:
        """Return one of its pictures as RGB."""
        with self.checked():
            frame: Frame = simplejpeg.decode_jpeg(jpeg)
        return frame

    def _read_summary(self) -> None:
        self.reader = SeekingReader(self._file, validate_crcs=True)
        summary = self.reader.get_summary()
        _check_summary(self._file)
        self.metadata = next(self.reader.iter_metadata()).metadata
        if self.metadata.get('version') != VERSION or not summary or not summary.statistics:
            raise UserError(f'the recording in {self._folder} is not of version {VERSION}')
        if any(chunk.uncompressed_size > _MAX_CHUNK_BYTES for chunk in summary.chunk_indexes):
            raise ValueError('a chunk is far larger than the recorder writes')
        counts = summary.statistics.channel_message_counts.items()
        self.counts = {summary.channels[key].topic: count for key, count in counts if count}
        names = self.metadata['cameras'].split()
        self.cameras = tuple(name for name in names if camera_topic(name) in self.counts)
        self.start = summary.statistics.message_start_time
        self.seconds = (summary.statistics.message_end_time - self.start) / NANOSECONDS

    def _decoded(
        self, names: dict[str, str], every: int = 1, **bounds: Any
    ) -> Iterator[tuple[str, int, Any]]:
        with self.checked():
            records = self.reader.iter_messages(names, **bounds)
            for schema, channel, record in islice(records, None, None, every):
                decode = self._decoders.decoder_for(channel.message_encoding, schema)
                if decode is None:
                    raise ValueError(f'{channel.topic} has no ROS 2 message definition')
                yield names[channel.topic], record.log_time, decode(record.data)

    def _jpeg(self, camera: str, time: int) -> bytes:
        topic = {camera_topic(camera): camera}
        earlier = self._decoded(topic, ending_at=time, reverse=True)
        found = next(earlier, None) or next(self._decoded(topic), None)
        if found is None:
            raise UserError(f'the recording has no picture from the {camera} camera')
        return bytes(found[2].data)


def stamp_of(message: Any) -> int:
    """Return the date that its sender gave a message, in nanoseconds."""
    return int(message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec)


def _check_summary(file: BinaryIO) -> None:
    """The library checks each chunk, but not the index, where damage would hide messages."""
    file.seek(-_FOOTER.size, os.SEEK_END)
    start, checksum = _FOOTER.unpack(file.read())
    file.seek(start)
    if start and checksum and checksum != zlib.crc32(file.read()[:-_UNCHECKED_BYTES]):
        raise ValueError('its index does not match its checksum')


def _open(folder: Path, unblurred: bool) -> BinaryIO:
    try:
        if unblurred:
            with suppress(FileNotFoundError):
                return (folder / UNBLURRED).open('rb')
        return (folder / BLURRED).open('rb')
    except FileNotFoundError:
        state = 'is not finished yet' if folder.exists() else 'does not exist'
        raise UserError(f'the recording {state}') from None
    except OSError as error:
        raise UserError(f'cannot read the recording in {folder}: {error.strerror}') from None
