"""Runs processes under Supervisor, for machines that have no `ros2 launch`."""

import ctypes
import io
import os
import shlex
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from supervisor import events, options, supervisord
from supervisor.datatypes import RestartUnconditionally
from supervisor.medusa.asyncore_25 import ExitNow
from supervisor.states import SupervisorStates

from rc_cli.deploy.processes import MAX_RESPAWNS, STOP_SECONDS, OnExit, Process
from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_core.signals import exit_signals

_PR_SET_PDEATHSIG = 1


def _say(text: bytes) -> None:
    # A closed terminal must not get in the way of the shutdown.
    with suppress(OSError):
        os.write(sys.stderr.fileno(), text)


class _Run:
    """Runs Supervisor once, and reacts to signals and to its processes' exits."""

    def __init__(self, processes: Sequence[Process], folder: str) -> None:
        self._processes = {f'{p.executable}-{n}': p for n, p in enumerate(processes)}
        self._exits: Counter[str] = Counter()
        self.failure = ''
        self.interrupted = False

        self._options = settings = options.ServerOptions()
        settings.configfile = io.StringIO('[supervisord]\nnodaemon=true\nsilent=true\n')
        settings.realize(['--logfile', f'{folder}/log', '--pidfile', f'{folder}/pid', '-q', folder])
        settings.process_group_configs = [
            options.ProcessGroupConfig(
                settings,
                f'stage{priority}',
                priority,
                [
                    options.ProcessConfig(settings, **self._describe(name, process))
                    for name, process in self._processes.items()
                    if process.stops_last == stops_last
                ],
            )
            for priority, stops_last in enumerate((True, False))
        ]
        settings.setpgrp = self._prepare_child
        settings.test = False
        self._supervisor = supervisord.Supervisor(settings)

    def run(self) -> None:
        # Supervisor.run() would drop these subscriptions, and take a hang-up to mean "restart".
        events.subscribe(events.ProcessLogEvent, lambda event: _say(event.data))
        events.subscribe(events.ProcessStateExitedEvent, self._on_exit)
        handlers = {number: signal.signal(number, self._on_signal) for number in exit_signals()}
        self._options.make_logger()
        for group in self._options.process_group_configs:
            self._supervisor.add_process_group(group)
        with suppress(ExitNow):
            self._supervisor.runforever()
        for number, handler in handlers.items():
            signal.signal(number, handler)

    @staticmethod
    def _describe(name: str, process: Process) -> dict[str, object]:
        return {
            **dict.fromkeys(options.ProcessConfig.req_param_names),
            'name': name,
            'command': shlex.join(process.command()),
            'environment': dict(process.environment),
            'priority': 0,
            'autostart': True,
            'autorestart': process.on_exit is OnExit.RESPAWN and RestartUnconditionally,
            'startsecs': 0,
            'startretries': 0,
            'exitcodes': [0],
            'redirect_stderr': True,
            'stdout_events_enabled': True,
            'stopsignal': signal.SIGTERM,
            'stopwaitsecs': STOP_SECONDS,
            'killasgroup': True,
        }

    @staticmethod
    def _prepare_child() -> None:
        os.setpgrp()
        # Even `kill -9` of this process leaves no node behind.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)

    def _on_signal(self, *_: object) -> None:
        self.interrupted = True
        self._end()

    def _on_exit(self, event: Any) -> None:
        name, status = event.process.config.name, event.process.exitstatus
        process = self._processes[name]
        self._exits[name] += 1
        if status == EXIT_USER_ERROR or (status and process.on_exit is OnExit.END_ALL):
            self._end(f'{process.executable} could not run; the cause is given above')
        elif process.on_exit is OnExit.END_ALL:
            self._end()
        elif process.on_exit is OnExit.CARRY_ON:
            _say(f'{process.executable} has closed; the other nodes carry on.\n'.encode())
        elif self._exits[name] > MAX_RESPAWNS:
            self._end(f'{process.executable} died {self._exits[name]} times')
        else:
            _say(f'{process.executable} died; starting it again.\n'.encode())

    def _end(self, failure: str = '') -> None:
        self.failure = self.failure or failure
        self._options.mood = SupervisorStates.SHUTDOWN


def run(processes: Sequence[Process]) -> bool:
    """Return when all have ended: True if by a signal. Their output goes to standard error."""
    with tempfile.TemporaryDirectory() as folder:
        supervised = _Run(processes, folder)
        supervised.run()
    if supervised.failure:
        raise UserError(supervised.failure)
    return supervised.interrupted
