"""What every backend promises. A new one needs only a `NAME_device` fixture in conftest.py."""

from importlib.metadata import entry_points

import numpy as np
import pytest

from rc_core.backend import (
    ENTRY_POINT_GROUP,
    Connection,
    RobotError,
    backend_options,
    find_backend,
)
from rc_core.errors import UserError
from wire_fakes.rig import Rig, away_from_home, problem, until

BACKENDS = sorted(point.name for point in entry_points(group=ENTRY_POINT_GROUP))
HARDWARE = [name for name in BACKENDS if name != 'sim']


@pytest.fixture
def device(request, name):
    return request.getfixturevalue(f'{name}_device')


@pytest.mark.parametrize('name', BACKENDS)
def test_its_options_can_be_written_into_a_config(name):
    fields = find_backend(name).Options.model_fields
    assert all(field.description for field in fields.values())
    examples = {key: field.examples[0] for key, field in fields.items() if field.is_required()}
    backend_options(name, examples)
    with pytest.raises(UserError, match='unknown key'):
        backend_options(name, examples | {'prot': 1})


@pytest.mark.parametrize('name', BACKENDS)
def test_it_refuses_a_robot_that_it_cannot_drive(name, device):
    stranger = device.embodiment.model_copy(update={'name': 'stranger'})
    if not getattr(find_backend(name), 'embodiments', ()):
        pytest.skip('it drives any robot')
    with pytest.raises(UserError, match='stranger'):
        find_backend(name)(Connection(stranger, backend_options(name, device.options)))


@pytest.mark.parametrize('name', BACKENDS)
def test_a_rollout_reaches_its_target_and_a_stop_holds(device):
    rig = Rig(device)
    rig.home()
    target = away_from_home(rig.robot, 0.2)
    rig.start(target)
    rig.until(lambda: rig.near(target, 0.03))
    if hasattr(device, 'pose'):
        assert device.pose() == pytest.approx(target, abs=0.03)
    rig.monitor.stop()
    assert rig.finish() == ('stopped', 'the operator pressed Stop')
    for _ in range(5):
        rig.tick()
    assert rig.near(target, 0.05)
    assert (rig.gate.fault, rig.gate.problem) == ('', None)


@pytest.mark.parametrize('read_only', [False, True])
@pytest.mark.parametrize('name', HARDWARE)
def test_connecting_moves_nothing_and_a_check_changes_nothing(device, read_only):
    pose = away_from_home(device.embodiment, 0.4)
    device.place(pose)
    backend = device.connect(read_only=read_only)
    until(lambda: not problem(backend), device.spin)
    for _ in range(5):
        device.spin()
        assert backend.read().positions == pytest.approx(pose, abs=0.002)
    if read_only:
        with pytest.raises(RobotError):
            backend.command(pose)
        device.disconnect()
        assert device.changes == 0
    assert device.pose() == pytest.approx(pose, abs=0.002)


# The driver waits for ros2_control, which another launch starts.
@pytest.mark.parametrize('name', [name for name in HARDWARE if name != 'ros2_control'])
def test_an_absent_robot_is_a_mistake_to_mend(device):
    device.unplug()
    with pytest.raises(UserError, match=r'(?i)check|plug|start'):
        device.connect()


@pytest.mark.parametrize('name', HARDWARE)
def test_unplugging_stops_a_rollout_and_the_robot_comes_back_without_a_jump(device):
    rig = Rig(device)
    rig.home()
    target = away_from_home(rig.robot, 0.1)
    rig.start(target)
    rig.until(lambda: rig.near(target))
    device.unplug()
    assert rig.finish()[0] == 'fault'
    rig.until(lambda: rig.gate.problem and 'cannot be read' in rig.gate.problem.text)

    sagged = np.where(rig.robot.mask('arm'), away_from_home(rig.robot, 0.5), 0.5 * target)
    device.place(sagged)
    device.plug()
    rig.until(lambda: not rig.monitor.blockers() and rig.near(sagged))
    rig.monitor.reset()
    assert device.pose() == pytest.approx(sagged, abs=0.02)
    rig.monitor.home()
    rig.until(lambda: not rig.near(sagged, 0.1))
    assert rig.monitor.stop_reason == ''
    # A late fake may take a few steps at once; back to the old target is further.
    assert device.largest_jump < 0.3
