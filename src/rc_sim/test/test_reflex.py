import numpy as np
import pytest

from rc_safety_monitor.motions import Motions
from rc_sim.reflex import Reflex, TableContact
from rc_sim.so101 import RIG


def run(robot, world, motion, steps):
    """Returns the first report, or nothing once the steps have run."""
    for _ in range(steps):
        reading = world.read()
        if reading.collision or motion.finished:
            return reading.collision
        motion.advance(reading.positions)
        world.command(motion.limiter.position)
        world.advance(1 / robot.control_rate)
    return ''


def dive(seed):
    rng = np.random.default_rng(seed)
    return rng.uniform([-1.8, 1.4, -0.6, -0.6, -2.7, 0], [1.8, 1.7, 0.3, 1.2, 2.7, 1])


@pytest.mark.parametrize('seed', range(20))
def test_a_dive_is_reported_and_holding_and_homing_after_it_are_not(robot, world, seed):
    unguarded = Motions(robot.model_copy(update={'shape': None}), robot)
    rollout = unguarded.rollout('dive', robot.vector('home'), 90)
    rollout.enqueue(np.tile(dive(seed), (90, 1)), relative=False)
    assert 'against the table' in run(robot, world, rollout, 90)
    while not rollout.limiter.at_rest:
        rollout.limiter.brake()
        world.command(rollout.limiter.position)
        world.advance(1 / robot.control_rate)

    world.command(world.read().positions)
    world.advance(1)
    held = world.read()
    assert not held.collision

    homing = unguarded.home(held.positions)
    assert not run(robot, world, homing, 2 * homing.max_steps)
    assert world.read().positions == pytest.approx(robot.vector('home'), abs=0.01)


def fingertips_at(height, bearing=1.2):
    place = RIG.arms[0].pivot + 0.2 * np.array([np.cos(bearing), np.sin(bearing)])
    return RIG.arms[0].pose(
        np.append(place, height + 0.009), RIG.arms[0].easy_heading(place), 0.3, 0
    )


def test_brushing_the_table_is_no_collision(world, drive):
    assert not drive(fingertips_at(0.02)) + drive(fingertips_at(-0.001))
    assert world.data.ncon > 4  # the cube's four corners, and the fingers
    assert not drive(fingertips_at(-0.001, bearing=1.5))


def test_a_steady_push_is_not_reported_again_until_it_is_renewed(drive):
    assert not drive(fingertips_at(0.02))
    assert drive(fingertips_at(-0.008))
    assert not drive(fingertips_at(-0.008))
    assert drive(fingertips_at(-0.02))
    assert not drive(fingertips_at(0.02))
    assert drive(fingertips_at(-0.008))


def test_a_gentle_push_is_a_collision_only_when_it_lasts(robot):
    reflex = Reflex(RIG, robot)
    lowering = np.eye(6)[1]
    contact = TableContact(force=2 * RIG.firm_push, rise=-0.2 * lowering)
    reflex.sense(contact, lead=0.05 * lowering, elapsed=0.15)
    assert not reflex.take_report()
    reflex.sense(contact, lead=0.05 * lowering, elapsed=0.15)
    assert reflex.take_report()
