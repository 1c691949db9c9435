"""Tracks which sites are present, assigns them trials, and takes in their reports."""

import asyncio
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

from rc_arena.campaigns.active import ActiveCampaigns
from rc_arena.clock import CautiousClock
from rc_arena.errors import ForbiddenError, NameTakenError, NotFoundError
from rc_arena.ledger import trials
from rc_arena.ledger.changes import last_eligibility_rows
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members import admission, cameras, site_pauses
from rc_arena.members.eligibility import Eligibility
from rc_arena.members.pool import PairRequest, PolicyPool
from rc_arena.records import Claim, Draw, Entry, KnownSite
from rc_arena.relay.relay import Relay
from rc_arena.settings import ArenaSettings
from rc_arena.trials.active_question import ActiveQuestion
from rc_arena.trials.afterthoughts import rule_on
from rc_arena.trials.draws import TrialDrawer
from rc_arena.trials.overruling import overrule
from rc_arena.trials.sealed_draws import reinstate
from rc_arena.trials.shifts import Shifts
from rc_arena.trials.tickets import Tickets
from rc_core.errors import UserError
from rc_core.records import (
    FINE_TUNE_TRACK,
    Afterthought,
    Assignment,
    Closure,
    Demand,
    Outcome,
    Report,
    Side,
    Site,
    Strike,
)

EXPIRY_CHECKS = 10.0  # seconds apart, at most
CLOCK_READINGS = 3600.0  # seconds apart


class Assignments:
    """Holds the open assignments in memory, each only after the ledger has it.

    An `owner` is the site that the caller's token serves, or None in a single lab.
    """

    def __init__(
        self,
        settings: ArenaSettings,
        writer: LedgerWriter,
        policies: PolicyPool,
        campaigns: ActiveCampaigns,
        question: ActiveQuestion,
        shifts: Shifts,
        drawer: TrialDrawer,
        on_closure: Callable[[], None],
    ) -> None:
        self.open: dict[str, Draw] = {}
        self.present: dict[str, list[KnownSite]] = {}
        self.relay = Relay(settings, Tickets(writer, self._find_ticket), policies.slots)
        self._settings = settings
        self._delay = timedelta(hours=settings.pages_delay_hours)
        self._writer = writer
        self._policies = policies
        self._slots = policies.slots
        self._campaigns = campaigns
        self._question = question
        self._shifts = shifts
        self._drawer = drawer
        self._on_closure = on_closure
        self._expired: dict[str, str] = {}
        self._idle: dict[str, float] = {}  # seconds, by site
        self._pairs: dict[str, tuple[Draw, asyncio.Event]] = {}  # by key; set when it is over
        # Each draw must see those before it. Beyond that, a site waits only for its own calls.
        self._drawing = asyncio.Lock()
        self._turns: defaultdict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots.outages.on_outage = partial(self._excuse_open, 'the arena was out of reach')

    async def restore(self) -> None:
        for draw in await self._writer.run(trials.read_open_draws):
            self._hold(draw)
        self._expired = await self._writer.run(trials.read_expired)
        await self._drawer.restore()
        self._clock = CautiousClock(self._delay, await self._writer.run(trials.read_latest_time))
        self._excuse_open('the arena was restarted')

    async def refresh_eligibility(self) -> None:
        self._policies.update_eligibility(await self._writer.run(Eligibility.read))

    @contextmanager
    def presence(self, site: KnownSite) -> Iterator[None]:
        """Hold a site present. One that reconnects is so twice, until its old stream ends."""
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

    def demand(self, site: KnownSite) -> Demand:
        expired, cap = self._expired.get(site.name, ''), self._settings.max_timeout
        if notice := self._policies.eligibility.pause_notice(site.name):
            return Demand(pairs=0, waiting=notice, expired=expired, max_timeout=cap)
        return Demand(
            pairs=math.comb(len(self._policies.eligible(site)), 2),
            cards=tuple(self._campaigns.requests(site)),
            expired=expired,
            max_timeout=cap,
            left_out=self._policies.left_out(site),
            shortage=self._policies.shortage(site),
            load_late=self._policies.loads_late(site),
            held=self._shifts.held(site.name),
            question=self._question.progress(site),
        )

    def camera_notices(self, entries: Iterable[Entry]) -> list[str]:
        """Tell a team which cameras its policies need that the sites now present lack."""
        sites = [site for *_, site in self.present.values()]
        notices = (cameras.notice_for_team(entry, sites) for entry in entries)
        return list(filter(None, notices))

    def requests(self) -> list[PairRequest]:
        """Return the demand of the whole arena."""
        left_by_robot: Counter[tuple[str, bool]] = Counter()
        for *_, site in self.present.values():
            for card in self._campaigns.requests(site):
                left_by_robot[site.embodiment, site.simulated] += 0 if card.waiting else card.left
        return self._policies.requests() + [
            PairRequest(embodiment, FINE_TUNE_TRACK, simulated, left)
            for (embodiment, simulated), left in sorted(left_by_robot.items())
        ]

    def resume(self, site: KnownSite) -> Assignment:
        self._check_journal(site)
        if site.name not in self.open:
            raise NotFoundError('this site has no open assignment')
        _check_same_robot(self.open[site.name].site, site)
        return self.open[site.name].assignment

    def _find_ticket(self, ticket: str, owner: str | None) -> tuple[Draw, Side]:
        """Return the open trial and the side that a ticket is for, and note that it is in use."""
        for draw in self.open.values():
            for side in draw.assignment.sides:
                if draw.assignment.ticket(side) == ticket:
                    if owner not in (None, draw.site.name):
                        raise ForbiddenError("that ticket is another site's")
                    for site in self.present.get(draw.site.name, [])[-1:]:
                        _check_same_robot(draw.site, site)
                    self._hold(draw)
                    return draw, side
        raise NotFoundError('no open assignment has this ticket')

    def open_draw(self, pair_key: str) -> Draw | None:
        return self._pairs[pair_key][0] if pair_key in self._pairs else None

    async def await_closure(self, pair_key: str) -> None:
        if pair_key in self._pairs:
            await self._pairs[pair_key][1].wait()
        while pair_key in self._campaigns.veiled:
            await self._slots.changes.supply.wait()

    # These are shielded: a caller that hangs up must not part the memory from the ledger.
    async def claim(self, claim: Claim) -> Assignment:
        return await asyncio.shield(self._claim(claim))

    async def report(self, report: Report, owner: str | None, reports_before: int) -> bool:
        """Enter a report, and tell whether it counts. Only one that follows a closure may not."""
        return await asyncio.shield(self._report(report, owner, reports_before))

    async def reinstate(self, seal: str, site: str) -> None:
        await asyncio.shield(self._reinstate(seal, site))

    async def expire_stale(self) -> None:
        """Expire idle trials, which then cannot run. Their scores are still taken, however late."""
        period = min(EXPIRY_CHECKS, self._settings.expiry / 4)
        while True:
            await asyncio.sleep(period)
            # Counted in checks, so that an arena that stalls or reaches nobody ages nothing.
            if not (self._policies.eligibility.shared and (self.present or self._slots.online())):
                continue
            running = {assignment_id for assignment_id, _ in self.relay.running}
            for site, draw in self.open.items():
                self._idle[site] = 0 if draw.assignment.id in running else self._idle[site] + period
            for site in [site for site in self.open if self._is_stale(site)]:
                async with self._turn(site):
                    if self._is_stale(site):
                        await self._expire(self.open[site])

    async def read_clock(self) -> None:
        """Note the date in the ledger, so that results from under a wrong clock can be dated."""
        while True:
            self._clock.now()  # it measures a jump from when it was last asked
            if self._policies.eligibility.shared:
                await self._writer.run(trials.add_clock_reading)
            await asyncio.sleep(CLOCK_READINGS)

    def _is_stale(self, site: str) -> bool:
        return site in self.open and self._idle[site] > self._settings.expiry

    async def _claim(self, claim: Claim) -> Assignment:
        site = claim.site
        async with self._turn(site.name):
            self._check_journal(site)
            if site.name not in self.open:
                async with self._drawing:
                    self._hold(await self._drawer.draw(claim, self.open.values()))
            return self.resume(site)

    async def _report(self, report: Report, owner: str | None, reports_before: int) -> bool:
        async with self._turn(owner):
            public = self._clock.now() - self._delay
            enter = partial(self._enter, report, owner, reports_before, public)
            draw, counts, eligibility = await self._writer.run(enter)
            if eligibility:
                self._policies.update_eligibility(eligibility)
            self.relay.end_reported(report)
            if isinstance(report, Closure):
                await self._release(draw)
                if self._expired.get(draw.site.name) == report.assignment_id:
                    del self._expired[draw.site.name]
                    self._slots.changes.announce()
            elif isinstance(report, Afterthought):
                await self._release(draw)
            elif self._holds(draw):
                self._hold(draw)
            return counts

    def _enter(
        self,
        report: Report,
        owner: str | None,
        reports_before: int,
        public: datetime,
        ledger: Ledger,
    ) -> tuple[Draw, bool, Eligibility | None]:
        """Enter a report. Return its trial, whether it counts, and any new eligibility."""
        trials.require_own(ledger, report.assignment_id, owner)
        closed = trials.read_closure(ledger, report.assignment_id)
        with ledger.transaction():
            draw = trials.add_report(ledger, report, reports_before)
            completed = isinstance(report, Closure) and report.outcome is Outcome.COMPLETE
            if completed and not closed:
                overrule(ledger, draw.assignment)
            counts = not isinstance(report, Afterthought) or rule_on(ledger, draw, report, public)
            if closed and counts and isinstance(report, Strike) and draw.site.organisation:
                site_pauses.pause_if_due(ledger, draw)
                return draw, counts, Eligibility.read(ledger)
            if closed or not draw.site.organisation:
                return draw, counts, None
            before = last_eligibility_rows(ledger)
            # A pair that has expired may never be closed, so each of its reports is judged.
            admission.judge(ledger, draw, self._settings.supervised_pairs)
            if isinstance(report, Closure):
                site_pauses.pause_if_due(ledger, draw)
                site_pauses.exclude_if_unblinded(ledger, draw, public)
            changed = before != last_eligibility_rows(ledger)
        return draw, counts, Eligibility.read(ledger) if changed else None

    async def _reinstate(self, seal: str, site: str) -> None:
        """Enter a sealed draw. Of a site's two open trials, the older expires until it closes."""

        def enter(ledger: Ledger) -> list[Draw]:
            with ledger.transaction():
                if (draw := reinstate(ledger, seal, site)) is None:
                    return []
                draws = [*held, draw]
                draws.sort(key=lambda each: trials.read_draw(ledger, each.assignment.id).drawn_at)
                for older in draws[:-1]:
                    self._enter_expiry(ledger, older)
                return draws

        async with self._turn(site):
            held = [self.open[site]] if site in self.open else []
            if draws := await self._writer.run(enter):
                for older in draws[:-1]:
                    await self._release(older)
                self._hold(draws[-1])
                if len(draws) > 1:
                    await self.refresh_eligibility()

    async def _expire(self, draw: Draw) -> None:
        def enter(ledger: Ledger) -> Eligibility:
            with ledger.transaction():
                self._enter_expiry(ledger, draw)
                site_pauses.pause_if_due(ledger, draw)
                return Eligibility.read(ledger)

        self._policies.update_eligibility(await self._writer.run(enter))
        self._expired[draw.site.name] = draw.assignment.id
        await self._release(draw)
        self._slots.changes.announce()

    def _enter_expiry(self, ledger: Ledger, draw: Draw) -> None:
        trials.add_expiry(ledger, draw.assignment.id)
        admission.judge(ledger, draw, self._settings.supervised_pairs)

    def _excuse_open(self, reason: str) -> None:
        def enter(ledger: Ledger) -> None:
            with suppress(sqlite3.Error), ledger.transaction():  # the disk may be full
                trials.add_excuses(ledger, ids, reason)

        if ids := [draw.assignment.id for draw in self.open.values() if draw.site.organisation]:
            self._writer.run(enter)

    def _turn(self, site: str | None) -> asyncio.Lock:
        """Return a site's lock. In a single lab a report names no site, so all share one."""
        return self._turns[site if self._policies.eligibility.shared else None]

    def _holds(self, draw: Draw) -> bool:
        current = self.open.get(draw.site.name)
        return current is not None and current.assignment.id == draw.assignment.id

    def _hold(self, draw: Draw) -> None:
        self.open[draw.site.name] = draw
        self._idle[draw.site.name] = 0
        self._pairs.setdefault(draw.pair_key, (draw, asyncio.Event()))

    async def _release(self, draw: Draw) -> None:
        try:
            in_one_lab = not draw.site.organisation
            if in_one_lab or draw.assignment.task.card:
                await self._campaigns.refresh()
            if in_one_lab:
                await self._question.refresh()
                await self._shifts.refresh()
        finally:
            if self._holds(draw):
                del self.open[draw.site.name]
            if pair := self._pairs.pop(draw.pair_key, None):
                pair[1].set()
            self._on_closure()

    def _announce_presence(self, site: KnownSite) -> None:
        if self._campaigns.requests(site):
            self._slots.changes.announce()

    def _check_journal(self, site: Site) -> None:
        if any(other.journal_id != site.journal_id for other in self.present.get(site.name, ())):
            raise NameTakenError(
                f'another site is connected as {site.name!r}: give each site its own name'
            )


def _check_same_robot(claimed: Site, site: Site) -> None:
    """Refuse another robot, or a simulator could finish a real trial, and the other way round."""
    if (claimed.embodiment, claimed.simulated) != (site.embodiment, site.simulated):
        robot = f'{"simulated" if claimed.simulated else "real"} {claimed.embodiment}'
        raise UserError(
            f'site {site.name!r} has an open trial that it claimed as a {robot}: '
            'close that trial with the earlier settings, or give this site another name'
        )
