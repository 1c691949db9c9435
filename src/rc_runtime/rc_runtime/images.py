"""Converts between sensor_msgs/Image and RGB arrays."""

import array
import io

import cv2
import numpy as np
from cv_bridge import CvBridge, CvBridgeError
from PIL import Image as Pillow
from sensor_msgs.msg import CompressedImage, Image

from rc_core.backend import Frame

MAX_PIXELS = 2560 * 1600

# The cv_bridge on PyPI does not know these. ROS's `yuv422` is UYVY.
_YUV = {
    'yuv422_yuy2': cv2.COLOR_YUV2RGB_YUY2,
    'yuyv': cv2.COLOR_YUV2RGB_YUY2,
    'yuv422': cv2.COLOR_YUV2RGB_UYVY,
    'uyvy': cv2.COLOR_YUV2RGB_UYVY,
}
_CHANNELS = {'rgb8': 3, 'bgr8': 3, 'rgba8': 4, 'bgra8': 4, 'mono8': 1, **dict.fromkeys(_YUV, 2)}
# image_transport's format starts with the camera's encoding. It takes only RGB and BGR for colour,
# and makes these a grey JPEG, or for Bayer a PNG of the bare mosaic.
_MADE_GREY = ('bayer', 'yuv', 'yuyv', 'uyvy', 'nv')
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
    _check_size(image.width, image.height)
    row_bytes = image.width * _CHANNELS[image.encoding]
    if not 0 < row_bytes <= image.step or not 0 < len(image.data) == image.height * image.step:
        raise ValueError('its width, height and step do not match its data')
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, :row_bytes]
    if image.encoding in _YUV:
        if image.width % 2:
            raise ValueError(f'its width is odd, which {image.encoding} cannot be')
        pairs = rows.reshape(image.height, image.width, 2)
        return np.asarray(cv2.cvtColor(pairs, _YUV[image.encoding]), dtype=np.uint8)
    if image.step > row_bytes:
        # The cv_bridge on PyPI silently misreads padded rows.
        image = Image(
            height=image.height,
            width=image.width,
            encoding=image.encoding,
            step=row_bytes,
            data=array.array('B', rows.tobytes()),
        )
    try:
        frame: Frame = _BRIDGE.imgmsg_to_cv2(image, 'rgb8')
    except CvBridgeError as error:
        raise ValueError(str(error)) from error
    return frame


def decompress(image: CompressedImage) -> Frame:
    """Raises ValueError unless it is a whole 8-bit JPEG or PNG, with the camera's colours."""
    try:
        picture = Pillow.open(io.BytesIO(image.data), formats=['JPEG', 'PNG'])
        # From its header, before any memory is spent on it.
        _check_size(*picture.size)
        if picture.mode not in ('RGB', 'RGBA', 'L', 'P'):
            raise ValueError('it is not an 8-bit colour or grey picture')
        if picture.mode == 'L' and image.format.startswith(_MADE_GREY):
            raise ValueError(
                f"its format is {image.format!r}, so the camera's colours were lost when it was "
                'compressed: compress a topic in rgb8 or bgr8, as image_proc publishes'
            )
        frame = np.asarray(picture if picture.mode == 'RGB' else picture.convert('RGB'))
    except Pillow.DecompressionBombError:
        raise ValueError(f'it has far more than the limit of {MAX_PIXELS:,} pixels') from None
    except (OSError, SyntaxError):
        raise ValueError('it is not a whole JPEG or PNG') from None
    # image_transport names the order that it gave to OpenCV, which takes every order for BGR.
    return frame[..., ::-1] if 'compressed rgb' in image.format else frame


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(
            f'{width}x{height} is over the limit of {MAX_PIXELS:,} pixels: lower the resolution'
        )
