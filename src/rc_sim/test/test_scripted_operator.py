import pytest

from rc_msgs.msg import SideScore
from rc_sim.scripted_operator import preference


@pytest.mark.parametrize(
    ('progresses', 'preferred'),
    [
        ([0.5], ''),
        ([0.5, 0.0], 'A'),
        ([0.5, 0.5], 'tie'),
        ([0.0, 0.0, 0.5], 'C'),
        ([0.5, 0.0, 0.5], 'tie'),
    ],
)
def test_it_prefers_the_one_best_side(progresses, preferred):
    sides = zip('ABC', progresses, strict=False)
    assert preference([SideScore(side=side, progress=p) for side, p in sides]) == preferred
