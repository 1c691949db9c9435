"""Overlap and poses in offline rollouts, judged by where the simulated arm went."""

from itertools import count, pairwise

import numpy as np
import pytest

from rc_core.poses import IDENTITY
from rc_core.records import Ending
from rc_policy_sdk import Chunk, TooLateError
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.rollout import run_rollout
from rc_sim.offline.site import OfflineSite

SPEED = 0.003  # rad a step


def ramp(observation, rows=30):
    chunk = np.tile(observation.robot.home, (rows, 1))
    chunk[:, 0] += SPEED * (observation.step + np.arange(1, rows + 1))
    return chunk


class Run:
    def __init__(self, robot, policy, steps=150, call_seconds=0.3, start_pose=None, **options):
        def watched(observation):
            self.seen.append(observation)
            return policy(observation)

        def note(step):
            self.steps.append(step)
            self.path.append(site.world.read().positions)

        site = OfflineSite.in_scene(robot, 0, start_pose)
        self.seen, self.steps, self.path = [], [], []
        self.relay = LocalRelay(watched, robot, dict, steps, **options)
        self.record = run_rollout(site, self.relay, note, call_seconds).record

    @property
    def moving_share(self):
        """Of the ticks from the first step to the last."""
        last = self.steps[-1]
        return last / (self.steps.index(last) - self.steps.index(1) + 1)


def test_with_overlap_the_arm_never_waits_and_skips_no_step(robot):
    plain, overlapping = (Run(robot, ramp, overlap=overlap) for overlap in (False, True))
    assert plain.moving_share < 0.82
    assert overlapping.moving_share == 1
    first = overlapping.steps.index(20)
    speeds = np.diff(overlapping.path[first : first + 120], axis=0)[:, 0]
    assert speeds == pytest.approx(SPEED, rel=0.3)
    assert overlapping.path[-1][0] == pytest.approx(plain.path[-1][0], abs=0.005)
    assert {(seen.tail is None, seen.delay) for seen in plain.seen} == {(True, 0)}


def test_the_tail_and_the_delay_are_what_then_runs(robot):
    seen = Run(robot, ramp, overlap=True).seen
    assert seen[0].tail is None
    for before, now in pairwise(seen):
        assert np.array_equal(now.tail, ramp(before)[now.step - before.step :])
        assert now.delay == 9
    # It is asked again as soon as one row of the joined chunk has run.
    assert set(np.diff([observation.step for observation in seen[1:]])) == {10}


def test_a_reply_that_outlasts_the_tail_joins_where_the_arm_waited(robot):
    run = Run(robot, ramp, call_seconds=1.5, steps=90, overlap=True)
    assert run.moving_share < 0.5
    assert np.diff(run.path, axis=0)[:, 0].min() > -SPEED / 3
    assert run.path[-1][0] == pytest.approx(90 * SPEED, abs=0.01)


def test_a_call_that_is_given_up_leaves_the_tail_running(robot):
    def policy(observation):
        if next(calls) == 2:
            raise TooLateError
        return ramp(observation, 40)

    calls = count()
    run = Run(robot, policy, overlap=True)
    given_up, after = run.seen[2:4]
    assert np.array_equal(after.tail, given_up.tail[after.step - given_up.step :])
    assert run.moving_share == 1


@pytest.mark.parametrize('rows', [1, 4])
def test_chunks_shorter_than_the_delay_still_run_to_the_timeout(robot, rows):
    run = Run(robot, lambda observation: ramp(observation, rows), steps=12, overlap=True)
    assert (run.record.ending, run.record.steps) == (Ending.BUDGET, 12)
    assert run.path[-1][0] == pytest.approx(12 * SPEED, abs=0.01)


def test_a_policy_is_told_the_start_pose_as_its_home(robot):
    start = robot.vector('home') + 0.5 * np.eye(6)[0]
    (first,) = Run(robot, ramp, steps=1, start_pose=start).seen
    assert np.array_equal(first.robot.home, start)
    assert first.positions == pytest.approx(start, abs=0.02)
    assert first.poses[0] == pytest.approx(first.robot.hands[0].home, abs=0.02)


def test_an_agents_last_chunk_runs_to_its_end(robot):
    run = Run(robot, ramp, max_calls=3, overlap=True)
    assert (run.record.ending, run.record.steps) == (Ending.BUDGET, run.seen[-1].step + 30)


@pytest.mark.parametrize('robot', ['so101', 'yam'], indirect=True)
@pytest.mark.parametrize('relative', [False, True])
def test_overlapping_poses_lift_each_hand(robot, relative):
    def lift(observation):
        layout = observation.robot.pose_layout
        poses = np.tile([hand.home for hand in layout.hands], (30, 1, 1))
        poses[..., 2] += 0.001 * (observation.step + np.arange(1, 31))[:, None]
        if relative:
            poses[:] = IDENTITY
            poses[..., 2] = 0.004
        others = np.tile(observation.robot.home[layout.others], (30, 1))
        return Chunk(layout.join(poses, others), poses=True, relative=relative)

    run = Run(robot, lift, steps=70, overlap=True)
    last = run.seen[-1]
    gone = last.poses[:, :3] - run.seen[0].poses[:, :3]
    assert (run.relay.error, run.moving_share) == (None, 1)
    assert last.tail.shape[1] == last.robot.pose_layout.width
    assert gone[:, 2].min() > 0.02
    assert np.abs(gone[:, :2]).max() < 0.4 * gone[:, 2].min()
    if not relative:
        assert gone[:, 2] == pytest.approx(0.001 * last.step, abs=0.008)


def test_only_the_rows_that_ran_count_as_out_of_reach(robot):
    def stretch(observation):
        return Chunk([[2, 0, 0.3, *observation.poses[0, 3:], 1]] * 30, poses=True)

    record = Run(robot, stretch, steps=60, overlap=True).record
    assert 50 <= record.clamps.reach <= 60
