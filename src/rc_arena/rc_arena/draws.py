"""Draws who runs next: a pair in the open track, or one checkpoint on a card."""

import secrets
from collections.abc import Collection, Iterable

from rc_arena.clerk import Clerk
from rc_arena.errors import ConflictError
from rc_arena.fitter import Fitter
from rc_arena.programme import Programme
from rc_arena.records import Budget, Claim, Draw, Entry, kind_of
from rc_arena.roster import Roster
from rc_arena.settings import ArenaSettings
from rc_core.records import Assignment
from rc_ranking import draw_pair

# A load that overran the common wait would stand out, so the wait leaves room.
LOAD_WAIT_FACTOR = 1.25
LOAD_WAIT_MARGIN = 0.5


class Lottery:
    def __init__(
        self,
        settings: ArenaSettings,
        clerk: Clerk,
        roster: Roster,
        fitter: Fitter,
        programme: Programme,
    ) -> None:
        self._settings = settings
        self._clerk = clerk
        self._roster = roster
        self._fitter = fitter
        self._programme = programme
        self._random = secrets.SystemRandom()

    async def draw(self, claim: Claim, open_draws: Iterable[Draw]) -> Draw:
        """Returns once the draw is in the ledger."""
        if claim.task.card:
            return await self._draw_checkpoint(claim)
        return await self._draw_pair(claim, open_draws)

    async def _draw_pair(self, claim: Claim, open_draws: Iterable[Draw]) -> Draw:
        site, fit, rule = claim.site, self._fitter.fit, self._settings.matchmaking
        board = site.embodiment, kind_of(claim.task.practice, site.simulated, claim.scripted)
        unseen = await self._clerk.run(lambda lg: lg.completed_after(fit.last_closure, *board))
        unseen += [
            (draw.policy_a, draw.policy_b)
            for draw in open_draws
            if draw.policy_b and (draw.site.embodiment, draw.kind) == board
        ]
        pool = {entry.label: entry for entry in self._roster.eligible(site)}
        if len(pool) < 2:
            raise ConflictError('fewer than two policies that this site can run are online')
        # The pair comes in random order.
        a, b = draw_pair(fit.match_state(*board), sorted(pool), unseen, self._random, rule)
        draw = self._blinded(claim, pool.values(), pool[a], pool[b])
        await self._clerk.run(lambda ledger: ledger.assign(draw, pool, rule))
        return draw

    async def _draw_checkpoint(self, claim: Claim) -> Draw:
        assert claim.task.card is not None
        if claim.scripted and not claim.site.simulated:
            raise ConflictError("a script cannot run a real robot's campaign")
        await self._programme.refresh()
        schedule = self._programme.due(claim.site, claim.task.card)
        online = self._roster.runnable(claim.site)
        pool = {entry.label: entry for entry in online if entry.label in schedule.checkpoints}
        label, block = (
            (self._random.choice(schedule.checkpoints), None)
            if claim.task.practice
            else schedule.draw(claim.site.simulated, self._random)
        )
        draw = self._blinded(claim, pool.values(), pool[label])
        await self._clerk.run(lambda lg: lg.assign(draw, pool, 'blocks', schedule.campaign, block))
        return draw

    def _blinded(
        self, claim: Claim, pool: Collection[Entry], a: Entry, b: Entry | None = None
    ) -> Draw:
        assignment = Assignment(
            id=secrets.token_hex(16),
            task=claim.task,
            ticket_a=secrets.token_hex(16),
            ticket_b=secrets.token_hex(16) if b else '',
            operator=claim.operator,
        )
        return Draw(
            assignment,
            claim.site,
            policy_a=a.label,
            policy_b=b.label if b else '',
            scripted=claim.scripted or a.scripted or bool(b and b.scripted),
            budget=self._budget(pool),
        )

    def _budget(self, pool: Collection[Entry]) -> Budget:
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
