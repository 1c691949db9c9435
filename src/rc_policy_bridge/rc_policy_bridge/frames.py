"""Shrinks and compresses a camera's frame for the relay."""

import cv2
import numpy as np

from rc_core.backend import Frame
from rc_core.wire import encode_frame, reduction

# Waking OpenCV's pool of threads takes longer than halving a frame does.
cv2.setNumThreads(0)


def compress(frame: Frame, needed: tuple[int, int]) -> bytes:
    """No larger than the (height, width) that the pair's pool of policies needs."""
    height, width, _ = frame.shape
    factor = reduction(height, width, needed)
    if factor > 1:
        size = width // factor, height // factor
        frame = np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.uint8)
    return encode_frame(frame, reduced=factor > 1)
