"""Keeps the snapshot that the pages are served from up to date with the ledger."""

import itertools
import logging
import shutil
import time
from collections.abc import Mapping
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rc_arena.clock import CautiousClock
from rc_arena.errors import describe
from rc_arena.ledger.amendments import read_exclusions
from rc_arena.ledger.public_snapshot import Snapshot
from rc_arena.ledger.store import snapshot
from rc_arena.published.evaluations import withdrawn
from rc_arena.settings import ArenaSettings
from rc_arena.web.building import build_snapshot
from rc_arena.web.schedule import Edition, due_edition, publishing_clock
from rc_arena.web.takedown import take_down
from rc_core.child_process import ChildError, ChildProcess
from rc_core.errors import UserError

RETRY_SECONDS = 30.0
BUILD_DEADLINE = 1800.0
# A board whose fit has ended a build is left out for this many times as long as that build took.
REST_FACTOR = 10

_log = logging.getLogger('rc_arena.web')


class _LeftOut(NamedTuple):
    """Says why a board is not fitted, and until when."""

    reason: str
    until: float


class _Build:
    """Builds one snapshot, in a child process of its own so that all its memory is given back."""

    def __init__(
        self, settings: ArenaSettings, edition: Edition, draft: Path, left_out: Mapping[str, str]
    ) -> None:
        self.edition = edition
        self.draft = draft
        self.started = time.monotonic()
        self._progress = draft.with_name('fitting')
        self._progress.write_text('')
        # Silent, because a warning could name a policy of an open pair.
        self.child = ChildProcess(__name__, silent=True)
        cutoff = edition.cutoff.isoformat() if edition.cutoff else None
        arguments = settings.model_dump_json(), cutoff, str(draft), left_out, str(self._progress)
        self.answer = self.child.call('build', *arguments, seconds=BUILD_DEADLINE)

    def board_in_progress(self) -> str:
        return self._progress.read_text()


class SnapshotPublisher:
    """Builds a snapshot whenever a new edition is due, and points the link `newest` at it.

    An exclusion is applied to the newest snapshot at once, whatever becomes of the next build.
    """

    def __init__(self, settings: ArenaSettings, folder: Path) -> None:
        self.newest = folder / 'newest'
        self._settings = settings
        self._folder = folder
        self._numbers = itertools.count()
        self._replaced = ''  # the snapshot before the newest, on which requests may have begun
        self._seen: Edition | None = None
        self._excluded: list[str] = []
        self._published: Edition | None = None
        self._build: _Build | None = None
        self._left_out: dict[str, _LeftOut] = {}  # by the board's slug
        self._rest_until = 0.0
        self._clock: CautiousClock | None = None

    def update(self) -> None:
        """Takes the next steps that are due. It never waits for a build, and raises no error."""
        try:
            self._update()
        except UserError:
            pass  # the arena creates the ledger, and reports one that it cannot open
        except Exception as error:  # noqa: BLE001 - the pages go on
            self._give_up(describe(error))

    def close(self) -> None:
        if self._build:
            self._build.child.close()

    def _update(self) -> None:
        self._clock = self._clock or publishing_clock(self._settings)
        edition = due_edition(self._settings, self._clock.now())
        if edition != self._seen:
            with snapshot(self._settings.ledger) as ledger:
                self._excluded = list(read_exclusions(ledger))
            self._seen = edition
            self._take_down_from_newest()
        if self._build and self._build.answer.done():
            self._finish(self._build)
        now = time.monotonic()
        if self._build or now < self._rest_until:
            return
        resting = {slug: each for slug, each in self._left_out.items() if now < each.until}
        if edition != self._published or resting != self._left_out:
            self._left_out, self._published = resting, None
            reasons = {slug: each.reason for slug, each in resting.items()}
            self._build = _Build(self._settings, edition, self._new_draft(), reasons)

    def _take_down_from_newest(self) -> None:
        if not self.newest.exists():
            return
        try:
            with closing(Snapshot(self.newest)) as served:
                shown = [trial for trial in self._excluded if _shows_anything(served, trial)]
            if shown:
                draft = shutil.copytree(self.newest, self._new_draft())
                take_down(draft, shown)
                self._publish(draft)
        except Exception:
            # No pages are better than pages that show what was taken down.
            self.newest.unlink()
            self._published = None
            raise

    def _finish(self, build: _Build) -> None:
        self._build = None
        build.child.close()
        # It rests for as long as it has worked, so a ledger that never rests costs half a core.
        now = time.monotonic()
        took = now - build.started
        self._rest_until = now + took
        try:
            failure = build.answer.result()
        except ChildError as error:
            failure = f'the process that builds them {error}'
            if slug := build.board_in_progress():
                until = now + max(RETRY_SECONDS, REST_FACTOR * took)
                self._left_out[slug] = _LeftOut(f'the fitting process {error}', until)
                self._rest_until = now
                _log.error('The board %s has no ranking: the fitting process %s.', slug, error)
                return
        if failure:
            self._give_up(failure)
            return
        take_down(build.draft, self._excluded)  # some may be newer than the build
        self._publish(build.draft)
        self._published = build.edition

    def _give_up(self, failure: str) -> None:
        _log.error('The pages are stale: %s.', failure)
        self._rest_until = max(self._rest_until, time.monotonic() + RETRY_SECONDS)

    def _new_draft(self) -> Path:
        """Removes the snapshots that nobody needs any longer, and gives a path for the next."""
        kept = {self.newest.resolve().name, self._replaced}
        if self._build:
            kept.add(self._build.draft.name)
        for old in self._folder.glob('[0-9]*'):
            if old.name not in kept:
                shutil.rmtree(old)
        return self._folder / str(next(self._numbers))

    def _publish(self, draft: Path) -> None:
        self._replaced = self.newest.resolve().name
        link = self._folder / 'next'
        link.symlink_to(draft.name)
        link.replace(self.newest)


def _shows_anything(served: Snapshot, trial: str) -> bool:
    evaluation = served.document(f'evaluation/{trial}')
    return evaluation is not None and evaluation != withdrawn(evaluation)


def build(
    settings_json: str, cutoff: str | None, draft: str, left_out: dict[str, str], progress: str
) -> str:
    """Builds a snapshot in the child process. Returns what went wrong, if anything did.

    The file `progress` names the board that is being fitted, in case this process dies of it.
    """
    settings = ArenaSettings.model_validate_json(settings_json)
    moment = datetime.fromisoformat(cutoff) if cutoff else None
    try:
        build_snapshot(settings, moment, Path(draft), left_out, Path(progress).write_text)
    except Exception as error:  # noqa: BLE001 - its text could name a policy of an open pair
        return f'{describe(error)}; `colosseum arena publish` gives the whole message'
    return ''
