"""What the relay does for policies that overlap their calls, or send poses."""

import math

import grpc
import numpy as np
import pytest

from rc_arena.relay import notes
from rc_core.poses import IDENTITY
from rc_core.proto.v1 import robot_pb2
from rc_policy_sdk import Chunk, Entry, Note

HOME = (0.3, 0.0, 0.2, 0.0, 0.0, 0.0, 1.0)
HAND = {'name': 'hand', 'joints': ['elbow'], 'home': HOME, 'base': IDENTITY}
ROWS = [value for row in range(60) for value in (row / 100, 0)]


def with_hand(robot, **changes):
    robot = robot_pb2.Robot.FromString(robot.SerializeToString())
    robot.hands.add(**HAND | changes)
    return robot


def running(lab, hand=False, settings=None, **entry):
    policy = lab.start(**settings or {}).raw('subject', **entry)
    site, side = lab.versus('subject@overlap' if entry.get('overlap') else 'subject')
    rollout = site.open(side, robot=with_hand(lab.robot) if hand else lab.robot)
    policy.warm_up(values=ROWS)
    return rollout.ready(), policy


def test_overlap_is_part_of_the_revision_whoever_makes_the_offer(lab, refusal):
    lab.start().raw('raw', revision='v1', overlap=True)
    lab.raw('raw', revision='v1')
    lab.serve('sdk', revision='v1', overlap=True)
    labels = [f'{row["name"]}@{row["revision"]}' for row in lab.rows('select * from policies')]
    assert sorted(labels) == ['raw@v1', 'raw@v1+overlap', 'sdk@v1+overlap']
    assert Entry('sdk', print, 'v1+overlap', embodiment='so101', overlap=True).label in labels
    assert 'only a policy with overlap' in refusal(lab.raw, 'raw', revision='v1+overlap')[1]


@pytest.mark.parametrize('overlap', [False, True])
def test_only_the_offer_decides_on_overlap_and_on_a_tail(lab, overlap):
    rollout, policy = running(lab, overlap=overlap)
    rollout.observe(step=0, delay=5)
    first = policy.answer(values=ROWS, overlap=not overlap, out_of_reach=[True] * 60)
    assert (first.HasField('tail'), first.observation.delay) == (False, 0)
    chunk = rollout.read().chunk
    assert (chunk.overlap, chunk.out_of_reach) == (overlap, [])
    rollout.observe(step=57, delay=5)
    second = policy.answer()
    expected = (ROWS[-6:], 3) if overlap else ([], 0)
    assert (second.tail.values, second.observation.delay) == expected


def test_a_site_is_told_the_same_before_the_first_chunk(lab):
    lab.start().serve('plain')
    lab.serve('subject', overlap=True)
    site = lab.site()
    site.claim()
    assert site.open('A').read() == site.open('B').read()


def test_the_second_warm_up_call_has_a_tail(lab):
    def policy(observation):
        seen.append((observation.tail, observation.delay))
        return np.ones((4, 2))

    seen = []
    lab.start().serve('subject', policy, overlap=True)
    site, side = lab.versus('subject@overlap')
    assert site.open(side).ready().turn() == 'chunk'
    assert [(np.shape(tail), delay) for tail, delay in seen] == [((), 0), ((4, 2), 1), ((), 0)]


def test_a_late_reply_is_no_tail_and_only_waiting_is_capped(lab):
    rollout, policy = running(lab, settings={'call_deadline': 0.5, 'wait_cap': 0.4}, overlap=True)
    rollout.observe(step=0)
    policy.answer(values=ROWS)
    assert rollout.hear() == 'chunk'
    assert rollout.ask(step=10).HasField('late')
    policy.answer(values=[9, 9] * 100)
    rollout.observe(step=30)
    assert policy.answer(values=ROWS).tail.values == ROWS[60:]
    assert rollout.hear() == 'chunk'
    assert rollout.ask(step=90).ended.ending == 'budget'


def test_an_agents_last_chunk_does_not_overlap(lab):
    lab.start().serve('subject', agent=True, overlap=True)
    site, side = lab.versus('subject@overlap')
    rollout = site.open(side).ready()
    assert [rollout.ask().chunk.overlap for _ in range(30)] == [True] * 29 + [False]


def test_a_long_task_may_have_a_note_on_every_call(lab, monkeypatch):
    def policy(observation):
        observation.record(Note('thinking'))
        return observation.positions

    monkeypatch.setattr(notes, 'MAX_NOTES', 2)
    lab.start().serve('subject', policy)
    site, side = lab.versus('subject')
    rollout = site.open(side).ready()
    assert {rollout.turn() for _ in range(10)} == {'chunk'}


@pytest.mark.parametrize(
    'mistake',
    [{'step': 6}, {'step': 801}, {'poses': []}, {'poses': [0] * 7}, {'poses': [math.nan] * 7}],
)
def test_a_wrong_step_or_pose_is_the_sites_fault(lab, mistake):
    rollout, policy = running(lab, hand=True)
    rollout.observe(poses=HOME)
    policy.answer()
    assert rollout.hear() == 'chunk'
    with pytest.raises(grpc.RpcError):
        rollout.ask(**{'poses': HOME} | mistake)
    assert lab.record()['cause'] == 'site_error'


@pytest.mark.parametrize('hand', [{'joints': ['gripper']}, {'home': [0] * 7}, {'base': []}])
def test_a_wrong_hand_is_refused(lab, refusal, hand):
    lab.start().raw('subject')
    site, side = lab.versus('subject')
    assert (
        refusal(site.open(side, robot=with_hand(lab.robot, **hand)).read)[0] == 'INVALID_ARGUMENT'
    )


@pytest.mark.parametrize(
    ('hand', 'values'),
    [
        (True, [0, 0]),
        (True, [300, *HOME[1:], 1]),
        (True, [*HOME[:3], 0, 0, 0, 0, 1]),
        (False, [0, 0]),
    ],
    ids=['joints', 'millimetres', 'no rotation', 'no hand'],
)
def test_a_bad_chunk_of_poses_is_the_policys_fault(lab, hand, values):
    rollout, policy = running(lab, hand=hand)
    rollout.observe(poses=HOME if hand else [])
    policy.answer(mode='MODE_POSE', values=values)
    assert (rollout.hear(), lab.record()['cause']) == ('policy_fault', 'bad_reply')


@pytest.mark.parametrize('relative', [False, True])
@pytest.mark.parametrize('shift', [0, 0.05])
def test_poses_pass_both_ways_and_count_as_motion(lab, relative, shift):
    def policy(observation):
        assert observation.robot.hands[0].home == tuple(observation.poses[0]) == HOME
        x, *rest = IDENTITY if relative else HOME
        return Chunk([x + shift, *rest, 1], poses=True, relative=relative)

    lab.start().serve('subject', policy, action_space='cartesian_position')
    site, side = lab.versus('subject')
    rollout = site.open(side, robot=with_hand(lab.robot)).ready()
    chunk = rollout.ask(poses=HOME).chunk
    assert (chunk.mode, len(chunk.values)) == (chunk.MODE_POSE + relative, 8)
    rollout.close()
    assert lab.record()['moved'] == bool(shift)


def test_a_pose_policy_is_not_blamed_for_a_robot_without_hands(lab):
    lab.start().serve('subject', lambda seen: seen.poses[0], action_space='cartesian_velocity')
    site, side = lab.versus('subject')
    assert site.open(side).hear() == 'site_fault'
    assert (lab.record()['cause'], lab.record()['calls']) == ('site_error', 0)
