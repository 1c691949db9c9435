"""Tracks the campaigns that a running arena serves."""

from rc_arena.campaigns.schedule import Schedule, read_schedules
from rc_arena.errors import ConflictError
from rc_arena.ledger.campaigns import read_blind_trials
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.pool import PolicyPool
from rc_arena.records import KnownSite, pair_key
from rc_core.cards import Card
from rc_core.records import CardRequest


class ActiveCampaigns:
    """Tells which cards are due at a site, and what each is waiting for."""

    def __init__(self, writer: LedgerWriter, pool: PolicyPool) -> None:
        self._writer = writer
        self._pool = pool
        self._schedules: list[Schedule] = []
        self.veiled: set[str] = set()  # the keys of ended trials that may not be named yet

    async def refresh(self) -> None:
        schedules, veiled = await self._writer.run(_read)
        self._schedules = [schedule for schedule in schedules if not schedule.ended]
        self.veiled = veiled
        self._pool.slots.changes.announce()

    def requests(self, site: KnownSite) -> list[CardRequest]:
        schedules = self._at(site)
        online = self._pool.runnable(site) if schedules else []
        return [
            CardRequest(
                campaign=schedule.campaign,
                card=schedule.card,
                trials=schedule.trials,
                left=schedule.left(site.simulated),
                waiting=schedule.obstacle(online) if schedule.left(site.simulated) else '',
            )
            for schedule in schedules
        ]

    def due(self, site: KnownSite, card: Card) -> Schedule:
        """Return the oldest campaign that has trials of this card left."""
        for schedule in self._at(site):
            if schedule.card == card and schedule.left(site.simulated):
                if obstacle := schedule.obstacle(self._pool.runnable(site)):
                    raise ConflictError(f'{card.name} waits for {obstacle}')
                return schedule
        raise ConflictError(f'no campaign at this site has trials of {card.name} left')

    def _at(self, site: KnownSite) -> list[Schedule]:
        here = site.name, site.embodiment
        return [each for each in self._schedules if (each.site, each.card.embodiment) == here]


def _read(ledger: Ledger) -> tuple[list[Schedule], set[str]]:
    return read_schedules(ledger), set(map(pair_key, read_blind_trials(ledger)))
