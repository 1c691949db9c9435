"""Holds the guard's shapes to the simulator's robots, and to the YAM's meshes in i2rt."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rc_core.embodiment import load_embodiment
from rc_core.workspace import Workspace
from rc_guard.guard import Guard
from rc_guard.paths import find_path
from rc_sim.roster import POLICIES

every_robot = pytest.mark.parametrize('name', POLICIES)


@pytest.fixture(scope='module')
def fits():
    """The benchmark's short form, in millimetres, by robot and model."""
    command = [sys.executable, '-m', 'bench.shapes', '--poses', '30', '--json']
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert run.stdout, run.stderr
    return {(fit['robot'], fit['model']): fit for fit in json.loads(run.stdout)}


@every_robot
def test_a_shape_encloses_the_simulators_robot_and_fits_its_fingertips(fits, name):
    fit = fits[name, 'simulator']
    assert fit['least_margin'] > 0
    assert fit['median_at_fingertips'] < 1.5


def test_the_yams_shape_encloses_i2rts_meshes_tightly(fits):
    fit = fits['yam', 'YAM']
    assert fit['least_margin'] > 0
    assert fit['largest_excess'] < 10
    assert fit['largest_at_fingertips'] < 1.5


def test_a_gripper_that_sticks_out_is_noticed(fits):
    assert fits['yam', 'YAM with crank_4310']['least_margin'] < -10


@every_robot
def test_home_and_park_are_clear_and_a_path_joins_them(name):
    robot = load_embodiment(name)
    guard = Guard(robot, Workspace(surface=robot.shape.surface))
    home, park = robot.vector('home'), robot.parking_pose
    assert guard.distances(home).min() > 0.01
    assert guard.distances(park).min() > 0.01
    assert find_path(guard, robot, home, park)[-1] == pytest.approx(park)
