import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress

import psutil
import pytest

from harness import wait_for
from rc_core.child_process import ChildError, ChildProcess

PATIENCE = 60
WORK = """
import os, signal

def work(order):
    print('this is no answer')
    if order == 'raise':
        raise ValueError('a secret')
    if order == 'hang':
        os.kill(os.getpid(), signal.SIGSTOP)
    return [os.getpid(), order]
"""
PARENT = """
from rc_core.child_process import ChildProcess
child = ChildProcess('work', silent=True)
print(child.call('work', '', seconds=60).result()[0], flush=True)
child.call('work', 'hang', seconds=600).result()
"""


@pytest.fixture
def child(tmp_path, monkeypatch):
    (tmp_path / 'work.py').write_text(WORK)
    monkeypatch.setenv('PYTHONPATH', str(tmp_path), prepend=os.pathsep)
    with closing(ChildProcess('work', silent=True)) as child:
        yield child


def process_of(child):
    return psutil.Process(child.call('work', '', seconds=PATIENCE).result()[0])


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_one_child_answers_every_call_at_low_priority_and_out_of_reach_of_ctrl_c(child):
    process = process_of(child)
    text = 'two\nlines \udcff' * 100_000
    assert child.call('work', text, seconds=PATIENCE).result() == [process.pid, text]
    assert process.nice() == min(os.nice(0) + 10, 19)
    assert process.environ()['OPENBLAS_NUM_THREADS'] == '1'
    assert os.getpgid(process.pid) != os.getpgrp()


@pytest.mark.usefixtures('child')
def test_an_urgent_child_keeps_its_parents_priority():
    with closing(ChildProcess('work', urgent=True)) as urgent:
        assert process_of(urgent).nice() == os.nice(0)


@pytest.mark.parametrize(
    ('order', 'seconds', 'words'),
    [('raise', PATIENCE, 'died with status 1'), ('hang', 0.2, 'gave no answer within 0.2 s')],
)
def test_a_child_that_dies_or_hangs_is_replaced(child, capfd, order, seconds, words):
    first = process_of(child)
    with pytest.raises(ChildError, match=words):
        child.call('work', order, seconds=seconds).result()
    assert not first.is_running()
    assert process_of(child) != first
    assert capfd.readouterr() == ('', '')


def test_a_death_between_calls_fails_no_call(child):
    first = process_of(child)
    first.kill()
    wait_for(lambda: has_ended(first), 'its death')
    assert process_of(child) != first


def test_a_child_outlasts_the_thread_that_called_it_first(child):
    found = []
    caller = threading.Thread(target=lambda: found.append(process_of(child)))
    caller.start()
    caller.join()
    assert found == [process_of(child)]


def test_closing_ends_the_call_in_progress_and_those_that_wait(child):
    process = process_of(child)
    calls = [child.call('work', 'hang', seconds=600) for _ in range(2)]
    child.close()
    assert all(isinstance(call.exception(), ChildError) for call in calls)
    assert not process.is_running()


def test_even_a_hung_child_dies_with_its_parent(child):
    with subprocess.Popen([sys.executable, '-c', PARENT], stdout=subprocess.PIPE) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
        wait_for(lambda: orphan.status() == psutil.STATUS_STOPPED, 'the hang')
        parent.send_signal(signal.SIGKILL)
    wait_for(lambda: has_ended(orphan), 'its death')
