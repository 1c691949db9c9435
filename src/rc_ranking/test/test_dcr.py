from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from rc_ranking import Pair, Results, fit, rank, task_difficulties
from rc_ranking.analysis.simulation import Flaws, balanced_sides
from rc_ranking.labels import Labels
from rc_ranking.models.confounds import connected_groups, policy_mix, pools, sites
from rc_ranking.models.dcr import blocks, laplace
from rc_ranking.models.dcr.laplace import Model
from rc_ranking.models.dcr.observations import observe
from rc_ranking.models.dcr.priors import build_prior

ABILITY = np.linspace(-1.4, 1.4, 8)


def model_and_point(results, graded):
    seen = observe(results, graded)
    prior = build_prior(seen)
    free = prior.start + np.random.default_rng(1).normal(0, 0.2, len(prior.mean))
    return Model.of(seen, prior), free


@pytest.mark.parametrize('repeats', [1, 25])
@pytest.mark.parametrize('graded', [False, True])
def test_likelihood_is_the_ordinal_model_integrated_on_a_fine_grid(simulate, graded, repeats):
    model, free = model_and_point(simulate(pairs=100, sites=3, repeats=repeats), graded)
    seen, at = model.seen, model.prior.effects
    effects = model.prior.to_effects @ model.prior.transformed(free)
    z = np.linspace(-8, 8, 801)
    setting = effects[at.difficulty][seen.rating] + effects[at.site][seen.site]
    logit = (effects[seen.policy] - setting[:, None])[..., None] - effects[at.tau] * z
    cuts = np.concatenate([[np.inf], effects[at.cut], [-np.inf]])
    chance = expit(logit + cuts[seen.level, None]) - expit(logit + cuts[seen.ceiling + 1, None])
    by_task = np.log(chance).reshape(-1, 2 * repeats, len(z)).sum(axis=1)
    expected = logsumexp(by_task - z**2 / 2 - logsumexp(-(z**2) / 2), axis=1).sum()
    lead = effects[at.ability, None] - effects[at.ability]
    expected += (seen.tie_wins * np.log(expit(effects[at.gamma] * lead))).sum()
    assert model.at(free).likelihood.value == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize('repeats', [1, 25])
def test_derivatives_match_finite_differences(simulate, repeats):
    model, free = model_and_point(simulate(pairs=100, sites=3, repeats=repeats), graded=True)
    point = model.at(free)
    ends = [(model.at(free + h), model.at(free - h)) for h in 1e-4 * np.eye(len(free))]
    slope = [(up.likelihood.value - down.likelihood.value) / 2e-4 for up, down in ends]
    information = np.array([(down.slope - up.slope) / 2e-4 for up, down in ends])
    assert point.slope == pytest.approx(slope, abs=0.01)
    assert point.information == pytest.approx(information, abs=0.1, rel=0.01)


def test_small_blocks_and_a_warm_start_change_nothing(simulate, monkeypatch):
    results = simulate(pairs=900, sites=5, repeats=2)
    task = results.task.codes
    results = replace(results, task=Labels.of(str(t) if t % 2 else None for t in task))
    whole = fit(results)
    monkeypatch.setattr(blocks, '_PAIRS_PER_BLOCK', 100)
    monkeypatch.setattr(laplace, '_WARM_START_PAIRS', 300)
    assert fit(results).mean == pytest.approx(whole.mean, abs=0.005)


@pytest.mark.parametrize('method', ['dcr', 'dcr-graded'])
def test_abilities_are_recovered(simulate, method):
    (board,) = rank(simulate(ABILITY, 4000), method)
    for rating, truth in zip(board.ratings, 1500 + 400 / np.log(10) * ABILITY[::-1], strict=True):
        assert rating.rating == pytest.approx(truth, abs=(rating.high - rating.low) * 0.8)
        assert rating.high - rating.low < 150


def test_graded_is_dcr_when_there_is_only_success(simulate):
    results = simulate()
    blank = np.full_like(results.progress, np.nan)
    (board,) = rank(replace(results, progress=blank, preference=blank))
    assert board.ratings == board.dcr.ratings
    assert 'no progress' in board.notes[0]


def test_a_policy_that_never_succeeds_has_a_long_lower_tail(simulate):
    last = rank(simulate((1, 1, 1, -12), 600, harder=2.25), 'dcr')[0].ratings[-1]
    assert last.policy == 'policy_4'
    assert last.rating - last.low > 1.1 * (last.high - last.rating)


def test_tasks_that_are_nearly_all_trivial_or_impossible_do_not_hide_a_lead():
    pairs = [Pair('a', 'b', 1, 1), Pair('a', 'b', 0, 0)] * 500 + [Pair('a', 'b', 1, 0)] * 20
    assert rank(Results.from_pairs(pairs), 'dcr')[0].ratings[0].beats['b'] > 0.99


def test_repeated_tasks_that_vary_very_widely_are_fitted_in_few_steps(simulate, monkeypatch):
    monkeypatch.setattr(laplace, '_MOST_STEPS', 20)
    harder = np.random.default_rng(0).normal(-8, 8, 300).repeat(5)
    results = simulate(pairs=1500, repeats=5, harder=harder)
    assert fit(results).mean == pytest.approx([1.2, 0.4, -0.4, -1.2], abs=0.4)


def test_many_tiny_sites_that_are_alike_get_a_small_scale(simulate):
    for seed in range(25):
        results = simulate(ABILITY / 1.5, 100, seed, sites=124)
        assert laplace.find_mode(observe(results, graded=True)).site_scale < 0.8


def test_preferences_count_only_where_scores_tie(simulate):
    results = simulate()
    tied = results.progress[:, 0] == results.progress[:, 1]

    def reversed_where(rows):
        preference = np.where(rows[:, None], 1 - results.preference, results.preference)
        return fit(replace(results, preference=preference)).mean

    assert reversed_where(~tied) == pytest.approx(fit(results).mean)
    assert reversed_where(tied) != pytest.approx(fit(results).mean, abs=0.01)


def spans(*pairs):
    """The range of progress that the model takes each rollout to have made."""
    seen = observe(Results.from_pairs(pairs), graded=True)
    edges = np.array([0, *seen.cuts, np.inf])
    return np.stack([edges[seen.level], edges[seen.ceiling + 1]], axis=2).reshape(-1, 2).tolist()


def test_a_score_rules_out_only_what_its_own_task_could_have_shown():
    assert spans(
        Pair('a', 'b', 0, 0.5, condition_count=2),
        Pair('a', 'b', 0, 1, condition_count=5),
        Pair('a', 'b', 0.33, 0.66, condition_count=3),
        Pair('a', 'b', 0, 0.5),
        Pair('a', 'b', success_a=False, success_b=True, condition_count=2),
    ) == [
        *([0, 0.5], [0.5, 1]),
        *([0, 0.2], [1, np.inf]),
        *([0.3333, 0.6667], [0.6667, 1]),
        *([0, 0.2], [0.5, 0.6]),
        *([0, 1], [1, np.inf]),
    ]


def test_shares_that_are_too_many_for_a_level_each_still_split_every_task_into_spans():
    counts = [(count, met) for count in (2, 7, 9, 20) for met in range(count + 1)]
    pairs = [Pair('a', 'b', m / k, 1, False, True, condition_count=k) for k, m in counts]
    seen = observe(Results.from_pairs(pairs), graded=True)
    assert len(seen.cuts) <= 13
    for count in (2, 7, 9, 20):
        rows = np.array(counts)[:, 0] == count
        low, high = np.unique([seen.level[rows, 0], seen.ceiling[rows, 0]], axis=1)
        assert [*low, len(seen.cuts)] == [0, *(high + 1)]


def test_counted_conditions_keep_coarse_tasks_from_flattening_the_ratings(simulate):
    results = simulate(ABILITY, 30_000)
    uncounted = replace(results, condition_count=results.condition_count * np.nan)
    counted, flattened = (fit(r).mean @ ABILITY / (ABILITY @ ABILITY) for r in (results, uncounted))
    assert counted == pytest.approx(1, abs=0.025)
    assert flattened < counted - 0.03


def test_full_progress_without_success_lies_between():
    pairs = [Pair('done', 'crashed', 1, 1, True, False), Pair('crashed', 'half', 1, 0.5, False)]
    (board,) = rank(Results.from_pairs(pairs * 20))
    assert [rating.policy for rating in board.ratings] == ['done', 'crashed', 'half']


@pytest.mark.parametrize('clue', ['time', 'pool', 'meetings'])
def test_drift_does_not_turn_the_order(simulate, clue):
    era = np.arange(3000) // 1000
    sides = balanced_sides(4, 3000, np.random.default_rng(0)) + 2 * era[:, None]
    results = simulate(ABILITY, sides=sides, harder=1.2 * era - 1.5)
    undated = replace(results, time=np.full(3000, np.nan))
    if clue == 'pool':
        results = replace(undated, pool=Labels.of(map(str, era)))
    elif clue == 'meetings':
        results = undated
    for method in ('dcr', 'dcr-graded'):
        assert fit(results, method).mean == pytest.approx(ABILITY, abs=0.6)
    blind = replace(results, pool=Labels.of(['one'] * 3000))
    assert np.ptp(fit(blind, 'dcr').mean) < 0.6 * np.ptp(ABILITY)


@pytest.mark.parametrize('time', [np.nan, 0, np.arange(7).repeat(150)], ids=['none', 'one', 'each'])
def test_checkpoints_that_each_meet_the_last_on_harder_tasks_keep_their_gaps(simulate, time):
    step = np.arange(7).repeat(150)
    results = simulate(ABILITY, sides=step[:, None] + [0, 1], harder=0.75 * (step - 3))
    found = fit(replace(results, time=time * np.ones(len(step))))
    assert found.mean @ ABILITY / (ABILITY @ ABILITY) > 0.75


def test_policies_that_share_tasks_are_compared_through_them(simulate):
    sides = np.array([[0, 1], [2, 3]] * 200)
    results = simulate(sides=sides, repeats=20)
    assert not pools(results, connected_groups(results, through_tasks=np.ones(400, bool))).any()


def test_policies_that_face_one_baseline_on_the_same_days_are_one_pool(simulate):
    results = simulate(ABILITY, sides=np.array([[0, rival] for rival in range(1, 8)] * 200))
    undated = replace(results, time=results.time * np.nan)
    assert [pools(r, connected_groups(r)).max() + 1 for r in (results, undated)] == [1, 7]


def test_strangers_that_an_adaptive_rule_leaves_make_no_pools(simulate):
    everyone = np.column_stack(np.triu_indices(8, 1))
    meetings = np.array([60, 2, 1, 1, 0, 1, 2])[np.ptp(everyone, axis=1) - 1]
    results = simulate(ABILITY, sides=everyone.repeat(meetings, axis=0))
    undated = replace(results, time=results.time * np.nan)
    assert not pools(undated, connected_groups(undated)).any()


def test_small_harsh_sites_that_run_only_the_best_do_not_sink_them(simulate):
    site = np.arange(2000) % 100
    sides = balanced_sides(5, 2000, np.random.default_rng(0)) + 3 * (site % 2)[:, None]
    results = simulate(ABILITY, sides=sides, harder=2.0 * (site % 2) - 2)
    found = fit(replace(results, site=Labels.of(map(str, site))), 'dcr')
    assert found.mean == pytest.approx(ABILITY, abs=0.5)


def test_a_random_draw_shows_no_eras_and_no_site_mix(simulate):
    rng = np.random.default_rng(0)
    sides = np.array([rng.choice(8, 2, replace=False) for _ in range(1500)])
    results = simulate(ABILITY, sides=sides, sites=50)
    results = replace(results, time=np.arange(1500.0))
    assert not pools(results, connected_groups(results)).any()
    assert not policy_mix(results, sites(results)).any()


@pytest.mark.parametrize('method', ['dcr-graded', 'btd'])
def test_intervals_widen_when_skill_differs_by_site(simulate, method):
    found = fit(simulate(ABILITY, 3000, sites=8, flaws=Flaws(skill_by_site=0.6)), method)
    assert found.samples().std(axis=0).mean() > 2 * np.sqrt(np.diag(found.covariance)).mean()


def test_results_overrule_a_wrong_difficulty_rating():
    def task(name, rating, score, count):
        return [Pair('a', 'b', score, score, task=name, difficulty=rating)] * count

    pairs = task('easy', 9, 1, 20) + task('hard', 2, 0, 20) + task('even', 5, 0.5, 20)
    tasks = task_difficulties(Results.from_pairs([*pairs, *task(None, 5, 0.5, 1)]))
    assert (tasks[0].task, tasks[-1].task) == ('hard', 'easy')
    width = {one.task: one.high - one.low for one in tasks}
    assert width['even'] < width[None]
    assert sorted(one.pairs for one in tasks) == [1, 20, 20, 20]


def test_trials_of_one_instruction_are_listed_as_one_task_with_their_mean_difficulty():
    scores = [0, 0.25, 0.5, 0.75, 1, 1]
    words = ['stack'] * 5 + ['wipe']
    pairs = [Pair('a', 'b', s, s, instruction=w) for s, w in zip(scores, words, strict=True)]
    stack, wipe = task_difficulties(Results.from_pairs(pairs))
    assert (stack.instruction, stack.pairs, wipe.pairs) == ('stack', 5, 1)
    apart = task_difficulties(Results.from_pairs(Pair('a', 'b', s, s) for s in scores))
    five = [task for task in apart if task.first_pair <= 5]
    assert stack.difficulty == pytest.approx(np.mean([task.difficulty for task in five]), abs=0.1)
    assert stack.high - stack.low < np.mean([task.high - task.low for task in five])


def test_a_task_is_listed_with_the_rating_that_the_model_used():
    pairs = [Pair('a', 'b', 1, 0, task='t', difficulty=rating) for rating in (9, 2, 2)]
    tasks = task_difficulties(Results.from_pairs([*pairs, Pair('a', 'b', 1, 0)]))
    assert {task.task: task.rated for task in tasks} == {'t': 2, None: None}


def test_a_preference_connects_policies_only_where_the_model_uses_it():
    def groups(method, preference):
        scored = [Pair('a', 'b', 1, 0, task='t'), Pair('c', 'd', 1, 0)]
        bridge = Pair('c', 'b', preference=preference, task='t')
        return len(set(fit(Results.from_pairs([*scored, bridge]), method).group))

    assert (groups('dcr', 'B'), groups('dcr-graded', 'B'), groups('dcr-graded', 'tie')) == (2, 1, 2)
