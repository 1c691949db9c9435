"""`colosseum report`, from a ledger and from results files, and the table of rollouts."""

import csv
import io
import re
import shutil
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from harness.chromium import chromium
from harness.lab_week import LabWeek
from harness.published import colosseum, visible
from harness.recorded import record_rollout
from rc_arena.ledger.store import writing
from rc_arena.recording_store import open_store
from rc_arena.results import read_rollout_table
from rc_arena.settings import settings_of
from rc_arena.summary.clips import clip_of
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_ranking import Question

MARKUP = '<script>document.title="taken"</script><img src=//elsewhere.test/x> {{ 7*7 }} & "so"'
NEW, OLD = 'new@2f8c41c0', 'shipped@77aa01'
CONDITIONS = 'Reached it', f'Lifted {MARKUP}', 'Carried it over', 'Put it down'
SURE, SECRETS = f'Wipe {MARKUP}', ('an excluded task', 'a task of the open shift', 'last week')


@pytest.fixture(scope='module')
def week(tmp_path_factory):
    """The new policy is better on two tasks, surely worse on one, and perhaps on another."""
    folder = tmp_path_factory.mktemp('week')
    ledger, scenes = folder / 'ledger.db', []
    with writing(ledger, create=True) as opened, opened.transaction():
        lab = LabWeek(opened, [NEW, OLD, 'older'])

        def run(task, new, old, **more):
            more |= {'conditions': CONDITIONS, 'steps': {NEW: 150}, 'clamped': {OLD: 300}}
            return lab.run(task, {OLD: old, NEW: new}, **more)

        lab.run(SECRETS[2], {'older': 1, OLD: 4})
        lab.ask(Question('better', (NEW, OLD), 0.1))
        run('Stack the cups', 0, 4, simulated=True)
        scenes += [run('Stack the cups', 4, 0, recorded=True, feedback=MARKUP)]
        scenes += [run('Open the drawer', 4, 0, recorded=True)]
        scenes += [run(SURE, 0, 4, recorded=True)]
        for number in range(60):
            run(('Stack the cups', 'Open the drawer')[number % 2], 4, 1)
        for _ in range(12):
            run(SURE, 1, 4)
        for _ in range(3):
            run('Fold the towel', 0, 4)
        excluded, _ = run(SECRETS[0], 0, 4)
        run(SECRETS[1], 0, 4, operator='operator-0123abcd')
    colosseum('arena', 'exclude', excluded, ledger, '--reason', 'the cup was glued down')
    store, sent = folder / 'arena-recordings', np.linspace([0] * 6, [0.5] * 6, 20)
    for rollout in scenes[0][1].values():
        whole = record_rollout(store, rollout, sent, asked=2 * sent)
    damaged = shutil.copytree(whole, store / scenes[1][1][NEW])
    for file in damaged.iterdir():
        file.write_bytes(file.read_bytes().replace(b'avc1', b'\xff\xfe\xfd\xfc')[:-300])
    report = folder / 'report.html'
    summary = colosseum('report', ledger, '-o', report, '--json')
    return SimpleNamespace(ledger=ledger, report=report, summary=summary, scenes=scenes)


def sheet(folder, text):
    (path := folder / 'results.csv').write_text(text)
    return path


def report_on(path, *options):
    output = path.with_name('other.html')
    summary = colosseum('report', path, '-o', output, '--json', *options)
    return summary, re.findall('<h2>(.*?)</h2>', output.read_text())


def test_the_verdict_is_the_questions_and_the_intervals_are_exact(week):
    summary, answer = week.summary, colosseum('question', 'answer', week.ledger, '--json')
    assert summary['verdict']['sentence'] == 'new is better than shipped, with 95% confidence.'
    (lead,) = summary['verdict']['leads']
    assert [lead | {'policy': NEW}] == answer['standings']
    assert (summary['kind'], summary['trials'], summary['baseline']) == ('real', 78, 'shipped')
    for policy, successes in zip(summary['policies'], (62, 16), strict=True):
        exact = successes / 78, *binomtest(successes, 78).proportion_ci()
        assert tuple(policy['success'].values()) == pytest.approx(exact, abs=1e-5)
    assert [p['progress']['value'] for p in summary['policies']] == pytest.approx(answer['means'])


def test_it_marks_the_regressions_and_says_why_each_policy_fails(week):
    summary = week.summary
    marks = {row['task']: [c['mark'] for c in row['cells']] for row in summary['tasks']['rows']}
    assert marks == {
        SURE: ['sure', None],
        'Fold the towel': ['possible', None],
        'Open the drawer': [None, None],
        'Stack the cups': [None, None],
    }
    assert [tuple(each.values()) for each in summary['conditions']['stumbles']] == [
        ('new', CONDITIONS[1], 12, 16),
        ('shipped', CONDITIONS[1], 60, 62),
    ]
    new, old = summary['policies']
    assert (new['times']['quartiles'][1], old['times']['quartiles'][1]) == (5, 10)
    assert (new['waiting']['share'], old['waiting']['share']) == pytest.approx((1 / 3, 1 / 5))
    assert (new['clamping']['often'], old['clamping']['share']) == (False, 1)
    assert [scene['trial'] for scene in summary['scenes']] == [trial for trial, _ in week.scenes]


def test_held_back_and_excluded_trials_are_in_no_report_and_no_table(week):
    page, table = week.report.read_text(), pd.DataFrame(read_rollout_table(week.ledger))
    assert not any(secret in page for secret in SECRETS)
    assert '1 trial is held back' in visible(page)
    assert '2 other real rollouts on so101; 2 simulated rollouts on so101' in visible(page)
    assert set(table.task) & set(SECRETS) == {'last week'}


def test_the_pages_show_the_same_summary_with_its_videos_and_plots(week, tmp_path):
    settings = settings_of(week.ledger)
    build_snapshot(settings, None, tmp_path / 'snapshot')
    get = create_app(tmp_path / 'snapshot', open_store(settings)).test_client().get
    document = get('/api/summary/so101.json').json
    shared = week.summary.keys() - {'report', 'left_out'}
    assert {key: document[key] for key in shared} == {key: week.summary[key] for key in shared}
    page = get('/summary/so101.html').text
    assert not any(secret in page for secret in (*SECRETS, '<script'))
    assert page.count('class="trace"') == week.report.read_text().count('class="trace"') > 0
    assert f'src="../videos/{week.scenes[0][0]}-a.mp4"' in page


def test_an_earlier_verdict_does_not_pass_for_a_question_that_is_held_back(week, tmp_path):
    with writing(ledger := shutil.copy(week.ledger, tmp_path / 'ledger.db')) as opened:
        lab = LabWeek(opened, [])
        lab.ask(Question('better', ('older', OLD), 0.1))
        lab.run('Stack the cups', {'older': 4, OLD: 0}, operator='operator-0123abcd')
    assert 'held back' in colosseum('report', ledger, '-o', tmp_path / 'new.html', fails=True)
    assert report_on(ledger, '--question', 1)[0]['verdict'] == week.summary['verdict']


def test_other_trials_can_be_chosen_and_get_the_verdict_of_compare(week):
    assert report_on(week.ledger, '--kind', 'simulated')[0]['trials'] == 1
    summary, _ = report_on(week.ledger, '--all-trials', '--no-videos')
    answer = colosseum('compare', week.ledger, 'new', 'older', 'shipped', '--json')
    assert [each['name'] for each in summary['policies']] == ['new', 'shipped', 'older']
    assert summary['verdict']['settled'] == bool(answer['verdict'])
    assert summary['verdict']['leads'][0]['low'] == answer['standings'][1]['low']
    assert '<video' not in week.report.with_name('other.html').read_text()


def test_pandas_takes_the_table_and_the_export_has_the_same_ids(week):
    table = pd.DataFrame(read_rollout_table(week.ledger)).set_index('rollout')
    trial, rollouts = week.scenes[0]
    row = table.loc[rollouts[OLD]]
    assert (row.trial, row.side, row.policy, row.success, row.seconds) == (trial, 'A', OLD, 0, 10)
    assert (row.clamps, row.waiting, row.feedback) == ({'speed': 300}, 2.5, MARKUP)
    assert dict(zip(row.conditions, row.conditions_met, strict=True))['Reached it'] is False
    assert row.recording == str(week.ledger.parent / 'arena-recordings' / rollouts[OLD])
    exported = csv.DictReader(io.StringIO(colosseum('arena', 'export', week.ledger)))
    (pair,) = (each for each in exported if each['id'] == trial)
    assert (pair['rollout_ids'].split(), pair['feedback']) == ([*rollouts.values()], MARKUP)


def test_in_a_browser_it_asks_for_nothing_runs_no_markup_and_plays_its_videos(week):
    with chromium() as browser:
        page, asked, complaints = browser.new_page(viewport={'width': 320, 'height': 740}), [], []
        page.on('request', lambda request: asked.append(request.url))
        page.on('console', lambda message: complaints.append(message.text))
        page.goto(week.report.as_uri())
        assert page.title() == week.summary['verdict']['sentence']
        assert page.locator('script, img').count() == 0
        assert page.evaluate('document.documentElement.scrollWidth') <= 320
        assert page.locator('blockquote bdi').inner_text() == MARKUP
        assert page.locator('tr:has(td.bad) th').inner_text() == SURE
        assert 'clamped on 100% of steps' in page.locator('.scores th', has_text=OLD).inner_text()
        good, spoilt, lost = page.locator('.scene').all()
        assert good.locator('.trace').count() == 12
        assert 'the video is damaged' in spoilt.inner_text()
        assert lost.inner_text().count('the video is missing') == 2
        page.set_viewport_size({'width': 1000, 'height': 740})
        left, right = good.locator('video').all()
        assert left.bounding_box()['y'] == right.bounding_box()['y']
        left.evaluate('video => video.play()')
        assert left.evaluate('video => video.videoWidth') == 128
    assert [url for url in asked if not url.startswith('data:')] == [week.report.as_uri()]
    assert complaints == []


@pytest.mark.parametrize(('frames', 'speed'), [(200, 2), (1500, 10)])
def test_a_long_video_is_shortened_to_fit_and_reaches_its_end(tmp_path, frames, speed):
    path, rng = tmp_path / 'rollout.mp4', np.random.default_rng(0)
    with av.open(str(path), 'w') as container:
        stream = container.add_stream('libx264', 10, {'g': '50', 'preset': 'ultrafast'})
        stream.width, stream.height = 64, 48
        for number in range(frames):
            noise = rng.integers(0, 50, (48, 64, 3), np.uint8) + 200 * number // frames
            picture = av.VideoFrame.from_ndarray(noise, format='rgb24')
            picture.pts, picture.time_base = number, Fraction(1, 10)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    clip = clip_of(path, 40_000, most_decoded=1000 * 64 * 48)
    assert len(clip.video) <= 40_000 < path.stat().st_size
    with av.open(io.BytesIO(clip.video)) as container:
        *_, last = container.decode(video=0)
    assert clip.speed == speed
    assert last.time * speed == pytest.approx(frames / 10, rel=0.05)
    assert last.to_ndarray(format='rgb24').mean() > 210


@pytest.mark.parametrize(
    ('text', 'sentence', 'headings'),
    [
        (
            'policy,success\n' + 'a,success\nb,fail\n' * 15,
            'a is better than b, with 95% confidence.',
            ['Each policy'],
        ),
        (
            'policy,success\n' + 'a,0\nb,0\n' * 5,
            'No verdict yet: no policy is ahead of the others.',
            ['Each policy'],
        ),
        (
            'policy,success,seconds\n' + 'a,1,4\na,0,9\n' * 5,
            'The mean success of a is 50% over 10 trials',
            ['Each policy', 'Time to success'],
        ),
        (
            'policy_a,policy_b,preference,task\n' + 'a,b,B,cups\nb,a,A,towel\n' * 2,
            'No verdict yet: the best guess is that b is better than a',
            ['Each policy', 'By task', 'Where they differ most'],
        ),
        (
            'policy_a,policy_b,success_a,success_b,task\na,b,1,0,cups\nc,d,0,0,cups\n',
            'No verdict yet: the best guess is that a is the best',
            ['Each policy', 'By task', 'Where they differ most'],
        ),
        (
            'policy,task,progress,met_1,met_2\na,cups,0.5,1,0\nb,towel,1,1,1\n',
            'There is no verdict, because these policies have not met.',
            ['Each policy', 'By task', 'Where each policy fails'],
        ),
    ],
)
def test_a_file_is_reported_as_far_as_it_goes(tmp_path, text, sentence, headings):
    summary, found = report_on(sheet(tmp_path, text))
    assert summary['verdict']['sentence'].startswith(sentence)
    assert [heading for heading in found if heading != 'Notes'] == headings


def test_a_files_robots_and_kinds_stay_apart_and_its_baseline_is_the_readers(tmp_path):
    rows = [
        f'{robot}{simulated}{scene},{task},{policy},{score},{robot},{simulated}\n'
        for robot, simulated, scenes in (('so101', 0, 30), ('yam', 0, 4), ('so101', 1, 50))
        for scene in range(scenes)
        for task in ['towel' if scene % 3 else 'cups']
        for policy, score in (('new', int(task == 'cups')), ('old', int(task != 'cups')))
    ]
    path = sheet(tmp_path, ''.join(['scene,task,policy,success,embodiment,simulated\n', *rows]))
    for options, marked in (((), ('cups', 'old')), (('--baseline', 'old'), ('towel', 'new'))):
        summary, _ = report_on(path, *options)
        assert (summary['embodiment'], summary['kind'], summary['trials']) == ('so101', 'real', 30)
        assert summary['verdict']['leads'][0]['trials'] == 30
        assert [(r['task'], r['policy']) for r in summary['tasks']['regressions']] == [marked]


@pytest.mark.parametrize('name', ['results.csv', 'index.html'])
def test_only_a_report_is_replaced(tmp_path, name):
    path = sheet(tmp_path, text := 'policy,success\na,1\n')
    (output := tmp_path / name).write_text(text)
    assert 'is no report' in colosseum('report', path, '-o', output, fails=True)
    assert output.read_text() == text


def test_it_names_no_folder_that_it_need_not(tmp_path):
    paths = [tmp_path / policy / 'eval.csv' for policy in ('new', 'old')]
    for success, path in enumerate(paths):
        path.parent.mkdir()
        path.write_text(f'scene,success\n1,{success}\n')
    colosseum('report', *paths, '--same-scenes', '-o', output := tmp_path / 'report.html')
    assert 'new/eval.csv line 2' in output.read_text()
    assert tmp_path.name not in output.read_text()


def test_the_regression_beside_a_verdict_is_that_of_the_policy_it_speaks_for(tmp_path):
    with writing(ledger := tmp_path / 'ledger.db', create=True) as opened, opened.transaction():
        lab = LabWeek(opened, [NEW, OLD])
        lab.ask(Question('no-worse', (NEW, OLD), 0.5))
        for task, new in [('Stack the cups', 4)] * 6 + [('Fold the towel', 1)] * 3:
            lab.run(task, {NEW: new, OLD: 4})
    summary, _ = report_on(ledger)
    assert 'new is no worse than shipped' in summary['verdict']['sentence']
    top = visible(ledger.with_name('other.html').read_text()).partition('Each policy')[0]
    assert 'Fold the towel' in top
