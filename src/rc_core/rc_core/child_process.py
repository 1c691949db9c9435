"""Runs slow or risky work in a child process, on Linux.

The parent sends a function's name and arguments as a line of JSON, and the child answers with
another. `multiprocessing` would pickle them, and either fork a process that has threads, or import
the parent's main module again.
"""

import ctypes
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

_NICENESS = 10
_PR_SET_PDEATHSIG = 1
_ONE_THREAD = dict.fromkeys(('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS'), '1')
# The last tells the ROS wheels of an environment that its libraries are already on the path.
_OURS_ALONE = ('PYTHONHOME', 'PYTHONPATH', 'VIRTUAL_ENV', '_ROS_WHEELS_BOOTSTRAP_COMPLETE')


class ChildError(Exception):
    """Says why a child gave no answer, in words that follow its name: 'died with status 1'."""


class ChildProcess:
    """Calls the functions of one module in a child process of low priority, one call at a time.

    The first call starts the child, and so does the call after one in which it died or hung.
    The child never outlives its parent.
    """

    def __init__(
        self,
        module: str,
        *,
        urgent: bool = False,
        only_when_idle: bool = False,
        silent: bool = False,
        descriptors: Sequence[int] = (),
        python: str | None = None,
    ) -> None:
        """Takes the `module` by its name, so that the parent need not import it.

        An `urgent` child keeps its parent's priority. With `only_when_idle`, it gets the processor
        and the disk only when nothing else wants them.
        A `silent` child's output is discarded. It inherits the open `descriptors`.
        With the `python` of another environment, it runs a user's model there, at full speed.
        """
        self._module = module
        self._python = python
        self._niceness = 0 if urgent or python else _NICENESS
        self._only_when_idle = only_when_idle
        self._output = subprocess.DEVNULL if silent else None
        self._descriptors = descriptors
        # The kernel ends a child with the thread that started it, so one thread starts them all.
        self._thread = ThreadPoolExecutor(1, 'child')
        self._lock = threading.Lock()
        self._closed = False
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: str, *arguments: object, seconds: float) -> Future[Any]:
        """Gives the function's result, or a ChildError if none comes within `seconds`."""
        with self._lock:
            if self._closed:
                raise ChildError('was closed')
            return self._thread.submit(self._call, json.dumps([function, *arguments]), seconds)

    def close(self) -> None:
        """Kills the child, which fails any call in progress. Safe from any thread."""
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
        self._thread.shutdown()
        self._end()

    def _call(self, request: str, seconds: float) -> Any:
        if self._process and self._process.poll() is not None:
            self._end()
        process = self._process or self._start()
        self._socket.settimeout(seconds)
        try:
            self._socket.sendall(f'{request}\n'.encode())
            with self._socket.makefile('rb') as answers:
                answer = answers.readline()
            if answer.endswith(b'\n'):
                return json.loads(answer)
        except TimeoutError:
            self._end()
            raise ChildError(f'gave no answer within {seconds:g} s') from None
        except ConnectionError:
            pass  # it died before it had read the request
        self._end()
        raise ChildError(f'died with status {process.returncode}')

    def _start(self) -> 'subprocess.Popen[bytes]':
        arguments = self._module, str(os.getpid()), str(self._niceness)
        # A file in the user's folder must not stand in for one of our imports.
        variables = {'PYTHONSAFEPATH': '1'} | (
            variables_for(self._python) if self._python else os.environ | _ONE_THREAD
        )
        command = [self._python or sys.executable, '-m', __name__, *arguments]
        with self._lock:
            if self._closed:
                raise ChildError('was closed')
            self._socket, far_end = socket.socketpair()
            try:
                self._process = process = subprocess.Popen(
                    command,
                    stdin=far_end.fileno(),
                    stdout=self._output,
                    stderr=self._output,
                    pass_fds=self._descriptors,
                    env=variables,
                    # Out of Ctrl-C's reach. A new session would get its own share of the processor.
                    process_group=0,
                )
            except OSError as error:
                self._socket.close()
                raise ChildError(f'could not be started: {error.strerror}') from None
            finally:
                far_end.close()
            if self._only_when_idle:
                os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))
        return process

    def _end(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()
            self._socket.close()


def variables_for(python: str) -> dict[str, str]:
    """Returns the environment variables under which another environment's Python can run.

    It must find none of our packages and libraries, nor ROS's. Others, such as CUDA's, are kept.
    """
    variables = {name: value for name, value in os.environ.items() if name not in _OURS_ALONE}
    ours = [sys.prefix, *filter(None, os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep))]
    libraries = [
        folder
        for folder in variables.pop('LD_LIBRARY_PATH', '').split(os.pathsep)
        if folder and not any(_lies_in(folder, prefix) for prefix in ours if prefix != '/usr')
    ]
    if libraries:
        variables['LD_LIBRARY_PATH'] = os.pathsep.join(libraries)
    variables['PATH'] = os.pathsep.join([str(Path(python).parent), *os.get_exec_path()])
    return variables


def _lies_in(folder: str, prefix: str) -> bool:
    return Path(folder).resolve().is_relative_to(Path(prefix).resolve())


def signal_when_parent_dies(number: signal.Signals) -> None:
    """Has the kernel send this process a signal when its parent ends, even by `kill -9`."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


def _answer_calls(module_name: str, parent: int, niceness: int) -> None:
    signal_when_parent_dies(signal.SIGKILL)
    if os.getppid() != parent:
        return
    os.nice(niceness)
    # Only now, so that the seconds of importing are niced too, and end with the parent.
    module = importlib.import_module(module_name)
    # Standard input itself stays open, so the parent sees its end only once this process is over.
    connection = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    for request in connection.makefile('rb'):
        function, *arguments = json.loads(request)
        result = getattr(module, function)(*arguments)
        connection.sendall(f'{json.dumps(result)}\n'.encode())


if __name__ == '__main__':
    _answer_calls(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
