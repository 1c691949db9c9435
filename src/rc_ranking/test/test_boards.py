import json
import pickle
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import choix
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rc_ranking import METHODS, Pair, Results, ResultsError, fit, rank
from rc_ranking.integrity.measures import shares_won
from rc_ranking.models.baselines import fit_btd


def board_of(pairs, *args):
    (board,) = rank(Results.from_pairs(pairs), *args)
    return board


def order(board):
    return [rating.policy for rating in board.ratings]


def said(board, words):
    return any(words in note for note in board.notes)


@pytest.mark.parametrize('method', METHODS)
def test_every_method_finds_a_clear_order(simulate, method):
    (board,) = rank(simulate((-2, 2, 0), 300), method)
    assert order(board) == ['policy_2', 'policy_3', 'policy_1']
    best = board.ratings[0]
    assert (board.method, board.pairs, best.trials) == (method, 300, 200)
    assert (best.best_rank, best.worst_rank) == (1, 1)
    assert best.beats['policy_1'] > 0.99


@pytest.mark.parametrize('method', METHODS)
@pytest.mark.parametrize('score', [0, 1])
def test_equal_records_tie_and_say_so(method, score):
    board = board_of([Pair('a', 'b', score, score)] * 12, method)
    first, second = board.ratings
    assert first.rating == pytest.approx(second.rating, abs=0.02)
    assert (first.best_rank, first.worst_rank) == (1, 2)
    assert said(board, 'cannot separate')
    assert said(board, 'Thin evidence')


@pytest.mark.parametrize('method', METHODS)
def test_one_pair_separates_nobody(method):
    board = board_of([Pair('a', 'b', 0, 1)], method)
    assert order(board) == ['b', 'a']
    assert said(board, 'cannot separate')


scores = st.sampled_from([0, 0, 0.01, 0.25, 0.5, 0.9, 1])
any_pair = st.builds(
    lambda sides, progress, **rest: Pair(*sides[:2], *progress, **rest),
    st.permutations('abcde'),
    st.tuples(scores, scores) | st.just((None, None)),
    preference=st.sampled_from(['A', 'B', 'tie']),
    difficulty=st.none() | st.integers(1, 10),
    date=st.none() | st.datetimes(datetime(2026, 1, 1), datetime(2026, 2, 1)),
    site=st.sampled_from([None, 'x', 'y']),
    task=st.sampled_from([None, 's', 't']),
    pool=st.sampled_from([None, 'p']),
)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(any_pair, st.sampled_from([1, 1, 300])), min_size=1, max_size=8))
def test_any_results_give_a_sound_board(repeated):
    board = board_of([pair for pair, times in repeated for _ in range(times)])
    json.dumps(board.as_dict(), allow_nan=False)
    assert np.mean([rating.rating for rating in board.ratings]) == pytest.approx(1500, abs=0.1)
    for place, rating in enumerate(board.ratings, 1):
        assert rating.low < rating.rating < rating.high
        assert rating.best_rank <= place <= rating.worst_rank


def test_row_order_and_sides_do_not_matter(simulate):
    results = simulate(sites=6)
    shuffled = results.take(np.random.default_rng(0).permutation(len(results)))
    swapped = replace(
        shuffled,
        policy=replace(shuffled.policy, codes=shuffled.policy.codes[:, ::-1]),
        progress=shuffled.progress[:, ::-1],
        success=shuffled.success[:, ::-1],
        preference=1 - shuffled.preference,
    )
    assert rank(swapped) == rank(results)


def test_embodiments_and_kinds_stay_apart_and_practice_is_not_ranked():
    win, loss = Pair('a', 'b', 1, 0, embodiment='so101'), Pair('a', 'b', 0, 1, embodiment='so101')
    others = [replace(loss, kind=kind) for kind in ('practice', 'scripted', 'simulated')]
    boards = rank(Results.from_pairs([*others * 5, win, replace(loss, embodiment='droid')]))
    assert [(board.embodiment, board.kind, board.pairs, order(board)[0]) for board in boards] == [
        ('droid', 'real', 1, 'b'),
        ('so101', 'real', 1, 'a'),
        ('so101', 'simulated', 5, 'b'),
        ('so101', 'scripted', 5, 'b'),
    ]
    assert rank(Results.from_pairs([])) == rank(Results.from_pairs(others[:1])) == []


def test_preferences_alone_are_ranked_by_btd_and_the_board_says_so():
    board = board_of([Pair('a', 'b', preference='B')] * 9)
    assert (board.method, order(board)) == ('btd', ['b', 'a'])
    assert said(board, 'only preferences')


@pytest.mark.parametrize('method', METHODS)
def test_unconnected_policies_are_not_compared(method):
    wins = [Pair('a', 'b', 1, 0.5), Pair('c', 'd', 0.5, 0)]
    board = board_of([Pair('a', 'b', 0, 1), Pair('c', 'd', 0, 1)] * 2 + wins * 40, method)
    by_name = {rating.policy: rating for rating in board.ratings}
    assert by_name['a'].group == by_name['b'].group != by_name['c'].group
    assert list(by_name['a'].beats) == ['b']
    assert (by_name['a'].best_rank, by_name['a'].worst_rank) == (1, 3)
    assert said(board, 'not connected')


def test_a_good_starter_that_cannot_finish_is_named(simulate):
    results = simulate(pairs=1200)
    assert not rank(results)[0].models_disagree
    lost = (results.policy.codes == 0) & (results.success == 1)
    progress, success = np.where(lost, 0.9, results.progress), np.where(lost, 0, results.success)
    (board,) = rank(replace(results, progress=progress, success=success))
    assert board.models_disagree
    assert said(board, 'policy_1 is number 1 by progress and number 4 by success')


def test_a_few_scores_among_many_preferences_raise_no_alarm(simulate):
    for seed in range(4):
        results = simulate(np.linspace(-1, 1, 8), 600, seed)
        kept = np.where(np.arange(600) < 10, 1, np.nan)[:, None]
        scores = {'progress': results.progress * kept, 'success': results.success * kept}
        (board,) = rank(replace(results, preference=shares_won(results), **scores))
        assert not board.models_disagree
        assert said(board, 'but no score (590 of 600)')


def test_preferences_that_mostly_go_against_the_scores_are_named(simulate):
    results = simulate()
    assert not said(rank(results, 'btd')[0], 'swapped')
    assert said(
        rank(replace(results, preference=1 - results.preference), 'btd')[0], 'swapped: pair'
    )


def test_rounding_noise_makes_neither_a_failure_nor_a_win():
    pairs = [Pair('a', 'b', sum([0.1] * 10), 1 + 2e-16), Pair('a', 'b', 0.1 * 3, 0.3)]
    results = Results.from_pairs([*pairs, Pair('a', 'b', 1 - 1e-7, 0, True, False)])
    assert results.successes().tolist() == [[1, 1], [0, 0], [1, 0]]
    assert results.outcomes().tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize('other', [{'kind': 'simulated'}, {'embodiment': 'g1'}])
def test_a_fit_is_of_one_board(other):
    pair = Pair('a', 'b', 1, 0)
    with pytest.raises(ResultsError, match='several embodiments or kinds'):
        fit(Results.from_pairs([pair, replace(pair, **other)]))
    with pytest.raises(ResultsError, match='no pairs'):
        fit(Results.from_pairs([]))


def test_bradley_terry_matches_choix(simulate):
    results = simulate((0.9, 0.2, 0, -0.3, -0.8), 600)
    results = results.take(np.flatnonzero(results.preference[:, 0] != 0.5))
    sides = results.policy.codes
    wins = np.where(results.preference[:, :1] == 1, sides, sides[:, ::-1]).tolist()
    assert fit_btd(results, spread=100).mean == pytest.approx(
        choix.ilsr_pairwise(5, wins), abs=5e-3
    )
    assert fit_btd(results).mean == pytest.approx(choix.opt_pairwise(5, wins, 1 / 8), abs=5e-3)


def test_davidson_recovers_the_odds_of_a_win_whatever_the_ties():
    outcomes = ['A'] * 3000 + ['B'] * 1000 + ['tie'] * 4000
    found = fit(Results.from_pairs(Pair('a', 'b', preference=one) for one in outcomes), 'btd')
    assert found.mean[0] - found.mean[1] == pytest.approx(np.log(3), abs=1e-3)


def test_elo_goes_by_date():
    late = Pair('a', 'b', preference='A', date=datetime(2026, 2, 1))
    early = Pair('a', 'b', preference='B', date=datetime(2026, 1, 1))
    best = board_of([late, early], 'elo').ratings[0]
    assert best.policy == 'a'
    assert best.rating == pytest.approx(1484 + 32 * (1 - 1 / (1 + 10 ** (32 / 400))), abs=0.01)


def test_the_progress_term_sees_what_preferences_do_not():
    results = Results.from_pairs([Pair('a', 'b', 0.2, 0.8, preference='tie')] * 30)
    assert fit(results, 'task-bt').mean == pytest.approx([0, 0], abs=1e-6)
    assert fit(results, 'task-bt', progress_term=True).mean[1] > 0.3


def test_a_board_survives_pickling(simulate):
    (board,) = rank(simulate())
    assert pickle.loads(pickle.dumps(board)).as_dict() == board.as_dict()


@pytest.mark.parametrize(
    ('bad', 'message'),
    [
        (Pair('a', 'A ', 0, 1), 'same policy'),
        (Pair('a', 'b', 0, 1.5), 'outside 0 to 1'),
        (Pair('a', 'b', 0.5, 0, success_a=True), 'not full'),
        (Pair('a', 'b', 0.5), 'only one side'),
        (Pair('a', 'b'), 'no progress, success or preference'),
        (Pair('a', 'b', 0, 0, difficulty=11), 'from 1 to 10'),
        (Pair('a', 'b', preference='C'), 'A, B or tie'),
    ],
)
def test_a_bad_pair_is_named(bad, message):
    with pytest.raises(ResultsError, match=f'pair 2: .*{message}'):
        Results.from_pairs([Pair('a', 'b', 0, 1), bad])


def test_importing_the_package_loads_nothing_heavy():
    check = 'import sys, rc_ranking; print(sys.modules.keys() & {"scipy", "pymc", "yaml"})'
    assert subprocess.check_output([sys.executable, '-c', check], text=True).strip() == 'set()'
