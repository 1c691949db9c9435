"""Serves a single lab's open question: who runs next, on which task, and how far the end is."""

import asyncio
from typing import Any, NamedTuple

from rc_arena.errors import ConflictError
from rc_arena.ledger import questions
from rc_arena.ledger.changes import last_amendment, last_closure
from rc_arena.ledger.questions import Asked
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.pool import PolicyPool
from rc_arena.records import Claim, Entry, KnownSite, kind_of
from rc_arena.settings import ArenaSettings
from rc_core.child_process import ChildError, ChildProcess
from rc_core.records import QuestionProgress, Task
from rc_ranking import Kind, Outlook

WORKER_DEADLINE = 120.0

_KINDS: tuple[Kind, ...] = ('real', 'simulated')
_UNKNOWN = Outlook(scenes=0, stop=False, remaining=None)


class Served(NamedTuple):
    """Holds the policies that a question wants on the next scene."""

    question: int
    pool: list[Entry]
    drawn: list[Entry]  # by side


class _Open(NamedTuple):
    """Holds the open question, and what changes whenever its evidence may have."""

    asked: Asked
    tasks_run: dict[tuple[str, bool], int]
    newest_rows: tuple[int, ...]


class ActiveQuestion:
    """Follows the open question. Real and simulated trials answer it apart from each other."""

    def __init__(self, settings: ArenaSettings, writer: LedgerWriter, pool: PolicyPool) -> None:
        self._ledger = str(settings.ledger.resolve())
        self._writer = writer
        self._pool = pool
        self._open: _Open | None = None
        self._outlooks: dict[tuple[int, Kind], Outlook] = {}  # by the question's number
        self._changed = asyncio.Event()
        self._worker = _new_worker()

    async def refresh(self) -> None:
        if (found := await self._writer.run(_read)) != self._open:
            self._open = found
            self._changed.set()
            self._pool.slots.changes.announce()

    async def run(self) -> None:
        """Renew the outlooks after each change."""
        try:
            while True:
                self._changed.clear()
                if self._open:
                    await self._renew_outlooks(self._open.asked.number)
                await self._changed.wait()
        finally:
            self._worker.close()
            self._worker = _new_worker()

    def progress(self, site: KnownSite) -> QuestionProgress | None:
        if (found := self._open_at(site)) is None:
            return None
        terms, kind = found.asked.terms, kind_of(False, site.simulated, False)
        outlook = self._outlooks.get((found.asked.number, kind), _UNKNOWN)
        return QuestionProgress(
            trials=outlook.scenes,
            remaining=outlook.remaining or 0,
            stop=outlook.stop,
            due=None if outlook.stop else _task_due(found, site),
            tasks=terms.tasks,
            waiting='' if outlook.stop else _obstacle(found.asked, self._online(found.asked, site)),
            alone=len(terms.policies) == 1,
        )

    async def serve(self, claim: Claim) -> Served | None:
        """Draw for the question. Return None if this claim is for an ordinary trial."""
        site = claim.site
        kind = kind_of(claim.task.practice, site.simulated, claim.scripted)
        if site.organisation or kind not in _KINDS:
            return None
        await self.refresh()
        if (found := self._open_at(site)) is None:
            return None
        asked, sides = found.asked, max(2, claim.most_sides)
        try:
            labels = await self._call('next_policies', asked.number, kind, sides)
        except ChildError as error:
            raise ConflictError(f"the process that weighs the question's trials {error}") from None
        if not labels:
            return None
        online = self._online(asked, site)
        if obstacle := _obstacle(asked, online):
            raise ConflictError(obstacle)
        if (due := _task_due(found, site)) and not _is_same(claim.task, due):
            raise ConflictError(f'the question draws each task, and this is due: {due.instruction}')
        return Served(asked.number, list(online.values()), [online[label] for label in labels])

    async def _renew_outlooks(self, number: int) -> None:
        for kind in _KINDS:
            self._outlooks[number, kind] = Outlook(**await self._call('outlook', number, kind))
            self._pool.slots.changes.announce()

    async def _call(self, function: str, *arguments: object) -> Any:
        answer = self._worker.call(function, self._ledger, *arguments, seconds=WORKER_DEADLINE)
        return await asyncio.wrap_future(answer)

    def _open_at(self, site: KnownSite) -> _Open | None:
        if self._open is None or site.organisation:
            return None
        return self._open if self._open.asked.terms.embodiment == site.embodiment else None

    def _online(self, asked: Asked, site: KnownSite) -> dict[str, Entry]:
        return {e.label: e for e in self._pool.eligible(site) if e.label in asked.terms.policies}


def _obstacle(asked: Asked, online: dict[str, Entry]) -> str:
    """All of the policies are needed, or a refusal would tell which ones were drawn."""
    needed = len(asked.terms.policies)
    if len(online) == needed:
        return ''
    return (
        f"only {len(online)} of the question's {needed} policies are online and can run at this "
        'site: serve the rest, or run `colosseum question end`'
    )


def _task_due(found: _Open, site: KnownSite) -> Task | None:
    run = found.tasks_run.get((site.name, site.simulated), 0)
    return found.asked.terms.task_due(site.name, run)


def _is_same(task: Task, due: Task) -> bool:
    fixed = {'instruction', 'difficulty', 'conditions', *(['timeout'] if due.timeout else [])}
    return task.model_dump(include=fixed) == due.model_dump(include=fixed)


def _new_worker() -> ChildProcess:
    # Silent, because a warning could name a policy. The operator waits for its draws.
    return ChildProcess('rc_arena.trials.question_worker', silent=True, urgent=True)


def _read(ledger: Ledger) -> _Open | None:
    asked = questions.read_question(ledger)
    if asked is None or asked.ended:
        return None
    newest = last_closure(ledger), last_amendment(ledger)
    return _Open(asked, questions.count_tasks_run(ledger, asked.number), newest)
