"""What runs in each process. Each tells the oracle what it sees, through a pipe."""

import json
import logging
import random
import signal
import sqlite3
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from harness.scripted_site import SO101, TASK, ScriptedSite, counting_policy
from rc_arena.arena import Arena
from rc_arena.settings import read_settings
from rc_core.errors import UserError
from rc_core.states import Phase
from rc_policy_sdk import Entry, serve_entries
from rc_trial_manager.notices import JOURNAL_UNWRITABLE

_DROPPED, _REVISED = 0.02, 0.3
_MOST_SIDES = (2, 4)


def _tell(pipe: Connection, *news: object) -> None:
    pipe.send_bytes(json.dumps(news).encode())


def arena(pipe: Connection, folder: Path) -> None:
    class Telling(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            words = record.getMessage()
            _tell(pipe, *(['unwritable'] if 'SQLITE_IOERR' in words else ['error', words]))

    logging.getLogger('rc_arena').addHandler(Telling())
    Arena(read_settings(folder))
    signal.pause()


def policy(_: Connection, name: str, signature: int, invitation: str) -> None:
    logging.disable()
    entry = Entry(name, lambda: partial(counting_policy, signature), embodiment=SO101.name)
    serve_entries([entry], arena=invitation, capacity=2, show_errors=True)


def site(pipe: Connection, folder: Path, name: str, invitation: str) -> None:
    """Runs trials until the pipe speaks. Then it finishes one, and says when all is sent."""
    here = ScriptedSite(folder, name, invitation)
    operator = _Operator(here, pipe)
    while True:
        here.turn()
        if here.trial.notice.startswith(JOURNAL_UNWRITABLE):
            here.trial.notice = ''
            _tell(pipe, 'unwritable')
        try:
            operator.act()
        except UserError:
            pass
        except sqlite3.Error:
            _tell(pipe, 'unwritable')


class _Operator:
    def __init__(self, here: ScriptedSite, pipe: Connection) -> None:
        self._site, self._pipe = here, pipe
        # Not the run's seed: every score must differ from all others, even after a restart.
        self._random = random.Random()
        # One that is drawn after the last fault shows that the site has compared with the ledger.
        self._on_last_trial = False
        self._claimed_last = False

    def act(self) -> None:
        trial, uplink, chance = self._site.trial, self._site.uplink, self._random.random()
        match trial.phase:
            case Phase.IDLE if self._on_last_trial:
                if not (uplink.claiming or self._site.journal.uploads_waiting()):
                    _tell(self._pipe, 'settled')
            case Phase.IDLE:
                uplink.claim(TASK, False, 'operator', most_sides=self._random.choice(_MOST_SIDES))
                self._claimed_last = self._pipe.poll()
            case Phase.PREPARING:
                self._on_last_trial = self._claimed_last
                uplink.require_online()
                if chance < _DROPPED:
                    self._drop('the scene was lost')
                else:
                    trial.confirm_scene()
            case Phase.READY:
                trial.start()
            case Phase.VOIDING:
                self._drop('')
            case Phase.SCORING:
                if rows := self._site.robot.rows:
                    _tell(self._pipe, 'ran', trial.assignment.id, trial.side, rows)
                self._score(trial.side)
            case Phase.COMPARING if chance < _REVISED:
                self._score(self._random.choice(trial.assignment.sides))
            case Phase.COMPARING:
                preference = self._random.choice((*trial.assignment.sides, 'tie'))
                self._close('complete', preference, partial(trial.submit, preference, ''))

    def _score(self, side: str) -> None:
        trial, progress = self._site.trial, self._random.random()
        score = trial.assignment.id, side, trial.assignment.next_revision(side), progress
        _tell(self._pipe, 'entered', 'scores', score)
        trial.score(side, progress, False, ())
        _tell(self._pipe, 'confirmed', 'scores', score)
        self._site.robot.rows = []

    def _drop(self, reason: str) -> None:
        trial = self._site.trial
        outcome = 'complete' if trial.assignment.keeps_results else 'void'
        self._close(outcome, '', partial(trial.drop, True, reason))

    def _close(self, outcome: str, preference: str, command: partial[None]) -> None:
        closure = self._site.trial.assignment.id, outcome, preference
        _tell(self._pipe, 'entered', 'closures', closure)
        command()
        _tell(self._pipe, 'confirmed', 'closures', closure)
