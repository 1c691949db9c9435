import pickle
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from rc_ranking import RULES, MatchState, Pair, Results, draw_pair
from rc_ranking.matchmaking import pair_chances

pytestmark = pytest.mark.quick


def drawn(state, eligible, count, rule, seed=0):
    """Pairs drawn one after another, while none is finished."""
    rng, open_pairs = random.Random(seed), []
    for _ in range(count):
        open_pairs.append(draw_pair(state, eligible, open_pairs, rng, rule))
    return open_pairs


@pytest.mark.parametrize('rule', RULES)
def test_open_assignments_spread_a_cold_start_over_all_pairs(rule):
    pairs = drawn(MatchState(), 'abcd', 6, rule)
    assert sorted(map(sorted, pairs)) == list(map(list, combinations('abcd', 2)))


@pytest.mark.parametrize('rule', RULES)
def test_a_newcomer_is_placed_first_against_everyone(simulate, rule):
    state = pickle.loads(pickle.dumps(MatchState.from_results(simulate())))
    pairs = drawn(state, [*state.policies, 'new'], 5, rule)
    assert all('new' in pair for pair in pairs)
    assert {name for pair in pairs for name in pair} == {*state.policies, 'new'}


@pytest.mark.parametrize('rule', RULES)
def test_only_eligible_policies_are_drawn_on_either_side(simulate, rule):
    state = MatchState.from_results(simulate())
    pairs = Counter(drawn(state, ['policy_1', 'policy_4'], 200, rule))
    assert pairs.keys() == {('policy_1', 'policy_4'), ('policy_4', 'policy_1')}
    assert min(pairs.values()) > 75


def test_the_papers_weights():
    def record(a, b, wins, losses):
        return [Pair(a, b, preference=side) for side in 'A' * wins + 'B' * losses]

    pairs = record('a', 'b', 5, 5) + record('a', 'c', 9, 1) + record('b', 'c', 20, 20)
    chances = pair_chances(MatchState.from_results(Results.from_pairs(pairs)), 'abc', [], 'paper')
    variance, n = np.array([1 / 4, 10 / 12 * 2 / 12, 1 / 4]), np.array([10, 10, 40])
    weight = np.sqrt(variance / n) - np.sqrt(variance / (n + 1))
    assert 2 * chances[np.triu_indices(3, 1)] == pytest.approx(weight / weight.sum())


def test_order_aware_goes_for_the_close_pair_but_keeps_a_floor(simulate):
    state = MatchState.from_results(simulate((2, 0, 0, -2), 600))
    chances = 2 * pair_chances(state, state.policies, [], 'order-aware')
    assert chances[1, 2] == pytest.approx(0.9 + 0.1 / 6)
    assert chances[0, 3] == pytest.approx(0.1 / 6)


def test_order_aware_moves_on_once_a_pair_has_enough_open():
    state = MatchState(
        tuple('abcd'), 9 - 9 * np.eye(4), np.eye(4), np.array([2, 2, -2, -2.1]), 0.1 * np.eye(4)
    )
    assert pair_chances(state, 'abcd', [])[0, 1] > 0.4
    assert pair_chances(state, 'abcd', [('a', 'b')] * 20)[2, 3] > 0.4


def test_open_pairs_of_policies_that_have_left_are_harmless():
    assert sorted(draw_pair(MatchState(), 'ab', [('x', 'y'), ('a', 'x')], random)) == ['a', 'b']


def test_one_policy_is_no_pair():
    with pytest.raises(ValueError, match='two eligible'):
        draw_pair(MatchState(), ['a', 'a'], [], random)
