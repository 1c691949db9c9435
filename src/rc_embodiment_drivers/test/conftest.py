"""One fixture for each backend, named after it, that gives a wire_fakes.device.Device."""

import pytest

from rc_embodiment_drivers.backends import (
    feetech,
    i2rt,
    ros2_control_states,
    stream,
    unitree,
    unitree_parts,
)
from wire_fakes.device import Device
from wire_fakes.g1 import FakeG1
from wire_fakes.ros2_control import FakeDroid
from wire_fakes.so101 import FakeSo101
from wire_fakes.yam import FakeYam

# The fakes share a busy machine with the backends, and may answer this many seconds late.
PATIENCE = 0.6


@pytest.fixture
def _patient_streams(monkeypatch):
    monkeypatch.setattr(stream, 'MAX_READING_AGE', PATIENCE)
    monkeypatch.setattr(stream, 'COMMAND_TIMEOUT', PATIENCE)


@pytest.fixture
def sim_device():
    device = Device('sim', 'so101', {})
    yield device
    device.disconnect()


@pytest.fixture
def feetech_device(tmp_path, monkeypatch):
    monkeypatch.setattr(feetech, 'REPLY_TIMEOUT', PATIENCE / 2)
    monkeypatch.setattr(feetech, 'COMMAND_TIMEOUT', 2 * PATIENCE)
    device = FakeSo101(tmp_path)
    yield device
    device.disconnect()
    device.unplug()


@pytest.fixture
def ros2_control_device(monkeypatch):
    monkeypatch.setattr(ros2_control_states, 'MAX_AGE', PATIENCE)
    device = FakeDroid()
    yield device
    device.switch_off()
    assert device.robot.rejected == []


@pytest.fixture
def i2rt_device(monkeypatch, _patient_streams):
    device = FakeYam(monkeypatch)
    yield device
    monkeypatch.setattr(i2rt, 'PARKING_TIMEOUT', 0)
    device.disconnect()


@pytest.fixture
def unitree_device(tmp_path, monkeypatch, _patient_streams):
    monkeypatch.setenv('HOME', str(tmp_path))
    monkeypatch.setattr(unitree, 'RELEASE_TIME', 0.3)
    monkeypatch.setattr(unitree, 'CONNECT_TIMEOUT', 2 * PATIENCE)
    monkeypatch.setattr(unitree_parts, 'CALL_TIMEOUT', PATIENCE)
    device = FakeG1()
    yield device
    device.disconnect()
    device.switch_off()
    assert device.malformed == []


@pytest.fixture(autouse=True)
def _patient_with_controllers(monkeypatch):
    """Let a busy machine hold a test up, without making the test node's controllers late."""
    for limit in ('MAX_DELAY', '_MAX_FORWARD_DELAY'):
        monkeypatch.setattr(f'rc_embodiment_drivers.backends.ros2_control.{limit}', 1.0)
