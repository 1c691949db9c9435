"""How the simulated arms answer a policy: DROID's softness, and what a slow reply may buy."""

import numpy as np
import pytest

from harness import droid_episodes, droid_replay
from harness.offline_loop import OfflineLoop
from rc_core.embodiment import load_embodiment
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


@pytest.mark.parametrize('mode', droid_replay.MODES)
def test_real_commands_move_droid_as_far_as_they_moved_the_real_arm(mode):
    held_out = droid_replay.windows(droid_replay.HELD_OUT)
    if not held_out:
        pytest.skip(f'{droid_episodes.VARIABLE} does not name a file of real DROID episodes')
    joints, flange = droid_replay.travel_ratios(held_out, mode)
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
