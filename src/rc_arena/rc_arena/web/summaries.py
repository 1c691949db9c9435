"""Makes each board's summary, which is what `colosseum report` says of that board."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from typing import TypeVar

from rc_arena.ledger.ended import EndedTrial
from rc_arena.ledger.store import Ledger
from rc_arena.published.names import board_slug
from rc_arena.records import Document
from rc_arena.settings import ArenaSettings
from rc_arena.summary.assembly import summarise
from rc_arena.summary.from_ledger import LedgerSubjects
from rc_arena.summary.media import plots_of
from rc_arena.summary.policies import clamping_of
from rc_arena.summary.runs import Run, grouped
from rc_arena.summary.subject import Choice, Subject

T = TypeVar('T')


class Summaries:
    """Reads an open ledger at the start, so that it can be closed before the fits.

    The trials in `taken_down` count, but are never quoted.
    """

    def __init__(
        self,
        ledger: Ledger,
        ended: Sequence[EndedTrial],
        settings: ArenaSettings,
        taken_down: Container[str],
    ) -> None:
        self._settings, self._taken_down = settings, taken_down
        boards = {(t.embodiment, t.track, t.kind) for t in ended if t.counts}
        self._runs: dict[str, list[Run]] = {}
        # An error is kept for `document` to raise, so that it costs no more than summaries.
        self._subjects: dict[str, Subject | Exception] = {}
        subjects = _caught(partial(LedgerSubjects, ledger, ended, settings, taken_down))
        if isinstance(subjects, Exception):
            self._subjects = {board_slug(*board): subjects for board in boards}
            return
        self._runs = grouped(subjects.runs, lambda run: run.trial)
        for robot, track, kind in boards:
            find = partial(subjects.subject, Choice(embodiment=robot, kind=kind, track=track))
            self._subjects[board_slug(robot, track, kind)] = _caught(find)

    def document(self, slug: str) -> Document:
        if isinstance(subject := self._subjects[slug], Exception):
            raise subject
        summary = summarise(subject)
        document = asdict(summary)
        document |= {'failure': None, 'withdrawn': False}
        del document['left_out']  # it would count practice trials, which are not public
        document['quoted'] = [trial for trial in summary.quoted if trial not in self._taken_down]
        document['plots'] = {
            rollout: asdict(plots)
            for scene in summary.scenes
            for rollout, plots in plots_of(self._settings, scene).items()
        }
        return document

    def clamping(self, evaluations: Iterable[Document]) -> dict[str, Document]:
        """Return how much the safety layer changed of each policy's steps in these trials."""
        runs = (run for each in evaluations for run in self._runs.get(each['id'], ()))
        return {
            policy: asdict(found)
            for policy, own in grouped(runs, lambda run: run.policy).items()
            if (found := clamping_of(own))
        }


def _caught(work: Callable[[], T]) -> T | Exception:
    try:
        return work()
    except Exception as error:  # noqa: BLE001 - whatever failed, the other pages go on
        return error
