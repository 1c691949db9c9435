"""Who is paired when policies load slowly or are new, over many seeded draws."""

from collections import Counter
from random import Random
from statistics import mean

import pytest

from rc_arena.members.load_waits import LONGEST_WAIT, USUAL_WAIT
from rc_arena.records import Entry
from rc_arena.trials.pairing import Candidates, Matchmaker, pick_policies

pytestmark = pytest.mark.quick

QUICK = dict.fromkeys('abcd', 0.0)


def pairings(waits, new=()):
    """Draw under a matchmaking that always wants the slowest policy of its pool."""
    entries = {p: Entry(name=p, embodiment='so101', organisation=p[0]) for p in waits}
    candidates = Candidates(entries, waits, new, after_supervised=False, owed=None, ordered=())
    random = Random(0)

    class Eager(Matchmaker):
        def draw(self, pool, _):
            return sorted(pool, key=waits.get)[-2:]

    return [pick_policies(candidates, random, Eager()) for _ in range(5000)]


@pytest.mark.parametrize('wait', [10, 50, LONGEST_WAIT, 600])
def test_a_slow_policy_costs_the_sites_no_more_than_the_usual_wait_on_average(wait):
    waits = QUICK | {'slow': wait}
    waited = [max(map(waits.get, pairing.pool)) for pairing in pairings(waits)]
    assert mean(waited) <= USUAL_WAIT * 1.15
    assert max(waited) == (wait if wait <= LONGEST_WAIT else 0)


def test_a_long_wait_does_not_tell_that_the_slow_policy_was_drawn():
    long = [pairing for pairing in pairings(QUICK | {'slow': 20}) if 'slow' in pairing.pool]
    assert mean('slow' in pairing.labels for pairing in long) == pytest.approx(2 / 5, abs=0.05)


def test_slow_policies_are_drawn_where_there_are_no_others():
    assert {tuple(pairing.pool) for pairing in pairings({'a': 0, 'slow': 600})} == {('a', 'slow')}


def test_a_team_with_many_newcomers_does_not_crowd_out_another():
    new = ['y', *(f'x{number}' for number in range(20))]
    drawn = Counter(p.labels[0][0] for p in pairings(QUICK | dict.fromkeys(new, 0.0), new))
    assert drawn['y'] == pytest.approx(drawn['x'], rel=0.1)
