import numpy as np
import pytest

from rc_core.datasets.start_poses import outside_demonstrations
from rc_core.embodiment import load_embodiment

pytestmark = pytest.mark.quick

SO101 = load_embodiment('so101')
FOLDED = np.array([[-0.05, -1.82, 1.65, 1.2, 0.0, 0.0], [0.05, -1.78, 1.69, 1.3, 0.0, 0.02]])


def test_a_pose_among_the_demonstrations_or_close_to_them_passes():
    for start in (FOLDED.mean(axis=0), FOLDED[0] - 0.09, [*FOLDED[1, :5], 0.2]):
        assert outside_demonstrations(SO101, np.array(start), FOLDED) == ''


def test_the_joints_that_lie_outside_are_named_with_the_furthest_first():
    start = np.array([0, -0.8, 0.5, 1.25, -1.57, 0.5])
    assert outside_demonstrations(SO101, start, FOLDED) == (
        'The start pose lies outside the demonstrations: '
        'wrist_roll is -1.57 rad, where they have 0.00; '
        'elbow_flex is 0.50 rad, where they have 1.65 to 1.69; '
        'shoulder_lift is -0.80 rad, where they have -1.82 to -1.78; '
        'gripper is 0.50 open, where they have 0.00 to 0.02.'
    )
    assert outside_demonstrations(SO101, start + 0.5, FOLDED).endswith('; and 2 more.')


def test_unknown_joints_and_a_walking_base_are_not_compared():
    g1 = load_embodiment('g1')
    home = g1.vector('home')
    demonstrated = np.where(g1.mask('base'), 1.0, np.where(g1.mask('finger'), np.nan, home))
    assert outside_demonstrations(g1, home, demonstrated[None]) == ''
