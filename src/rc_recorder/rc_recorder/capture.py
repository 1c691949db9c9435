"""Writes one rollout to the disk while it runs."""

import array
import time
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage

from rc_core import clock
from rc_core.backend import Frame
from rc_core.files import sync
from rc_recorder.bag import Bag, schema_of
from rc_runtime.recording_files import PARTS, RENDERED
from rc_runtime.recordings import NANOSECONDS, camera_topic, recorded_topic

FRAME_RATE = 10
MAX_SIDE = 640
JPEG_QUALITY = 80
FLUSH_PERIOD = 0.5


def reduced(frame: Frame) -> Frame:
    if (scale := MAX_SIDE / max(frame.shape[:2])) >= 1:
        return frame
    return np.asarray(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))


def jpeg(frame: Frame) -> bytes:
    pixels = np.ascontiguousarray(frame)
    return bytes(simplejpeg.encode_jpeg(pixels, JPEG_QUALITY, colorsubsampling='420'))


def picture_message(header: Any, frame: Frame) -> bytes:
    data = array.array('B', jpeg(frame))
    # What image_transport writes for an ordinary colour JPEG.
    message = CompressedImage(header=header, format='bgr8; jpeg compressed bgr8', data=data)
    return bytes(serialize_message(message))


class Capture:
    """Writes one part of a recording. Its clock is steady, so a change of date leaves no jump."""

    def __init__(
        self, path: Path, metadata: Mapping[str, str], rendered: bool, syncer: Executor
    ) -> None:
        self.path = path
        path.mkdir(exist_ok=True)
        if rendered:
            (path / RENDERED).touch()
        self.part = path / PARTS.replace('*', f'{len(list(path.glob(PARTS))):03}')
        self._bag = Bag(self.part, metadata)
        self._epoch = time.time() - clock.now()
        self._flushed_at = 0.0
        self._syncer = syncer
        syncer.submit(sync, path.parent)
        self._syncing: Future[None] = syncer.submit(sync, path)

    def add(self, kind: type, topic: str, at: float, message: bytes) -> None:
        self._bag.write(schema_of(kind), recorded_topic(topic), self._nanoseconds(at), message)

    def add_picture(self, camera: str, at: float, header: Any, frame: Frame) -> None:
        schema, message = schema_of(CompressedImage), picture_message(header, frame)
        self._bag.write(schema, camera_topic(camera), self._nanoseconds(at), message)

    def keep_safe(self) -> None:
        """Syncs on another thread, since a slow disk must cost no frame."""
        if clock.now() - self._flushed_at >= FLUSH_PERIOD:
            self._flushed_at = clock.now()
            self._bag.flush()
            if self._syncing.done():
                self._syncing.result()
                self._syncing = self._syncer.submit(sync, self.part)

    def close(self) -> None:
        self._bag.close()

    def _nanoseconds(self, at: float) -> int:
        return round((self._epoch + at) * NANOSECONDS)
