"""The demo: an arena, a simulated site and scripted policies on one machine."""

import math
import os
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from rc_arena.results import read_results
from rc_arena.settings import ArenaSettings
from rc_cli.config import SiteConfig
from rc_cli.processes import (
    OnExit,
    Process,
    arena_processes,
    panel_process,
    site_process,
    site_processes,
)
from rc_cli.results import show_boards
from rc_core.backend import SIM_BACKEND
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_ranking import Board, rank
from rc_sim.roster import POLICIES

TELLING_PAIRS = 60


def _free_address() -> str:
    with socket.create_server(('127.0.0.1', 0)) as probe:
        return f'127.0.0.1:{probe.getsockname()[1]}'


class Demo:
    def __init__(self, embodiment: str, pairs: int, data: Path | None, headless: bool) -> None:
        if embodiment not in POLICIES:
            raise UserError(unknown('simulated embodiment', embodiment, POLICIES))
        self._pairs = pairs
        self._headless = headless or not (os.getenv('DISPLAY') or os.getenv('WAYLAND_DISPLAY'))
        self._scratch = None
        if data is None:
            self._scratch = tempfile.TemporaryDirectory(prefix='colosseum-demo-')
            data = Path(self._scratch.name)
        self._ledger = data.absolute() / 'ledger.db'
        # Its own port and namespace, so that it disturbs no other demo and no real site.
        self._site = SiteConfig(
            name='demo',
            namespace=f'demo_{os.getpid()}',
            embodiment=embodiment,
            backend=SIM_BACKEND,
            arena=_free_address(),
            data=data.absolute() / 'site',
        )

    def introduction(self) -> str:
        site = self._site
        operator = 'a script is' if self._headless else 'you are'
        return (
            f'{len(POLICIES[site.embodiment])} scripted policies compete on a simulated '
            f'{site.embodiment}, and {operator} the operator. Blinded pairs to run: {self._pairs}.'
        )

    def processes(self) -> list[Process]:
        site = self._site
        names = POLICIES[site.embodiment]
        settings = ArenaSettings(ledger=self._ledger, listen=site.arena)
        (arena,) = arena_processes(settings, f'{site.namespace}/arena')
        earlier = sum(board.pairs for board in self._boards())
        progress = Process(
            'rc_sim',
            'demo_progress',
            arena.namespace,
            arena.environment,
            {'earlier_pairs': earlier, 'pairs': self._pairs},
            on_exit=OnExit.END_ALL,
        )
        policies = [
            Process(
                'rc_sim',
                'scripted_policy',
                arena.namespace,
                {},
                arguments=(name, '--embodiment', site.embodiment, '--arena', site.arena),
                stops_last=True,
            )
            for name in names
        ]
        if self._headless:
            values = {'pairs': self._pairs, 'await_pairs': math.comb(len(names), 2)}
            script = site_process(site, 'rc_sim', 'scripted_operator', **values)
            operator = replace(script, on_exit=OnExit.END_ALL)
        else:
            operator = panel_process(site, OnExit.END_ALL)
        return [arena, progress, *policies, *site_processes(site, panel=False), operator]

    def report(self, as_json: bool) -> None:
        boards = self._boards()
        show_boards(boards, as_json)
        if boards and boards[0].pairs < TELLING_PAIRS:
            click.echo(
                'So few pairs make a thin board: where intervals overlap, another run may give '
                f'another order. About {TELLING_PAIRS} pairs tell the best policy from the worst.',
                err=as_json,
            )
        kept = '--data DIR keeps the ledger.' if self._scratch else f'The ledger is {self._ledger}'
        click.echo(kept, err=True)

    def _boards(self) -> list[Board]:
        return rank(read_results(self._ledger)) if self._ledger.exists() else []
