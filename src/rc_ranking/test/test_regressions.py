"""A sure regression is rarely false, however many tasks there are, and a real one is found."""

from math import comb

import numpy as np
import pytest

from rc_ranking.comparison.regressions import TaskScores, find_drops

pytestmark = pytest.mark.quick


def scores(values, first_scene=0, reruns=0):
    rows = np.arange(len(values))
    return TaskScores(first_scene + rows, np.array(values, float), rows < reruns)


def test_equal_policies_rarely_get_a_sure_regression_on_any_of_many_tasks():
    rng, marked, suspected = np.random.default_rng(0), 0, 0
    for _ in range(100):
        tasks = {n: tuple(map(scores, rng.random((2, 30)) < 0.5)) for n in range(20)}
        drops = find_drops(tasks).values()
        marked += any(drop.sure for drop in drops)
        suspected += len(drops)
    assert marked <= 5
    assert 0.02 < suspected / 2000 < 0.08


@pytest.mark.parametrize('trials', [2, 3, 4, 5, 8])
def test_few_trials_of_equal_policies_get_a_mark_about_one_time_in_twenty(trials):
    chance = 0
    for lost in range(trials + 1):
        for won in range(trials - lost + 1):
            tied = trials - lost - won
            ours, theirs = [0] * lost + [1] * (won + tied), [1] * lost + [0] * won + [1] * tied
            if find_drops({0: (scores(ours), scores(theirs))}):
                chance += comb(trials, lost) * comb(trials - lost, won) * 2**tied / 4**trials
    assert chance < 0.07


@pytest.mark.parametrize(('first_scene', 'paired'), [(0, True), (100, False)])
def test_a_real_drop_is_sure_and_a_gain_is_not_marked(first_scene, paired):
    poor, good = scores([0] * 18 + [1] * 2), scores([1] * 20, first_scene)
    drops = find_drops({'lost': (poor, good), 'gained': (good, poor)})
    assert list(drops) == ['lost']
    assert vars(drops['lost']) == {'size': 0.9, 'trials': 20, 'paired': paired, 'sure': True}


def test_more_comparisons_or_second_tries_make_a_drop_only_possible():
    pair = scores([0] * 8), scores([1] * 8)
    assert find_drops({0: pair})[0].sure
    assert not find_drops(dict.fromkeys(range(10), pair))[0].sure
    assert not find_drops({0: (scores([0] * 8, reruns=3), pair[1])})[0].sure


def test_a_drop_is_measured_on_the_shared_scenes_alone():
    # Its failures are on scenes that the reference never ran.
    assert not find_drops({0: (scores([0] * 20 + [1] * 5), scores([1] * 5, first_scene=20))})
