"""Where sites are present, claim pairs and hand in their reports."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rc_arena.changes import Changes
from rc_arena.clerk import Clerk
from rc_arena.draws import Lottery
from rc_arena.errors import ConflictError, NameTakenError, NotFoundError
from rc_arena.programme import Programme
from rc_arena.records import Claim, Draw
from rc_arena.roster import PairRequest, Roster
from rc_core.errors import UserError
from rc_core.records import FINE_TUNE_TRACK, Assignment, Closure, Demand, Report, Side, Site


class Desk:
    """Holds the open assignments in memory, each only after the ledger has it."""

    def __init__(
        self,
        clerk: Clerk,
        roster: Roster,
        programme: Programme,
        lottery: Lottery,
        open_draws: list[Draw],
        on_report: Callable[[Report], None],
    ) -> None:
        self.open = {draw.site.name: draw for draw in open_draws}
        self.present: dict[str, list[Site]] = {}
        self._clerk = clerk
        self._roster = roster
        self._programme = programme
        self._lottery = lottery
        self._on_report = on_report
        self._writing = asyncio.Lock()
        self._closures = Changes()

    @contextmanager
    def presence(self, site: Site) -> Iterator[None]:
        """A site that reconnects is present twice, until its old stream is found dead."""
        self._check_journal(site)
        self.present.setdefault(site.name, []).append(site)
        self._announce_presence(site)
        try:
            yield
        finally:
            self.present[site.name].remove(site)
            if not self.present[site.name]:
                del self.present[site.name]
            self._announce_presence(site)

    def demand(self, site: Site) -> Demand:
        pairs = math.comb(len(self._roster.eligible(site)), 2)
        return Demand(pairs=pairs, cards=tuple(self._programme.requests(site)))

    def requests(self) -> list[PairRequest]:
        """The demand of the whole arena."""
        trials: Counter[tuple[str, bool]] = Counter()
        for *_, site in self.present.values():
            for card in self._programme.requests(site):
                trials[site.embodiment, site.simulated] += 0 if card.waiting else card.left
        return self._roster.requests() + [
            PairRequest(embodiment, FINE_TUNE_TRACK, simulated, left)
            for (embodiment, simulated), left in sorted(trials.items())
        ]

    def resume(self, site: Site) -> Assignment:
        self._check_journal(site)
        if site.name not in self.open:
            raise NotFoundError('this site has no open assignment')
        _check_same_robot(self.open[site.name].site, site)
        return self.open[site.name].assignment

    def find_ticket(self, ticket: str) -> tuple[Draw, Side]:
        """The side that a ticket may run now."""
        for draw in self.open.values():
            for side in draw.assignment.sides:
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
        while pair_key in self._programme.veiled:
            await self._roster.changes.wait()

    # Both are shielded: a caller that hangs up must not part the memory from the ledger.
    async def claim(self, claim: Claim) -> Assignment:
        return await asyncio.shield(self._claim(claim))

    async def report(self, report: Report) -> None:
        await asyncio.shield(self._report(report))

    async def _claim(self, claim: Claim) -> Assignment:
        site = claim.site
        async with self._writing:
            self._check_journal(site)
            if site.name not in self.open:
                self.open[site.name] = await self._lottery.draw(claim, self.open.values())
            return self.resume(site)

    async def _report(self, report: Report) -> None:
        async with self._writing:
            draw = await self._clerk.run(lambda ledger: ledger.report(report))
            current = self.open.get(draw.site.name)
            if current is None or current.assignment.id != report.assignment_id:
                return  # a repeat, of a pair that is closed
            if isinstance(report, Closure):
                if draw.assignment.task.card:
                    await self._programme.refresh()
                del self.open[draw.site.name]
                self._closures.announce()
            else:
                self.open[draw.site.name] = draw
            self._on_report(report)

    def _announce_presence(self, site: Site) -> None:
        if self._programme.requests(site):
            self._roster.changes.announce()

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
