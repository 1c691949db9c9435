"""Trials of one to eight sides: every method and check counts each rollout once."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from rc_ranking import (
    METHODS,
    Pair,
    Results,
    ResultsError,
    Scene,
    Side,
    analyze,
    audit_scores,
    fit,
    rank,
    task_difficulties,
)
from rc_ranking.analysis.simulation import SimulatedArena
from rc_ranking.integrity.outliers import screen
from rc_ranking.labels import Labels
from rc_ranking.models.dcr.laplace import Model
from rc_ranking.models.dcr.observations import observe
from rc_ranking.models.dcr.priors import build_prior
from rc_ranking.results import SIDE_COLUMNS

ABILITY = np.linspace(1.5, -1.5, 6)


def simulated(scenes=150, sizes=(1, 2, 3, 6), ability=ABILITY, seed=0, sites=1):
    rng, count = np.random.default_rng(seed), len(ability)
    sides = rng.permuted(np.tile(np.arange(count), (scenes, 1)), axis=1)
    sides[np.arange(count) >= rng.choice(sizes, scenes)[:, None]] = -1
    return SimulatedArena(ability, scenes, rng, sites=sites, sides=count).run(sides)


def test_the_likelihood_has_each_rollout_once_and_one_difficulty_a_scene():
    results = simulated(60)
    seen = observe(replace(results, preference=results.preference * np.nan), graded=True)
    prior = build_prior(seen)
    at, effects = prior.effects, prior.to_effects @ prior.transformed(prior.start + 0.1)
    z = np.linspace(-8, 8, 801)
    setting = effects[at.difficulty][seen.rating] + effects[at.pool][seen.pool]
    logit = (effects[seen.policy] - setting[:, None])[..., None] - effects[at.tau] * z
    cuts = np.concatenate([[np.inf], effects[at.cut], [-np.inf]])
    chance = expit(logit + cuts[seen.level, None]) - expit(logit + cuts[seen.ceiling + 1, None])
    by_scene = np.log(np.where(results.present[..., None], chance, 1)).sum(axis=1)
    expected = logsumexp(by_scene - z**2 / 2 - logsumexp(-(z**2) / 2), axis=1).sum()
    found = Model.of(seen, prior).at(prior.start + 0.1).likelihood.value
    assert found == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize('method', METHODS)
def test_every_method_orders_scenes_of_mixed_sizes_whatever_the_order_of_their_sides(method):
    results = simulated(120, ability=ABILITY[::2], sizes=(1, 2, 3))
    (board,) = rank(results, method)
    assert [rating.policy for rating in board.ratings] == list(results.policies)
    assert sum(rating.trials for rating in board.ratings) == board.as_dict()['rollouts']
    assert board.as_dict()['rollouts'] == results.present.sum()
    backwards = [replace(scene, sides=scene.sides[::-1]) for scene in results.scenes()]
    again = fit(Results.from_scenes(backwards), method)
    assert again.mean == pytest.approx(fit(results, method).mean, abs=1e-6)


@pytest.mark.parametrize('method', ['dcr-graded', 'btd'])
def test_the_stated_error_is_the_real_one(method):
    """All 15 pairs of each scene, taken as independent, would state about half of it."""
    fits = [fit(simulated(50, (6,), np.zeros(6), seed), method) for seed in range(25)]
    real = np.sqrt(np.mean([estimate.mean**2 for estimate in fits]))
    stated = np.sqrt(np.mean([np.diag(estimate.covariance) for estimate in fits]))
    assert 0.8 < stated / real < 1.3


def test_a_preference_among_equal_sides_is_one_choice():
    sides = Side('a', 0.5, None, 'yes'), Side('b', 0.5, None, 'no'), Side('c', 0.5, None, 'no')
    others = Side('d', 0.2, None, 'no'), Side('e', 0.5)
    wins = observe(Results.from_scenes([Scene(sides + others)]), graded=True).tie_wins
    assert wins[0].tolist() == pytest.approx([0, 2 / 3, 2 / 3, 0, 0])
    assert not wins[1:].any()


def test_two_policies_meet_by_preference_only_if_it_was_about_them():
    sides = Side('a', 0.2, None, 'yes'), Side('b', 0.5, None, 'no'), Side('c', 1), Side('d', 0)
    results = Results.from_scenes([Scene(sides), Pair('c', 'd', 0, 1)])
    assert [results.outcomes(0, other)[0] for other in (1, 2, 3)] == [1, 0, 1]
    assert list(results.between(1, 0).pairs()) == [Pair('b', 'a', 0.5, 0.2, preference='B')]
    assert list(results.between(3, 2).pairs()) == [Pair('d', 'c', 0, 1), Pair('d', 'c', 1, 0)]
    assert results.alone().progress.tolist() == [0.2, 0.5, 1, 0, 0, 1]
    with pytest.raises(ResultsError, match='trial 1: this trial is no pair'):
        results.pairs()


@pytest.mark.parametrize('method', ['dcr-graded', 'progress', 'btd'])
def test_rollouts_that_all_ran_alone_are_ranked_and_the_board_says_on_what_terms(method):
    rows = [('a', True)] * 40 + [('a', False)] * 10 + [('b', True)] * 10 + [('b', False)] * 40
    (board,) = rank(Results.from_scenes(Scene((Side(p, success=s),)) for p, s in rows), method)
    assert board.method == method.replace('btd', 'dcr-graded')
    assert board.ratings[0].beats['b'] > 0.99
    assert any('equally hard' in note for note in board.notes)


@pytest.mark.parametrize('method', METHODS)
def test_one_policy_alone_is_compared_with_nothing(method):
    (board,) = rank(Results.from_scenes([Scene((Side('a', 1),)), Scene((Side('a', 0),))]), method)
    assert any('only one policy' in note for note in board.notes)


def test_a_policy_that_only_ran_alone_has_no_place_by_wins():
    results = Results.from_scenes([Pair('a', 'b', 1, 0), Scene((Side('c', 1),))])
    for method in ('btd', 'elo', 'task-bt'):
        assert len({rating.group for rating in rank(results, method)[0].ratings}) == 2


@pytest.mark.parametrize(
    ('sides', 'message'),
    [
        ((), '1 to 8 sides, not 0'),
        (tuple(Side(name, 1) for name in 'abcdefghi'), '1 to 8 sides, not 9'),
        ((Side('a', 1), Side('b', 1), Side('a', 0)), 'the same policy'),
        ((Side('a', 1), Side('b', 1), Side('')), 'name is missing'),
        ((Side('a', 1), Side('b', 1), Side('c')), 'only some sides have a score'),
        ((Side('a', 1, None, 'yes'), Side('b', 1, None, 'yes'), Side('c', 1)), 'a preference is'),
        ((Side('a', 1, None, 'A'),), 'yes, no or tie'),
    ],
)
def test_a_scene_that_cannot_be_right_is_refused(sides, message):
    with pytest.raises(ResultsError, match=f'trial 1: .*{message}'):
        Results.from_scenes([Scene(sides)])


def test_analyses_count_rollouts():
    results = simulated(60, sites=3)
    results = replace(results, agent=np.where(results.present, results.policy.codes == 0, np.nan))
    (found,) = analyze(results, repeats=1)
    assert sum(row.rollouts for row in found.by_difficulty) == results.present.sum()
    assert sum(row.trials for row in found.by_category) == results.present.sum()
    assert found.agents[0].pairs == (results.sizes[results.rows_with(0)] > 1).sum()
    assert found.agents[0].advantage > 0
    assert list(found.by_trials) == ['uniform']
    assert len(task_difficulties(results)) == 60


@pytest.fixture
def arena():
    results = simulated(240, (3, 6), ABILITY / 2, sites=6)
    site = Labels.of(f'lab {row % 6}' for row in range(len(results)))
    return replace(results, site=site, organisation=site)


def test_an_organisation_that_favours_a_policy_has_those_scenes_set_aside(arena):
    assert audit_scores(arena) == []
    its = arena.policy.codes == 4
    rigged = (arena.site.codes == 0) & its.any(axis=1)
    progress = np.where(rigged[:, None] & arena.present, its, arena.progress)
    gamed = replace(arena, progress=progress, success=np.floor(progress))
    (board,) = rank(gamed)
    (outlier,) = board.set_aside
    assert (outlier.source, outlier.policy, outlier.pairs) == ('lab 0', 'policy_5', rigged.sum())
    assert board.pairs == len(arena) - rigged.sum()
    assert board.ratings[4].policy == 'policy_5'
    assert board.ratings[0].reliance.share < 0.3
    assert [flag.kind for flag in audit_scores(gamed)] == ['favours-policy']


def test_three_large_scenes_are_enough_to_be_set_aside(arena):
    rigged = np.isin(np.arange(len(arena)), np.flatnonzero(arena.sizes == 6)[:3])
    progress = np.where(rigged[:, None], arena.policy.codes == 5, arena.progress)
    source = Labels.merging(np.where(rigged, 6, arena.site.codes), [*arena.site.names, 'new'])
    gamed = replace(arena, progress=progress, success=np.floor(progress), organisation=source)
    assert [(outlier.source, outlier.pairs) for outlier in screen(gamed)[1]] == [('new', 3)]


def test_a_site_whose_later_sides_score_less_is_flagged(arena):
    order = np.argsort(-np.nan_to_num(arena.progress, nan=-1), axis=1, kind='stable')
    order = np.where((arena.site.codes == 1)[:, None], order, np.arange(6))
    moved = {name: np.take_along_axis(getattr(arena, name), order, 1) for name in SIDE_COLUMNS}
    policy = replace(arena.policy, codes=np.take_along_axis(arena.policy.codes, order, 1))
    (flag,) = audit_scores(replace(arena, policy=policy, **moved))
    assert (flag.kind, flag.site) == ('favours-side', 'lab 1')
    assert 'the first side' in flag.words
