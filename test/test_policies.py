"""A whole pair in simulation: a policy on the real openpi-server, against an agent."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from harness import wait_for
from harness.lab import COLOSSEUM, Lab, Program
from harness.provider import Provider, call

KEY = 'sk-test-0123456789abcdef'
SERVE = [sys.executable, '-m', 'rc_policy_sdk.cli', 'serve']
SCRIPT = [
    call('done'),  # for the test request
    call('move', targets={'shoulder_pan': 20}, note='secret: in degrees'),
    call('move', targets={'shoulder_pan': 0.4, 'gripper': 1}, note='secret: in radians'),
    call('done', note='secret: finished'),
]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(('127.0.0.1', port)) == 0


def test_an_openpi_policy_meets_an_agent(tmp_path, monkeypatch):
    monkeypatch.setenv('TEST_KEY', KEY)
    with ExitStack() as stack:
        lab = stack.enter_context(closing(Lab(tmp_path)))
        provider = stack.enter_context(closing(Provider()))
        provider.script.extend(SCRIPT)
        with socket.create_server(('127.0.0.1', 0)) as probe:
            port = probe.getsockname()[1]

        def start(name, *command):
            stack.callback(Program(command, tmp_path / name).start().stop)

        profile, peer = (
            tmp_path / 'sway.yaml',
            Path(__file__).with_name('harness') / 'openpi_peer.py',
        )
        start('server', sys.executable, '-P', peer, port, '--profile-out', profile)
        lab.arena.start()
        # An agent must keep within a site's own limits, too.
        site = lab.add_site(limits={'shoulder_pan': {'max_speed': 0.8}})
        site.program.start()
        agent = ['--agent', 'anthropic:model-1', '--embodiment', 'so101']
        agent += ['--agent-url', provider.url('anthropic'), '--agent-key-env', 'TEST_KEY']
        start('agent', *SERVE, '--arena', lab.address, *agent)
        wait_for(lambda: is_listening(port), "openpi's server")
        vla = ['--openpi', f'ws://127.0.0.1:{port}', '--profile', profile]
        start('vla', *SERVE, '--arena', lab.address, *vla, '--name', 'sway', '--revision', '7')

        operator = site.operator
        pair = operator.claim('turn left', timeout_steps=60)
        operator.run_side(0.5)
        operator.run_side(0.5)
        operator.submit('tie')

    assert lab.outcome(pair) == [('complete', 'tie')]
    names = [name for (name,) in lab.query('select policy from sides order by side')]
    rows = lab.query('select ending, calls, clamps from attempts order by side')
    attempts = dict(zip(names, rows, strict=True))
    (sway,) = (name for name in names if name.startswith('sway@7+'))
    assert attempts[sway][:2] == ('budget', 4)
    assert attempts['model-1'][:2] == ('done', 3)
    assert not any(json.loads(attempts['model-1'][2]).values())

    # The model heard of its mistake, and saw the simulated arm where it had sent it.
    assert 'shoulder_pan runs from' in provider.text()
    last_pan = provider.text().rpartition('Measured: shoulder_pan ')[2].partition(',')[0]
    assert abs(float(last_pan) - 0.4) < 0.05

    command = [*COLOSSEUM, 'arena', 'transcript', pair, lab.ledger]
    transcript = subprocess.check_output(command, text=True)
    assert transcript.count('secret') == transcript.count('1200 tokens in, 34 out') == 3
    for path in filter(Path.is_file, tmp_path.rglob('*')):
        assert KEY.encode() not in path.read_bytes()
        if path.is_relative_to(site.folder):
            assert not any(word in path.read_bytes() for word in (b'secret', b'model-1', b'sway'))
