import functools
import math
import subprocess
import sys
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pytest

from rc_core.records import Ending
from rc_core.wire import decode_frame, encode_frame
from rc_policy_sdk import Observation, Robot
from rc_safety_monitor.limiter import Limiter
from rc_sim import scripted_policy
from rc_sim.cameras import Cameras
from rc_sim.offline.rollout import RolloutResult
from rc_sim.offline.site import OfflineSite
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.policies.vision import find_cube, find_target
from rc_sim.rehearsal import rehearse
from rc_sim.rehearsal import scripted_policy as make_policy
from rc_sim.rigs import find_rig
from rc_sim.roster import POLICIES
from rc_sim.task import draw_layout
from rc_sim.world import World

NAMES = POLICIES['so101']

every_robot = pytest.mark.parametrize('robot', POLICIES, indirect=True)


class Rehearsed(NamedTuple):
    result: RolloutResult
    commands: np.ndarray  # as the policy sent them


def rehearsed(robot, cameras, name, seed):
    policy, chunks = make_policy(robot, name, seed), []

    def overheard(observation):
        chunks.append(policy(observation))
        return chunks[-1]

    result = rehearse(OfflineSite.in_scene(robot, seed), cameras, overheard)
    return Rehearsed(result, np.vstack([chunk.actions for chunk in chunks]))


@functools.cache
def rollouts(robot, name):
    seeds = range(12 if robot.name == 'so101' else 8)
    with closing(Cameras(World(robot).model, [find_rig(robot).camera.name])) as cameras:
        return [rehearsed(robot, cameras, name, seed) for seed in seeds]


@every_robot
def test_from_home_the_camera_shows_where_cube_and_target_are(robot, world):
    rig, name = world.rig, world.rig.camera.name
    with closing(Cameras(world.model, [name])) as cameras:
        for seed in range(60):
            world.reset_scene(seed)
            frame = cameras.render(world.snapshot())[name]
            image = decode_frame(encode_frame(frame))
            layout, cube = draw_layout(rig, seed), find_cube(image, rig)
            assert cube.place == pytest.approx(layout.cube, abs=0.003)
            assert abs(math.remainder(cube.yaw - layout.cube_yaw, math.pi / 2)) < 0.25
            assert find_target(image, rig) == pytest.approx(layout.target, abs=rig.cube_side / 6)


@every_robot
def test_the_roster_is_in_order_of_skill(robot):
    progress = [np.mean([each.result.progress for each in rollouts(robot, name)]) for name in NAMES]
    assert progress == sorted(set(progress), reverse=True)
    assert progress[0] > 0.9
    assert progress[-1] < 0.4


@every_robot
@pytest.mark.parametrize('name', NAMES)
def test_a_policy_ends_at_home_in_time_without_a_collision(robot, name):
    for rollout in rollouts(robot, name):
        assert rollout.result.record.ending is Ending.DONE
        assert rollout.result.record.steps == len(rollout.commands) < find_rig(robot).timeout_steps
        assert rollout.commands[-1] == pytest.approx(robot.vector('home'))


@every_robot
@pytest.mark.parametrize('name', NAMES)
def test_the_monitor_would_clamp_nothing(robot, name):
    for rollout in rollouts(robot, name)[:3]:
        limiter = Limiter(robot.standing_still(), robot.vector('home'))
        for step in range(len(rollout.commands)):
            assert not limiter.follow(rollout.commands[step:], limiter.position)


@pytest.mark.parametrize('robot', ['yam', 'g1'], indirect=True)
def test_only_the_arm_on_the_cubes_side_moves(robot):
    used = set()
    for seed, rollout in enumerate(rollouts(robot, 'careful')):
        side = 'left' if draw_layout(find_rig(robot), seed).cube[1] > 0 else 'right'
        moved = np.array(robot.joint_names)[np.ptp(rollout.commands, axis=0) > 1e-3]
        assert {name.split('_')[0] for name in moved} == {side}
        used.add(side)
    assert used == {'left', 'right'}


@pytest.mark.parametrize('colour', [(0, 0, 0), (255, 0, 0), None])
def test_with_no_cube_in_sight_a_policy_gives_up(robot, colour):
    rng = np.random.default_rng(0)
    image = np.full((224, 224, 3), colour or rng.integers(0, 256, (224, 224, 3)), dtype=np.uint8)
    home = robot.vector('home')
    policy = PickAndPlace(robot, CHARACTERS['careful'], rng)
    seen = Observation('', home, {find_rig(robot).camera.name: image}, 0, Robot.of(robot))
    chunks = [policy(seen) for _ in range(4)]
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
