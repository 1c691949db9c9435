"""Picks the policies of a trial in the open track, and the pool that they are drawn from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from rc_arena.members.load_waits import USUAL_WAIT, draw_longest_wait
from rc_arena.records import Draw, Entry
from rc_ranking import MatchState, draw_scene, scene_size

# The most of a site's trials that go to paid orders. The rest follow the matchmaking.
ORDERED_SHARE = 0.5


@dataclass(frozen=True)
class Candidates:
    """Holds the policies that one claim can be given, by label, and what the arena owes them."""

    entries: Mapping[str, Entry]
    waits: Mapping[str, float]  # for loading, in seconds; empty where no wait is limited
    new: Collection[str]
    after_supervised: bool  # the site's last trial was
    owed: Draw | None  # the trial that the site has just dropped
    ordered: Collection[str]


@dataclass(frozen=True)
class Matchmaker:
    """Applies the arena's matchmaking to a pool, for one claim."""

    rule: str = 'uniform'
    most_sides: int = 2
    state: MatchState = field(default_factory=MatchState)
    unseen: Sequence[Sequence[str]] = ()  # the policies of each trial that `state` lacks
    busy: Collection[str] = ()  # their slots are spoken for, so many sites would queue for them

    def size(self, pool: list[str]) -> int:
        return scene_size(self.state, pool, self.rule, most=self.most_sides)

    def draw(self, pool: list[str], random: Random) -> list[str]:
        free = [label for label in pool if label not in self.busy]
        among = free if len(free) >= self.size(pool) else pool
        return list(
            draw_scene(self.state, among, self.unseen, random, self.rule, most=self.most_sides)
        )


class Pairing(NamedTuple):
    """Holds who was drawn, from whom, and by which rule."""

    rule: str
    labels: list[str]
    pool: list[str]
    ordered_for: str | None = None


def pick_policies(candidates: Candidates, random: Random, matchmaker: Matchmaker) -> Pairing:
    """Pick among two or more candidates. A supervised trial is always a pair."""
    everyone = sorted(candidates.entries)
    admitted = [label for label in everyone if label not in candidates.new]
    can_rank = len(admitted) > 1
    waits = {label: candidates.waits.get(label, 0.0) for label in everyone}
    # No pair can be had for a shorter wait than the second quickest policy's.
    usual = max(USUAL_WAIT, sorted(waits[p] for p in (admitted if can_rank else everyone))[1])
    longest = max(usual, draw_longest_wait(random))
    pool = [label for label in everyone if waits[label] <= longest]

    # Newcomers get every other trial at most, while there is a ranked one to be had.
    new = [label for label in pool if label in candidates.new]
    if new and not (candidates.after_supervised and can_rank):
        newcomer = _pick_by_organisation(new, candidates.entries, random)
        return Pairing('supervised', _with_opponents(newcomer, pool, 2, random), pool)

    owed = candidates.owed
    # If there is room for fewer, these are the first sides, which the site may have watched.
    again = [p for p in owed.policies if p in admitted][: matchmaker.most_sides] if owed else []
    if owed and len(again) > 1:
        # The same wait as before, or a change would tell who is in the trial.
        pool = [p for p in admitted if p in again or waits[p] <= owed.budget.load_wait]
        paid_for = owed.ordered_for if owed.ordered_for in again else None
        return Pairing('again', again, pool, paid_for)

    pool = [label for label in pool if label in admitted]
    ordered = [label for label in pool if label in candidates.ordered]
    if ordered and random.random() < ORDERED_SHARE:
        label = random.choice(ordered)
        drawn = _with_opponents(label, pool, matchmaker.size(pool), random)
        return Pairing('ordered', drawn, pool, label)
    if any(waits[label] > usual for label in pool):
        # Matchmaking favours a policy with few trials, so the long wait would give it away.
        return Pairing('uniform', random.sample(pool, matchmaker.size(pool)), pool)
    return Pairing(matchmaker.rule, matchmaker.draw(pool, random), pool)


def _pick_by_organisation(labels: list[str], entries: Mapping[str, Entry], random: Random) -> str:
    """Give each organisation the same chance, however many policies it has entered."""
    organisation = random.choice(sorted({entries[label].organisation for label in labels}))
    return random.choice([label for label in labels if entries[label].organisation == organisation])


def _with_opponents(label: str, pool: list[str], sides: int, random: Random) -> list[str]:
    return [label, *random.sample([other for other in pool if other != label], sides - 1)]
