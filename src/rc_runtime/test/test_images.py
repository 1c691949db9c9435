import array

import numpy as np
import pytest
from sensor_msgs.msg import Image

from rc_runtime.images import to_message, to_rgb

FRAME = np.random.default_rng(0).integers(0, 256, (4, 5, 3), dtype=np.uint8)
BGR = FRAME[..., ::-1]


def image(pixels, encoding, padding):
    rows = np.pad(pixels.reshape(4, -1), ((0, 0), (0, padding)))
    data = array.array('B', rows.tobytes())
    return Image(height=4, width=5, encoding=encoding, step=rows.shape[1], data=data)


def test_a_frame_survives_the_round_trip():
    assert (to_rgb(to_message(FRAME)) == FRAME).all()


@pytest.mark.parametrize('padding', [0, 3])
@pytest.mark.parametrize(
    ('encoding', 'pixels', 'expected'),
    [
        ('rgb8', FRAME, FRAME),
        ('bgr8', BGR, FRAME),
        ('bgra8', np.dstack([BGR, FRAME[..., 0]]), FRAME),
        ('mono8', FRAME[..., 0], FRAME[..., [0, 0, 0]]),
    ],
)
def test_every_encoding_becomes_rgb(encoding, pixels, expected, padding):
    assert np.array_equal(to_rgb(image(pixels, encoding, padding)), expected)


def test_a_malformed_image_is_refused_rather_than_misread():
    with pytest.raises(ValueError, match='16UC1'):
        to_rgb(image(FRAME, '16UC1', 0))
    with pytest.raises(ValueError, match='do not match'):
        to_rgb(image(FRAME[..., 0], 'rgb8', 0))
