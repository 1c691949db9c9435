import os
import signal
import subprocess
import sys
from importlib.util import find_spec

import pytest

from rc_core.errors import EXIT_USER_ERROR

COMMAND = [sys.executable, '-m', 'rc_scoring_panel.scoring_panel']


def exit_status(qtbot, peer, command, number):
    """Send a signal once the panel's heartbeat is heard in the namespace that it was given."""
    with subprocess.Popen([*command, '--ros-args', '-r', f'__ns:={peer.namespace}']) as process:
        try:
            qtbot.waitUntil(lambda: len(peer.beats) >= 2, timeout=60_000)
            process.send_signal(number)
            return process.wait(30)
        finally:
            process.kill()


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_its_own_window_beats_and_exits_cleanly(qtbot, peer, number):
    assert exit_status(qtbot, peer, COMMAND, number) == 0


@pytest.mark.skipif(not find_spec('rqt_gui'), reason='rqt comes only with a ROS 2 install')
def test_rqt_loads_the_plugin_and_exits_cleanly(qtbot, peer, monkeypatch, tmp_path):
    monkeypatch.setenv('XDG_CONFIG_HOME', str(tmp_path))
    rqt = [sys.executable, '-m', 'rqt_gui.main', '--standalone', 'rc_scoring_panel']
    assert exit_status(qtbot, peer, rqt, signal.SIGINT) == 0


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
