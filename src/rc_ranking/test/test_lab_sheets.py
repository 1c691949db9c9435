from pathlib import Path

import pytest

from rc_ranking import ResultsError, SheetOptions, compare, read_results, read_rollouts, read_trials
from rc_ranking.rates import rates

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*texts, names=('new.csv', 'old.csv')):
    for name, text in zip(names, texts, strict=False):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    return names[: len(texts)]


def read(*texts, **options):
    return read_results(write(*texts), SheetOptions(**options))


def rollouts(results):
    return [(side.policy, side.success) for trial in results.scenes() for side in trial.sides]


@pytest.mark.parametrize(
    ('text', 'options'),
    [
        ('policy,success\na,Success\nb,failed', {}),
        ('policy,cube in bowl\na,success\nb,fail', {}),
        ('policy,Result (pass/fail)\na,pass\nb,fail', {}),
        ('policy,collided,operator result\na,no,success\nb,yes,timeout', {}),
        ('Model;In cup (Y/N)\na;Y\nb;N', {'columns': {'policy': 'model', 'success': 'in cup'}}),
        ('Policy,Checkpoint,success\nACT,a,1\nACT,b,0', {'columns': {'policy': 'Checkpoint'}}),
        ('policy,code\na,S\nb,G', {'columns': {'success': 'code'}, 'success_words': ['s']}),
        (
            'policy,why\na,NONE\nb,dropped',
            {'columns': {'success': 'why'}, 'success_words': ['none']},
        ),
        ('policy,fell\na,no\nb,yes', {'columns': {'success': 'fell'}, 'success_words': ['no']}),
        ('policy,success,scene\na,1,kitchen\nb,0,kitchen', {'columns': {'scene': ''}}),
    ],
)
def test_rollouts_without_a_task_or_a_scene_load_and_stay_apart(text, options):
    results = read(text, **options)
    assert rollouts(results) == [('a', True), ('b', False)]
    assert len(results) == 2
    assert read_rollouts('new.csv', SheetOptions(**options)).success.tolist() == [1, 0]


@pytest.mark.parametrize(
    'text',
    [
        'success\n1\n1\n0',
        'success\nsuccess\nsuccess\nfail',
        'trial,success\n1,success\n2,success\n3,fail',
        'Monday\n\nepisode,outcome\nfirst,success\nsecond,success\nthird,fail',
        'trial,success\n1,pass\ntrial,success\n2,pass\n3,fail',
    ],
)
def test_a_file_for_each_policy_keeps_every_row(text):
    results = read(text, 'result\nfail')
    assert rollouts(results) == [('new', True), ('new', True), ('new', False), ('old', False)]


def test_files_of_one_name_are_told_apart_by_their_folders():
    paths = write('success\n1', 'success\n0', names=('act/eval.csv', 'pi0/eval.csv'))
    assert rollouts(read_results(paths)) == [('act', True), ('pi0', False)]


def test_scenes_of_different_files_are_paired_only_when_asked():
    paths = write('scene,progress\n1,1\n2,0.5', 'progress,scene\n0.2,2\n0.7,1')
    apart = compare(read_trials(paths), 'new', 'old')
    assert any('--same-scenes' in note for note in apart.notes)
    assert read_results(paths).sizes.tolist() == [1, 1, 1, 1]
    paired = read_results(paths, SheetOptions(same_scenes=True))
    assert paired.progress.tolist() == [[1, 0.7], [0.5, 0.2]]


def test_a_column_for_each_policy_is_paired_by_row_only_when_asked():
    text = 'trial,new_success,Success old\n1,1,0\n2,,1\n3,0,0'
    columns = {'success': ['new_success', 'success old']}
    assert read(text, columns=columns).sizes.tolist() == [1] * 5
    paired = read(text, columns=columns, same_scenes=True)
    assert rollouts(paired) == [('new', 1), ('old', 0), ('new', 0), ('old', 0), ('old', 1)]
    assert paired.sizes.tolist() == [2, 2, 1]


def test_a_policys_columns_are_matched_by_its_name_in_any_order():
    columns = {'success': ['a_success', 'b_success'], 'progress': ['b_progress', 'a_progress']}
    found = rates(read('a_success,b_success,a_progress,b_progress\n0,0,0.2,0.8', columns=columns))
    assert (found['a'].progress, found['b'].progress) == (0.2, 0.8)


@pytest.mark.parametrize('word', ['Mean', 'average:', ' TOTAL', 'Success rate'])
@pytest.mark.parametrize('columns', [{'policy': ''}, {'progress': ['progress', 'other']}])
def test_a_row_that_sums_up_is_no_rollout(word, columns):
    results = read(f'episode,progress,other\n1,1,1\n2,0,0\n{word},0.5,0.5', columns=columns)
    assert set(results.progress[results.present]) == {0, 1}
    assert any('sum up the others are left out: line 4' in note for note in results.notes)


@pytest.mark.parametrize(
    ('heading', 'rows', 'kept'),
    [
        ('policy,episode,progress', 'a,1,1|a,Mean,0.5|b,1,0|b,Mean,0.5', [1, 0]),
        ('policy,progress', 'a,1|b,0|Average,0.5', [1, 0]),
        ('policy,task,progress', 'a,cup,1|a,Overall,0.5|b,cup,0|b,Overall,0.5', [1, 0]),
        ('day,episode,progress', 'Mon,1,1|Mon,2,0|Mon,Total,0.5', [1, 0]),
        ('episode,progress,remark', '1,1,|2,0,average|,0.5,mean', [1, 0]),
        ('policy,episode,grip,progress', 'a,1,average,1|a,2,good,0', [1, 0]),
        ('policy,progress', 'avg,1|b,0|avg,0.5', [1, 0, 0.5]),
        ('policy,scene,task,progress', 'avg,1,Sum,1|b,2,Sum,0', [1, 0]),
    ],
)
def test_a_summary_is_told_from_a_name_or_a_remark(heading, rows, kept):
    columns = {} if 'policy' in heading else {'policy': ''}
    results = read('\n'.join([heading, *rows.split('|')]), columns=columns)
    assert results.progress[results.present].tolist() == kept


def test_a_row_that_two_downloads_share_counts_once():
    header = 'id,policy_a,policy_b,preference\n'
    assert len(read(header + 'x,a1,b1,A\ny,a1,b1,B', header + 'y,a1,b1,B\nz,a1,b1,tie')) == 3


def test_a_named_heading_gives_its_scale():
    results = read('policy,Score (0-4)\na,1\na,2', columns={'progress': 'score'})
    assert rates(results)['a'].progress == 0.375


@pytest.mark.parametrize(
    ('text', 'columns'),
    [
        ('preference_a\nx,y,1\nx,y,0\nx,y,0.5', {}),
        ('label\nx,y,0\nx,y,1.0\nx,y,"0,5"', {'preference_b': 'label'}),
        ('preference\nx,y,1\nx,y,0\nx,y,0.5', {'preference_a': 'preference'}),
        ('preference,success_a,success_b\nx,y,1,1,0\nx,y,0,0,1\nx,y,.5,0,0\nx,y,1,1,0', {}),
        ('preference,success_a,success_b\nx,y,0,1,0\nx,y,1,0,1\nx,y,.5,0,0\nx,y,0,1,0', {}),
    ],
)
def test_numbers_are_preferences_where_their_meaning_is_known(text, columns):
    pairs = read(f'policy_a,policy_b,{text}', columns=columns).pairs()
    assert [pair.preference for pair in pairs][:3] == ['A', 'B', 'tie']


@pytest.mark.parametrize(
    ('texts', 'options', 'message'),
    [
        (['policy_a,policy_b,preference\nx,y,1\nx,y,0'], {}, '--column preference_b=preference'),
        (['policy_a,policy_b,preference_a,preference_b\nx,y,1,1'], {}, 'line 2: .*contradict'),
        (['policy_a,rival,preference\nx,y,A'], {}, "policy_b is missing.*'rival'"),
        (['Monday\nmodel;success\na;1'], {}, "policy is missing.*'model', 'success'.*policy=HEAD"),
        (['policy,grasp,place\na,success,fail'], {}, "success or progress is missing.*'grasp'"),
        (['policy,calibration,in cup\na,pass,0\nb,fail,1'], {}, 'success or progress is missing'),
        (['policy,result\na,success\na,fail\na,partial'], {}, 'line 4: .*--success-word'),
        (['policy,success\na,S'], {'success_words': ['ok']}, "success word 'ok'.*have 'S'"),
        (['success\nS', 'success\n1\n0'], {'success_words': ['S']}, "'1' would count as a fail"),
        (['policy,success\na,1'], {'columns': {'task': 'job'}}, "no heading 'job'"),
        (['model,success\na,1'], {'columns': {'model': 'policy'}}, "no column 'model' to name"),
        (['policy,a,b,success\nx,1,1,1'], {'columns': {'task': ['a', 'b']}}, 'several headings'),
        (['success\n1', 'trial,ok\n1,1'], {}, "old.csv: .*success or progress is missing.*'ok'"),
        (['success\n1', 'ep1,success\nep2,fail'], {}, 'old.csv: .*is missing'),
        (['success\n1', 'try,code\n1,ok\n2,ok\n3,fail'], {}, "old.csv: .*is missing.*'code'"),
        (['success\n1', 'success\n1\n7'], {}, "^old.csv line 3: success is '7'"),
        (['progress (0-5)\n1', 'progress\n1'], {}, 'different scales'),
        (['progress\n0.4\n0.5', 'progress\n40\n50\n60'], {}, 'new.csv line 2.*looks like 0-1'),
        (['success\n1', 'policy_a,policy_b,preference\nx,y,A'], {}, 'some for each rollout'),
    ],
)
def test_a_sheet_that_is_unclear_says_how_to_state_it(texts, options, message):
    with pytest.raises(ResultsError, match=message):
        read(*texts, **options)
