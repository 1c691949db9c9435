import math
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from rc_safety_monitor.limiter import Limiter
from rc_sim import scripted_policy
from rc_sim.cameras import Cameras
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.policies.vision import find_cube, find_target
from rc_sim.rehearsal import observe, rehearse
from rc_sim.roster import POLICIES
from rc_sim.so101 import RIG
from rc_sim.task import TASK, draw_layout

NAMES = POLICIES['so101']


@pytest.fixture(scope='module')
def rollouts(robot):
    return {name: rehearse(robot, name, range(20)) for name in NAMES}


def test_from_home_the_camera_shows_where_cube_and_target_are(robot, world):
    with closing(Cameras(world.model, ['front'])) as cameras:
        for seed in range(100):
            world.reset_scene(seed)
            frame = cameras.render(world.snapshot())['front']
            image = observe(robot, robot.vector('home'), frame, 0).images['front']
            layout, cube = draw_layout(RIG, seed), find_cube(image, RIG)
            assert cube.place == pytest.approx(layout.cube, abs=0.003)
            assert abs(math.remainder(cube.yaw - layout.cube_yaw, math.pi / 2)) < 0.25
            assert find_target(image, RIG) == pytest.approx(layout.target, abs=0.005)


def test_the_roster_is_in_order_of_skill(rollouts):
    progress = [np.mean([rollout.progress for rollout in rollouts[name]]) for name in NAMES]
    assert progress == sorted(set(progress), reverse=True)
    assert progress[0] > 0.9
    assert progress[-1] < 0.4


@pytest.mark.parametrize('name', NAMES)
def test_a_policy_ends_at_home_in_time_without_a_collision(robot, rollouts, name):
    for rollout in rollouts[name]:
        assert not rollout.collided
        assert len(rollout.commands) < TASK.timeout_steps
        assert rollout.commands[-1] == pytest.approx(robot.vector('home'))


@pytest.mark.parametrize('name', NAMES)
def test_the_monitor_would_clamp_nothing(robot, rollouts, name):
    for rollout in rollouts[name][:5]:
        limiter = Limiter(robot, robot.vector('home'))
        for step in range(len(rollout.commands)):
            assert not limiter.follow(rollout.commands[step:], limiter.position)


@pytest.mark.parametrize('colour', [(0, 0, 0), (255, 0, 0), None])
def test_with_no_cube_in_sight_a_policy_gives_up(robot, colour):
    rng = np.random.default_rng(0)
    image = np.full((224, 224, 3), colour or rng.integers(0, 256, (224, 224, 3)), dtype=np.uint8)
    home = robot.vector('home')
    policy = PickAndPlace(robot, CHARACTERS['careful'], rng)
    chunks = [policy(observe(robot, home, image, 0)) for _ in range(4)]
    assert [chunk.done for chunk in chunks] == [False, True, False, True]
    assert all(np.allclose(chunk.actions, home) for chunk in chunks)


def test_a_policy_process_has_no_simulator_to_peek_at():
    script = 'import sys, rc_sim.scripted_policy; print(*sys.modules)'
    modules = subprocess.check_output([sys.executable, '-c', script], text=True).split()
    assert not {'mujoco', 'rclpy', 'rc_sim.world', 'rc_sim.task'} & set(modules)


def test_a_mistyped_name_is_refused_and_ros_arguments_are_ignored(monkeypatch, capsys):
    arguments = ['carefull', '--arena', '127.0.0.1:1', '--ros-args', '-r', '__ns:=/site']
    monkeypatch.setattr(sys, 'argv', ['scripted_policy', *arguments])
    with pytest.raises(SystemExit):
        scripted_policy.main()
    assert "'careful'" in capsys.readouterr().err
