"""Draws who runs next: a scene's policies in the open track, or checkpoints on a card."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from rc_arena import clock
from rc_arena.campaigns.active import ActiveCampaigns
from rc_arena.errors import ConflictError
from rc_arena.ledger import sites, trials
from rc_arena.ledger.orders import read_outstanding
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.load_waits import wait_for
from rc_arena.members.pool import PolicyPool
from rc_arena.rating.refitter import Refitter
from rc_arena.records import Budget, Claim, Draw, Entry, PolicyKey, kind_of
from rc_arena.settings import ArenaSettings
from rc_arena.trials.active_question import ActiveQuestion
from rc_arena.trials.pairing import Candidates, Matchmaker, pick_policies
from rc_arena.trials.sealed_draws import new_id
from rc_core.records import Assignment

# Among a site's newest trials, only so many that the relay could not serve get new policies.
FREE_DRAWS, AMONG_TRIALS = 2, 10


class _Debts(NamedTuple):
    """Holds what a shared arena's earlier trials mean for a site's next one."""

    after_supervised: bool = False
    owed: Draw | None = None
    orders: Collection[PolicyKey] = ()


class TrialDrawer:
    """Picks the policies for a site's claim, and fixes their tickets and time budget."""

    def __init__(
        self,
        settings: ArenaSettings,
        writer: LedgerWriter,
        policies: PolicyPool,
        refitter: Refitter,
        campaigns: ActiveCampaigns,
        question: ActiveQuestion,
    ) -> None:
        self._settings = settings
        self._writer = writer
        self._policies = policies
        self._slots = policies.slots
        self._refitter = refitter
        self._campaigns = campaigns
        self._question = question
        self._random = secrets.SystemRandom()
        self._key = b''

    async def restore(self) -> None:
        self._key = await self._writer.run(trials.read_seal_key)

    async def draw(self, claim: Claim, open_draws: Collection[Draw]) -> Draw:
        """Return once the draw is in the ledger."""
        eligibility = self._policies.eligibility
        if notice := eligibility.pause_notice(claim.site.name):
            raise ConflictError(notice)
        claim.task.check_timeout(self._settings.max_timeout)
        limit = self._settings.claims_an_hour
        if eligibility.shared and await self._writer.run(
            partial(_too_fast, claim.site.name, limit)
        ):
            raise ConflictError(f'a site may draw {limit} trials an hour')
        if claim.task.card:
            return await self._draw_checkpoints(claim)
        if served := await self._question.serve(claim):
            draw = self._blinded(claim, served.pool, served.drawn)
            return await self._enter(
                replace(draw, matchmaking='question', question=served.question)
            )
        return await self._draw_scene(claim, open_draws)

    async def _draw_scene(self, claim: Claim, open_draws: Collection[Draw]) -> Draw:
        site = claim.site
        board = site.embodiment, kind_of(claim.task.practice, site.simulated, claim.scripted)
        fit = self._refitter.fit.matchmaking(*board)
        unseen = await self._writer.run(
            lambda ledger: trials.meetings_after(ledger, fit.last_closure, *board)
        )
        unseen += [d.policies for d in open_draws if (d.site.embodiment, d.kind) == board]
        candidates = await self._candidates(claim, with_orders=board[1] == 'real')
        entries = candidates.entries
        matchmaker = Matchmaker(
            self._settings.matchmaking,
            most_sides=2 if claim.task.practice else max(claim.most_sides, 2),
            state=fit.state,
            unseen=unseen,
            busy=self._busy(entries, open_draws),
        )
        pairing = pick_policies(candidates, self._random, matchmaker)
        labels = self._random.sample(pairing.labels, len(pairing.labels))
        draw = self._blinded(
            claim,
            pool=[entries[label] for label in pairing.pool],
            drawn=[entries[label] for label in labels],
            supervised=pairing.rule == 'supervised',
        )
        newcomers = tuple(label for label in labels if label in candidates.new)
        return await self._enter(
            replace(
                draw, matchmaking=pairing.rule, ordered_for=pairing.ordered_for, newcomers=newcomers
            )
        )

    async def _candidates(self, claim: Claim, *, with_orders: bool) -> Candidates:
        site, debts = claim.site, _Debts()
        if self._policies.eligibility.shared:
            debts = await self._writer.run(partial(_read_debts, claim))
        eligibility = self._policies.eligibility
        entries = {entry.label: entry for entry in self._policies.eligible(site)}
        if len(entries) < 2:
            raise ConflictError('fewer than two policies that this site can run are online')
        # A single lab's slow checkpoints slow nobody but the lab.
        limited = entries if eligibility.shared else {}
        return Candidates(
            entries,
            waits={label: self._load_wait(entry) for label, entry in limited.items()},
            new=[p for p, entry in entries.items() if eligibility.is_new(entry, site.simulated)],
            after_supervised=debts.after_supervised,
            owed=debts.owed,
            ordered=[
                p for p, entry in entries.items() if with_orders and entry.key in debts.orders
            ],
        )

    def _busy(self, entries: Mapping[str, Entry], open_draws: Collection[Draw]) -> list[str]:
        """Return the policies whose slots are spoken for. A pair takes a whole one of each."""
        taken: dict[PolicyKey, Fraction] = defaultdict(Fraction)
        for draw in open_draws:
            for label in draw.policies:
                taken[draw.site.embodiment, label] += Fraction(2, max(len(draw.policies), 2))
        slots = self._slots.replicas
        return [p for p, entry in entries.items() if taken[entry.key] >= len(slots(entry.key))]

    async def _draw_checkpoints(self, claim: Claim) -> Draw:
        assert claim.task.card is not None
        if claim.scripted and not claim.site.simulated:
            raise ConflictError("a script cannot run a real robot's campaign")
        await self._campaigns.refresh()
        schedule = self._campaigns.due(claim.site, claim.task.card)
        online = self._policies.runnable(claim.site)
        pool = {entry.label: entry for entry in online if entry.label in schedule.checkpoints}
        labels, block = (
            ([self._random.choice(schedule.checkpoints)], None)
            if claim.task.practice
            else schedule.draw(claim.site.simulated, max(claim.most_sides, 1), self._random)
        )
        draw = self._blinded(claim, pool.values(), [pool[label] for label in labels])
        return await self._enter(
            replace(draw, matchmaking='blocks', campaign=schedule.campaign, block=block)
        )

    async def _enter(self, draw: Draw) -> Draw:
        await self._writer.run(lambda ledger: trials.add_draw(ledger, draw))
        return draw

    def _blinded(
        self,
        claim: Claim,
        pool: Collection[Entry],
        drawn: Sequence[Entry],
        *,
        supervised: bool = False,
    ) -> Draw:
        assignment = Assignment(
            id=new_id(self._key),
            task=claim.task,
            tickets=tuple(secrets.token_hex(16) for _ in drawn),
            operator=claim.operator,
            supervised=supervised,
        )
        return Draw(
            assignment,
            claim.site,
            policies=tuple(entry.label for entry in drawn),
            scripted=claim.scripted or any(entry.scripted for entry in drawn),
            budget=self._budget(pool),
            pool=tuple(sorted(entry.label for entry in pool)),
        )

    def _load_wait(self, entry: Entry) -> float:
        return min(wait_for(self._slots.load_seconds(entry.key)), self._settings.load_deadline)

    def _budget(self, pool: Collection[Entry]) -> Budget:
        settings = self._settings
        sizes = [(entry.image_size.height, entry.image_size.width) for entry in pool]
        height, width = map(max, zip(*sizes, strict=True)) if all(map(all, sizes)) else (0, 0)
        return Budget(
            call_deadline=settings.call_deadline,
            wait_cap=settings.wait_cap,
            agent_calls=settings.agent_calls,
            load_wait=max(map(self._load_wait, pool)),
            image_height=height,
            image_width=width,
        )


def _too_fast(site: str, limit: int, ledger: Ledger) -> bool:
    drawn_at = sites.time_of_draw(ledger, site, back=limit)
    # A draw that is dated in the future tells only that the clock was wrong.
    return drawn_at is not None and timedelta() <= clock.now() - drawn_at < timedelta(hours=1)


def _read_debts(claim: Claim, ledger: Ledger) -> _Debts:
    after_supervised = sites.was_last_supervised(ledger, claim.site.name)
    if claim.task.practice:
        return _Debts(after_supervised)
    recent = sites.read_recent_trials(ledger, claim.site, AMONG_TRIALS, scripted=claim.scripted)
    owed = None
    # A late completion names the policies, so they must not come again.
    if recent and _is_owed(recent) and not sites.was_completed_late(ledger, recent[0].id):
        owed = trials.read_draw(ledger, recent[0].id)
    return _Debts(after_supervised, owed, read_outstanding(ledger))


def _is_owed(recent: Sequence[sites.RecentTrial]) -> bool:
    """Tell whether a site must run its newest trial's policies again.

    It may have found a way to make the relay fail, so that does not free it without limit.
    """
    freed = sum(older.unserved and not newer.redrawn for newer, older in pairwise(recent))
    return recent[0].given_up or (recent[0].unserved and freed >= FREE_DRAWS)
