import array

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from rc_runtime.images import decompress, to_message, to_rgb

pytestmark = pytest.mark.quick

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


@pytest.mark.parametrize('padding', [0, 6])
@pytest.mark.parametrize(
    ('encoding', 'red'), [('yuv422_yuy2', [81, 90, 81, 240]), ('yuv422', [90, 81, 240, 81])]
)
def test_both_orders_of_yuv_become_rgb(encoding, red, padding):
    data = array.array('B', (red * 2 + [0] * padding) * 3)
    frame = to_rgb(Image(height=3, width=4, encoding=encoding, step=8 + padding, data=data))
    assert frame == pytest.approx(np.tile([254, 0, 0], (3, 4, 1)), abs=1)


def compressed(pixels, suffix='.png', label='', cut=None):
    data = cv2.imencode(suffix, pixels)[1].tobytes()[:cut]
    return CompressedImage(format=label, data=array.array('B', data))


def test_compressed_pictures_become_rgb():
    assert np.array_equal(decompress(compressed(BGR, label='rgb8; png compressed bgr8')), FRAME)
    assert np.array_equal(decompress(compressed(FRAME, label='rgb8; png compressed rgb8')), FRAME)
    assert np.array_equal(decompress(compressed(FRAME[..., 0])), FRAME[..., [0, 0, 0]])
    grey = compressed(FRAME[..., 0], label='mono8; png compressed ')
    assert np.array_equal(decompress(grey), FRAME[..., [0, 0, 0]])
    assert np.array_equal(decompress(compressed(BGR, label='yuv422; png compressed bgr8')), FRAME)
    red = decompress(compressed(np.full((8, 8, 3), [0, 0, 255], np.uint8), '.jpg'))
    assert red[0, 0] == pytest.approx([255, 0, 0], abs=2)


@pytest.mark.parametrize(
    ('message', 'why'),
    [
        (compressed(np.tile(FRAME, (20, 20, 1)), '.jpg', cut=1500), 'not a whole'),
        (compressed(np.zeros((3000, 4000), np.uint8), cut=100), '4000x3000 is over the limit'),
        (compressed(np.zeros((4, 4), np.uint16)), 'not an 8-bit'),
        (compressed(FRAME[..., 0], '.jpg', 'bayer_rggb8; jpeg compressed mono8'), 'colours were'),
        (compressed(FRAME[..., 0], '.jpg', 'bayer_gbrg8; jpeg compressed '), 'colours were'),
        (compressed(FRAME[..., 0], '.png', 'bayer_bggr8; png compressed '), 'colours were'),
        (compressed(FRAME[..., 0], '.jpg', 'yuv422_yuy2; jpeg compressed mono8'), 'colours were'),
    ],
)
def test_a_bad_compressed_picture_is_refused(message, why):
    with pytest.raises(ValueError, match=why):
        decompress(message)
