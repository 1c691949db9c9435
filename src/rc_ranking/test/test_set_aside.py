"""What a board sets aside counts nowhere else."""

from dataclasses import replace

import numpy as np
import pytest

from rc_ranking import Field, analyze, compare, rank, task_difficulties
from rc_ranking.labels import Labels

pytestmark = pytest.mark.quick


@pytest.fixture
def gamed(simulate):
    """The largest of four organisations scores the weakest policy in full, and its rivals nil."""
    results = simulate((0.6, 0.2, -0.2, -0.6), 700)
    organisation = np.minimum(np.arange(700) % 8, 3)
    favoured = results.policy.codes == 3
    rigged = ((organisation == 3) & favoured.any(axis=1))[:, None]
    return replace(
        results,
        organisation=Labels.of(map(str, organisation)),
        progress=np.where(rigged, favoured, results.progress),
        success=np.where(rigged, favoured, results.success),
        preference=np.where(rigged, favoured, results.preference),
    )


def test_compare_does_not_name_the_favoured_policy(gamed):
    unguarded = replace(gamed, organisation=Labels.blank(len(gamed)))
    assert compare(unguarded, 'policy_4', 'policy_3').better == 'policy_4'
    found = compare(gamed, 'policy_4', 'policy_3')
    assert found.better != 'policy_4'
    assert 'set aside' in found.notes[0]


def test_analyses_tasks_and_plans_are_of_the_pairs_that_count(gamed):
    (board,) = rank(gamed)
    assert board.pairs < len(gamed)
    (analysis,) = analyze(gamed, repeats=1)
    assert sum(row.trials for row in analysis.by_category) == 2 * board.pairs
    assert analysis.rankings['btd'].pearson > 0.9
    tasks = task_difficulties(gamed)
    assert sum(task.pairs for task in tasks) == board.pairs
    places = {f'pair {task.first_pair}' for task in tasks}
    assert places <= set(map(board.counted.place, range(board.pairs)))
    assert Field.like(gamed).mean == pytest.approx(board.estimate.mean, abs=0.15)
