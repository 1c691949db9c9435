"""Revisions, capacity, one GPU and agents: the SDK against the real arena."""

import asyncio
import signal
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from harness.provider import Provider, Say, Trickle, call
from rc_arena.relay import notes
from rc_arena.relay import session as rollout_module
from rc_arena.results.tracks import read_results
from rc_core.proto.v1 import robot_pb2
from rc_core.records import MAX_RERUNS
from rc_core.wire import encode_frame
from rc_policy_sdk import Note
from rc_policy_sdk import slot as slot_module
from rc_policy_sdk.agents import agent_entry

# A GPU with room for ROOM models, which are freed only by the garbage collector.
TEAM = """
import ctypes, functools, logging, os, pathlib, sys, time, weakref
import numpy as np
from rc_policy_sdk import Entry, serve_entries

arena, room, *names = sys.argv[1:]
gpu = weakref.WeakSet()

class Model:
    def __init__(self, name):
        assert len(gpu) < int(room), 'out of memory'
        assert not pathlib.Path('broken-' + name).exists(), 'the checkpoint is gone'
        gpu.add(self)
        self.name, self.cycle, self.calls = name, self, 0
        print('python loads', name)
        os.write(2, f'stderr loads {name}\\n'.encode())
        ctypes.CDLL(None).puts(f'C loads {name}'.encode())
        time.sleep(0.2 * (name == 'large'))

    def reset(self):
        self.calls = 0

    def __call__(self, observation):
        self.calls += 1
        return np.resize([names.index(self.name), self.calls], len(observation.positions))

    def close(self):
        print('closes', self.name)

logging.getLogger('rc_policy_sdk').setLevel('INFO')
entries = [Entry(name, functools.partial(Model, name), embodiment='so101') for name in names]
serve_entries(entries, arena=arena, capacity=int(room))
"""


@pytest.fixture
def team(lab, tmp_path, monkeypatch):
    """Starts a bridge, and gives what its terminal has shown since it began to serve."""
    monkeypatch.setenv('TMPDIR', str(tmp_path))

    def team(room, *names):
        terminal = tmp_path / 'terminal'
        with terminal.open('w') as stream:
            command = [sys.executable, '-c', TEAM, lab.address, str(room), *names]
            team.process = subprocess.Popen(command, cwd=tmp_path, stdout=stream, stderr=stream)
        lab.stack.enter_context(team.process)
        lab.stack.callback(team.process.kill)
        lab.until(lambda: terminal.read_text().count('Serving') == room)
        started = len(terminal.read_text())
        return lambda: terminal.read_text()[started:]

    return team


def test_one_gpu_serves_several_policies_and_tells_nothing(lab, team, tmp_path, monkeypatch):
    held = []
    watched = vars(asyncio) | {'sleep': lambda s: held.append(s) or asyncio.sleep(s)}
    monkeypatch.setattr(rollout_module, 'asyncio', SimpleNamespace(**watched))
    lab.start()
    names = ['small', 'large']
    terminal = team(1, *names)
    site = lab.site()
    site.claim()
    for side, name in zip('AB', site.policies(), strict=True):
        with closing(site.open(side).ready()) as rollout:
            assert rollout.ask().chunk.values == [names.index(name), 1]
    lab.until(lambda: len(lab.rows('select * from rollouts')) == 2)
    assert terminal() == ''

    # Loading and the hold after it make a whole wait, set by the slower of the two.
    (wait,) = lab.rows('select load_wait from assignments')[0].values()
    assert wait > 0.2 + 0.5
    for row, hold in zip(lab.rows('select load_seconds from rollouts'), held, strict=True):
        waits = (row['load_seconds'] + hold) / wait
        assert waits == pytest.approx(round(waits))

    site.close_pair()
    lines = [f'{who} {name}' for name in names for who in ('python loads', 'C loads', 'closes')]
    lab.until(lambda: all(line in terminal() for line in lines))

    shown = terminal()
    site.claim()
    site.open('A').ready()
    team.process.send_signal(signal.SIGINT)
    assert team.process.wait(30) == 0
    (kept,) = tmp_path.glob('colosseum-policy-*.log')
    assert (
        terminal()
        == f'{shown}What was printed during a trial or a shift that is still open is in {kept}\n'
    )
    assert kept.read_text().endswith(f'closes {site.policies()[0]}\n')


def test_one_gpu_loads_a_scenes_sides_in_turn_and_ahead_at_no_cost(lab, team):
    lab.start()
    names = ['one', 'two', 'three']
    team(1, *names)
    site = lab.site()
    site.claim(most_sides=3)
    assert not next(site.watch()).load_late
    # A side may be loaded ahead and let go again more often than it may be run.
    for _ in range(MAX_RERUNS):
        site.open('A').close()
    rollout = site.open('A')
    for side, due, name in zip('ABC', ['B', 'C', None], site.policies(), strict=True):
        assert rollout.ready().ask().chunk.values == [names.index(name), 1]
        site.attempt(side, id=rollout.id, steps=1)
        rollout = due and site.open(due)
        site.score(side, 0)
    site.close_pair('complete', 'tie')
    assert not read_results(lab.ledger).rerun.any()


def test_a_policy_that_cannot_load_is_no_longer_drawn_and_its_team_is_told(lab, team, tmp_path):
    lab.start()
    terminal = team(1, 'good', 'lost')
    (tmp_path / 'broken-lost').touch()
    first, second = lab.site('first'), lab.site('second')
    for site in (first, second):
        site.claim()
        for _ in range(3):
            assert site.open(site.side_of('lost')).hear() == 'arena_fault'
        assert next(site.watch()).pairs == 0
        assert next(lab.site('third').watch()).pairs == (site is first)
    assert second.open(second.side_of('good')).ready().turn() == 'chunk'
    assert terminal() == ''
    second.close_pair()  # the first stays open, and holds back only its own
    lab.until(lambda: 'stopped drawing it' in terminal() and 'checkpoint is gone' in terminal())
    assert 'An episode of lost failed' in terminal()
    assert 'loads' not in terminal()


def test_a_withdrawn_policy_returns_once_its_warm_up_passes(lab, monkeypatch):
    monkeypatch.setattr(slot_module, 'RECOVERY_SECONDS', 0.05)
    server = {}
    lab.start().serve('subject', lambda _: server['actions'])
    site, side = lab.versus('subject')
    demand = site.watch()
    assert next(demand).pairs == 1
    assert [site.open(side).hear() for _ in range(3)] == ['arena_fault'] * 3
    assert next(demand).pairs == 0
    server['actions'] = [0, 0]
    # The reason for the shortage may change in between.
    assert next(each.pairs for each in demand if each.pairs) == 1


def test_a_rerun_goes_to_a_replica_that_has_not_failed(lab):
    lab.start().serve('subject')
    broken = lab.raw('subject')
    site, side = lab.versus('subject')
    rollout = site.open(side)
    broken.read()
    broken.say(failure={})
    assert rollout.hear() == 'arena_fault'
    broken.say(ended={})
    assert site.open(side).ready().turn() == 'chunk'


def test_a_bridge_keeps_the_episodes_of_its_sites_apart_up_to_its_capacity(lab, team):
    lab.start().raw('rival')
    team(2, 'subject')
    rollouts = []
    for name in ('first', 'second', 'third'):
        site = lab.site(name)
        site.claim()
        rollouts.append(site.open(site.side_of('subject')))
        if name != 'third':
            rollouts[-1].ready()
    first, second, third = rollouts
    assert [each.ask().chunk.values[1] for each in (first, first, second, first)] == [1, 2, 1, 3]
    first.close()
    assert [each.ask().chunk.values[1] for each in (third.ready(), second)] == [1, 2]


def test_a_new_revision_is_a_new_entry_and_never_takes_over_an_open_pair(lab):
    old = lab.start(offline_wait=0.05).serve('subject', revision='1')
    site, _ = lab.versus('subject@1')
    site.complete()
    site.claim()
    lab.serve('subject', revision='2')
    old.close()
    lab.until(lambda: lab.arena.status().policies == 2)
    assert site.open(site.side_of('subject@1')).hear() == 'arena_fault'
    assert lab.record()['cause'] == 'offline'
    site.close_pair()
    site.claim()
    site.complete()
    assert set(read_results(lab.ledger).policies) == {'rival', 'subject@1', 'subject@2'}


def test_an_action_space_that_no_site_runs_is_refused_with_the_reason(lab, refusal):
    code, text = refusal(lab.start().raw, 'subject', action_space='torque')
    assert code == 'INVALID_ARGUMENT'
    assert "cartesian_velocity, not 'torque'" in text


@pytest.mark.parametrize(('third', 'asked'), [((4, 16), (12, 16)), (None, (0, 0))])
def test_the_image_size_depends_on_the_pool_and_a_policys_frames_do_not(lab, third, asked):
    shapes = {}

    def serve(name, size):
        def policy(observation):
            shapes.setdefault(name, set()).add(observation.images['front'].shape[:2])
            return observation.positions

        lab.serve(name, policy, image_size=size)

    lab.start()
    for name, size in (('tiny', (6, 8)), ('tall', (12, 4)), ('third', third)):
        serve(name, size)
    site = lab.site()
    site.claim()
    for side in 'AB':
        rollout = site.open(side)
        size = rollout.read().ready.image_size
        assert (size.height, size.width) == asked
        jpeg = encode_frame(lab.frame[::2, ::2] if third else lab.frame)
        assert rollout.ask(images=[{'camera': 'front', 'jpeg': jpeg}]).HasField('chunk')
    expected = {'tiny': {(6, 8)}, 'tall': {(12, 16)}, 'third': {(12, 16) if third else (24, 32)}}
    assert shapes == {name: expected[name] for name in site.policies()}


def test_an_agent_gets_30_model_calls_with_its_mistakes_and_late_ones(lab):
    robot = robot_pb2.Robot.FromString(lab.robot.SerializeToString())
    for joint in robot.joints:
        joint.max_speed, joint.max_acceleration = 2, 20
    with closing(Provider()) as provider:
        url = provider.url('compatible')
        agent = agent_entry('compatible:m', embodiment='so101', agent_url=url).load()
        provider.script.extend([Trickle(), call('move', targets={'elbow': 0.5}, note='secret')])
        provider.otherwise = Say(text='Hmm.')
        lab.start(call_deadline=1.5).serve('subject', agent, agent=True)
        site, side = lab.versus('subject')
        rollout = site.open(side, robot=robot).ready()
        answers = [rollout.ask(step=max(0, number - 1)) for number in range(31)]
    kinds = [answer.WhichOneof('body') for answer in answers]
    assert kinds == ['late', *['chunk'] * 29, 'ended']
    assert np.reshape(answers[1].chunk.values, (-1, 2))[-1].tolist() == [0.5, 0.9]
    assert (lab.record()['cause'], len(provider.requests)) == ('calls_spent', 1 + 30)
    assert provider.text().count('took too long') == 1
    counted = lab.rows('select * from notes where output_tokens')
    assert [note['call'] for note in counted] == list(range(2, 31))
    assert 'secret' in counted[0]['text']
    assert 'secret' not in str(answers)


def test_notes_are_bounded(lab, monkeypatch):
    def chatter(observation):
        for _ in range(0 if observation.warm_up else 3):
            observation.record(Note('\udcff' + 'x' * 30_000))
        return observation.positions

    monkeypatch.setattr(notes, 'MAX_NOTES', 1)
    lab.start().serve('subject', chatter)
    site, side = lab.versus('subject')
    assert site.open(side).ready().turn() == 'policy_fault'
    assert 'notes at most' in lab.record()['words']
    assert [len(note['text']) for note in lab.rows('select * from notes')] == [20_000] * 2


def test_notes_past_the_quota_keep_only_their_tokens(lab):
    def chatter(observation):
        for _ in range(0 if observation.warm_up else 40):
            observation.record(Note('\N{ROBOT FACE}' * 20_000, output_tokens=5))
        return observation.positions

    lab.start().serve('subject', chatter)
    site, side = lab.versus('subject')
    assert site.open(side).ready().turn() == 'chunk'
    site.close_pair()
    kept = lab.rows('select * from notes')
    assert sum(note['output_tokens'] for note in kept) == 200
    texts = [note['text'] for note in kept if note['text']]
    assert len(''.join(texts).encode()) <= notes.MAX_TRANSCRIPT_BYTES
    assert 'keeps 300,000 bytes' in texts[-1]
