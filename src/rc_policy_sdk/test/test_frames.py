import numpy as np
import pytest

from rc_core.proto.v1.robot_pb2 import Image
from rc_core.wire import encode_frame
from rc_policy_sdk.frames import decode_frames

pytestmark = pytest.mark.quick

GREYS = {'wrist': 40, 'front': 120, 'top': 200}


def images():
    return [
        Image(camera=camera, jpeg=encode_frame(np.full((48, 64, 3), grey, np.uint8)))
        for camera, grey in GREYS.items()
    ]


@pytest.mark.parametrize('cameras', [0, 1, 3])
def test_each_camera_gets_its_own_frame_in_order(cameras):
    frames = decode_frames(images()[:cameras], (24, 32))
    assert [(name, frame.mean(), frame.shape) for name, frame in frames.items()] == [
        (name, grey, (24, 32, 3)) for name, grey in list(GREYS.items())[:cameras]
    ]


@pytest.mark.parametrize('broken', [0, 2])
def test_a_broken_image_raises_on_the_calling_thread(broken):
    sent = images()
    sent[broken].jpeg = b'not a picture'
    with pytest.raises(ValueError, match='JPEG'):
        decode_frames(sent, (0, 0))
