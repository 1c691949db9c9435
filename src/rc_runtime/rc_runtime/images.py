"""Between sensor_msgs/Image and RGB arrays."""

import array

import numpy as np
from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import Image

from rc_core.backend import Frame

_CHANNELS = {'rgb8': 3, 'bgr8': 3, 'rgba8': 4, 'bgra8': 4, 'mono8': 1}
_BRIDGE = CvBridge()


def to_message(frame: Frame) -> Image:
    height, width, _ = frame.shape
    # Anything but an array.array is converted one element at a time.
    data = array.array('B', frame.tobytes())
    return Image(height=height, width=width, encoding='rgb8', step=width * 3, data=data)


def to_rgb(image: Image) -> Frame:
    """Raises ValueError if the message is malformed, or its encoding is not supported."""
    if image.encoding not in _CHANNELS:
        raise ValueError(f'its encoding is {image.encoding!r}, not one of {", ".join(_CHANNELS)}')
    row_bytes = image.width * _CHANNELS[image.encoding]
    if not 0 < row_bytes <= image.step or not 0 < len(image.data) == image.height * image.step:
        raise ValueError('its width, height and step do not match its data')
    if image.step > row_bytes:
        # The cv_bridge on PyPI silently misreads padded rows.
        rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
        image = Image(
            height=image.height,
            width=image.width,
            encoding=image.encoding,
            step=row_bytes,
            data=array.array('B', rows[:, :row_bytes].tobytes()),
        )
    try:
        frame: Frame = _BRIDGE.imgmsg_to_cv2(image, 'rgb8')
    except CvBridgeError as error:
        raise ValueError(str(error)) from error
    return frame
