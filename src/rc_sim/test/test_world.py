import numpy as np
import pytest

from rc_core.backend import RobotError
from rc_core.errors import UserError
from rc_sim.so101 import RIG
from rc_sim.task import TASK, draw_layout
from rc_sim.world import World

LAYOUT = draw_layout(RIG, 0)
NOTHING = (False,) * len(TASK.conditions)
OPEN, SHUT = 0.4, 0.0


def above(place, height, opening):
    heading = RIG.arms[0].easy_heading(LAYOUT.cube)
    heading += np.remainder(LAYOUT.cube_yaw - heading + np.pi / 4, np.pi / 2) - np.pi / 4
    return RIG.arms[0].pose(np.append(place, height), heading, opening, gap=0.02)


def grasp(drive):
    for height, opening in ((0.06, OPEN), (0.017, OPEN), (0.017, SHUT)):
        assert not drive(above(LAYOUT.cube, height, opening))


def cube(world):
    return world.data.body('cube').xpos.copy()


def test_conditions_follow_the_task_and_a_reset_clears_them(world, drive):
    grasp(drive)
    assert world.conditions_met() == (True, False, False, False)
    drive(above(LAYOUT.cube, 0.06, SHUT))
    assert world.conditions_met() == (True, True, False, False)
    drive(above(LAYOUT.target, 0.06, SHUT))
    drive(above(LAYOUT.target, 0.017, SHUT))
    assert world.conditions_met() == (True, True, True, False)
    drive(above(LAYOUT.target, 0.017, OPEN))
    drive(above(LAYOUT.target, 0.06, OPEN))
    assert all(world.conditions_met())

    drive(above(LAYOUT.target, 0.017, OPEN))
    drive(above(LAYOUT.target, 0.017, SHUT))
    assert world.conditions_met() == (True, True, True, False)
    world.reset_scene(0)
    assert world.conditions_met() == NOTHING


def test_friction_holds_the_cube_through_a_long_wait(world, drive):
    grasp(drive)
    drive(above(LAYOUT.cube, 0.06, SHUT))
    held = cube(world)
    world.advance(30)
    assert cube(world) == pytest.approx(held, abs=0.002)
    drive(above(LAYOUT.cube, 0.06, OPEN))
    assert cube(world)[2] == pytest.approx(RIG.cube_side / 2, abs=0.001)


def test_a_seed_gives_one_scene_and_leaves_the_arm_alone(world, drive):
    drive([0.3, -0.5, 0, 1, 0, 1])
    positions = world.read().positions
    scenes = []
    for seed in (5, 6, 5):
        world.reset_scene(seed)
        scenes.append([*cube(world), *world.data.mocap_pos[0]])
    assert scenes[0] == scenes[2] != scenes[1]
    assert (world.read().positions == positions).all()


def test_a_cube_is_never_laid_inside_the_arm(robot, world, drive):
    world.reset_scene(1)
    drive(above(LAYOUT.cube, 0.06, SHUT))
    drive(above(LAYOUT.cube + 0.01, 0.017, SHUT))
    world.reset_scene(0)
    world.advance(0.5)
    drive(robot.vector('home'))
    assert cube(world)[:2] == pytest.approx(LAYOUT.cube, abs=0.001)
    assert world.conditions_met() == NOTHING


@pytest.mark.parametrize('command', [[0.0] * 5, [np.nan] * 6])
def test_a_malformed_command_is_refused(world, command):
    with pytest.raises(RobotError, match='6 finite positions'):
        world.command(np.array(command))


def test_a_robot_that_is_not_simulated_is_refused(robot):
    with pytest.raises(UserError, match='has the joints'):
        World(robot.model_copy(update={'name': 'yam'}))
