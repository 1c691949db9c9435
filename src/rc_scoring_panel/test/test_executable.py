import os
import signal
import subprocess
import sys

import pytest

from rc_core.errors import EXIT_USER_ERROR

COMMAND = [sys.executable, '-m', 'rc_scoring_panel.scoring_panel']


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_beats_in_its_namespace_and_exits_cleanly_on_a_signal(qtbot, peer, number):
    with subprocess.Popen([*COMMAND, '--ros-args', '-r', f'__ns:={peer.namespace}']) as process:
        try:
            qtbot.waitUntil(lambda: len(peer.beats) >= 2, timeout=60_000)
            process.send_signal(number)
            assert process.wait(30) == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ('variables', 'cause'),
    [({}, 'there is no display'), ({'QT_QPA_PLATFORM': 'nonesuch'}, "'nonesuch'")],
)
def test_says_why_it_cannot_open(variables, cause):
    hidden = ('DISPLAY', 'WAYLAND_DISPLAY', 'XDG_SESSION_TYPE', 'QT_QPA_PLATFORM')
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    result = subprocess.run(
        COMMAND, env=environment | variables, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == EXIT_USER_ERROR
    assert cause in result.stderr
