"""Where sites are present, claim pairs and hand in their reports."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rc_arena.changes import Changes
from rc_arena.clerk import Clerk
from rc_arena.errors import ConflictError, NameTakenError, NotFoundError
from rc_arena.fitter import Fitter
from rc_arena.records import Budget, Draw, Entry, kind_of
from rc_arena.roster import Roster
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.records import SIDES, Assignment, Closure, Report, Side, Site, Task
from rc_ranking import draw_pair

# A load that overran the common wait would stand out, so the wait leaves room.
LOAD_WAIT_FACTOR = 1.25
LOAD_WAIT_MARGIN = 0.5


class Desk:
    """Holds the open assignments in memory, each only after the ledger has it."""

    def __init__(
        self,
        settings: ArenaSettings,
        clerk: Clerk,
        roster: Roster,
        fitter: Fitter,
        open_draws: list[Draw],
        on_report: Callable[[Report], None],
    ) -> None:
        self.open = {draw.site.name: draw for draw in open_draws}
        self.present: dict[str, list[Site]] = {}
        self._settings = settings
        self._clerk = clerk
        self._roster = roster
        self._fitter = fitter
        self._on_report = on_report
        self._writing = asyncio.Lock()
        self._closures = Changes()
        self._random = secrets.SystemRandom()

    @contextmanager
    def presence(self, site: Site) -> Iterator[None]:
        """A site that reconnects is present twice, until its old stream is found dead."""
        self._check_journal(site)
        self.present.setdefault(site.name, []).append(site)
        try:
            yield
        finally:
            self.present[site.name].remove(site)
            if not self.present[site.name]:
                del self.present[site.name]

    def resume(self, site: Site) -> Assignment:
        self._check_journal(site)
        if site.name not in self.open:
            raise NotFoundError('this site has no open assignment')
        _check_same_robot(self.open[site.name].site, site)
        return self.open[site.name].assignment

    def find_ticket(self, ticket: str) -> tuple[Draw, Side]:
        """The side that a ticket may run now."""
        for draw in self.open.values():
            for side in SIDES:
                if draw.assignment.ticket(side) == ticket:
                    if draw.assignment.standing(side):
                        raise ConflictError(f'side {side} is finished, and cannot be run again')
                    for site in self.present.get(draw.site.name, [])[-1:]:
                        _check_same_robot(draw.site, site)
                    return draw, side
        raise NotFoundError('no open assignment has this ticket')

    async def await_closure(self, pair_key: str) -> None:
        while any(draw.pair_key == pair_key for draw in self.open.values()):
            await self._closures.wait()

    # Both are shielded: a caller that hangs up must not part the memory from the ledger.
    async def claim(self, site: Site, task: Task, scripted: bool) -> Assignment:
        return await asyncio.shield(self._claim(site, task, scripted))

    async def report(self, report: Report) -> None:
        await asyncio.shield(self._report(report))

    async def _claim(self, site: Site, task: Task, scripted: bool) -> Assignment:
        async with self._writing:
            self._check_journal(site)
            if site.name not in self.open:
                self.open[site.name] = await self._draw(site, task, scripted)
            return self.resume(site)

    async def _draw(self, site: Site, task: Task, scripted: bool) -> Draw:
        fit, rule = self._fitter.fit, self._settings.matchmaking
        board = site.embodiment, kind_of(task.practice, site.simulated, scripted)
        unseen = await self._clerk.run(lambda lg: lg.completed_after(fit.last_closure, *board))
        unseen += [
            (draw.policy_a, draw.policy_b)
            for draw in self.open.values()
            if (draw.site.embodiment, draw.kind) == board
        ]
        pool = {entry.label: entry for entry in self._roster.eligible(site)}
        if len(pool) < 2:
            raise ConflictError('fewer than two policies that this site can run are online')
        # The pair comes in random order.
        a, b = draw_pair(fit.match_state(*board), sorted(pool), unseen, self._random, rule)
        assignment_id, ticket_a, ticket_b = (secrets.token_hex(16) for _ in range(3))
        draw = Draw(
            Assignment(id=assignment_id, task=task, ticket_a=ticket_a, ticket_b=ticket_b),
            site,
            policy_a=a,
            policy_b=b,
            scripted=scripted or pool[a].scripted or pool[b].scripted,
            budget=self._budget(list(pool.values())),
        )
        await self._clerk.run(lambda ledger: ledger.assign(draw, pool, rule))
        return draw

    def _budget(self, pool: list[Entry]) -> Budget:
        settings = self._settings
        slowest = max(self._roster.load_seconds(entry.key) for entry in pool)
        load_wait = slowest * LOAD_WAIT_FACTOR + LOAD_WAIT_MARGIN if slowest else 0.0
        sizes = [(entry.image_size.height, entry.image_size.width) for entry in pool]
        height, width = map(max, zip(*sizes, strict=True)) if all(map(all, sizes)) else (0, 0)
        return Budget(
            call_deadline=settings.call_deadline,
            wait_cap=settings.wait_cap,
            load_wait=min(load_wait, settings.load_deadline),
            image_height=height,
            image_width=width,
        )

    async def _report(self, report: Report) -> None:
        async with self._writing:
            draw = await self._clerk.run(lambda ledger: ledger.report(report))
            current = self.open.get(draw.site.name)
            if current is None or current.assignment.id != report.assignment_id:
                return  # a repeat, of a pair that is closed
            if isinstance(report, Closure):
                del self.open[draw.site.name]
                self._closures.announce()
                self._fitter.wake()
            else:
                self.open[draw.site.name] = draw
            self._on_report(report)

    def _check_journal(self, site: Site) -> None:
        if any(other.journal_id != site.journal_id for other in self.present.get(site.name, ())):
            raise NameTakenError(
                f'another site is connected as {site.name!r}: give each site its own name'
            )


def _check_same_robot(claimed: Site, site: Site) -> None:
    """Or a real robot could inherit a scripted policy, or a simulator finish a real pair."""
    if (claimed.embodiment, claimed.simulated) != (site.embodiment, site.simulated):
        robot = f'{"simulated" if claimed.simulated else "real"} {claimed.embodiment}'
        raise UserError(
            f'site {site.name!r} has an open pair that it claimed as a {robot}: '
            'close that pair with the earlier settings, or give this site another name'
        )
