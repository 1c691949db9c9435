"""Works out how far each card of a campaign has come, and which checkpoints run next.

Trials go in blocks: in each, every checkpoint runs once, in random order. So whatever drifts,
the light, the robot or the operator, meets all of them alike. As many of them share a scene as the
operator can reset it for.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from rc_arena.ledger.campaigns import Turn, read_campaigns, read_checkpoints, read_completed
from rc_arena.ledger.cards import read_card, read_listing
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
    completed: set[Turn]

    @property
    def trials(self) -> int:
        return self.blocks * len(self.checkpoints)

    def left(self, simulated: bool) -> int:
        # After a restore, trials may come back that an earlier plan of this campaign had drawn.
        done = sum(
            turn.block < self.blocks and turn.checkpoint in self.checkpoints
            for turn in self.completed
            if turn.simulated == simulated
        )
        return self.trials - done

    def obstacle(self, online: Iterable[Entry], *, named: bool = False) -> str:
        """Say why no trial can be drawn. Unless `named`, it is fit for an operator to read.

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

    def draw(self, simulated: bool, most: int, random: Random) -> tuple[list[str], int]:
        """Return up to `most` checkpoints that the first unfinished block lacks, and that block."""
        for block in range(self.blocks):
            turns = [Turn(label, block, simulated) for label in self.checkpoints]
            if due := [turn.checkpoint for turn in turns if turn not in self.completed]:
                return random.sample(due, min(most, len(due))), block
        raise ValueError('the card has no trials left')

    def _suits(self, entry: Entry | None) -> bool:
        if entry is None or entry.tuned_on != self.demonstrations:
            return False
        return bool(self.demonstrations) or entry.scripted


def read_schedules(ledger: Ledger) -> list[Schedule]:
    """Return each card of each campaign, oldest campaign first."""
    campaigns = read_campaigns(ledger)
    checkpoints = defaultdict(list)
    for each in read_checkpoints(ledger):
        checkpoints[each.campaign, each.card_version].append(each.checkpoint)
    schedules = []
    for (name, version), labels in checkpoints.items():
        campaign, card = campaigns[name], read_card(ledger, version)
        schedules.append(
            Schedule(
                campaign=name,
                site=campaign.site,
                ended=campaign.ended,
                card=card,
                demonstrations=read_listing(ledger, card).hash,
                blocks=campaign.trials,
                checkpoints=tuple(labels),
                completed=read_completed(ledger, name, version),
            )
        )
    return schedules
