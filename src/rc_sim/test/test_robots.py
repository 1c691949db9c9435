import itertools
import math

import numpy as np
import pytest

from rc_core.states import SlowMove
from rc_safety_monitor.limiter import Limiter
from rc_safety_monitor.motion import Motion
from rc_safety_monitor.slow_motion import SlowMotion
from rc_sim.engine import mujoco
from rc_sim.roster import POLICIES
from rc_sim.task import draw_layout

every_robot = pytest.mark.parametrize('robot', POLICIES, indirect=True)
larger_robots = pytest.mark.parametrize('robot', ['droid', 'yam', 'g1'], indirect=True)

G1_ARMS = [0.6, -0.6, -2.4, -1, 1.2, 1.3, 0.3, 1.1, -0.2, 2.3, 1.5, -2, 1.2, -1.5]
G1_HANDS = [-0.4, -1.4, -0.2, -0.8, -0.4, 0, 0, 0.2, 1.2, 1, 1.1, -0.2, 0.7, 0]
G1_POSE = [*G1_ARMS, *G1_HANDS, 1, 0.2, 0.2]
YAM_POSE = [1.3, 2.4, 2.2, -0.4, -1.1, 0.9, 0] * 2
POINTS = {
    'hand': [0.02, 0.03, -0.1],
    'left_hand': [0.1, 0.03, 0.02],
    'right_hand': [0.1, 0.03, 0.02],
    'left_thumb_2': [0, -0.05, 0],
    'right_thumb_2': [0, 0.05, 0],
}
# Joint angles, a body, and where the maker's model has a point of it: POINTS, or a fingertip.
REFERENCE = [
    ('droid', [0.8, -0.8, -2.7, -3, 1.8, 3.5, 0.6], 'hand', [-0.08269, 0.02501, -0.00405]),
    ('droid', [2, 0.1, -1.2, -1.8, -2.6, 0.9, 1], 'hand', [0.40899, 0.31336, 0.8403]),
    ('yam', [1.1, 1, 0.1, -1.6, 1, 1.7], 'left_hand', [0.10898, 0.23934, 0.08306]),
    ('yam', YAM_POSE, 'left_hand', [0.04185, 0.91259, 0.2566]),
    ('yam', YAM_POSE, 'right_hand', [0.04185, 0.30259, 0.2566]),
    ('g1', G1_POSE, 'left_index_1', [0.21173, 0.01557, 0.37715]),
    ('g1', G1_POSE, 'left_middle_1', [0.24329, 0.03703, 0.31619]),
    ('g1', G1_POSE, 'left_thumb_2', [0.16339, -0.07459, 0.36297]),
    ('g1', G1_POSE, 'right_index_1', [-0.18104, -0.30532, 0.30186]),
    ('g1', G1_POSE, 'right_middle_1', [-0.15394, -0.2504, 0.24759]),
    ('g1', G1_POSE, 'right_thumb_2', [-0.10737, -0.27461, 0.1437]),
]


def set_angles(robot, world, angles):
    for name, angle in zip(robot.joint_names, angles, strict=False):
        world.data.joint(name).qpos = angle
    mujoco.mj_kinematics(world.model, world.data)


def run(robot, world, motion):
    """Runs a motion as the monitor does, up to the first collision, whose report it returns."""
    while motion.queued and not (reading := world.read()).collision:
        assert not motion.obstacle
        motion.advance(reading.positions)
        world.command(motion.limiter.position)
        world.advance(1 / robot.control_rate)
    return reading.collision


def slowly(robot, start, goal):
    return SlowMotion(SlowMove.HOMING, robot, Limiter(robot, start), [start, goal])


def chase(robot, world, pose, seconds):
    limiter = Limiter(robot, world.read().positions)
    motion = Motion('chase', robot, limiter, round(seconds * robot.control_rate))
    motion.enqueue(np.tile(pose, (motion.max_steps, 1)), relative=False)
    return run(robot, world, motion)


def walk(robot, world, velocity, seconds):
    return chase(robot, world, [*robot.vector('home')[:-3], *velocity], seconds)


@pytest.mark.parametrize(('robot', 'angles', 'name', 'place'), REFERENCE, indirect=['robot'])
def test_a_point_is_where_the_makers_model_has_it(robot, world, angles, name, place):
    set_angles(robot, world, angles)
    body = world.data.body(name)
    point = body.xpos + body.xmat.reshape(3, 3) @ POINTS.get(name, [0.05, 0, 0])
    assert point == pytest.approx(place, abs=2e-4)


@every_robot
def test_the_model_can_reach_the_embodiments_limits(robot, world):
    for joint in robot.joints:
        if joint.kind in ('arm', 'finger'):
            lower, upper = world.model.joint(joint.name).range
            assert lower - 1e-3 < joint.lower < joint.upper < upper + 1e-3


@every_robot
def test_it_starts_at_home_and_holds(robot, world):
    for _ in range(20):
        assert world.read().positions == pytest.approx(robot.vector('home'), abs=0.005)
        world.advance(0.05)
    assert not any(world.conditions_met())


@larger_robots
def test_each_arm_reaches_each_corner_of_its_workspace(robot, world, reach):
    rig = world.rig
    sites = [world.data.site(index) for index in range(world.model.nsite)]
    for arm, site in zip(rig.arms, sites, strict=True):
        corners = itertools.product(rig.reach, (-rig.sweep, rig.sweep), (-0.7, 0.7))
        for radius, bearing, turn in corners:
            place = arm.pivot + radius * np.array([np.cos(bearing), np.sin(bearing)])
            heading = arm.easy_heading(place) + turn
            set_angles(robot, world, reach(arm, [*place, 0.03], heading, 0.05))
            assert site.xpos == pytest.approx([*place, 0.03], abs=1e-3)
            closing, _, pointing = site.xmat.reshape(3, 3).T
            assert closing == pytest.approx([np.cos(heading), np.sin(heading), 0], abs=0.01)
            assert pointing == pytest.approx([0, 0, -1], abs=0.01)


@larger_robots
def test_at_full_speed_every_arm_joint_stays_close_to_its_command(robot, world):
    world.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    rng, arm = np.random.default_rng(0), robot.mask('arm')
    limiter = Limiter(robot.standing_still(), robot.vector('home'))
    for pose in rng.uniform(robot.vector('lower'), robot.vector('upper'), (4, len(arm))):
        for _ in range(round(1.5 * robot.control_rate)):
            limiter.follow(pose[None], world.read().positions)
            world.command(limiter.position)
            world.advance(1 / robot.control_rate)
            lag = abs(limiter.position - world.read().positions)
            assert (lag < robot.vector('max_lead') / 4)[arm].all()


@larger_robots
def test_friction_alone_holds_the_cube(robot, world, reach):
    layout, side = draw_layout(world.rig, 0), world.rig.cube_side
    arm = world.rig.nearest_arm(layout.cube)
    heading = arm.easy_heading(layout.cube)
    heading += math.remainder(layout.cube_yaw - heading, math.pi / 2)

    def height_after(height, width):
        pose = reach(arm, [*layout.cube, height * side], heading, width * side)
        assert not run(robot, world, slowly(robot, world.read().positions, pose))
        return world.data.body('cube').xpos[2] / side

    lifted = [height_after(*move) for move in ((2, 1.9), (0.55, 1.9), (0.55, 0.2), (2, 0.2))][-1]
    world.advance(10)
    assert world.data.body('cube').xpos[2] / side == pytest.approx(lifted, abs=0.05)
    assert lifted > 1.7
    assert height_after(2, 1.9) == pytest.approx(0.5, abs=0.02)


@larger_robots
@pytest.mark.parametrize('bearing', [-0.3, 0.3])
def test_a_dive_is_reported_and_homing_after_it_is_not(robot, world, reach, bearing):
    arm = world.rig.arms[0]
    place = arm.pivot + world.rig.reach[0] * np.array([np.cos(bearing), np.sin(bearing)])
    above, below = (reach(arm, [*place, z], arm.easy_heading(place), 0.05) for z in (0.1, -0.06))
    assert not chase(robot, world, above, 3)
    assert 'against the table' in chase(robot, world, below, 3)
    world.command(world.read().positions)
    world.advance(1)
    held = world.read()
    assert not held.collision
    assert not run(robot, world, slowly(robot, held.positions, robot.vector('home')))
    assert world.read().positions == pytest.approx(robot.vector('home'), abs=0.02)


@pytest.mark.parametrize('robot', ['g1'], indirect=True)
class TestWalking:
    def test_velocities_are_in_the_robots_own_frame(self, robot, world):
        pelvis = world.data.body('pelvis')
        assert not walk(robot, world, [-0.3, 0, 0], 2)
        assert not walk(robot, world, [0, 0, 0.4], np.pi / 2 / 0.4 + 0.2)
        assert pelvis.xmat[[0, 3]] == pytest.approx([0, 1], abs=0.05)
        start = pelvis.xpos.copy()
        assert not walk(robot, world, [0.2, 0.1, 0], 2)
        assert world.read().positions[-3:] == pytest.approx([0.2, 0.1, 0], abs=0.005)
        assert pelvis.xpos - start == pytest.approx([-0.2, 0.38, 0], abs=0.03)

    def test_it_stands_at_zero_and_a_reset_brings_it_back(self, robot, world):
        pelvis = world.data.body('pelvis')
        walk(robot, world, [-0.2, 0.2, 0.3], 1)
        walk(robot, world, [0, 0, 0], 0.5)
        stood = pelvis.xpos.copy()
        world.advance(3)
        assert pelvis.xpos == pytest.approx(stood, abs=1e-4)
        assert stood[0] < -0.1
        world.reset_scene(1)
        assert [*pelvis.xpos[:2], pelvis.xmat[3]] == pytest.approx([0, 0, 0])

    def test_walking_into_the_table_is_a_collision(self, robot, world):
        assert 'against the table' in walk(robot, world, [0.1, 0, 0], 3)
