import numpy as np
import pytest

from rc_core.wire import decode_frame
from rc_policy_bridge.frames import compress

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ('shape', 'needed', 'expected'),
    [
        ((480, 640), (224, 224), (240, 320)),
        ((480, 640), (256, 256), (480, 640)),
        ((480, 640), (0, 0), (480, 640)),
        ((720, 1280), (180, 320), (180, 320)),
        ((720, 1280), (8, 8), (45, 80)),
        ((481, 640), (224, 224), (481, 640)),
    ],
)
def test_a_policy_gets_the_same_picture_whichever_end_reduces_it(shape, needed, expected):
    def ramps(height, width):
        rows, columns = np.meshgrid(
            *((np.arange(n) + 0.5) / n for n in (height, width)), indexing='ij'
        )
        return 255 * np.stack([rows, columns, 1 - rows], axis=-1)

    frame = ramps(*shape).round().astype(np.uint8)
    assert decode_frame(compress(frame, needed)).shape[:2] == expected
    for at_the_site in (needed, (0, 0)):
        received = decode_frame(compress(frame, at_the_site), needed)
        assert np.abs(received - ramps(*expected)).mean() < 1
