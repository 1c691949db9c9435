import math

import pytest

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.saved_surface import FILE, in_force, save
from rc_core.workspace import Box, Surface, Workspace

pytestmark = pytest.mark.quick

G1 = load_embodiment('g1')
BOXES = {'post': Box(lower=(0.5, 0, 0), upper=(0.6, 0.1, 0.5))}
CONFIGURED = Workspace(surface=Surface(height=-0.1, edge=0.2), keep_out=BOXES)


@pytest.mark.parametrize(('configured', 'edge'), [(CONFIGURED, 0.2), (Workspace(), 0.12)])
def test_a_height_outlasts_a_restart_and_keeps_the_edge_and_the_boxes(tmp_path, configured, edge):
    assert in_force(configured, G1, tmp_path) == configured
    expected = Workspace(surface=Surface(height=0.05, edge=edge), keep_out=configured.keep_out)
    assert save(configured, G1, 0.05, tmp_path) == expected
    assert in_force(configured, G1, tmp_path) == expected


def test_other_boxes_and_limits_leave_the_height_in_force(tmp_path):
    save(CONFIGURED, G1, 0.05, tmp_path)
    slower = G1.tightened({'left_elbow': {'max_speed': 0.5}})
    found = in_force(Workspace(surface=CONFIGURED.surface), slower, tmp_path)
    assert found == Workspace(surface=Surface(height=0.05, edge=0.2))


@pytest.mark.parametrize(
    ('configured', 'robot'),
    [
        (Workspace(surface=Surface(height=0, edge=0.2)), G1),
        (Workspace(), G1),
        (CONFIGURED, load_embodiment('droid')),
    ],
)
def test_another_surface_or_robot_ends_the_height_for_good(tmp_path, configured, robot):
    save(CONFIGURED, G1, 0.05, tmp_path)
    assert in_force(configured, robot, tmp_path) == configured
    assert in_force(CONFIGURED, G1, tmp_path) == CONFIGURED


def test_a_damaged_file_gives_no_surface_until_a_height_is_set_again(tmp_path):
    expected = save(CONFIGURED, G1, 0.05, tmp_path)
    whole = (tmp_path / FILE).read_bytes()
    for damaged in (b'', b'{}', b'\xff\x00', whole[:-20], whole.replace(b'0.05', b'NaN')):
        (tmp_path / FILE).write_bytes(damaged)
        assert in_force(CONFIGURED, G1, tmp_path) == Workspace(keep_out=BOXES)
    save(CONFIGURED, G1, 0.05, tmp_path)
    assert in_force(CONFIGURED, G1, tmp_path) == expected


@pytest.mark.parametrize(
    ('robot', 'height', 'why'),
    [
        (G1, math.nan, 'finite'),
        (G1, 75, 'centimetres'),
        (load_embodiment('so101'), -1, 'centimetres'),
        (G1.model_copy(update={'shape': None}), 0, 'no shape'),
    ],
)
def test_a_refused_height_leaves_the_last_one(tmp_path, robot, height, why):
    expected = save(CONFIGURED, G1, 0.05, tmp_path)
    with pytest.raises(UserError, match=why):
        save(CONFIGURED, robot, height, tmp_path)
    assert in_force(CONFIGURED, G1, tmp_path) == expected


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / 'file').touch()
    with pytest.raises(UserError, match=r'cannot save the height in .*file'):
        save(CONFIGURED, G1, 0.05, tmp_path / 'file')
