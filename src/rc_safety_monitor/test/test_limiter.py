import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rc_core.embodiment import load_embodiment
from rc_safety_monitor.limiter import Limiter

pytestmark = pytest.mark.quick

ROBOT = load_embodiment('so101')
HOME = ROBOT.vector('home')
PERIOD = 1 / ROBOT.control_rate


def run(targets, start=HOME, measured=None):
    limiter = Limiter(ROBOT, start)
    path, clamps = [start], set()
    for step in range(len(targets)):
        clamps |= set(limiter.follow(targets[step:], path[-1] if measured is None else measured))
        path.append(limiter.position)
    return np.array(path), clamps


def pan(values):
    targets = np.tile(HOME, (len(values), 1))
    targets[:, 0] = values
    return targets


def test_a_trajectory_within_the_limits_passes_unchanged():
    targets = pan(0.8 * (1 - np.cos(np.linspace(0, 2 * np.pi, 90)[1:])))
    path, clamps = run(targets)
    assert np.allclose(path[1:], targets, atol=1e-12)
    assert not clamps


def test_the_first_step_of_a_jump_is_one_step_of_acceleration():
    path, clamps = run(pan([1.0]))
    assert path[1, 0] == pytest.approx(25.0 * PERIOD**2)
    assert clamps == {'lead', 'step', 'speed', 'acceleration'}


def test_a_jump_is_reached_without_overshoot_even_if_a_larger_one_follows():
    path, _ = run(pan([0.3] * 30 + [1.0] * 30))
    assert path[:31, 0].max() == pytest.approx(0.3)
    assert path[:, 0].max() == pytest.approx(1.0)


def test_a_target_past_the_limit_stops_at_it():
    path, clamps = run(pan([2.5] * 60))
    assert path[:, 0].max() == pytest.approx(1.92)
    assert 'position' in clamps


def test_a_blocked_joint_is_led_by_no_more_than_its_lead():
    path, _ = run(pan([1.5] * 60), measured=HOME)
    assert path[:, 0].max() == pytest.approx(0.4)


def test_a_joint_outside_its_limits_comes_back_and_goes_no_further_out():
    start = pan([2.0])[0]
    assert run(pan([2.4] * 10), start)[0][:, 0].max() == 2.0
    assert run(pan([1.0] * 30), start)[0][-1, 0] == pytest.approx(1.0)


@given(st.integers(0, 2**32), st.floats(0.01, 5))
def test_no_targets_and_no_measurements_break_a_limit(seed, wildness):
    rng = np.random.default_rng(seed)
    limiter = Limiter(ROBOT, HOME)
    path = [HOME, HOME]
    for _ in range(6):
        centre = rng.uniform(-3, 3, len(HOME))
        targets = centre + wildness * rng.normal(size=(rng.integers(1, 25), len(HOME)))
        for step in range(rng.integers(len(targets)) + 1):
            limiter.follow(targets[step:], path[-1] + rng.normal(0, 0.2, len(HOME)))
            path.append(limiter.position)
    for _ in range(limiter.horizon):
        limiter.brake()
        path.append(limiter.position)

    path = np.array(path)
    assert limiter.at_rest
    assert (path >= ROBOT.vector('lower')).all()
    assert (path <= ROBOT.vector('upper')).all()
    steps = np.abs(np.diff(path, axis=0))
    assert (steps <= ROBOT.vector('max_step') + 1e-9).all()
    assert (steps / PERIOD <= ROBOT.vector('max_speed') + 1e-6).all()
    changes = np.abs(np.diff(path, 2, axis=0)) / PERIOD**2
    assert (changes <= ROBOT.vector('max_acceleration') + 1e-6).all()
