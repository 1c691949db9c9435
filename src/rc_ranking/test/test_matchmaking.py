import pickle
import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from rc_ranking import RULES, Costs, MatchState, Pair, Results, draw_pair, draw_scene, scene_size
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


def board_of(*ability, error=0.15):
    """A state in which each two policies have met 30 times."""
    count = len(ability)
    names = tuple(f'p{index}' for index in range(count))
    same = np.eye(count)
    return MatchState(names, 30 - 30 * same, 0.25 - 0 * same, np.array(ability), error**2 * same)


def scenes(state, count=300, eligible=None, open_trials=(), **options):
    rng, names = random.Random(0), eligible or state.policies
    return [draw_scene(state, names, open_trials, rng, **options) for _ in range(count)]


def share_with(policy, drawn_scenes):
    return np.mean([policy in scene for scene in drawn_scenes])


@pytest.mark.parametrize('rule', RULES)
def test_a_most_of_two_draws_the_same_pairs(simulate, rule):
    state, rng, open_trials = MatchState.from_results(simulate()), random.Random(0), []
    for _ in range(40):
        open_trials.append(draw_scene(state, state.policies, open_trials, rng, rule, most=2))
    assert open_trials == drawn(state, state.policies, 40, rule)


def test_a_cold_start_runs_as_many_as_allowed_and_gives_everyone_a_turn():
    assert sorted(draw_scene(MatchState(), 'abcde', [], random)) == list('abcde')
    first = draw_scene(MatchState(), 'abcdef', [], random, most=3)
    second = draw_scene(MatchState(), 'abcdef', [first], random, most=3)
    assert sorted(first + second) == list('abcdef')


def test_a_policy_whose_place_is_clear_runs_only_now_and_then():
    found = scenes(board_of(0.1, 0, 0.05, -0.1, -3))
    assert {len(scene) for scene in found} == {4}
    assert 0.03 < share_with('p4', found) < 0.15
    # Each side is as likely to be any of the others.
    assert min(Counter(scene[0] for scene in found if scene[0] != 'p4').values()) > 55


def test_no_policy_is_left_out_on_a_few_rollouts():
    state = board_of(0.1, 0, 0.05, -0.1, -3)
    meetings = state.meetings.copy()
    meetings[4, :4] = meetings[:4, 4] = 3
    assert share_with('p4', scenes(replace(state, meetings=meetings), 20)) == 1
    # But it takes no place from a policy that the order needs.
    assert share_with('p4', scenes(replace(state, meetings=meetings), most=3)) < 0.15


def test_dear_scenes_get_more_sides():
    state = board_of(0, 0, 0.5, 1, 1.5, 2)
    sizes = [scene_size(state, state.policies, costs=Costs(cost)) for cost in (0, 280, 5000)]
    assert sizes == sorted(sizes)
    assert sizes[0] < sizes[-1]


def test_open_scenes_turn_the_draw_to_the_others():
    state = board_of(2, 2, 2, -2, -2, -2.1)
    top = ('p0', 'p1', 'p2')
    assert share_with('p0', scenes(state, most=3)) > 0.8
    assert share_with('p0', scenes(state, most=3, open_trials=[top] * 30)) < 0.2


def test_the_number_of_sides_says_nothing_of_who_is_in():
    state = board_of(0.1, 0, 0.05, -0.1, -3, 3)
    cases = {}, {'required': ['p4']}, {'favoured': {'p5': 0.5}}, {'open_trials': [('p0', 'p1')] * 9}
    assert {len(scene) for case in cases for scene in scenes(state, 40, **case)} == {4}
    # A policy that is far less sure than the rest gets no small scene of its own.
    unsure = replace(state, covariance=state.covariance + np.diag([1, 0, 0, 0, 0, 0]))
    assert scene_size(unsure, state.policies) == 4
    with_newcomer = scenes(state, 40, [*state.policies, 'new'])
    assert {len(scene) for scene in with_newcomer} == {5}
    assert share_with('new', with_newcomer) == 1


@pytest.mark.parametrize('most', [2, 3])
def test_required_and_favoured_policies_get_their_turns_against_anyone(most):
    state = board_of(0.1, 0, 0.05, -3, 3)
    required = scenes(state, most=most, required=['p3'])
    assert share_with('p3', required) == 1
    assert share_with('p4', required) == pytest.approx((most - 1) / 4, abs=0.08)
    assert 0.43 < share_with('p3', scenes(state, most=most, favoured={'p3': 0.5})) < 0.62


def test_the_other_rules_on_scenes():
    state = board_of(0.1, 0, 0.05, -3, 3)
    assert {len(scene) for scene in scenes(state, 20, rule='paper')} == {2}
    assert {len(scene) for scene in scenes(state, 20, rule='uniform')} == {5}


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'most': 1}, 'from 2 to 8'),
        ({'most': 9}, 'from 2 to 8'),
        ({'required': ['x']}, 'must be eligible'),
        ({'required': 'abc', 'most': 2}, 'at most 2'),
        ({'favoured': {'a': 0.7, 'b': 0.7}}, 'add up'),
        ({'rule': 'best'}, 'unknown rule'),
    ],
)
def test_a_draw_that_cannot_be_made_says_why(options, message):
    with pytest.raises(ValueError, match=message):
        draw_scene(MatchState(), 'abc', [], random, **options)
