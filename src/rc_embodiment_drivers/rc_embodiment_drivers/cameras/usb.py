"""Reads a plain USB camera through OpenCV, on a thread of its own."""

import os
import threading
from functools import partial

import cv2
import numpy as np

from rc_core import clock
from rc_core.backend import Frame
from rc_embodiment_drivers.cameras import devices
from rc_embodiment_drivers.cameras.feed import MAX_RATE, Feed
from rc_embodiment_drivers.cameras.sources import CameraSource

REOPEN_PERIOD = 0.5
BUFFERS = 2
# After a pause this long, the frames waiting in the kernel's buffers are old.
STALL = 0.2


def _decode(capture: cv2.VideoCapture) -> Frame:
    try:
        decoded, picture = capture.retrieve()
    except cv2.error:
        decoded = False
    if not decoded:
        raise ValueError('the camera sent a broken picture')
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), dtype=np.uint8)


class UsbCamera:
    """Passes one device's frames to a feed, and opens the device again if it is lost."""

    def __init__(self, source: CameraSource, binding: str | None, feed: Feed) -> None:
        """Only the camera with this `binding` is ever opened."""
        self._source = source
        self._device = str(source.device)
        self._binding = binding
        self._feed = feed
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        # OpenCV waits ten seconds for a camera that hangs.
        self._thread.join(1.0)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._feed.fail(self._obstacle() or self._stream())
            except (OSError, cv2.error) as error:
                self._feed.fail(f'{self._device} failed: {error}')
            self._closing.wait(REOPEN_PERIOD)

    def _obstacle(self) -> str:
        binding = devices.binding(self._device)
        if binding is None:
            return f'{self._device} is not plugged in'
        if binding != self._binding:
            return (
                f'{self._device} is not the camera, or not in the port, that was confirmed: '
                'put it back, or stop the site and run `colosseum site check`'
            )
        if not os.access(self._device, os.R_OK | os.W_OK):
            return f'no permission to open {self._device}: join the group `video`'
        return ''

    def _stream(self) -> str:
        """Returns why it ended."""
        capture = cv2.VideoCapture(self._device, cv2.CAP_V4L2)
        try:
            if not capture.isOpened():
                return f'{self._device} cannot be opened: is another program using it?'
            # Uncompressed, two cameras fill a USB 2 bus.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*'MJPG'))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._source.width)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._source.height)
            capture.set(cv2.CAP_PROP_FPS, MAX_RATE)
            capture.set(cv2.CAP_PROP_BUFFERSIZE, BUFFERS)
            grabbed_at, stale = clock.now(), 0
            # Every frame is taken, wanted or not, so that none waits in a buffer.
            while not self._closing.is_set() and capture.grab():
                before, grabbed_at = grabbed_at, clock.now()
                if stale:
                    stale -= 1
                elif grabbed_at - before > STALL:
                    stale = BUFFERS
                else:
                    self._feed.offer(partial(_decode, capture))
            return f'{self._device} sends no frames: unplugged, in use, or short of USB bandwidth'
        finally:
            capture.release()
