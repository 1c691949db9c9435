from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from rc_ranking import (
    Pair,
    Results,
    ResultsError,
    Rollout,
    compare,
    read_rollouts,
    rollouts_of,
    score_fine_tune,
    write_rollouts,
)
from rc_ranking.analysis.concordance import kendall_w

pytestmark = pytest.mark.quick

# Mean progress in per cent, from the RoboColosseum paper.
POLICIES = ('groot', 'pi05', 'molmoact2', 'g05', 'lingbot')
PAPER = {
    'so101': (89.0, 85.4, 71.8, 58.8, 55.2),
    'droid': (56.4, 91.2, 78.2, 44.8, 59.4),
    'yam': (52.6, 97.2, 72.1, 89.1, 48.3),
    'g1': (22.7, 16.3, 19.8, 13.3, 23.2),
}
PAPER_ROWS = [
    Rollout(policy, 'suite', score / 100, embodiment=robot)
    for robot, scores in PAPER.items()
    for policy, score in zip(POLICIES, scores, strict=True)
]


def score(rows, open_track=None):
    return score_fine_tune(rollouts_of(rows), open_track)


def means(rows):
    return {(m.kind, m.policy): m for suite in score(rows).suites for m in suite.means}


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / 'rollouts.csv').write_text('\n'.join(lines))
        return score_fine_tune(read_rollouts(tmp_path / 'rollouts.csv'))

    return read


def test_the_papers_table_gives_its_concordance():
    assert score(PAPER_ROWS).kendall_w == pytest.approx(0.2375)


def test_ties_are_corrected_for_as_in_friedmans_test():
    table = np.random.default_rng(0).integers(3, size=(4, 6)).astype(float)
    assert kendall_w(table) == pytest.approx(stats.friedmanchisquare(*table.T).statistic / (4 * 5))
    assert kendall_w(np.zeros((3, 3))) is None


def test_concordance_takes_policies_that_are_everywhere_and_trials_of_one_kind():
    extra = Rollout('local', 'suite', 0.6, embodiment='yam')
    assert score([*PAPER_ROWS, extra]).kendall_w == pytest.approx(0.2375)
    simulated = [replace(row, kind='simulated') for row in PAPER_ROWS]
    found = score([*simulated, *PAPER_ROWS[:5]])
    assert found.kendall_w is None
    assert [(c.kind, c.kendall_w) for c in found.concordance] == [('simulated', 0.2375)]


def test_tasks_weigh_the_same_whatever_their_trials():
    mean = means([Rollout('p', 'easy', 1.0)] * 30 + [Rollout('p', 'hard', 0.2)] * 2)['real', 'p']
    assert (mean.progress, mean.success, mean.trials) == (0.6, 0.5, 32)
    assert mean.success_high > 0.85  # two failures say little of the hard task


def test_a_policy_that_lacks_a_task_has_no_mean_and_comes_last():
    rows = [Rollout('a', 'easy', 1.0), Rollout('b', 'easy', 0.5), Rollout('b', 'hard', 0.0)]
    found = [(m.policy, m.progress, m.success, m.missing) for m in means(rows).values()]
    assert found == [('b', 0.25, 0, ()), ('a', None, None, ('hard',))]


def test_a_safety_stop_scores_zero_and_counts_as_a_trial(read):
    found = read('policy,task,progress,success,safety_stop', 'p,t,1,1,yes', 'p,t,,,yes', 'p,t,1,,')
    (task,) = found.suites[0].tasks
    assert (task.trials, task.safety_stops) == (3, 2)
    assert (task.progress, task.success, task.reached(0.1)) == pytest.approx([1 / 3] * 3)


def test_kinds_never_mix():
    kinds = {'real': 0.0, 'simulated': 0.5, 'scripted': 0.75, 'practice': 1.0}
    found = means([Rollout('p', 't', progress, kind=kind) for kind, progress in kinds.items()])
    assert [mean.progress for mean in found.values()] == [0, 0.5, 0.75]


def test_versions_of_a_card_never_mix():
    old = [Rollout(policy, 'stack', 1.0, card_version='v1', superseded=True) for policy in 'ab']
    new = Rollout('a', 'stack', 0.5, card_version='v2')
    (suite,) = score([*old, new]).suites
    tasks = [(task.task, task.policy, task.progress) for task in suite.tasks]
    assert tasks == [('stack@v1', 'a', 1), ('stack@v1', 'b', 1), ('stack@v2', 'a', 0.5)]
    assert [(m.progress, m.missing) for m in suite.means] == [(0.5, ()), (None, ('stack@v2',))]
    assert compare(rollouts_of([old[1], new]), 'a', 'b').trials == 0
    with pytest.raises(ResultsError, match='stack@v1 and stack@v2 are versions of one card'):
        score([replace(old[0], superseded=False), new])


def test_reachability_and_the_conditions_that_were_missed(read):
    lines = ['p,t,0,,0,0,grasp', 'p,t,0.5,,0,1,', 'p,t,0.5,,1,0,', 'p,t,1,,1,1,', 'p,t,0,1,0,0,']
    (task,) = (
        read('policy,task,progress,safety_stop,met 1,met 2,condition 1', *lines).suites[0].tasks
    )
    assert [(point.progress, point.share) for point in task.reachability] == [(0.5, 0.6), (1, 0.2)]
    found = [(c.condition, c.trials, c.missed, c.first_missed) for c in task.conditions]
    assert found == [('grasp', 4, 2, 2), (None, 4, 2, 1)]


def test_blank_progress_is_not_averaged_away(read):
    found = read('policy,task,progress,success', 'p,t,,no', 'p,t,,yes', 'p,t,0.5,no')
    (task,) = found.suites[0].tasks
    assert (task.progress, task.reachability, task.success) == (None, (), pytest.approx(1 / 3))
    assert 'Progress is blank in line 2,' in found.notes[0]


@pytest.mark.parametrize(
    ('lines', 'message'),
    [
        (['progress,met_1,met_2', '0.5,1,0', '0.5,1,'], 'line 3: progress is not the share'),
        (['progress,embodiment', '1,yam', '1,'], 'line 3: the embodiment is blank'),
        (['progress,superseded', '1,no', '1,no', '1,yes'], 'line 4: superseded differs'),
    ],
)
def test_a_row_that_cannot_be_right_is_named(read, lines, message):
    with pytest.raises(ResultsError, match=message):
        read(f'policy,task,{lines[0]}', *(f'p,t,{line}' for line in lines[1:]))


def test_agreement_is_with_the_same_robots_real_pairs():
    def pairs(labels, **marks):
        return [Pair(a, b, 1.0, 0.2, **marks) for a, b in pairwise(labels)] * 9

    best_first = ['groot@7', 'molmoact2', 'PI05', 'stranger']
    open_track = Results.from_pairs(
        pairs(best_first, embodiment='SO101')
        + pairs(best_first[::-1], embodiment='so101', kind='simulated')
        + pairs(['pi05@1', 'groot', 'pi05@2'], embodiment='yam')
    )
    found = score(PAPER_ROWS, open_track)
    (same,) = found.open_track
    assert (same.embodiment, same.policies, same.preserved_pairs) == ('so101', 3, 2)
    assert same.spearman == pytest.approx(0.5)
    assert 'several revisions of pi05' in found.notes[0]


def test_text_stays_text_in_the_file_and_comes_back(tmp_path):
    row = Rollout('=1+1', '#none', 1.0, conditions=(('@lift, "twice"', True),))
    with (tmp_path / 'out.csv').open('w', newline='') as stream:
        write_rollouts([row], stream)
    assert '"\'=1+1","\'#none"' in (tmp_path / 'out.csv').read_text()
    (task,) = score_fine_tune(read_rollouts(tmp_path / 'out.csv')).suites[0].tasks
    assert (task.policy, task.task) == (row.policy, row.task)
    assert task.conditions[0].condition == '@lift, "twice"'
