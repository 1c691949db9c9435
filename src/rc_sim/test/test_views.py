from contextlib import closing

import numpy as np
import pytest

from rc_core.embodiment import load_embodiment
from rc_sim.cameras import Cameras
from rc_sim.world import World


@pytest.mark.parametrize('robot', ['so101', 'droid', 'yam', 'g1'])
def test_a_camera_of_any_name_has_a_view_of_its_own_that_shows_the_target(robot):
    names = ('overhead', 'side', 'cam_left', 'laptop', 'phone')
    world = World(load_embodiment(robot).with_cameras((*names, 'right_wrist')))
    with closing(Cameras(world.model, names)) as cameras:
        frames = cameras.render(world.snapshot())
    assert len({frame.tobytes() for frame in frames.values()}) == len(names)
    for name, frame in frames.items():
        red, green, blue = frame.astype(int).transpose(2, 0, 1)
        assert np.count_nonzero((green > 2 * red) & (green > 1.5 * blue)) > 10, name
    assert world.model.camera('right_wrist').bodyid != 0
