"""Reads a rollout's recording: its topics, and its pictures by camera and time."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import simplejpeg
from mcap.reader import SeekingReader
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_runtime import topics
from rc_runtime.recording_files import BLURRED, UNBLURRED, recording_path

__all__ = ['METADATA', 'VERSION', 'Recording', 'camera_topic', 'recorded_topic', 'recording_path']

METADATA = 'robocolosseum'
VERSION = '1'
NANOSECONDS = 10**9


def recorded_topic(topic: str) -> str:
    """Not the live name, or `ros2 bag play` would send the recorded commands to a driver."""
    return f'/recording/{topic}'


def camera_topic(camera: str) -> str:
    return recorded_topic(f'{topics.camera(camera)}/compressed')


class Recording:
    """Reads one recording on one thread, even while the recorder replaces it by a blurred copy."""

    def __init__(self, path: Path) -> None:
        self._file = _open(path)
        try:
            self.reader = SeekingReader(self._file)
            summary = self.reader.get_summary()
            self.metadata = next(self.reader.iter_metadata()).metadata
        except Exception as error:  # noqa: BLE001 - a damaged file fails in many ways
            self.close()
            raise UserError(f'the recording in {path} is damaged: {error!r}') from None
        if self.metadata.get('version') != VERSION or not summary or not summary.statistics:
            self.close()
            raise UserError(f'the recording in {path} is not of version {VERSION}')
        counts = summary.statistics.channel_message_counts
        heard = {channel.topic for channel in summary.channels.values() if counts.get(channel.id)}
        names = self.metadata['cameras'].split()
        self.cameras = tuple(name for name in names if camera_topic(name) in heard)
        self.start = summary.statistics.message_start_time  # in nanoseconds
        self.seconds = (summary.statistics.message_end_time - self.start) / NANOSECONDS

    def frame(self, camera: str, seconds: float) -> Frame:
        """What the camera last showed at that time. Before its first picture, that one."""
        topic = [camera_topic(camera)]
        end = self.start + round(max(seconds, 0) * NANOSECONDS)
        earlier = self.reader.iter_messages(topic, ending_at=end, reverse=True)
        found = next(earlier, None) or next(self.reader.iter_messages(topic), None)
        if found is None:
            raise UserError(f'the recording has no picture from the {camera} camera')
        return _decode(found[2].data)

    def frames(self, camera: str) -> Iterator[tuple[int, Frame]]:
        """Every picture in order, with its time in nanoseconds."""
        for _, _, message in self.reader.iter_messages([camera_topic(camera)]):
            yield message.log_time, _decode(message.data)

    def close(self) -> None:
        self._file.close()


def _open(path: Path) -> BinaryIO:
    try:
        with suppress(FileNotFoundError):
            return (path / UNBLURRED).open('rb')
        return (path / BLURRED).open('rb')
    except FileNotFoundError:
        state = 'is not finished yet' if path.exists() else 'does not exist'
        raise UserError(f'the recording {state}') from None
    except OSError as error:
        raise UserError(f'cannot read the recording in {path}: {error.strerror}') from None


def _decode(message: bytes) -> Frame:
    frame: Frame = simplejpeg.decode_jpeg(deserialize_message(message, CompressedImage).data)
    return frame
