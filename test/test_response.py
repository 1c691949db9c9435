"""How the simulated arms answer a policy: DROID's softness, and what a slow reply may buy."""

from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
import yaml

from harness import droid_episodes, droid_replay
from harness.offline_loop import OfflineLoop
from harness.stiff_arm import StiffArm
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_embodiment_drivers.backends.ros2_control_robots import droid_gripper_description
from rc_sim.world import World

DROID = droid_episodes.DROID


def armed(name):
    robot = load_embodiment(name)
    site = OfflineLoop(robot, World(robot))
    site.start(robot)
    site.monitor.arm('rollout', 800)
    return site


def run_chunk(site, rows, mode='position', think=0.0):
    site.send(rows, mode)
    while site.monitor.report()['queued']:
        site.tick()
    site.run(think)


@pytest.mark.parametrize(
    ('mode', 'arm'), [*((mode, World) for mode in droid_replay.MODES), ('steps', StiffArm)]
)
def test_real_commands_move_droid_as_far_as_they_moved_the_real_arm(mode, arm):
    held_out = droid_replay.windows(droid_replay.HELD_OUT)
    if not held_out:
        pytest.skip(f'{droid_episodes.VARIABLE} does not name a file of real DROID episodes')
    joints, flange = droid_replay.travel_ratios(held_out, mode, arm=arm)
    assert 0.85 <= flange <= 1.15
    # A pose leaves the elbow free.
    assert 'pose' in mode or 0.85 <= joints <= 1.15


def test_droid_covers_a_third_of_each_step_however_long_the_policy_thinks():
    travels = []
    for chunk_steps, think in ((16, 0), (4, 0.2), (1, 0.6)):
        site = armed('droid')
        for _ in range(16 // chunk_steps):
            run_chunk(site, np.tile([0.1, 0, 0, 0, 0, 0, 0, 1], (chunk_steps, 1)), 'step', think)
        site.run(1)
        travels.append(site.world.read().positions[0] / 1.6)
    assert 0.3 < travels[0] < 0.37
    assert travels[0] + 0.005 > max(travels[1:])
    assert min(travels[1:]) > 0.2


def test_droid_trails_a_target_and_reaches_it_while_the_policy_thinks():
    site, home = armed('droid'), DROID.vector('home')
    rows = home + np.outer(np.linspace(0.02, 0.3, 15), np.eye(8)[0])
    run_chunk(site, rows)
    assert 0.3 - site.world.read().positions[0] == pytest.approx(0.08, abs=0.02)
    site.run(2)
    assert site.world.read().positions == pytest.approx(rows[-1], abs=0.002)
    assert not site.monitor.clamps()


@pytest.mark.parametrize(('axis', 'stiffness'), [(0, 900), (1, 590), (2, 540)])
def test_the_simulated_franka_yields_as_droids_does(axis, stiffness):
    world = World(DROID)
    hand = world.data.body('hand')
    free = hand.xpos[axis]
    hand.xfrc_applied[axis] = 2.0
    world.advance(2)
    # The force acts at the hand's centre of mass, which is a little beyond the flange.
    assert 2.0 / (hand.xpos[axis] - free) == pytest.approx(stiffness, rel=0.2)


def test_steps_against_an_obstacle_push_with_one_step_and_no_more():
    site = armed('droid')
    site.world.model.joint('joint1').range[1] = 0.1
    run_chunk(site, np.tile([0.05, 0, 0, 0, 0, 0, 0, 1], (40, 1)), 'step')
    reading = site.world.read()
    assert reading.positions[0] == pytest.approx(0.1, abs=0.005)
    assert reading.goal[0] - reading.positions[0] == pytest.approx(0.05, abs=0.01)


def steps_to_turn(name, joint, way, chunk_steps, think):
    site = armed(name)
    row = site.robot.vector('home')
    row[joint] += way
    while abs(site.world.read().goal[joint] - row[joint]) > 0.05:
        if site.wants_chunk:
            site.run(think)
            site.send(np.tile(row, (chunk_steps, 1)))
        site.tick()
    return site.monitor.report()['steps']


@pytest.mark.parametrize(
    ('name', 'joint', 'way'), [('so101', 0, 1.5), ('droid', 0, 1.5), ('droid', 7, -1.0)]
)
@pytest.mark.parametrize('chunk_steps', [1, 3])
def test_thinking_slowly_buys_no_extra_motion(name, joint, way, chunk_steps):
    in_one_chunk = steps_to_turn(name, joint, way, 100, think=0)
    # The last braking costs no step.
    assert steps_to_turn(name, joint, way, chunk_steps, think=0.5) >= in_one_chunk - 2


def copy_of_droid(folder, **changes):
    """A site's own file, as one that was written before DROID had a response."""
    fields = DROID.model_dump(mode='json', exclude_unset=True, exclude={'response'})
    (folder / 'droid.yaml').write_text(yaml.safe_dump(fields | changes))
    return str(folder / 'droid.yaml')


def test_an_edited_copy_of_droids_file_keeps_its_response(tmp_path):
    assert load_embodiment(copy_of_droid(tmp_path, cameras=['top'])).response == DROID.response


def test_a_response_needs_a_value_for_each_arm_joint(tmp_path):
    response = {'inertia': 0.1, 'lag': [0.2] * 6, 'friction': [0] * 7}
    with pytest.raises(UserError, match='need 7 values'):
        load_embodiment(copy_of_droid(tmp_path, response=response))


@pytest.mark.parametrize(('walking', 'most'), [(True, [0.3, 0.2, 0.4]), (False, [0, 0, 0])])
def test_a_g1_that_is_told_to_walk_as_fast_as_nvidias_recorder_is_clamped(walking, most):
    robot = load_embodiment('g1')
    site = OfflineLoop(robot, World(robot))
    site.start(robot if walking else robot.standing_still())
    site.monitor.arm('rollout', 800)
    run_chunk(site, [[*robot.vector('home')[:-3], -0.5, 0.5, 1.0]] * 25)
    assert site.monitor.mode == 'armed'
    assert np.abs(site.world.read().goal[-3:]) == pytest.approx(most)


def test_the_robotiq_gets_droids_speed_and_force_or_the_launch_is_refused():
    settings = ''.join(
        f'<param name="gripper_{name}_multiplier">1.0</param>' for name in ('speed', 'force')
    )
    urdf = '<robot><ros2_control><hardware>{}</hardware></ros2_control></robot>'
    changed = fromstring(droid_gripper_description(urdf.format(settings)))
    # As robotiq_driver turns them into its registers.
    assert [int(float(param.text) * 255) for param in changed.iter('param')] == [146, 0]
    with pytest.raises(UserError, match='gripper_speed_multiplier'):
        droid_gripper_description(urdf.format(''))
