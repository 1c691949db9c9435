import subprocess
import sys

import pytest

NODE = """
import threading
from concurrent.futures import ThreadPoolExecutor
from rc_runtime.process import run_node
from rc_runtime.threads import unawaited

def fail():
    raise KeyError('lost')

class Wiring:
    def __init__(self, node):
        {start}

    def close(self):
        print('closed in order')

run_node('failing', Wiring)
"""


@pytest.mark.parametrize(
    'start',
    [
        "threading.Thread(target=fail, name='helper').start()",
        "unawaited(ThreadPoolExecutor(1, 'helper').submit(fail))",
    ],
    ids=['thread', 'task'],
)
def test_a_node_whose_thread_dies_says_why_and_ends_so_that_it_is_started_again(start):
    command = [sys.executable, '-c', NODE.format(start=start)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert 'closed in order' in ended.stdout
    (fatal,) = [line for line in ended.stderr.splitlines() if 'FATAL' in line]
    assert "failed with KeyError('lost')" in fatal
