from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rc_ranking import Field, Pair, Results, ResultsError, agreement, analyze, plan
from rc_ranking.analysis.breakdowns import agents_against_vlas, by_category, by_difficulty
from rc_ranking.analysis.planning import crossing
from rc_ranking.analysis.stability import agreement_by_trials, site_split

pytestmark = pytest.mark.quick

SMALL = Results.from_pairs(
    [
        Pair('gpt', 'pi', 1, 0.5, difficulty=2, category='fold', agent_a=True, agent_b=False),
        Pair('pi', 'gpt', 0.5, 0.25, difficulty=2, category='fold', agent_a=False, agent_b=True),
        Pair('pi', 'gpt', 0, 0, None, None, 'A', 9, category='fold', agent_a=False, agent_b=True),
        Pair('pi', 'molmo', 0, 1, agent_a=False, agent_b=False),
    ]
)


def values(rows):
    return [tuple(vars(row).values()) for row in rows]


def test_breakdowns_by_hand():
    assert values(by_difficulty(SMALL)) == [(2, 4, 0.25, 0.5625), (9, 2, 0, 0)]
    assert values(by_category(SMALL)) == [
        ('fold', 'pi', 3, 2 / 3, 1 / 3, 0),
        ('fold', 'gpt', 3, 1 / 3, 1.25 / 3, 1 / 3),
    ]
    everyone, gpt = values(agents_against_vlas(SMALL))
    interval = stats.ttest_1samp([0.5, -0.25, 0], 0).confidence_interval()
    assert (everyone[0], gpt[0]) == (None, 'gpt')
    assert gpt[1:] == pytest.approx((3, 1, 1, 1, 0.25 / 3, interval.low, min(1, interval.high)))


def test_agreement_by_hand_and_against_scipy():
    ours, theirs = [4, 3, 3, 1], [0.5, 0.8, 0.2, 0.1]
    found = agreement(dict(zip('abcd', ours, strict=True)), dict(zip('ABCD', theirs, strict=True)))
    assert found.spearman == pytest.approx(stats.spearmanr(ours, theirs).statistic)
    assert found.pearson == pytest.approx(stats.pearsonr(ours, theirs).statistic)
    assert (found.preserved_pairs, found.pairs) == (4.5, 6)
    assert found.mmrv == pytest.approx((0.3 + 0.6 + 0.6 + 0) / 4)
    assert agreement({'a': 1, 'b': 1}, {'a': 1, 'b': 2}).spearman is None


def test_sites_that_contradict_each_other_split_to_nothing(simulate):
    pairs = [Pair('a', 'b', 1, 0, site='x'), Pair('a', 'b', 0, 1, site='y')] * 10
    split = site_split(Results.from_pairs(pairs))
    assert (split.splits, split.preserved_share) == (1, 0)
    assert site_split(simulate(sites=10), 'btd').preserved_share > 0.9
    assert site_split(simulate()) is None


def test_replays_converge_even_when_some_pairs_run_out(simulate):
    sides = np.array([[0, 1]] * 3 + [[1, 2], [2, 3], [0, 2]] * 100)
    for points in agreement_by_trials(simulate(sides=sides), 'btd', repeats=2).values():
        assert points[-1].pairs == 151
        assert points[-1].mean > 0.8


def test_a_reference_may_be_scores_or_results():
    (by_scores,) = analyze(SMALL, 'btd', reference={'Molmo': 3, 'pi': 1, 'other': 2})
    assert by_scores.rankings['progress'].preserved_pairs == 1
    (by_results,) = analyze(SMALL, 'btd', reference=SMALL)
    assert by_results.rankings['btd'].pearson == pytest.approx(1)
    with pytest.raises(ResultsError, match='shares no two policies'):
        analyze(SMALL, 'btd', reference={'x': 1, 'pi': 2})


def test_a_curve_is_crossed_on_a_log_scale():
    assert crossing([10, 100, 1000], np.array([0.6, 0.8, 1]), 0.9) == pytest.approx(10**2.5)
    assert crossing([10, 100], np.array([0.6, 0.8]), 0.9) == np.inf


def test_closer_policies_need_more_pairs():
    def pairs(spread, most=20_000):
        field = Field.normal(5, spread)
        return plan(field, method='btd', rule='uniform', runs=20, most_pairs=most).pairs

    assert pairs(80) > 4 * pairs(320)
    assert pairs(10, most=50) is None


def test_a_field_like_a_board_has_its_tasks(simulate):
    assert Field.like(simulate(pairs=1000, harder=1.5)).harder == pytest.approx(1.5, abs=0.3)


def test_agents_that_always_lead_alike_still_get_an_interval():
    pair = Pair('gpt', 'pi', 1, 0, agent_a=True, agent_b=False)
    few, many = (agents_against_vlas(Results.from_pairs([pair] * n))[0] for n in (2, 30))
    assert few.low < 0 < many.low < many.high == 1
    assert many.low == pytest.approx(2 * stats.binomtest(30, 30).proportion_ci().low - 1)


def test_a_reference_of_several_embodiments_needs_one_named():
    on = {'g1': Pair('a', 'b', 1, 0), 'yam': Pair('a', 'b', 0, 1)}
    reference = Results.from_pairs(replace(pair, embodiment=name) for name, pair in on.items())
    with pytest.raises(ResultsError, match=r'several embodiments \(g1, yam\)'):
        analyze(Results.from_pairs([on['yam']]), 'btd', reference=reference)
    named = Results.from_pairs([replace(on['yam'], embodiment='YAM')])
    assert analyze(named, 'btd', reference=reference)[0].rankings['btd'].preserved_pairs == 1


def test_a_plan_simulates_only_what_the_file_records(simulate):
    full = simulate(pairs=100)
    successes = replace(full, progress=full.progress * np.nan, preference=full.preference * np.nan)
    preferences = replace(full, progress=successes.progress, success=successes.progress)
    assert Field.like(full).unrecorded == ()
    assert Field.like(preferences).unrecorded == ('progress', 'success')
    field = Field.like(successes)
    graded, plain = (
        plan(field, method=method, rule='uniform', runs=2, most_pairs=20)
        for method in ('dcr-graded', 'dcr')
    )
    assert graded == plain


def test_settings_out_of_range_are_refused(simulate):
    with pytest.raises(ResultsError, match=r'is a share .* not 90'):
        plan(Field.normal(), 90)
    with pytest.raises(ResultsError, match='two policies'):
        plan(Field.normal(1))
    with pytest.raises(ResultsError, match='repeats'):
        analyze(simulate(), repeats=0)
