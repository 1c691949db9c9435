import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from rc_ranking import Pair, Results, ResultsError, compare, read_trials, write_csv
from rc_ranking.comparison.betting import paired_wealth, unpaired_wealth

pytestmark = pytest.mark.quick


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


def test_the_measure_is_the_finest_that_was_recorded():
    results = Results.from_pairs([Pair('a', 'b', 0.9, 0.1, preference='B')] * 30)
    assert compare(results, 'a', 'b').better == 'a'
    assert compare(results, 'a', 'b', measure='success').better is None
    assert compare(results, 'a', 'b', measure='preference').better == 'b'
    judged = Results.from_pairs([Pair('a', 'b', preference='B')] * 30)
    assert compare(judged, 'a', 'b').measure == 'preference'
    with pytest.raises(ResultsError, match='have no progress: compare on preference'):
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


def rollouts(saved, rows, header='policy,task,success'):
    return compare(read_trials(saved('\n'.join([header, *rows]))), 'a', 'b')


def test_the_order_of_unequal_rollouts_makes_no_difference(saved):
    rows = ['a,t,1'] * 20 + ['a,t,0'] * 30 + ['b,t,1'] * 8 + ['b,t,0'] * 12
    found = rollouts(saved, rows)
    assert (found.better, found.means) == (None, (0.4, 0.4))
    assert found == rollouts(saved, rows[::-1])


def test_very_unequal_counts_still_find_a_winner(saved):
    rows = ['a,t,1'] * 210 + ['a,t,0'] * 90 + ['b,t,1'] * 32 + ['b,t,0'] * 48
    found = rollouts(saved, rows)
    assert found.better == 'a'
    assert 0 < found.low < 0.3 < found.high


@pytest.mark.parametrize(('first', 'second'), [(0.5, 0.5), (0.9, 0.2), (0.1, 0.6)])
def test_betting_on_unequal_counts_is_fair(first, second):
    def wealth(scores):
        return unpaired_wealth([(scores[:4], scores[4:])])(first - second)

    assert expected_wealth(wealth, np.array([first] * 4 + [second] * 2)) <= 1


def test_a_gap_is_named_and_does_not_change_the_measure(saved):
    header = 'policy_a,policy_b,progress_a,progress_b,preference'
    with pytest.raises(ResultsError, match=r'line 4: progress is missing.*compare on preference'):
        rollouts(saved, ['a,c,1,0,A', 'a,b,0.8,0.3,B', 'a,b,,,A'], header)
    rows = ['a,t,,1', 'b,t,,0', 'c,t,0.5,0']
    assert rollouts(saved, rows, 'policy,task,progress,success').measure == 'success'
    with pytest.raises(ResultsError, match='line 3: progress is missing'):
        rollouts(saved, [*rows, 'a,t,0.5,0'], 'policy,task,progress,success')


def test_preferences_are_never_made_up_from_scores():
    with pytest.raises(ResultsError, match='have no preference'):
        compare(Results.from_pairs(pairs(30, 0)), 'a', 'b', measure='preference')


def test_simulation_decides_only_until_both_have_real_trials(saved):
    simulated = pairs(30, 0, kind='simulated')
    found = compare(Results.from_pairs([*simulated, Pair('a', 'c', 1, 0)]), 'a', 'b')
    assert (found.better, found.kind) == ('a', 'simulated')
    real = [Pair('a', 'c', 0, 1), Pair('b', 'c', 1, 0)]
    found = compare(Results.from_pairs(simulated + real), 'a', 'b')
    assert (found.better, found.kind, found.trials) == (None, 'real', 0)
    rows = ['a,t,1,simulated', 'b,t,0,simulated'] * 20 + ['a,t,0,real', 'b,t,1,real']
    found = rollouts(saved, rows, 'policy,task,success,kind')
    assert (found.better, found.kind, found.means) == (None, 'real', (0, 1))


def test_a_verdict_says_which_tasks_it_covers(saved):
    rows = ['a,t,1', 'b,t,0'] * 12
    assert not rollouts(saved, rows).notes
    assert 'run so far (1)' in rollouts(saved, [*rows, 'b,u,1']).notes[-1]
    results = Results.from_pairs(pairs(1, 0, task='t') + pairs(1, 0, task='u'))
    assert 'run so far (2)' in compare(results, 'a', 'b').notes[-1]
    assert rollouts(saved, ['a,t,1', 'b,u,1']).trials == 0


def with_second_tries(random, count):
    """Two policies that each succeed half of the time. `new` is run again whenever it fails."""
    first, second, old = random.random((3, count)) < 0.5
    return [
        Pair('new', 'old', float(one or two), float(other), rerun_a=not one)
        for one, two, other in zip(first, second, old, strict=True)
    ]


@pytest.mark.parametrize('measure', ['progress', 'success', 'preference'])
def test_one_sided_reruns_give_no_verdict(measure):
    trials = [
        replace(pair, preference=('B', 'tie', 'A')[int(pair.progress_a - pair.progress_b) + 1])
        for pair in with_second_tries(np.random.default_rng(0), 400)
    ]
    unmarked = Results.from_pairs(replace(pair, rerun_a=None) for pair in trials)
    assert compare(unmarked, 'new', 'old', measure=measure).better == 'new'
    for names in (('new', 'old'), ('old', 'new')):
        found = compare(Results.from_pairs(trials), *names, measure=measure)
        assert found.better is None
        assert found.low < 0 < found.high
    reruns = sum(pair.rerun_a for pair in trials)
    assert f'Run again: old in 0 trials, new in {reruns}.' in found.notes[0]


def test_running_the_rival_again_whenever_it_succeeds_gives_no_verdict():
    mirrored = [
        replace(pair, progress_a=1 - pair.progress_a, progress_b=1 - pair.progress_b)
        for pair in with_second_tries(np.random.default_rng(1), 400)
    ]
    assert compare(Results.from_pairs(mirrored), 'new', 'old').better is None


def test_reruns_survive_a_file_of_pairs_or_of_rollouts(tmp_path):
    trials = with_second_tries(np.random.default_rng(2), 400)
    with (tmp_path / 'pairs.csv').open('w', newline='') as stream:
        write_csv(trials, stream)
    rows = [f'new,t,{p.progress_a},{p.rerun_a}\nold,t,{p.progress_b},no\n' for p in trials]
    (tmp_path / 'rollouts.csv').write_text('policy,task,progress,rerun\n' + ''.join(rows))
    (tmp_path / 'unmarked.csv').write_text('policy,task,progress,other\n' + ''.join(rows))
    verdicts = [
        compare(read_trials(tmp_path / f'{name}.csv'), 'new', 'old').better
        for name in ('pairs', 'rollouts', 'unmarked')
    ]
    assert verdicts == [None, None, 'new']


def test_dropping_the_pairs_that_one_policy_loses_gives_no_verdict():
    kept = Results.from_pairs(pairs(30, 5))
    dropped = [Pair('b', 'a', 1.0, None)] * 25
    assert compare(kept, 'a', 'b', dropped=dropped).better is None
    others = [Pair('b', 'c', 1.0, None), Pair('b', 'a', 1.0, None, kind='simulated')] * 25
    assert compare(kept, 'a', 'b', dropped=others).better == 'a'


def test_a_lead_that_reruns_cannot_explain_still_wins():
    trials = pairs(40, 5) + pairs(4, 0, rerun_a=True)
    assert compare(Results.from_pairs(trials), 'a', 'b').better == 'a'
