import numpy as np
import pytest

from rc_sim.engine import mujoco
from rc_sim.so101 import RIG

pytestmark = pytest.mark.quick

# Joint angles, then a point on each fingertip, from TheRobotStudio's so101_new_calib.xml.
REFERENCE = [
    ([0, 0, 0, 0, 0, 0], [0.39136, -0.00001, 0.22647], [0.39463, -0.00058, 0.24256]),
    ([0.5, -0.9, 0.5, 1.3, 1, 0.5], [0.19127, -0.09095, 0.13836], [0.23431, -0.06333, 0.1585]),
    ([-1.2, 0.7, -1.1, -0.6, -2, 1.5], [0.15184, 0.3098, 0.37783], [0.24234, 0.28488, 0.30366]),
    (
        [1.8, -1.5, 1.4, 0.3, 2.5, -0.1],
        [-0.01403, -0.20442, 0.14561],
        [-0.00908, -0.20593, 0.13881],
    ),
]
FINGER_TIP = [0.098127, -0.000218, -0.0079]
JAW_TIP = [0.078, 0, -0.012]


def point_on(world, name, offset):
    body = world.data.body(name)
    return body.xpos + body.xmat.reshape(3, 3) @ offset


@pytest.mark.parametrize(('angles', 'finger', 'jaw'), REFERENCE)
def test_fingertips_are_where_the_makers_model_has_them(world, angles, finger, jaw):
    world.data.qpos[:6] = angles
    mujoco.mj_kinematics(world.model, world.data)
    assert point_on(world, 'hand', FINGER_TIP) == pytest.approx(finger, abs=3e-5)
    assert point_on(world, 'jaw', JAW_TIP) == pytest.approx(jaw, abs=3e-5)


@pytest.mark.parametrize('radius', RIG.reach)
@pytest.mark.parametrize('bearing', [-RIG.sweep, RIG.sweep])
@pytest.mark.parametrize('turn', [-0.78, 0.78])
def test_the_arm_reaches_each_corner_of_the_workspace(world, drive, radius, bearing, turn):
    place = RIG.arms[0].pivot + radius * np.array([np.cos(bearing), np.sin(bearing)])
    heading = RIG.arms[0].easy_heading(place) + turn
    point = np.append(place, 0.057)
    drive(RIG.arms[0].pose(point, heading, RIG.arms[0].opening(0.05), gap=0.02))
    assert point_on(world, 'hand', [0.095, 0, 0.012]) == pytest.approx(point, abs=1.5e-3)
    width = point_on(world, 'jaw', JAW_TIP) - point_on(world, 'hand', FINGER_TIP)
    assert width @ [np.cos(heading), np.sin(heading), 0] == pytest.approx(0.05, abs=1e-3)
