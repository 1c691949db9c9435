"""Runs processes under Supervisor, for machines that have no `ros2 launch`."""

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

from rc_cli.deploy.processes import STOP_SECONDS, OnExit, Process
from rc_core.child_process import signal_when_parent_dies
from rc_core.cli import plain_text
from rc_core.errors import UserError
from rc_core.signals import exit_signals


def _say(text: bytes) -> None:
    # A closed terminal must not get in the way of the shutdown.
    with suppress(OSError):
        os.write(sys.stderr.fileno(), plain_text(text.decode(errors='replace')).encode())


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
        settings.process_group_configs = [self._group(stops_last) for stops_last in (True, False)]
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

    def _group(self, stops_last: bool) -> Any:
        """Supervisor stops one group at a time, and that of the lowest priority last."""
        priority = 0 if stops_last else 1
        members = [
            options.ProcessConfig(self._options, **self._describe(name, process))
            for name, process in self._processes.items()
            if process.stops_last == stops_last
        ]
        return options.ProcessGroupConfig(self._options, f'stage{priority}', priority, members)

    @staticmethod
    def _describe(name: str, process: Process) -> dict[str, object]:
        return {
            **dict.fromkeys(options.ProcessConfig.req_param_names),
            'name': name,
            'command': shlex.join(process.command()),
            'environment': dict(process.environment),
            'priority': 0,
            'autostart': True,
            'autorestart': RestartUnconditionally if process.on_exit is OnExit.RESPAWN else False,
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
        signal_when_parent_dies(signal.SIGTERM)

    def _on_signal(self, *_: object) -> None:
        self.interrupted = True
        self._end()

    def _on_exit(self, event: Any) -> None:
        name, status = event.process.config.name, event.process.exitstatus
        if self._options.mood == SupervisorStates.SHUTDOWN:
            return
        self._exits[name] += 1
        reaction = self._processes[name].reaction_to_exit(status, self._exits[name])
        if reaction.failed:
            self.failure = reaction.message
        if reaction.ends_all:
            self._end()
        else:
            _say(f'{reaction.message}\n'.encode())

    def _end(self) -> None:
        self._options.mood = SupervisorStates.SHUTDOWN


def run(processes: Sequence[Process]) -> bool:
    """Runs the processes until all have ended, and returns whether a signal ended them.

    Their output goes to standard error.
    """
    with tempfile.TemporaryDirectory() as folder:
        supervised = _Run(processes, folder)
        supervised.run()
    if supervised.failure:
        raise UserError(supervised.failure)
    return supervised.interrupted
