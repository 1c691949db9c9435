"""`colosseum` and `ros2 launch` do the same with one description of processes."""

import os
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest

from harness import wait_for
from harness.lab import Program
from rc_cli.deploy.processes import MAX_RESPAWNS

# It notes its start and its end. `slow` takes a while to stop, and `broken` exits as it is told.
NODE = f"""#!{sys.executable}
import os, signal, sys, time
from pathlib import Path

name = Path(sys.argv[0]).stem
stops = {{signal.SIGINT, signal.SIGTERM}}
signal.pthread_sigmask(signal.SIG_BLOCK, stops)
events = open(os.environ['EVENTS'], 'a', buffering=1)
events.write(f'{{name}} started\\n')
if name == 'broken':
    while not all(f'{{n}} started' in Path(events.name).read_text() for n in ('slow', 'last')):
        time.sleep(0.01)
    sys.exit(int(os.environ['STATUS']))
signal.sigwait(stops)
if name == 'slow':
    time.sleep(0.5)
events.write(f'{{name}} stopped\\n')
"""
DESCRIPTION = """
import os
from rc_cli.deploy.processes import Process

processes = [Process('nodes', 'last', '/', {}, stops_last=True), Process('nodes', 'slow', '/', {})]
if 'STATUS' in os.environ:
    processes.append(Process('nodes', 'broken', '/', {}))

def generate_launch_description():
    from rc_cli.deploy.ros_launch import actions, describe
    return describe([], lambda: actions(processes))

if __name__ == '__main__':
    from rc_cli.deploy import supervise
    supervise.run(processes)
"""
IN_ORDER = ['slow stopped', 'last stopped']


@pytest.fixture(params=['colosseum', 'ros2 launch'])
def launcher(request, tmp_path, monkeypatch):
    if request.param == 'ros2 launch' and not shutil.which('ros2'):
        pytest.skip("needs ROS 2's launch tools, which no wheel provides")
    for folder in ('lib/nodes', 'share/ament_index/resource_index/packages'):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / 'share/ament_index/resource_index/packages/nodes').touch()
    for name in ('last', 'slow', 'broken'):
        for file in (tmp_path / 'lib/nodes' / name, tmp_path / f'lib/nodes/{name}.py'):
            file.write_text(NODE)
            file.chmod(0o755)
    (description := tmp_path / 'nodes.launch.py').write_text(DESCRIPTION)
    (events := tmp_path / 'events').touch()
    monkeypatch.setenv('EVENTS', str(events))
    monkeypatch.setenv('ROS_LOG_DIR', str(tmp_path / 'logs'))
    monkeypatch.setenv('AMENT_PREFIX_PATH', str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv('PYTHONPATH', str(tmp_path / 'lib'), prepend=os.pathsep)
    command = [sys.executable] if request.param == 'colosseum' else ['ros2', 'launch']
    program = Program([*command, description], tmp_path / 'output')
    yield SimpleNamespace(program=program, events=lambda: events.read_text().splitlines())
    program.kill()


def start_both(launcher):
    launcher.program.start()
    wait_for(lambda: len(launcher.events()) == 2, launcher.program.log.read_text)


def test_ctrl_c_stops_the_processes_in_their_order(launcher):
    start_both(launcher)
    launcher.program.stop()
    assert launcher.events()[2:] == IN_ORDER
    assert launcher.program.process.returncode == 0


@pytest.mark.parametrize(
    ('status', 'starts', 'words'),
    [(1, MAX_RESPAWNS + 1, 'broken died 11 times'), (2, 1, 'broken could not run')],
)
def test_a_process_that_cannot_be_kept_running_ends_all(
    launcher, monkeypatch, status, starts, words
):
    monkeypatch.setenv('STATUS', str(status))
    assert launcher.program.start().process.wait(120) == 1
    assert words in launcher.program.log.read_text()
    assert launcher.events().count('broken started') == starts
    assert launcher.events()[-2:] == IN_ORDER


def test_no_process_outlives_a_launcher_that_is_killed(launcher):
    start_both(launcher)
    launcher.program.process.send_signal(signal.SIGKILL)
    wait_for(lambda: set(launcher.events()) >= set(IN_ORDER), 'both ends')
