"""The public pages, their JSON, their download and their static export."""

import csv
import hashlib
import io
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

from harness import wait_for
from harness.lab import Program
from harness.published import PastArena, colosseum, completed, rows_of, visible
from rc_arena.ledger.store import snapshot, writing
from rc_arena.settings import ArenaSettings
from rc_arena.web.schedule import cutoff_at, due_edition

MARKUP = '<script>document.title="taken"</script><img src=//elsewhere.test/x> {{ 7*7 }} & "so"'
FORMULA = '=HYPERLINK("http://elsewhere.test","x")'
VIDEO = bytes(range(256)) * 40
BOARD = '/boards/droid/all/dcr-graded.html'


@pytest.fixture(scope='module')
def arena(tmp_path_factory):
    folder, special = tmp_path_factory.mktemp('arena'), {}

    def edit(rows):
        *_, (markup, said), (formula, wrote), (recent, _), (opened, closure) = completed(rows)
        markup['instruction'], said['feedback'] = MARKUP, FORMULA
        formula['instruction'], wrote['feedback'] = FORMULA, MARKUP
        recent['instruction'], opened['instruction'] = 'secret recent', 'secret open'
        rows['closures'].remove(closure)
        an_hour_ago = datetime.now(timezone.utc) - timedelta(hours=1)
        for row in (recent, *rows_of(rows, recent)):
            row['recorded_at'] = an_hour_ago.isoformat(timespec='milliseconds')
        for pair in (markup, recent, opened):
            attempt = [row for row in rows_of(rows, pair) if 'ending' in row][-1]
            file = {'name': 'rollout.mp4', 'bytes': len(VIDEO), 'rollout_id': attempt['id']}
            file |= {'sha256': hashlib.sha256(VIDEO).hexdigest()}
            rows['recordings'].append(file | {'recorded_at': attempt['recorded_at']})
            (folder / 'arena-recordings' / attempt['id']).mkdir(parents=True)
            (folder / 'arena-recordings' / attempt['id'] / 'rollout.mp4').write_bytes(VIDEO)
        special.update(markup=markup, formula=formula, recent=recent, opened=opened)

    arena = PastArena(folder, 80, edit)
    arena.ids = {name: pair['id'] for name, pair in special.items()}
    return arena


@pytest.fixture(scope='module')
def pages(arena):
    return arena.pages()


@pytest.fixture(scope='module')
def export(arena, tmp_path_factory):
    folder = tmp_path_factory.mktemp('export')
    assert 'are held back' in colosseum('arena', 'publish', folder, arena.folder)
    return folder


def test_an_open_pair_never_shows_and_a_finished_one_only_after_the_delay(arena, pages, export):
    hidden = [arena.ids['recent'], arena.ids['opened']]
    everything = b''.join(path.read_bytes() for path in export.rglob('*') if path.is_file())
    assert arena.ids['markup'].encode() in everything
    for secret in (*hidden, 'secret', 'operator-', arena.members.organiser):
        assert secret.encode() not in everything
    for key in hidden:
        assert pages.get(f'/evaluation/{key}.html').status_code == 404
        assert pages.get(f'/videos/{key}-b.mp4').status_code == 404
    later = arena.pages(delayed=False)
    assert [later.get(f'/evaluation/{key}.html').status_code for key in hidden] == [200, 404]


def test_an_exclusion_takes_words_and_videos_down_without_the_delay(arena, pages):
    key, edition = arena.ids['markup'], due_edition(arena.settings)
    colosseum('arena', 'exclude', key, arena.folder, '--reason', 'a face was missed')
    after = arena.pages()
    assert due_edition(arena.settings) != edition
    colosseum('arena', 'restore', key, arena.folder, '--reason', 'it was a poster')
    assert after.get(f'/videos/{key}-b.mp4').status_code == 404
    assert after.get(f'/api/evaluation/{key}.json').json['instruction'] is None
    assert after.get('/downloads/results.csv').text.count('<script>') == 1
    assert (
        after.get('/api/boards.json').json['boards'] == pages.get('/api/boards.json').json['boards']
    )


def test_results_appear_in_batches_so_that_no_single_pair_can_be_told_apart():
    noon = datetime(2026, 3, 10, 12, tzinfo=timezone.utc)
    cutoffs = {cutoff_at(noon + timedelta(hours=h), ArenaSettings()) for h in (-12, 0, 11.9)}
    assert cutoffs == {datetime(2026, 3, 9, tzinfo=timezone.utc)}


def test_a_shared_ledger_is_not_published_without_its_own_delay(arena, tmp_path):
    refusal = colosseum('arena', 'publish', tmp_path, arena.settings.ledger, fails=True)
    assert 'folder or config' in refusal
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize('method', ['dcr-graded', 'dcr', 'btd'])
def test_the_page_its_json_and_the_download_give_one_board(pages, tmp_path, method):
    (tmp_path / 'results.csv').write_bytes(pages.get('/downloads/results.csv').data)
    (board,) = colosseum('rank', tmp_path / 'results.csv', '--method', method, '--json')['boards']
    served = pages.get(f'/api/boards/droid/all/{method}.json').json
    figures = 'policy', 'rating', 'low', 'high', 'trials', 'best_rank', 'worst_rank'
    text = visible(pages.get(f'/boards/droid/all/{method}.html').text)
    assert len(board['ratings']) == 5
    for ours, theirs in zip(board['ratings'], served['ratings'], strict=True):
        assert [ours[key] for key in figures] == [theirs[key] for key in figures]
        assert f'{ours["rating"]:.0f} {ours["low"]:.0f}\N{EN DASH}{ours["high"]:.0f}' in text
    assert f'Fitted to {board["pairs"]} pairs with {method} on' in text


def test_markup_and_formulas_stay_text(arena, pages, export):
    for path in export.rglob('*.html'):
        assert not re.search('<script|<img src=//', path.read_text())
    page = pages.get(f'/evaluation/{arena.ids["markup"]}.html').text
    assert '&lt;script&gt;' in page
    assert '{{ 7*7 }}' in page
    assert '<script' not in pages.get(f'/evaluations/droid/all/1.html?words={MARKUP}').text
    rows = csv.DictReader(io.StringIO(pages.get('/downloads/results.csv').text))
    cells = {row['id']: (row['instruction'], row['feedback']) for row in rows}
    assert cells[arena.ids['markup']] == (MARKUP, f"'{FORMULA}")
    assert cells[arena.ids['formula']] == (f"'{FORMULA}", MARKUP)


def test_the_export_is_whole_and_refers_to_nothing_outside(export):
    pages = list(export.rglob('*.html'))
    assert len(pages) > 80
    for page in pages:
        for target in re.findall('(?:href|src)="([^"#]+)', page.read_text()):
            assert (page.parent / target).resolve().is_relative_to(export), (page, target)
            assert (page.parent / target).is_file(), (page, target)
    assert not re.search(r'url\(|@import', (export / 'static/style.css').read_text())


def test_an_export_overwrites_only_an_earlier_one(arena, tmp_path):
    (tmp_path / 'index.html').write_text('mine')
    assert 'has index.html' in colosseum('arena', 'publish', tmp_path, arena.folder, fails=True)
    assert (tmp_path / 'index.html').read_text() == 'mine'


def test_publishing_again_removes_its_own_files_and_keeps_the_users(arena, export, tmp_path):
    folder = shutil.copytree(export, tmp_path / 'pages')
    mine = [folder / name / 'mine.txt' for name in ('.', 'static', 'downloads', 'videos')]
    for file in mine:
        file.write_text('mine')
    assert list(folder.rglob('*.mp4'))
    colosseum('arena', 'publish', folder, arena.folder, '--no-videos')
    assert not list(folder.rglob('*.mp4'))
    assert [file.read_text() for file in mine] == ['mine'] * len(mine)


def test_evaluations_are_filtered_and_paged(pages):
    def every(selection, query=''):
        path = f'/api/evaluations/droid/{selection}/{{}}.json?{query}'
        count = pages.get(path.format(1)).json['pages']
        assert pages.get(path.format(count + 1)).status_code == 404
        return [e for n in range(count) for e in pages.get(path.format(n + 1)).json['evaluations']]

    everything, policy = every('all'), 'droid_vla_01'
    assert (
        len({e['id'] for e in everything})
        == pages.get('/api/boards.json').json['boards'][0]['pairs']
    )
    won = [
        each
        for each in everything
        if any((s['policy'], s['side']) == (policy, each['preference']) for s in each['sides'])
    ]
    assert every(f'of-{policy}', 'result=won') == won != []
    assert every('all', 'difficulty=3') == [e for e in everything if e['difficulty'] == 3] != []
    assert len(every('all', 'words=hyperlink')) == 2
    assert len(every('all', 'video=yes')) == 1
    meetings = pages.get(f'/api/policies/droid/{policy}.json').json['head_to_head']
    assert sum(row['won'] for row in meetings) == len(won)
    assert pages.get('/api/boards/droid/open-source/dcr.json').json['ratings'] == []


def test_a_video_is_served_whole_or_in_part(arena, pages):
    path = f'/videos/{arena.ids["markup"]}-b.mp4'
    assert pages.get(path).data == VIDEO
    part = pages.get(path, headers={'Range': 'bytes=300-309'})
    assert (part.status_code, part.data) == (206, VIDEO[300:310])


def test_no_route_changes_anything_and_no_token_opens_more(arena, pages):
    def contents():
        with snapshot(arena.settings.ledger) as opened:
            return list(opened.db.conn.iterdump())

    before, members = contents(), arena.members
    tokens = 'revoked', members.organiser, members.sites[0].token, members.policies[0].token
    values = {'slug': 'droid', 'shown': 'all', 'view': 'dcr', 'selection': 'all', 'number': 1}
    values |= {'track': 'boards', 'filename': 'style.css', 'key': arena.ids['opened']}
    values |= {'name': f'{arena.ids["opened"]}-b.mp4'}
    rules = list(pages.application.url_map.iter_rules())
    assert len(rules) > 15
    for rule in rules:
        _, path = rule.build({name: values[name] for name in rule.arguments})
        public = pages.get(path)
        assert public.status_code == (404 if rule.arguments & {'key', 'name'} else 200), path
        for headers in ({}, *({'Authorization': f'Bearer {token}'} for token in tokens)):
            assert pages.get(path, headers=headers).data == public.data
            for method in ('POST', 'PUT', 'PATCH', 'DELETE'):
                assert pages.open(path, method=method, headers=headers).status_code == 405
    assert pages.get('/', headers={'Host': 'elsewhere.test'}).status_code == 400
    assert contents() == before


def test_an_empty_board_and_a_thin_one_say_so(tmp_path):
    with writing(tmp_path / 'ledger.db', create=True):
        pass
    colosseum('arena', 'publish', tmp_path / 'empty', tmp_path / 'ledger.db')
    assert 'No results from real robots' in (tmp_path / 'empty/index.html').read_text()
    assert 'Thin evidence' in PastArena(tmp_path / 'thin', 6).pages().get(BOARD).text


@pytest.fixture(scope='module')
def address(arena):
    command = [sys.executable, '-m', 'rc_arena.web', arena.settings.model_dump_json()]
    server = Program(command, arena.folder / 'output').start()
    yield wait_for(lambda: re.search(r'http://\S+/', server.log.read_text()), 'the pages')[0]
    server.stop()


@pytest.fixture(scope='module')
def browser():
    if not (chromium := shutil.which('chromium') or shutil.which('chromium-browser')):
        pytest.skip('needs Chromium on the path')
    if subprocess.run([chromium, '--version'], capture_output=True).returncode:
        pytest.skip(f'{chromium} does not start')
    from playwright.sync_api import sync_playwright

    only_here = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[only_here])


@pytest.fixture
def phone(browser, address):
    page = browser.new_page(viewport={'width': 360, 'height': 740}, is_mobile=True)
    page.goto(address)
    page.get_by_role('heading', name='Real robots').wait_for(timeout=60_000)
    asked = []
    page.on('request', lambda request: asked.append(request.url))
    yield page
    page.close()
    assert asked
    assert all(url.startswith(address) for url in asked)


def test_in_a_browser_every_page_fits_a_phone_and_runs_no_markup(arena, address, phone):
    for path in (
        *('index.html', 'about.html', BOARD[1:], 'policies/droid/droid_vla_01.html'),
        *('integrity/droid.html', 'evaluations/droid/all/1.html'),
        f'evaluation/{arena.ids["markup"]}.html',
    ):
        assert phone.goto(address + path).ok
        assert phone.evaluate('document.documentElement.scrollWidth') <= 360, path
        assert phone.title().endswith('Colosseum')
    assert phone.get_by_role('heading', level=2).inner_text() == MARKUP


def test_in_a_browser_the_keyboard_alone_leads_from_the_boards_to_an_evaluation(arena, phone):
    def tab_to(selector):
        for _ in range(60):
            phone.keyboard.press('Tab')
            if phone.evaluate('each => document.activeElement.matches(each)', selector):
                assert (
                    phone.evaluate('getComputedStyle(document.activeElement).outlineStyle')
                    != 'none'
                )
                return
        pytest.fail(f'Tab never reaches {selector}')

    def enter():
        with phone.expect_navigation():
            phone.keyboard.press('Enter')

    for selector in ('[href*="boards/"]', '[href*="evaluations/"]'):
        tab_to(selector)
        enter()
    tab_to('[name=words]')
    phone.keyboard.type('hyperlink')
    enter()
    assert phone.get_by_role('article').count() == 2
    tab_to('[href*="evaluation/"]')
    enter()
    assert phone.url.endswith(f'{arena.ids["formula"]}.html')
