"""A shared arena with its sites and policies, each in a process, and each behind a proxy."""

import json
import multiprocessing
import resource
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from bench.faults import actors
from bench.faults.oracle import Oracle
from harness.founded import Founded
from harness.proxy import Proxy
from rc_trial_manager.journal import FILE_NAME

SITES = ('site_a', 'site_b', 'site_c')
POLICIES = ('spared', 'policy_b', 'policy_c', 'policy_d')
EXPIRY = 3.0

# Forks of a process that has done the imports, and nothing else, so that a restart is quick.
_FORKS = multiprocessing.get_context('forkserver')
_FORKS.set_forkserver_preload(['bench.faults.actors'])


class Actor:
    def __init__(self, name: str, oracle: Oracle, main: Callable[..., None], *args: Any) -> None:
        self.name, self._oracle, self._main, self._args = name, oracle, main, args
        self.start()

    def start(self) -> None:
        self.pipe, its_end = _FORKS.Pipe()
        self.process = _FORKS.Process(target=self._main, args=(its_end, *self._args), daemon=True)
        self.process.start()
        its_end.close()
        self._listener = threading.Thread(target=self._listen, args=(self.pipe,), daemon=True)
        self._listener.start()

    def kill(self) -> None:
        if not self.process.is_alive():
            self._oracle.errors.append(f'{self.name} exited with {self.process.exitcode}')
        self.process.kill()
        self.process.join()
        self._listener.join()

    @contextmanager
    def dead(self) -> Iterator[None]:
        self.kill()
        yield
        self.start()

    @contextmanager
    def disk_full(self) -> Iterator[None]:
        """The kernel fails its every write to a file."""
        pid, size = self.process.pid, resource.RLIMIT_FSIZE
        limits = resource.prlimit(pid, size)
        resource.prlimit(pid, size, (0, limits[1]))
        yield
        resource.prlimit(pid, size, limits)

    def _listen(self, pipe: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._oracle.hear(self.name, json.loads(pipe.recv_bytes()))


class World:
    def __init__(self, folder: Path) -> None:
        self.folder, self.oracle = folder, Oracle()
        founded = Founded(folder / 'arena', expiry=EXPIRY, claims_an_hour=10**6, pages='off')
        self.ledger = founded.settings.ledger
        self.journals = [folder / name / FILE_NAME for name in SITES]
        self.proxies = {name: Proxy(founded.address) for name in (*SITES, *POLICIES)}
        plans: dict[str, tuple[Any, ...]] = {'arena': (actors.arena, founded.folder)}
        for signature, name in enumerate(POLICIES):
            invitation = founded.invite('policy', name, self.proxies[name])
            plans[name] = actors.policy, name, signature, invitation
        for name in SITES:
            invitation = founded.invite('site', name, self.proxies[name])
            plans[name] = actors.site, folder / name, name, invitation
        self.actors = {name: Actor(name, self.oracle, *plan) for name, plan in plans.items()}

    def close(self) -> None:
        for actor in self.actors.values():
            actor.kill()
        for proxy in self.proxies.values():
            proxy.close()
