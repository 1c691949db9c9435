"""Draws who runs next: a pair in the open track, or one checkpoint on a card."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import partial
from itertools import combinations

from rc_arena.campaigns.active import ActiveCampaigns
from rc_arena.errors import ConflictError
from rc_arena.ledger import sites, trials
from rc_arena.ledger.orders import read_outstanding
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.rating.refitter import Refitter
from rc_arena.records import Budget, Claim, Draw, Entry, PolicyKey, kind_of
from rc_arena.relay.slots import SlotRegistry
from rc_arena.settings import ArenaSettings
from rc_arena.trials.sealed_draws import new_id
from rc_core.records import Assignment
from rc_ranking import draw_pair

# A load that overran the common wait would stand out, so the wait leaves room.
LOAD_WAIT_FACTOR = 1.25
LOAD_WAIT_MARGIN = 0.5
# The most of a site's pairs that go to paid orders. The rest follow the matchmaking.
ORDERED_SHARE = 0.5


class TrialDrawer:
    """Picks the policies for a site's claim, and fixes their tickets and time budget."""

    def __init__(
        self,
        settings: ArenaSettings,
        writer: LedgerWriter,
        slots: SlotRegistry,
        refitter: Refitter,
        campaigns: ActiveCampaigns,
    ) -> None:
        self._settings = settings
        self._writer = writer
        self._slots = slots
        self._refitter = refitter
        self._campaigns = campaigns
        self._random = secrets.SystemRandom()
        self._key = b''

    async def restore(self) -> None:
        self._key = await self._writer.run(trials.read_seal_key)

    async def draw(self, claim: Claim, open_draws: Collection[Draw]) -> Draw:
        """Returns once the draw is in the ledger."""
        eligibility = self._slots.eligibility
        if notice := eligibility.pause_notice(claim.site.name):
            raise ConflictError(notice)
        limit = self._settings.claims_an_hour
        if eligibility.shared and await self._writer.run(
            partial(_too_fast, claim.site.name, limit)
        ):
            raise ConflictError(f'a site may draw {limit} trials an hour')
        if claim.task.card:
            return await self._draw_checkpoint(claim)
        return await self._draw_pair(claim, open_draws)

    async def _draw_pair(self, claim: Claim, open_draws: Collection[Draw]) -> Draw:
        site, fit, eligibility = claim.site, self._refitter.fit, self._slots.eligibility
        board = site.embodiment, kind_of(claim.task.practice, site.simulated, claim.scripted)
        unseen = await self._writer.run(
            lambda ledger: trials.meetings_after(ledger, fit.last_closure, *board)
        )
        unseen += [
            meeting
            for draw in open_draws
            if (draw.site.embodiment, draw.kind) == board
            for meeting in combinations(draw.policies, 2)
        ]
        counts = eligibility.shared and not claim.task.practice
        owed, orders = await self._writer.run(partial(_debts, claim)) if counts else (None, {})
        pool = {entry.label: entry for entry in self._slots.eligible(site)}
        if len(pool) < 2:
            raise ConflictError('fewer than two policies that this site can run are online')
        new = [label for label, entry in pool.items() if eligibility.is_new(entry, site.simulated)]
        ordered = {label: orders.get((site.embodiment, label), 0) for label in pool}
        ordered_for = None
        if new:
            rule, pair = 'supervised', self._with_opponent(self._random.choice(new), pool)
        elif owed and set(owed.policies) <= pool.keys():
            rule, pair, ordered_for = 'again', list(owed.policies), owed.ordered_for
        elif board[1] == 'real' and any(ordered.values()) and self._random.random() < ORDERED_SHARE:
            (ordered_for,) = self._random.choices(list(ordered), list(map(bool, ordered.values())))
            rule, pair = 'ordered', self._with_opponent(ordered_for, pool)
        else:
            rule, state = self._settings.matchmaking, fit.match_state(*board)
            pair = list(
                draw_pair(state, self._with_room(pool, open_draws), unseen, self._random, rule)
            )
        drawn = [pool[label] for label in self._random.sample(pair, len(pair))]
        draw = self._blinded(claim, pool.values(), drawn, supervised=bool(new))
        return await self._enter(replace(draw, matchmaking=rule, ordered_for=ordered_for))

    def _with_room(self, pool: Mapping[str, Entry], open_draws: Collection[Draw]) -> list[str]:
        """The rule may favour two policies, for whose few slots many sites would then queue."""
        taken = Counter((d.site.embodiment, p) for d in open_draws for p in d.policies)
        free = [
            p
            for p, entry in pool.items()
            if taken[entry.key] < len(self._slots.replicas(entry.key))
        ]
        return sorted(free if len(free) > 1 else pool)

    def _with_opponent(self, label: str, pool: Collection[str]) -> list[str]:
        return [label, self._random.choice([other for other in pool if other != label])]

    async def _draw_checkpoint(self, claim: Claim) -> Draw:
        assert claim.task.card is not None
        if claim.scripted and not claim.site.simulated:
            raise ConflictError("a script cannot run a real robot's campaign")
        await self._campaigns.refresh()
        schedule = self._campaigns.due(claim.site, claim.task.card)
        online = self._slots.runnable(claim.site)
        pool = {entry.label: entry for entry in online if entry.label in schedule.checkpoints}
        label, block = (
            (self._random.choice(schedule.checkpoints), None)
            if claim.task.practice
            else schedule.draw(claim.site.simulated, self._random)
        )
        draw = self._blinded(claim, pool.values(), [pool[label]])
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

    def _budget(self, pool: Collection[Entry]) -> Budget:
        settings = self._settings
        slowest = max(self._slots.load_seconds(entry.key) for entry in pool)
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


def _too_fast(site: str, limit: int, ledger: Ledger) -> bool:
    drawn_at = sites.time_of_draw(ledger, site, back=limit)
    hour_ago = datetime.now(timezone.utc) - timedelta(hours=1)
    return drawn_at is not None and drawn_at > hour_ago


def _debts(claim: Claim, ledger: Ledger) -> tuple[Draw | None, dict[PolicyKey, int]]:
    """Return the pair that the site has just dropped, and so gets again; and the waiting orders."""
    newest = sites.read_recent_trials(ledger, claim.site, 1, scripted=claim.scripted)
    owed = trials.read_draw(ledger, newest[0].id) if newest and newest[0].given_up else None
    return owed, read_outstanding(ledger)
