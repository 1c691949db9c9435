"""Works out how far each card of a campaign has come, and which checkpoint runs next.

Trials go in blocks: in each, every checkpoint runs once, in random order. So whatever drifts,
the light, the robot or the operator, meets all of them alike.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from rc_arena.ledger.store import Ledger
from rc_arena.records import Entry
from rc_core.cards import Card


@dataclass(frozen=True)
class Schedule:
    """Tracks one card of one campaign. A simulator's trials use up none of the real robot's."""

    campaign: str
    site: str
    ended: bool
    card: Card
    demonstrations: str  # their hash, if any are registered
    blocks: int
    checkpoints: tuple[str, ...]
    completed: dict[tuple[str, bool], int]  # by checkpoint, and whether simulated

    @property
    def trials(self) -> int:
        return self.blocks * len(self.checkpoints)

    def left(self, simulated: bool) -> int:
        return self.trials - sum(self._counts(simulated).values())

    def obstacle(self, online: Iterable[Entry], *, named: bool = False) -> str:
        """Why no trial can be drawn. Unless `named`, it is fit for an operator to read.

        All checkpoints must be there, or the wait would tell which is due.
        """
        entries = {entry.label: entry for entry in online}
        problems = {
            'not online, or not one that this site can or may run': [
                label for label in self.checkpoints if label not in entries
            ],
            "not tuned on the card's registered demonstrations": [
                label for label in self.checkpoints if not self._suits(entries.get(label))
            ],
        }
        for problem, labels in problems.items():
            if labels:
                count = f'{len(labels)} of its {len(self.checkpoints)} checkpoints'
                return f'{", ".join(labels) if named else count}: {problem}'
        return ''

    def draw(self, simulated: bool, random: Random) -> tuple[str, int]:
        """The next checkpoint, and its block."""
        counts = self._counts(simulated)
        block = min(counts.values())
        return random.choice([label for label, count in counts.items() if count == block]), block

    def _counts(self, simulated: bool) -> dict[str, int]:
        return {label: self.completed.get((label, simulated), 0) for label in self.checkpoints}

    def _suits(self, entry: Entry | None) -> bool:
        if entry is None or entry.tuned_on != self.demonstrations:
            return False
        return bool(self.demonstrations) or entry.scripted


def read_schedules(ledger: Ledger) -> list[Schedule]:
    """Oldest campaign first."""
    cards = ledger.db.execute("""
        select name, site, trials, card_version, name in (select campaign from campaign_endings)
        from campaigns join checkpoints on campaign = name
        group by name, card_version order by min(checkpoints.seq)""").fetchall()
    schedules = []
    for campaign, site, blocks, version, ended in cards:
        key = {'campaign': campaign, 'card_version': version}
        completed = ledger.db.execute(
            """select policy_a, simulated, count(*)
            from assignments cross join closures on assignment_id = id
            where (campaign, card_version) = (:campaign, :card_version)
                and block is not null and outcome = 'complete'
            group by policy_a, simulated""",
            key,
        )
        datasets = ledger.rows('demonstrations', card_version=version)
        schedules.append(
            Schedule(
                campaign=campaign,
                site=site,
                ended=bool(ended),
                card=ledger.card(version),
                demonstrations=datasets[-1]['hash'] if datasets else '',
                blocks=blocks,
                checkpoints=tuple(row['checkpoint'] for row in ledger.rows('checkpoints', **key)),
                completed={(label, bool(simulated)): n for label, simulated, n in completed},
            )
        )
    return schedules
