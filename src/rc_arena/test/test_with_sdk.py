"""The SDK against the real arena."""

import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

from rc_arena import arena as arena_module
from rc_core.errors import UserError
from rc_core.wire import SERVER_OPTIONS, WARM_UP_INSTRUCTION
from rc_policy_sdk import Chunk, serve


class Recorder:
    def __init__(self):
        self.seen = []

    def reset(self):
        self.seen.append('reset')

    def __call__(self, observation):
        self.seen.append(observation)
        return Chunk([[0.1, 1], [0.2, 0]], relative=True, done=True)


def on_task(act):
    """A policy that holds still through its warm-up."""

    def policy(observation):
        warming = observation.instruction == WARM_UP_INSTRUCTION
        return observation.positions if warming else act(observation)

    return policy


def crash(_):
    raise RuntimeError('the secret sauce boiled over')


@pytest.fixture
def spawn(lab, tmp_path):
    """Runs `colosseum-policy serve` on a module in its current directory."""

    def spawn(source):
        (tmp_path / 'team.py').write_text(source)
        command = [sys.executable, '-m', 'rc_policy_sdk.cli', 'serve', '--python', 'team:policy']
        command += ['--name', 'subject', '--embodiment', 'so101', '--arena', lab.address]
        process = lab.stack.enter_context(
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
        )
        lab.stack.callback(process.kill)
        assert 'Serving subject' in process.stderr.readline()
        return process

    return spawn


def test_what_a_policy_sees_and_what_comes_back(lab, caplog):
    policy = Recorder()
    lab.start().serve('subject', policy)
    site, side = lab.versus('subject')
    caplog.set_level('DEBUG', 'rc_policy_sdk')
    chunk = site.open(side).ready().ask().chunk
    assert (chunk.values, chunk.mode, chunk.done) == ([0.1, 1, 0.2, 0], chunk.MODE_STEP, True)
    first, warm, _, second, real = policy.seen
    assert first == second == 'reset'
    assert warm.images['front'].shape == lab.frame.shape
    assert (real.instruction, real.step) == (lab.instruction, 7)
    assert real.positions.tolist() == [0.1, 0.9]
    assert real.images['front'].dtype == np.uint8
    assert np.abs(real.images['front'] - lab.frame.astype(int)).max() <= 3
    robot = real.robot
    assert (robot.embodiment, robot.control_rate) == ('so101', 30)
    assert robot.joint_names == ('elbow', 'gripper')
    vectors = [v.tolist() for v in (robot.lower, robot.upper, robot.home)]
    assert vectors == [[-1, 0], [1, 1], [0.25, 0.5]]
    assert robot.kinds == ('arm', 'gripper')
    # The news that it is being served may come at any moment.
    assert not [record for record in caplog.records if not record.msg.startswith('Serving')]


def test_a_crash_fails_one_episode_and_is_logged_only_once_the_pair_is_closed(lab, caplog):
    lab.start().serve('subject', on_task(lambda o: crash(o) if o.step == 7 else o.positions))
    site, side = lab.versus('subject')
    other = lab.site('other')
    other.claim()
    assert site.open(side).ready().turn() == 'policy_fault'
    assert 'secret sauce' in lab.record()['words']
    assert other.open(other.side_of('subject')).ready().ask(step=8).HasField('chunk')
    lab.arena.close()
    lab.start().until(lambda: lab.arena.status().policies)
    assert 'secret sauce' not in caplog.text
    site.close_pair()
    lab.until(lambda: 'secret sauce' in caplog.text)


def test_errors_can_be_shown_at_once(lab, caplog):
    lab.start().serve('subject', crash, show_errors=True)
    site, side = lab.versus('subject')
    assert site.open(side).hear() == 'arena_fault'
    assert 'secret sauce' in caplog.text


def test_superseded_observations_are_skipped_and_the_team_hears_of_its_hang(lab, caplog):
    steps, released = [], threading.Event()

    def block(observation):
        steps.append(observation.step)
        released.wait()
        return observation.positions

    lab.start(call_deadline=0.2).serve('subject', on_task(block))
    site, side = lab.versus('subject')
    rollout = site.open(side).ready()
    answers = [rollout.ask(step=step).WhichOneof('body') for step in range(3)]
    assert answers == ['late', 'late', 'ended']
    site.close_pair()
    released.set()
    lab.until(lambda: '3 calls in a row' in caplog.text)
    assert steps == [0]


def test_a_refused_offer_raises(lab):
    with pytest.raises(UserError, match=r"refused 'my policy': entries.0.name: must be 1 to 64"):
        serve(crash, name='my policy', embodiment='so101', arena=lab.start().address)


def test_a_policy_that_holds_the_gil_outlasts_pings_that_a_frozen_one_does_not(
    lab, spawn, monkeypatch
):
    quick = dict.fromkeys(('grpc.keepalive_timeout_ms', 'grpc.http2.ping_timeout_ms'), 1500)
    options = dict(SERVER_OPTIONS) | quick | {'grpc.keepalive_time_ms': 200}
    monkeypatch.setattr(arena_module, 'SERVER_OPTIONS', tuple(options.items()))
    lab.start()
    process = spawn(
        'import ctypes\n'
        'def policy(observation):\n'
        '    ctypes.PyDLL(None).sleep(observation.step)\n'
        '    return observation.positions\n'
    )
    site, side = lab.versus('subject')
    rollout = site.open(side).ready()
    assert rollout.ask(step=3).HasField('chunk')
    psutil.Process(process.pid).suspend()
    assert rollout.hear() == 'policy_fault'
    assert lab.record()['cause'] == 'disconnect'


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_policy_without_a_word(lab, spawn, number, monkeypatch):
    monkeypatch.setenv('https_proxy', 'http://127.0.0.1:9')
    monkeypatch.setenv('no_proxy', '')
    lab.start()
    process = spawn(
        'import time\n'
        'def policy(observation):\n'
        '    time.sleep(observation.step)\n'
        '    return observation.positions\n'
    )
    site, side = lab.versus('subject')
    rollout = site.open(side).ready()
    rollout.observe(step=1000)
    assert site.claim()
    process.send_signal(number)
    assert process.communicate(timeout=30) == (None, '')
    assert process.returncode == 0
