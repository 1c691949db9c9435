import itertools
import math

import numpy as np
import pytest

from rc_ranking import (
    Question,
    Results,
    ResultsError,
    Scene,
    Side,
    Study,
    ask,
    compare,
    read_trials,
)
from rc_ranking.comparison.betting import paired_wealth, rate_wealth
from rc_ranking.comparison.budget import budget
from rc_ranking.comparison.leads import evidence_of, scene_leads
from rc_ranking.comparison.question import against, is_out

pytestmark = pytest.mark.quick

BEST = Question('best', tuple('abcd'), 0)


def run(question, rates, seed=0, sides=8):
    rng, scenes = np.random.default_rng(seed), []
    chance = dict(zip(question.policies, rates, strict=True))
    while not (study := Study(question, scenes)).outlook(sides).stop:
        drawn = study.next_policies(rng, sides)
        scenes.append({name: float(rng.random() < chance[name]) for name in drawn})
        assert len(scenes) < 500
    return study.answer(), scenes


def as_results(scenes):
    return Results.from_scenes(
        Scene(tuple(Side(name, score) for name, score in scene.items())) for scene in scenes
    )


def test_the_evidence_against_the_best_is_fair_when_draws_adapt_and_tasks_differ():
    """Exactly, over three scenes. The last leaves out whoever is behind."""
    tasks = np.array([[0.9, 0.3, 0.7], [0.1, 0.7, 0.3]])
    outcomes = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
    chances = np.where(outcomes[:, None], tasks, 1 - tasks).prod(axis=2).mean(axis=1)
    expected = 0
    for picks in map(list, itertools.product(range(8), repeat=3)):
        scores = outcomes[picks]
        scores[2, scores[:2].sum(axis=0).argmin()] = np.nan
        expected += chances[picks].prod() * against(evidence_of(scene_leads(scores, scores))(0))
    assert expected == pytest.approx([1, 1, 1])


@pytest.mark.parametrize('rate', [0.05, 0.5, 0.9])
def test_betting_on_the_true_rate_is_fair(rate):
    expected = sum(
        math.comb(6, k) * rate**k * (1 - rate) ** (6 - k) * math.exp(wealth(rate))
        for k in range(7)
        for wealth in [rate_wealth(1.0 * (np.arange(6) < k))]
    )
    assert expected == pytest.approx(1)


def test_more_policies_need_more_evidence_from_one_rival():
    def out(count):
        log_wealth = np.full((count, count), -9.0)
        log_wealth[0, 1] = math.log(100)
        return is_out(log_wealth)[1]

    assert [out(count) for count in (2, 3, 4)] == [True, True, False]


def test_the_best_is_found_and_the_weak_stop_running():
    answer, scenes = run(BEST, (0.6, 0.9, 0.1, 0.05))
    assert (answer.verdict, answer.policy, answer.remaining) == ('best', 'b', 0)
    assert [len(scenes[0]), set(scenes[-1])] == [4, {'a', 'b'}]
    assert ask(as_results(scenes[::-1]), BEST)[0] == answer


def test_few_sides_still_find_the_best():
    answer, scenes = run(BEST, (0.2, 0.3, 0.95, 0.1), sides=2)
    assert (answer.verdict, answer.policy, set(map(len, scenes))) == ('best', 'c', {2})


def test_the_best_of_two_is_compare():
    for wins in range(12, 26):
        scenes = [{'a': 1, 'b': 0}] * wins + [{'a': 0, 'b': 1}] * 4
        answer = Study(Question('best', ('a', 'b'), 0), scenes).answer()
        assert (answer.verdict == 'best') == (compare(as_results(scenes), 'a', 'b').better == 'a')
    assert answer.verdict == 'best'


@pytest.mark.parametrize(
    ('asks', 'rates', 'threshold', 'verdict'),
    [
        ('best', (1, 1, 1), None, 'near-best'),
        ('better', (0.9, 0.2), None, 'better'),
        ('better', (0.2, 0.9), None, 'worse'),
        ('better', (1, 1), None, 'equal'),
        ('no-worse', (1, 1), None, 'no-worse'),
        ('no-worse', (0.1, 0.9), None, 'worse'),
        ('rate', (1,), 0.6, 'above'),
        ('rate', (0.1,), 0.6, 'below'),
        ('rate', (0.6,), 0.6, 'borderline'),
        ('rate', (0.8,), None, 'precise'),
        ('rate', (0,), None, 'precise'),
    ],
)
def test_every_question_ends(asks, rates, threshold, verdict):
    question = Question(asks, tuple('abc'[: len(rates)]), 0.2, threshold)
    answer, scenes = run(question, rates)
    assert answer.verdict == verdict
    assert ask(as_results(scenes), question)[0] == answer
    if asks == 'rate':
        assert answer.standings[0].low <= rates[0] <= answer.standings[0].high


@pytest.mark.parametrize('asks', ['no-worse', 'best'])
def test_a_policy_just_outside_the_margin_never_passes(asks):
    scenes = [{'new': 0.49, 'old': 0.6}] * 3000
    answer = Study(Question(asks, ('new', 'old'), 0.1), scenes).answer()
    assert (answer.verdict, answer.policy) in [('worse', 'new'), ('best', 'old')]


@pytest.mark.parametrize(
    ('question', 'rates'),
    [
        (Question('best', ('a', 'b', 'c'), 0.1), (0.9, 0.5, 0.1)),
        (Question('no-worse', ('a', 'b'), 0.2), (0.7, 0.5)),
    ],
)
def test_what_the_operator_sees_does_not_depend_on_who_ran_which_side(question, rates):
    scenes, shown = run(question, rates)[1], set()
    for count, last in enumerate(scenes):
        seen = set()
        for scores in set(itertools.permutations(last.values())):
            study = Study(question, [*scenes[:count], dict(zip(last, scores, strict=True))])
            seen.add((study.outlook(), study.next_policies(np.random.default_rng(0))))
        assert len(seen) == 1
        shown.add(seen.pop()[0].remaining)
    assert len(shown) > 5


def test_a_side_without_a_score_counts_against_every_verdict():
    question, won = Question('better', ('a', 'b'), 0), [{'a': 1, 'b': 0}] * 15
    assert Study(question, [*won, *[{'b': 1}] * 15]).answer().verdict == 'better'
    assert Study(question, [*won, *[{'a': None, 'b': 1}] * 15]).answer().verdict is None
    dropped = [Scene((Side('a'), Side('c', 0.0), Side('b', 1.0)))] * 15
    assert ask(as_results(won), question, dropped=dropped)[0].verdict is None


def test_a_circle_of_wins_has_no_best_and_everyone_runs_on():
    scenes = [{'a': 1, 'b': 0}, {'b': 1, 'c': 0}, {'c': 1, 'a': 0}] * 30
    study = Study(Question('best', ('a', 'b', 'c'), 0.1), scenes)
    assert study.answer().verdict is None
    assert len(study.next_policies(np.random.default_rng(0))) == 3


def test_the_guess_grows_surer_and_the_end_nearer():
    block = [{'a': 0, 'b': 1}] * 3 + [{'a': 1, 'b': 0}, {'a': 1, 'b': 1}]
    early, late = (Study(Question('better', ('a', 'b'), 0), block * n).answer() for n in (1, 6))
    assert (early.verdict, late.verdict, early.guess, late.guess) == (None, None, 'worse', 'worse')
    assert 0.5 < early.chance < 0.9 < late.chance
    assert 0 < late.remaining < early.remaining


@pytest.mark.parametrize('scenes', [1, 2, 3, 5])
@pytest.mark.parametrize('threshold', [0.5, 0.8])
def test_a_few_equal_scores_do_not_pass_for_certainty(scenes, threshold):
    answer = Study(Question('rate', ('a',), 0, threshold), [{'a': 1}] * scenes).answer()
    above = answer.chance if answer.guess == 'above' else 1 - answer.chance
    assert above <= 1 - threshold ** (scenes + 1)  # the exact chance, if every rate is as likely


def test_a_preference_counts_only_for_the_sides_that_it_was_about():
    def session(first, second, third):
        return Scene((Side(first, 0, None, 'yes'), Side(second, 1, None, 'no'), Side(third, 1)))

    scenes = [session('a', 'b', 'c'), session('b', 'c', 'a'), session('c', 'a', 'b')] * 20
    found = compare(Results.from_scenes(scenes), 'a', 'b', measure='preference')
    assert (found.better, found.trials, found.means) == ('a', 20, (1, 0))
    assert 'about others are left out: 40' in found.notes[0]
    everyone = Question('best', ('a', 'b', 'c'), 0)
    answer, _ = ask(Results.from_scenes(scenes), everyone, measure='preference')
    assert [standing.trials for standing in answer.standings] == [20, 20]
    unjudged = Results.from_scenes([*scenes, Scene((Side('a', 1), Side('b', 0), Side('c', 0)))])
    with pytest.raises(ResultsError, match='preference is missing'):
        compare(unjudged, 'a', 'b', measure='preference')


def test_time_decides_where_all_succeed_and_a_quick_failure_earns_nothing(saved):
    def trials(*sides):
        rows = [f'{scene},{side}' for scene in range(40) for side in sides]
        return read_trials(saved('\n'.join(['scene,policy,success,seconds', *rows])))

    timed = {'measure': 'time', 'time_limit': 40}
    both = trials('a,yes,10', 'b,yes,30')
    assert compare(both, 'a', 'b').better is None
    found = compare(both, 'a', 'b', **timed)
    assert (found.better, found.means) == ('a', (0.75, 0.25))
    assert compare(trials('a,no,1', 'b,yes,30'), 'a', 'b', **timed).better == 'b'
    with pytest.raises(ResultsError, match='seconds is missing'):
        compare(trials('a,yes,', 'b,yes,30'), 'a', 'b', **timed)
    with pytest.raises(ResultsError, match='needs a time limit'):
        compare(both, 'a', 'b', measure='time')


def test_rollouts_without_scenes_answer_every_question(saved):
    rows = ['policy,task,success', *['a@1,t,1', 'b@1,t,0', 'c@1,t,0', 'c@2,u,1'] * 25]
    rollouts = read_trials(saved('\n'.join(rows)))
    answer = ask(rollouts, Question('best', ('b', 'a', 'c@1'), 0))[0]
    assert (answer.verdict, answer.policy) == ('best', 'a@1')
    assert ask(rollouts, Question('rate', ('a',), 0, 0.7))[0].verdict == 'above'
    assert ask(rollouts, Question('best', ('a', 'b', 'c@2'), 0.1))[0].verdict is None
    with pytest.raises(ResultsError, match='several revisions, so name one: c@1, c@2'):
        compare(rollouts, 'a', 'c')


def test_the_budget_matches_the_exact_chance_of_a_verdict():
    trials = budget(Question('better', ('a', 'b'), 0), 0.9, 0.5).trials
    going = {(0, 0): 1.0}
    for _ in range(trials):
        after = {}
        for (won, lost), chance in going.items():
            for state, step in {(won + 1, lost): 0.45, (won, lost + 1): 0.05}.items():
                after[state] = after.get(state, 0) + chance * step
            after[won, lost] = after.get((won, lost), 0) + chance * 0.5
        going = {
            state: chance
            for state, chance in after.items()
            if chance > 1e-7 and paired_wealth(np.repeat([1.0, -1.0], state))(0) < math.log(40)
        }
    assert 1 - sum(going.values()) == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        (('best', ('a',), 0), 'about 2 to 50 of the policies'),
        (('better', ('a', 'A'), 0), 'different policies'),
        (('no-worse', ('a', 'b'), 0), 'needs a margin'),
        (('better', ('a', 'b'), math.nan), 'margin must be from'),
        (('better', ('a', 'b'), 0, 0.5), 'threshold is for one'),
        (('rate', ('a',), 0.1, 0.95), 'margin must be less'),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(arguments, message):
    with pytest.raises(ResultsError, match=message):
        Question(*arguments)
