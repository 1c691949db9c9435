import numpy as np
import pytest

from rc_core.embodiment import load_embodiment
from rc_safety_monitor.limiter import Limiter
from rc_sim.world import World


@pytest.fixture(scope='session')
def robot():
    return load_embodiment('so101')


@pytest.fixture
def world(robot):
    return World(robot)


@pytest.fixture
def drive(robot, world):
    """Chases a pose at the monitor's limits, and returns the collisions reported on the way."""
    limiter = Limiter(robot, robot.vector('home'))

    def drive(pose, steps=30):
        reports = []
        for _ in range(steps):
            reading = world.read()
            reports += [reading.collision] if reading.collision else []
            limiter.follow(np.array([pose], dtype=float), reading.positions)
            world.command(limiter.position)
            world.advance(1 / robot.control_rate)
        return reports

    return drive
