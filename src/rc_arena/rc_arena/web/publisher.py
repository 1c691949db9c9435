"""Keeps the snapshot that the pages are served from up to date with the ledger."""

import itertools
import logging
import shutil
import time
from datetime import datetime
from pathlib import Path

from rc_arena.clock import CautiousClock
from rc_arena.errors import describe
from rc_arena.settings import ArenaSettings
from rc_arena.web.building import build_snapshot
from rc_arena.web.schedule import Edition, due_edition, publishing_clock
from rc_core.child_process import ChildError, ChildProcess
from rc_core.errors import UserError

RETRY_SECONDS = 30.0
BUILD_DEADLINE = 1800.0

_log = logging.getLogger('rc_arena.web')


class _Build:
    """Builds one snapshot, in a child process of its own so that all its memory is given back."""

    def __init__(self, settings: ArenaSettings, edition: Edition, draft: Path) -> None:
        self.edition = edition
        self.draft = draft
        self.started = time.monotonic()
        # Silent, because a warning could name a policy of an open pair.
        self.child = ChildProcess(f'{__name__}:build', silent=True)
        cutoff = edition.cutoff.isoformat() if edition.cutoff else None
        arguments = settings.model_dump_json(), cutoff, str(draft)
        self.answer = self.child.call(*arguments, seconds=BUILD_DEADLINE)

    def failure(self) -> str:
        try:
            return str(self.answer.result())
        except ChildError as error:
            return f'the process that builds them {error}'


class SnapshotPublisher:
    """Builds a snapshot whenever a new edition is due, and points the link `newest` at it."""

    def __init__(self, settings: ArenaSettings, folder: Path) -> None:
        self.newest = folder / 'newest'
        self._settings = settings
        self._drafts = (folder / str(number) for number in itertools.count())
        self._published: Edition | None = None
        self._build: _Build | None = None
        self._rest_until = 0.0
        self._clock: CautiousClock | None = None

    def update(self) -> None:
        """Takes the next step, if one is due. It never waits for a build."""
        if self._build and self._build.answer.done():
            self._finish(self._build)
        if self._build or time.monotonic() < self._rest_until:
            return
        try:
            self._clock = self._clock or publishing_clock(self._settings)
            edition = due_edition(self._settings, self._clock.now())
        except UserError:
            return  # the arena creates the ledger, and reports one that it cannot open
        if edition != self._published:
            self._build = _Build(self._settings, edition, next(self._drafts))

    def close(self) -> None:
        if self._build:
            self._build.child.close()

    def _finish(self, build: _Build) -> None:
        self._build = None
        build.child.close()
        # It rests for as long as it has worked, so a ledger that never rests costs half a core.
        now = time.monotonic()
        self._rest_until = now + (now - build.started)
        if failure := build.failure():
            _log.error('The pages are stale: %s.', failure)
            shutil.rmtree(build.draft, ignore_errors=True)
            self._rest_until += RETRY_SECONDS
        else:
            self._publish(build.draft)
            self._published = build.edition

    def _publish(self, draft: Path) -> None:
        # The snapshot before stays, for the requests that have begun on it.
        kept = draft.name, self.newest.resolve().name
        link = draft.with_name('next')
        link.symlink_to(draft.name)
        link.replace(self.newest)
        for old in draft.parent.glob('[0-9]*'):
            if old.name not in kept:
                shutil.rmtree(old)


def build(settings_json: str, cutoff: str | None, draft: str) -> str:
    """Builds a snapshot in the child process. Returns what went wrong, if anything did."""
    settings = ArenaSettings.model_validate_json(settings_json)
    try:
        build_snapshot(settings, datetime.fromisoformat(cutoff) if cutoff else None, Path(draft))
    except Exception as error:  # noqa: BLE001 - its text could name a policy of an open pair
        return f'{describe(error)}; `colosseum arena publish` gives the whole message'
    return ''
