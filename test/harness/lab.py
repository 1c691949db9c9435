"""An arena, its policies and its sites, each started the way a user starts it."""

import itertools
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import yaml

from harness import wait_for
from harness.operator import Operator
from rc_cli.deploy.processes import STOP_SECONDS

COLOSSEUM = [sys.executable, '-c', 'from rc_cli.main import main; main()']
POLICIES = ('zanzibar', 'quokka')

_numbers = itertools.count()


def node_processes(root, executable=''):
    found = []
    for process in psutil.Process(root).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            words = process.cmdline()
            if '--ros-args' in words and any(word.endswith(executable) for word in words[:5]):
                found.append(process)
    return found


class Program:
    def __init__(self, command, log):
        self._command, self.log = [str(word) for word in command], log
        self.process = None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        if not self.running:
            with self.log.open('a') as log:
                self.process = subprocess.Popen(
                    self._command, stdout=log, stderr=log, process_group=0
                )
        return self

    def stop(self):
        """Ctrl-C, which a terminal sends to the whole foreground group."""
        if self.running:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(STOP_SECONDS + 15)

    def kill(self):
        """A power cut."""
        if self.running:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.send_signal(signal.SIGSTOP)
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.kill()
            self.process.wait()


class Site:
    def __init__(self, folder, arena, **config):
        self.name = f'site_{os.getpid()}_{next(_numbers)}'
        self.folder = folder / self.name
        self.folder.mkdir()
        self.config = self.folder / 'site.yaml'
        settings = {'name': self.name, 'embodiment': 'so101', 'backend': 'sim', 'arena': arena}
        self.config.write_text(yaml.safe_dump({**settings, 'data': 'data', **config}))
        command = [*COLOSSEUM, 'site', 'run', self.config, '--no-panel']
        self.program = Program(command, self.folder / 'output')
        self.operator = Operator(self.name)

    def check(self, *flags):
        """Run `colosseum site check`, and return what it printed."""
        command = [*COLOSSEUM, 'site', 'check', self.config, *flags]
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return ended.stdout + ended.stderr

    def confirm_wrist(self):
        """A real SO-101 needs this before it can be armed. The site must not be running."""
        printed = self.check('--confirm-wrist')
        assert 'ok    wrist:' in printed, printed

    def node(self, executable):
        # Under launch_testing, the nodes are children of this process.
        root = self.program.process.pid if self.program.process else os.getpid()
        (process,) = wait_for(lambda: node_processes(root, executable), executable)
        return process


class Lab:
    def __init__(self, folder, **settings):
        self.folder = folder
        with socket.create_server(('127.0.0.1', 0)) as probe:
            self.address = f'127.0.0.1:{probe.getsockname()[1]}'
        self.ledger = folder / 'ledger.db'
        self.config = folder / 'arena.yaml'
        self.config.write_text(
            yaml.safe_dump({'ledger': 'ledger.db', 'listen': self.address, **settings})
        )
        self.arena = Program([*COLOSSEUM, 'arena', 'run', self.config], folder / 'arena_output')
        self.policies = {name: self.puppet(name) for name in POLICIES}
        self.sites = []

    def puppet(self, name):
        script = Path(__file__).with_name('puppet.py')
        command = [sys.executable, '-P', script, name, self.address, self.folder]
        return Program(command, self.folder / name)

    def add_site(self, **config):
        self.sites.append(Site(self.folder, self.address, **config))
        return self.sites[-1]

    def start_policies(self):
        for policy in self.policies.values():
            policy.start()

    def episodes(self, instruction):
        """The names of the policies that have been given this task, in order."""
        path = self.folder / 'episodes'
        lines = [line.split(' ', 2) for line in path.read_text().splitlines()]
        return [name for name, _, order in lines if order == instruction]

    def query(self, sql, *values):
        with closing(sqlite3.connect(f'file:{self.ledger}?mode=ro', uri=True)) as db:
            return db.execute(sql, values).fetchall()

    def endings(self, pair):
        sql = 'select side, ending from attempts where assignment_id = ? order by rowid'
        return self.query(sql, pair)

    def scores(self, pair):
        sql = 'select side, progress, success from scores where assignment_id = ? order by side'
        return self.query(sql, pair)

    def outcome(self, pair):
        return self.query('select outcome, preference from closures where assignment_id = ?', pair)

    def close(self):
        for site in self.sites:
            site.program.stop()
            site.operator.close()
        for policy in self.policies.values():
            policy.kill()
        self.arena.stop()
