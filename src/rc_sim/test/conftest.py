import numpy as np
import pytest

from rc_core.embodiment import load_embodiment
from rc_safety_monitor.limiter import Limiter
from rc_sim.world import World


@pytest.fixture(scope='session')
def robot(request):
    """The SO-101, unless a test names others with `indirect=True`."""
    return load_embodiment(getattr(request, 'param', 'so101'))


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


@pytest.fixture
def reach(robot):
    """The whole robot's pose, with one arm's fingers `width` apart about a point."""

    def reach(arm, point, heading, width):
        pose = robot.vector('home')
        own = [robot.joint_names.index(name) for name in arm.joints]
        pose[own] = arm.pose(np.array(point), heading, arm.opening(width), gap=width / 2)
        return pose

    return reach
