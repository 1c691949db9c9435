import itertools
import math

import numpy as np
import pytest

from rc_ranking import Pair, Results, ResultsError, compare, read_trials
from rc_ranking.betting import paired_wealth, unpaired_wealth


def expected_wealth(wealth, chances):
    """Exactly, over every outcome of a few trials with these chances of success."""
    total = 0
    for outcome in itertools.product((0.0, 1.0), repeat=chances.size):
        scores = np.reshape(outcome, chances.shape)
        total += np.where(scores, chances, 1 - chances).prod() * math.exp(wealth(scores))
    return total


@pytest.mark.parametrize(('first', 'second'), [(0.5, 0.5), (0.1, 0.1), (0.8, 0.3), (0.2, 0.6)])
def test_betting_on_the_true_difference_is_fair(first, second):
    chances, null = np.tile([first, second], (4, 1)), first - second
    paired = expected_wealth(lambda s: paired_wealth(s[:, 0] - s[:, 1])(null), chances)
    unpaired = expected_wealth(lambda s: unpaired_wealth([s[:2].T, s[2:].T])(null), chances)
    assert paired == pytest.approx(1)
    assert 0.5 < unpaired <= 1


def test_policies_that_are_equal_only_on_average_give_no_evidence():
    chances = np.array([[0.9, 0.1]] * 2 + [[0.1, 0.9]] * 2)
    assert expected_wealth(lambda s: unpaired_wealth([s[:2].T, s[2:].T])(0), chances) <= 1


def pairs(wins, losses, **rest):
    return [Pair('a', 'b', 1, 0, **rest)] * wins + [Pair('b', 'a', 1, 0, **rest)] * losses


def test_a_clear_lead_wins_from_either_side():
    results = Results.from_pairs(pairs(40, 10))
    found, mirrored = compare(results, ' A', 'b'), compare(results, 'b', 'a')
    assert found.better == mirrored.better == 'a'
    assert found.means == (0.8, 0.2)
    assert 0 < found.low < 0.6 < found.high < 1
    assert (mirrored.low, mirrored.high) == (-found.high, -found.low)


def test_a_file_sorted_by_outcome_names_no_winner():
    assert compare(Results.from_pairs(pairs(30, 30)), 'a', 'b').better is None


def test_five_straight_wins_are_not_enough():
    assert compare(Results.from_pairs(pairs(5, 0)), 'a', 'b').better is None


def test_other_kinds_never_decide_between_real_policies():
    mixed = pairs(1, 1) + pairs(50, 0, kind='simulated') + pairs(50, 0, kind='practice')
    found = compare(Results.from_pairs(mixed), 'a', 'b')
    assert (found.better, found.trials) == (None, 2)


def test_the_measure_is_the_finest_that_all_trials_have():
    results = Results.from_pairs([Pair('a', 'b', 0.9, 0.1, preference='B')] * 30)
    assert compare(results, 'a', 'b').better == 'a'
    assert compare(results, 'a', 'b', measure='success').better is None
    assert compare(results, 'a', 'b', measure='preference').better == 'b'
    judged = Results.from_pairs([Pair('a', 'b', preference='B')] * 30)
    assert compare(judged, 'a', 'b').measure == 'preference'
    with pytest.raises(ResultsError, match='not every trial has progress'):
        compare(judged, 'a', 'b', measure='progress')


def test_policies_that_have_not_met_or_do_not_exist():
    results = Results.from_pairs([*pairs(30, 0), Pair('b', 'c', 1, 0)])
    assert compare(results, 'a', 'c').trials == 0
    with pytest.raises(ResultsError, match=r"no policy 'z'.*a, b, c"):
        compare(results, 'a', 'z')


def test_rollouts_are_compared_within_tasks(saved):
    rows = ['a,easy,yes'] * 60 + ['b,easy,yes'] * 5 + ['a,hard,no'] * 5 + ['b,hard,no'] * 60
    found = compare(read_trials(saved('\n'.join(['policy,task,success', *rows]))), 'a', 'b')
    assert (found.better, found.trials, found.means) == (None, 10, (0.5, 0.5))


def test_a_safety_stop_scores_zero(saved):
    rows = ['policy,task,progress,safety_stop', *['a,t,0.9,yes', 'b,t,0.6,no'] * 30]
    found = compare(read_trials(saved('\n'.join(rows))), 'a', 'b')
    assert found.better == 'b'
    assert found.means == pytest.approx((0, 0.6))
