import io
import os
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest

from rc_ranking import (
    CardRollouts,
    Pair,
    Results,
    ResultsError,
    Scene,
    Side,
    audit_scores,
    rank,
    read_reference,
    read_results,
    read_rollouts,
    read_trials,
    write_csv,
)

pytestmark = pytest.mark.quick


@pytest.fixture
def scenes(saved):
    return lambda *lines: list(read_results(saved('\n'.join(lines))).scenes())


def test_rows_of_a_scene_need_not_be_together_and_share_what_is_written_once(scenes):
    assert scenes(
        'Scene,Policy,Progress,task,difficulty,date,seconds',
        '1,a,40%,stack,3,2026-09-17T10:05,12.5 s',
        '2,a,0,pour,,,',
        ',c,1,pour,,,',
        '1,b,1,,,2026-09-17T10:00,',
    ) == [
        Scene(
            (Side('a', 0.4, seconds=12.5), Side('b', 1)),
            difficulty=3,
            date=datetime(2026, 9, 17, 10, tzinfo=timezone.utc),
            task='stack',
        ),
        Scene((Side('a', 0),), task='pour'),
        Scene((Side('c', 1),), task='pour'),
    ]


@pytest.mark.parametrize('column', ['task', 'site', 'embodiment', 'instruction'])
def test_scenes_may_be_numbered_from_one_again(saved, column):
    rows = [f'1,{where},{policy},1' for where in 'xy' for policy in 'abc']
    results = read_results(saved('\n'.join([f'scene,{column},policy,success', *rows])))
    assert f'another {column} count as different scenes' in results.notes[0]
    found = results.scenes()
    assert [(getattr(scene, column), len(scene.sides)) for scene in found] == [('x', 3), ('y', 3)]


@pytest.mark.parametrize(
    ('cells', 'meant'),
    [
        ('yes,no,', ['yes', 'no', None]),
        (',yes,', ['no', 'yes', 'no']),
        ('tie,,tie', ['tie', None, 'tie']),
        ('tie,,', ['tie', 'tie', 'tie']),
        ('C,,', ['no', 'no', 'yes']),
        ('b,b,b', ['no', 'yes', 'no']),
        ('no,no,no', [None, None, None]),
    ],
)
def test_ways_to_write_a_preference(scenes, cells, meant):
    rows = [f'1,{policy},0,{cell}' for policy, cell in zip('abc', cells.split(','), strict=True)]
    (scene,) = scenes('scene,policy,success,preference', *rows)
    assert [side.preference for side in scene.sides] == meant


def test_a_scene_that_is_run_again_or_by_many_makes_several_trials_of_one_task(scenes):
    rows = [f'desk,{policy},{turn / 20}' for policy in 'ab' for turn in range(20)]
    found = scenes('scene,policy,progress', *rows)
    assert {(len(scene.sides), scene.task) for scene in found} == {(2, 'desk')}
    # Neither the order of the rows nor the scores decide which rollouts meet.
    meetings = {frozenset(scene.sides) for scene in found}
    assert meetings == {frozenset(s.sides) for s in scenes('scene,policy,progress', *rows[::-1])}
    assert sum(scene.sides[0].progress == scene.sides[1].progress for scene in found) < 5
    many = scenes('scene,policy,success', *(f'desk,{policy},1' for policy in 'abcdefghij'))
    assert [(len(scene.sides), scene.task) for scene in many] == [(5, 'desk')] * 2


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('scene,policy\n1,a', 'add a column progress or success'),
        ('scene,model,success\n1,a,1', 'no header with the columns .*or policy'),
        ('scene,policy,success\n1,a,1\n1,b,', 'line 3: there is no progress or success'),
        ('scene,policy,success\n1,a,1\n1,,0', 'line 3: the policy is missing'),
        ('scene,policy,success,progress\n1,a,1,1\n1,b,1,0.5', 'line 3: .*not full'),
        ('scene,policy,success,difficulty\n1,a,1,2\n1,b,1,3', 'line 2, line 3: .*difficulty'),
        ('scene,policy,success,task\n1,a,1,x\n1,b,1,y\n1,c,1,', 'line 4: task is blank'),
        ('scene,policy,success,preference\n1,a,1,yes\n1,b,1,yes', 'line 2: a preference is'),
        ('scene,policy,success,preference\n1,a,1,c\n1,b,1,\n2,c,1,', 'line 2: .*not in the scene'),
        ('scene,policy,success,preference\n1,a,1,yes\n1,a,1,no', 'give each round its own scene'),
        ('scene,policy,success,seconds\n1,a,1,-3', "line 2: seconds is '-3'"),
    ],
)
def test_a_file_that_cannot_be_right_names_its_line(saved, text, message):
    with pytest.raises(ResultsError, match=message):
        read_results(saved(text))


def test_a_fine_tune_file_is_a_rollout_file(saved):
    path = saved('policy,task,progress,safety_stop\na,t,0.5,\nb,t,0.8,yes\n')
    assert read_results(path).progress[:, 0].tolist() == [0.5, 0]
    assert isinstance(read_trials(path), CardRollouts)
    assert isinstance(read_reference(path), Results)
    assert read_trials(saved('policy,success\na,1\nb,0\n')).success.tolist() == [1, 0]
    with_scenes = saved('policy,task,scene,success\na,t,1,1\nb,t,1,0\n')
    assert read_trials(with_scenes).only_pairs
    assert len(read_rollouts(with_scenes).success) == 2


def test_a_title_with_the_word_policy_is_no_header(saved):
    assert len(read_results(saved('Policy,,\npolicy_a,policy_b,preference\na,b,A\n'))) == 1


def test_an_export_reads_back_whole(saved):
    sides = Side('=a', 0.5, False, 'yes', True, False, 3.5), Side('b', 0.5, False, 'no', False)
    scene = Scene(
        sides, 4, datetime.now(timezone.utc), 'lab', 'droid', None, 'stack', 'c', 'p', 'o'
    )
    trials = [
        replace(scene, sides=(*sides, Side('no', 0, False)), condition_count=2),
        replace(scene, sides=(Side('b', 1, True),), task='t', kind='simulated'),
        Pair('b', 'no', preference='tie'),
    ]
    results, stream = Results.from_scenes(trials), io.StringIO(newline='')
    write_csv(results, stream)
    again = read_results(saved(stream.getvalue()))
    assert list(again.scenes()) == list(results.scenes())
    assert rank(again) == rank(results)


def test_roboarenas_real_scenes():
    path = Path(os.environ.get('ROBOARENA_SCENES', ''))
    if not path.is_file():
        pytest.skip("ROBOARENA_SCENES does not name RoboArena's scenes.csv")
    results = read_results(path)
    (board,) = rank(results)
    assert {rating.trials for rating in board.ratings} == {len(results)} == {300}
    assert [r.policy for r in board.ratings[-2:]] == ['pi0_droid', 'paligemma_binning_droid']
    assert np.corrcoef(board.estimate.mean, rank(results, 'progress')[0].estimate.mean)[0, 1] > 0.99
    assert audit_scores(replace(results, organisation=results.site)) == []
