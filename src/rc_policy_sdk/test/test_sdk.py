"""The SDK alone. The arena's tests run the two together."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from click.testing import CliRunner

from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import ToPolicy
from rc_policy_sdk import Chunk, Entry, serve
from rc_policy_sdk.cli import main
from rc_policy_sdk.episodes import Episodes
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_chunk

BEGIN = ToPolicy(begin={'robot': {'joints': [{'name': 'elbow'}]}, 'pair': {'key': 'k'}})
QUERY = ToPolicy(query={'observation': {'call': 5, 'positions': [0.5]}})


@pytest.mark.parametrize(
    ('reply', 'values'),
    [
        ([1, 2, 3], [1, 2, 3]),
        (np.array([[1, 2, 3], [4, 5, 6]], np.float32), [1, 2, 3, 4, 5, 6]),
        (np.array([[1, 4], [2, 5], [3, 6]]).T, [1, 2, 3, 4, 5, 6]),
        (np.zeros((800, 3)), [0] * 2400),
        (Chunk([], done=np.True_), []),
    ],
)
def test_a_reply_is_sent_row_by_row(reply, values):
    chunk = write_chunk(reply, call=4, joints=3)
    assert (chunk.call, chunk.values, chunk.mode) == (4, values, chunk.MODE_POSITION)
    assert chunk.done == isinstance(reply, Chunk)


@pytest.mark.parametrize(
    ('reply', 'message'),
    [
        (np.zeros((3, 6)), r'shape \(3, 6\)'),
        (np.zeros(6), r'shape \(6,\)'),
        (np.zeros((1, 5, 3)), r'shape \(1, 5, 3\)'),
        (np.zeros((801, 3)), '801 steps'),
        ([0, np.nan, 0], 'not finite'),
        ([], 'no actions'),
        (None, 'not NoneType'),
        ({'actions': [0, 0, 0]}, 'not dict'),
    ],
)
def test_a_wrong_reply_is_explained(reply, message):
    with pytest.raises((TypeError, ValueError), match=message):
        write_chunk(reply, call=1, joints=3)


def test_a_failed_reset_fails_one_episode_and_is_reported_once():
    class Policy:
        errors = iter([OSError('no such checkpoint: \udcff' + 'x' * 20_000)])

        def reset(self):
            for error in self.errors:
                raise error

        def __call__(self, observation):
            return observation.positions

    sent, faults = [], []
    loader = PolicyLoader([Entry('mine', Policy, embodiment='so101')])
    episodes = Episodes(
        loader, sent.append, lambda begin, text: faults.append((begin.pair.key, text))
    )
    for message in (BEGIN, QUERY, ToPolicy(end={}), BEGIN, QUERY):
        episodes.answer(message, 0.0)
    assert [each.WhichOneof('body') for each in sent] == ['failure', 'ended', 'begun', 'chunk']
    assert len(sent[0].failure.message) == 10_000
    assert sent[-1].chunk.values == [0.5]
    ((key, text),) = faults
    assert key == 'k'
    assert 'no such checkpoint' in text


def test_another_sites_episodes_do_not_end_the_hope_of_recovery():
    rates = {30: [0]}
    loader = PolicyLoader(
        [Entry('mine', lambda: lambda o: rates[o.robot.control_rate], embodiment='so101')]
    )
    episodes = Episodes(loader, lambda _: None, lambda *_: None)
    for rate in (15, 30):
        robot = {'joints': [{'name': 'elbow'}], 'control_rate': rate}
        for message in (ToPolicy(begin={'robot': robot, 'warm_up': True}), QUERY):
            episodes.answer(message, 0.0)
            assert not episodes.may_recover
        episodes.answer(ToPolicy(end={'withdrawn': rate == 15}), 0.0)
        assert episodes.may_recover
    assert not episodes.has_recovered()
    rates[15] = [0]
    assert episodes.has_recovered()


@pytest.mark.parametrize(
    ('policy', 'options', 'message'),
    [
        (dict, {}, 'serve an instance'),
        ('policy', {}, 'must be callable'),
        (print, {'cameras': 'front'}, 'list of names'),
        (print, {'arena': 'http://127.0.0.1:1'}, 'host:port'),
    ],
)
def test_a_mistake_is_named_before_dialling(policy, options, message):
    with pytest.raises(UserError, match=message):
        serve(policy, name='mine', embodiment='so101', **options)


@pytest.mark.parametrize(
    ('names', 'hint'),
    [({'embodiment': 'so100'}, 'so101'), ({'embodiment': 'so101', 'cameras': ['frnt']}, 'front')],
)
def test_a_name_that_no_shipped_robot_has_gets_a_hint(names, hint, caplog):
    with pytest.raises(UserError, match='host:port'):
        serve(print, name='mine', arena='', **names)
    assert hint in caplog.text


@pytest.mark.parametrize(
    ('target', 'message'),
    [
        ('policy.py', 'takes module:object'),
        ('absent_module:policy', 'cannot import absent_module'),
        ('json:policy', "module json has no 'policy'"),
    ],
)
def test_the_command_explains_a_wrong_target(target, message, monkeypatch):
    monkeypatch.setattr(sys, 'path', sys.path.copy())
    arguments = ['serve', '--python', target, '--name', 'mine', '--embodiment', 'so101']
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert message in result.output


def test_an_interrupt_that_lands_in_a_finalizer_still_ends_serving():
    code = (
        'import signal, time\n'
        'from rc_policy_sdk import Entry, serve_entries\n'
        'class Model:\n'
        '    def __del__(self): signal.raise_signal(signal.SIGINT)\n'
        'def load(): Model(); time.sleep(100)\n'
        "serve_entries([Entry('mine', load, embodiment='so101')])"
    )
    assert subprocess.check_output([sys.executable, '-c', code], timeout=60) == b''


SERVE = (
    "from rc_policy_sdk import serve; serve(print, name='mine', embodiment='so101', arena=ARENA)"
)
INTERRUPT_INSIDE_GRPC = """
import signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
start = threading.Thread.start
def interrupted(thread):
    if sys._getframe(1).f_globals['__name__'].startswith('grpc.'):
        signal.raise_signal(signal.SIGINT)
    start(thread)
threading.Thread.start = interrupted
"""
DOWNLOAD = """
from contextlib import suppress
from rc_core.client.connection_check import connected
with suppress(KeyboardInterrupt), connected(ARENA, 'policy') as channel:
    next(channel.unary_stream('/any/Stream')(b''))
"""


@pytest.fixture
def without_arena():
    with socket.socket() as closed, ExitStack() as stack:
        closed.bind(('127.0.0.1', 0))
        arena = f'127.0.0.1:{closed.getsockname()[1]}'

        def start(*code):
            command = [sys.executable, '-c', '\n'.join([f'ARENA = {arena!r}', *code])]
            process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, arena

        yield start


def test_a_team_is_told_that_its_arena_does_not_answer(without_arena):
    process, arena = without_arena(
        'from rc_policy_sdk import slot; slot.QUIET_START_SECONDS = 0.5', SERVE
    )
    assert any(f'Waiting for the arena at {arena}' in line for line in process.stderr)
    process.terminate()
    assert process.wait(30) == 0


@pytest.mark.parametrize('program', [SERVE, DOWNLOAD], ids=['serve', 'download'])
def test_ctrl_c_ends_a_program_whose_call_is_half_made(without_arena, program):
    process, _ = without_arena(INTERRUPT_INSIDE_GRPC, program)
    assert process.communicate(timeout=30) == (None, '')
    assert process.returncode == 0


def test_the_sdk_imports_nothing_heavy():
    code = 'import sys, rc_policy_sdk.cli; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', code], text=True).split()
    assert not {'sqlite_utils', 'scipy', 'rclpy', 'rc_arena', 'rc_ranking'} & set(loaded)
