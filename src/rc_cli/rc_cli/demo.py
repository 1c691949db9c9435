"""Sets up the demo: an arena, a simulated site and scripted policies on one machine."""

import math
import os
import socket
import tempfile
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import click

from rc_arena.campaigns.admin import CampaignFile, start_campaign
from rc_arena.campaigns.schedule import Schedule, read_schedules
from rc_arena.ledger.store import snapshot
from rc_arena.results.tracks import read_results
from rc_arena.settings import ArenaSettings
from rc_arena.web.export import export_pages
from rc_cli.deploy.config import SiteConfig
from rc_cli.deploy.processes import (
    OnExit,
    Process,
    arena_processes,
    panel_process,
    site_process,
    site_processes,
)
from rc_cli.deploy.scripted_operator import operator_process
from rc_cli.output import show_boards, show_finetune
from rc_core.backend import SIM_BACKEND
from rc_core.cards import load_card
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_ranking import Board, rank
from rc_sim.roster import POLICIES

ENOUGH_ROLLOUTS = 120
SIMULATED_CARD = 'so101/cube_on_target'
# Not in /tmp or a hidden folder, which Ubuntu's browsers, being snaps, cannot read.
PAGES_FOLDER = Path('colosseum-demo-pages')


def _free_address() -> str:
    with socket.create_server(('127.0.0.1', 0)) as probe:
        return f'127.0.0.1:{probe.getsockname()[1]}'


class Demo(ABC):
    """Lists a demo's processes, and reports its results when they have ended."""

    def __init__(self, embodiment: str, data: Path | None, headless: bool) -> None:
        if embodiment not in POLICIES:
            raise UserError(unknown('simulated embodiment', embodiment, POLICIES))
        self._policies = POLICIES[embodiment]
        self._headless = headless or not (os.getenv('DISPLAY') or os.getenv('WAYLAND_DISPLAY'))
        self._pages = (data / 'pages' if data else PAGES_FOLDER).absolute()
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
        self._settings = ArenaSettings(
            ledger=self._ledger, listen=self._site.arena, pages='127.0.0.1:0'
        )

    def introduction(self) -> str:
        operator = 'a script is' if self._headless else 'you are'
        return (
            f'{len(self._policies)} scripted policies compete on a simulated '
            f'{self._site.embodiment}, and {operator} the operator. {self._plan()}'
        )

    def processes(self) -> list[Process]:
        site = self._site
        arena, pages = arena_processes(self._settings, f'{site.namespace}/arena')
        progress = replace(self._progress(arena), on_exit=OnExit.END_ALL)
        policies = [
            Process(
                'rc_sim',
                'scripted_policy',
                arena.namespace,
                {},
                arguments=(name, '--embodiment', site.embodiment, '--arena', site.arena),
                stops_last=True,
            )
            for name in self._policies
        ]
        if self._headless:
            operator = operator_process(site, **self._operator_parameters())
        else:
            operator = panel_process(site, OnExit.END_ALL)
        return [arena, pages, progress, *policies, *site_processes(site, panel=False), operator]

    def report(self, as_json: bool) -> None:
        self._show(as_json)
        kept = '--data DIR keeps the ledger.' if self._scratch else f'The ledger is {self._ledger}'
        click.echo(kept, err=True)
        if self._ledger.exists():
            click.echo(self._publish(), err=as_json)

    def _publish(self) -> str:
        """As files, because the server has ended, and a scratch ledger is about to."""
        try:
            export_pages(self._settings, self._pages)
        except UserError as error:
            return f'There are no pages: {error}'
        if self._scratch:
            (self._pages / '.gitignore').write_text('*\n')
        return f'The pages are at {(self._pages / "index.html").as_uri()}'

    @abstractmethod
    def _plan(self) -> str: ...

    @abstractmethod
    def _progress(self, arena: Process) -> Process:
        """The process that shows progress, and exits when the work is done."""

    @abstractmethod
    def _operator_parameters(self) -> dict[str, object]:
        """The scripted operator's parameters."""

    @abstractmethod
    def _show(self, as_json: bool) -> None: ...


class OpenTrackDemo(Demo):
    """Runs blinded trials, and shows their leaderboard. Without `sides`, the arena chooses."""

    def __init__(
        self, embodiment: str, trials: int, sides: int | None, data: Path | None, headless: bool
    ) -> None:
        super().__init__(embodiment, data, headless)
        self._trials, self._sides = trials, sides
        if sides and not 2 <= sides <= len(self._policies):
            count = len(self._policies)
            raise UserError(f'the demo has {count} policies, so a trial has 2 to {count} sides')
        self._site = self._site.model_copy(update={'max_sides': sides or len(self._policies)})
        if sides and sides > 2:
            # The usual rule would leave out a policy whose place is clear.
            self._settings = self._settings.model_copy(update={'matchmaking': 'uniform'})

    def _plan(self) -> str:
        if self._sides == 2:
            return f'Blinded pairs to run: {self._trials}.'
        each = self._sides or f'up to {self._site.max_sides}'
        return f'Blinded trials to run, with {each} policies on each scene: {self._trials}.'

    def _progress(self, arena: Process) -> Process:
        values = {
            'earlier_trials': sum(board.pairs for board in self._boards()),
            'trials': self._trials,
            'noun': 'Pair' if self._sides == 2 else 'Trial',
        }
        return Process('rc_sim', 'demo_progress', arena.namespace, arena.environment, values)

    def _operator_parameters(self) -> dict[str, object]:
        return {'trials': self._trials, 'await_pairs': math.comb(len(self._policies), 2)}

    def _show(self, as_json: bool) -> None:
        boards = self._boards()
        show_boards(boards, as_json)
        if boards and sum(rating.trials for rating in boards[0].ratings) < ENOUGH_ROLLOUTS:
            click.echo(
                'So few trials make a thin board: where intervals overlap, another run may give '
                f'another order. About {ENOUGH_ROLLOUTS} rollouts tell the best policy from the '
                'worst.',
                err=as_json,
            )

    def _boards(self) -> list[Board]:
        return rank(read_results(self._ledger)) if self._ledger.exists() else []


class FineTuneDemo(Demo):
    """Starts a campaign, unless the ledger has one that is unfinished."""

    def __init__(self, embodiment: str, trials: int, data: Path | None, headless: bool) -> None:
        super().__init__(embodiment, data, headless)
        if embodiment != load_card(SIMULATED_CARD).embodiment:
            raise UserError(f'the only card that the simulator can run is {SIMULATED_CARD}')
        earlier = self._schedules()
        if not self._trials_left():
            campaign = CampaignFile(
                name=f'demo_{len(earlier) + 1}',
                site=self._site.name,
                trials=trials,
                cards={SIMULATED_CARD: {name: name for name in self._policies}},
            )
            start_campaign(self._ledger, campaign)

    def _plan(self) -> str:
        return f'Blinded trials of the card {SIMULATED_CARD} to run: {self._trials_left()}.'

    def _progress(self, arena: Process) -> Process:
        return site_process(self._site, 'rc_sim', 'campaign_progress')

    def _operator_parameters(self) -> dict[str, object]:
        return {'trials': 0, 'cards': True}

    def _show(self, as_json: bool) -> None:
        every_policy_ran = any(
            each.trials - each.left(simulated=True) >= len(each.checkpoints)
            for each in self._schedules()
        )
        if every_policy_ran:
            show_finetune(self._ledger, as_json)
        else:
            click.echo('Not every policy has run yet, so there is no table.', err=True)

    def _trials_left(self) -> int:
        return sum(each.left(simulated=True) for each in self._schedules() if not each.ended)

    def _schedules(self) -> list[Schedule]:
        if not self._ledger.exists():
            return []
        with snapshot(self._ledger) as opened:
            return [each for each in read_schedules(opened) if each.site == self._site.name]
