"""Picks the two policies of a pair in the open track, and the pool that they are drawn from."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from rc_arena.members.load_waits import USUAL_WAIT, draw_longest_wait
from rc_arena.records import Draw, Entry

# The most of a site's pairs that go to paid orders. The rest follow the matchmaking.
ORDERED_SHARE = 0.5


@dataclass(frozen=True)
class Candidates:
    """Holds the policies that one claim can be given, by label, and what the arena owes them."""

    entries: Mapping[str, Entry]
    waits: Mapping[str, float]  # for loading, in seconds; empty where no wait is limited
    new: Collection[str]
    after_supervised: bool  # the site's last trial was
    owed: Draw | None  # the pair that the site has just dropped
    ordered: Collection[str]


class Pairing(NamedTuple):
    """Holds who was drawn, from whom, and by which rule."""

    rule: str
    labels: list[str]
    pool: list[str]
    ordered_for: str | None = None


def pick_pair(
    candidates: Candidates, random: Random, match: Callable[[list[str]], Pairing]
) -> Pairing:
    """Pick among two or more candidates. `match` applies the arena's matchmaking to a pool."""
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
        return Pairing('supervised', _with_opponent(newcomer, pool, random), pool)

    owed = candidates.owed
    if owed and set(owed.policies) <= set(admitted):
        # The same wait as before, or a change would tell who is in the pair.
        pool = [p for p in admitted if p in owed.policies or waits[p] <= owed.budget.load_wait]
        return Pairing('again', list(owed.policies), pool, owed.ordered_for)

    pool = [label for label in pool if label in admitted]
    ordered = [label for label in pool if label in candidates.ordered]
    if ordered and random.random() < ORDERED_SHARE:
        label = random.choice(ordered)
        return Pairing('ordered', _with_opponent(label, pool, random), pool, label)
    if any(waits[label] > usual for label in pool):
        # Matchmaking favours a policy with few trials, so the long wait would give it away.
        return Pairing('uniform', random.sample(pool, 2), pool)
    return match(pool)


def _pick_by_organisation(labels: list[str], entries: Mapping[str, Entry], random: Random) -> str:
    """Give each organisation the same chance, however many policies it has entered."""
    organisation = random.choice(sorted({entries[label].organisation for label in labels}))
    return random.choice([label for label in labels if entries[label].organisation == organisation])


def _with_opponent(label: str, pool: list[str], random: Random) -> list[str]:
    return [label, random.choice([other for other in pool if other != label])]
