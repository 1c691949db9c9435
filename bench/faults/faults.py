"""Each thing that goes wrong, and how often."""

import os
import random
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench.faults.oracle import query
from bench.faults.world import EXPIRY, POLICIES, SITES, World
from harness import wait_for
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.restore import put_back


class Faults:
    """The seed fixes which faults come, to whom, and for how long; not what they interrupt."""

    def __init__(self, world: World, seed: int) -> None:
        self._world, self.random = world, random.Random(seed)
        self._backups: list[Path] = []
        self.rolled_back = 0  # scores that restores took out of the ledger
        self.shares: dict[Callable[[], None], int] = {
            self.kill_the_arena: 15,
            self.kill_a_site: 22,
            self.kill_a_policy: 12,
            self.cut_one_connection: 12,
            self.cut_all_connections: 5,
            self.lose_a_sites_receipts: 10,
            self.stall_one_connection: 5,
            self.stall_all_connections: 3,
            self.freeze_the_arena: 3,
            self.keep_a_site_away_past_expiry: 2,
            self.fill_a_sites_disk: 3,
            self.fill_the_arenas_disk: 3,
            self.restore_an_old_backup: 5,
        }

    def back_up(self) -> None:
        self._backups.append(self._world.folder / f'backup-{len(self._backups)}.db')
        back_up(self._world.ledger, self._backups[-1])

    def kill_the_arena(self) -> None:
        self._kill('arena')

    def kill_a_site(self) -> None:
        self._kill(self.random.choice(SITES))

    def kill_a_policy(self) -> None:
        self._kill(self.random.choice(POLICIES[1:]))

    def cut_one_connection(self) -> None:
        self._world.proxies[self.random.choice(SITES + POLICIES[1:])].cut()

    def cut_all_connections(self) -> None:
        for proxy in self.random.sample(list(self._world.proxies.values()), len(SITES + POLICIES)):
            proxy.cut()

    def lose_a_sites_receipts(self) -> None:
        """The arena acts on a call, and the site never hears so."""
        proxy = self._world.proxies[self.random.choice(SITES)]
        with proxy.stalled(replies_only=True):
            self._wait(0.5)
            proxy.cut()

    def stall_one_connection(self) -> None:
        with self._world.proxies[self.random.choice(SITES + POLICIES)].stalled():
            self._wait(2)

    def stall_all_connections(self) -> None:
        with ExitStack() as stalls:
            for proxy in self._world.proxies.values():
                stalls.enter_context(proxy.stalled())
            self._wait(2)

    def freeze_the_arena(self) -> None:
        pid = self._world.actors['arena'].process.pid
        os.kill(pid, signal.SIGSTOP)
        self._wait(2)
        os.kill(pid, signal.SIGCONT)

    def keep_a_site_away_past_expiry(self) -> None:
        with self._world.proxies[self.random.choice(SITES)].unreachable():
            time.sleep(1.5 * EXPIRY)

    def fill_a_sites_disk(self) -> None:
        self._fill_disk(self.random.choice(SITES))

    def fill_the_arenas_disk(self) -> None:
        self._fill_disk('arena')

    def restore_an_old_backup(self) -> None:
        """One of the last three, which may be from before or after another restore."""
        ledger, count = self._world.ledger, 'select count(*) from scores'
        backup = self.random.choice(self._backups[-3:])
        # A site confirms a score before it has sent it, and the restore is to lose some.
        wait_for(lambda: query(ledger, count) > query(backup, count), 'a score since the backup')
        with self._world.actors['arena'].dead():
            [(before,)] = query(ledger, count)
            put_back(backup, ledger, accept_loss=False)
            [(after,)] = query(ledger, count)
        self.rolled_back += before - after

    def _kill(self, name: str) -> None:
        with self._world.actors[name].dead():
            self._wait(0.3)

    def _fill_disk(self, name: str) -> None:
        self._await_work_of(name)
        failures = self._world.oracle.unwritable
        before = failures[name]
        with self._world.actors[name].disk_full():
            wait_for(lambda: failures[name] > before, f'a failed write of {name}')
            self._wait(1)

    def _await_work_of(self, name: str) -> None:
        """A program that starts on a full disk refuses to run, and nothing here would retry."""
        heard = self._world.oracle.scores_by
        before = heard.copy()
        sites = SITES if name == 'arena' else [name]
        newest = 'select max(seq) from assignments'
        drawn = query(self._world.ledger, newest)
        wait_for(lambda: any(heard[site] > before[site] for site in sites), f'a score at {name}')
        wait_for(lambda: query(self._world.ledger, newest) != drawn, 'a draw')

    def _wait(self, longest: float) -> None:
        time.sleep(self.random.uniform(0, longest))
