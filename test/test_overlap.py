"""Overlap, poses and a start pose, through a whole site."""

import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest
from rclpy.qos import QoSProfile

from harness.lab import Lab
from rc_core.proto.v1.policy_pb2 import Offer
from rc_msgs.msg import ActionChunk, JointPosition
from rc_policy_sdk import Chunk, Entry
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_entry
from rc_policy_sdk.slot import Slot
from rc_runtime import topics

STEPS = 90
START = 0.3  # rad, of the first joint
TURN, LIFT = 0.003, 0.0005  # rad and metres a step


def turn(observation):
    rows = np.tile(observation.robot.home, (30, 1))
    rows[:, 0] += TURN * (observation.step + np.arange(1, 31))
    return rows


def lift(observation):
    """Its last chunk is as long as any may be, and ends far out of reach."""
    count = 30 if observation.step < STEPS / 2 else 800
    rows = np.tile([*observation.robot.hands[0].home, 1.0], (count, 1))
    rows[:, 2] += LIFT * (observation.step + np.arange(1, count + 1))
    rows[STEPS:] = rows[min(STEPS, count) - 1]
    rows[780:, 0] = 2.0
    return Chunk(rows, poses=True)


def serve(stack, lab, operator, policy, seen, **options):
    def overtaken(observation):
        """Answer only once the arm has gone on, which it does only under overlap."""
        if not observation.warm_up:
            seen.append(observation)
            goes_on = observation.step + (0 if observation.tail is None else 1)
            operator.safety(lambda state: state.rollout.steps >= goes_on)
        return policy(observation)

    entry = Entry(policy.__name__, lambda: overtaken, embodiment='so101', overlap=True, **options)
    slot = Slot(PolicyLoader([entry]), Offer(entries=[write_entry(entry, 0)]), lab.address, True)
    stack.callback(slot.close)
    threading.Thread(target=slot.run, daemon=True).start()


def test_chunks_of_joints_and_of_poses_join_at_the_step_that_was_reached(tmp_path):
    seen, commands = {'turn': [], 'lift': []}, []
    with closing(Lab(tmp_path)) as lab, ExitStack() as stack:
        lab.arena.start()
        site = lab.add_site()
        site.program.start()
        operator = site.operator
        operator.node.create_subscription(
            ActionChunk, topics.DRIVER_COMMANDS, commands.append, QoSProfile(depth=1000)
        )
        serve(stack, lab, operator, turn, seen['turn'])
        serve(stack, lab, operator, lift, seen['lift'], action_space='cartesian_position')
        home = [JointPosition(name='shoulder_pan', position=START)]
        pair = operator.claim('move', STEPS, home=home)
        operator.safety(lambda state: state.home[0] == START)
        for _ in 'AB':
            operator.run_side(0.5)
        operator.submit('tie')
        assert lab.endings(pair) == [('A', 'budget'), ('B', 'budget')]
        rollouts = dict(
            lab.query('select policy, id from sides join attempts using (assignment_id, side)')
        )

    def sent(policy):
        own = [c.values for c in commands if c.rollout_id == rollouts[f'{policy}@overlap']]
        return np.array([values for values in own if values])

    reached = (sent('turn')[:, 0] - START) / TURN
    assert set(reached.round(6)) >= set(range(20, STEPS + 1))
    assert np.diff(reached[reached >= 20]).min() >= -1e-6
    for observations in seen.values():
        assert observations[0].robot.home[0] == START
        assert any(one.tail is not None and one.delay for one in observations)
    first, last = seen['lift'][0], seen['lift'][-1]
    assert last.poses[0, :3] - first.poses[0, :3] == pytest.approx(
        [0, 0, LIFT * last.step], abs=0.01
    )
    assert last.step >= STEPS / 2
