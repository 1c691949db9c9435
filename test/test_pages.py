"""The public pages, their JSON, their download and their static export."""

import csv
import io
import json
import re
import shutil
import sys
from datetime import datetime, timedelta, timezone

import pytest
from PIL import Image

from harness import eventful_arena, wait_for
from harness.chromium import chromium
from harness.eventful_arena import LONG_TASK, POLICY, EventfulArena
from harness.lab import Program
from harness.published import PastArena, add_video, colosseum, completed, rows_of, visible
from rc_arena.ledger.store import snapshot, writing
from rc_arena.settings import ArenaSettings
from rc_arena.web import export as exporting
from rc_arena.web import summaries
from rc_arena.web.schedule import cutoff_at, due_edition

MARKUP = '<script>document.title="taken"</script><img src=//elsewhere.test/x> {{ 7*7 }} & "so"'
FORMULA = '=HYPERLINK("http://elsewhere.test","x")'
VIDEO = bytes(range(256)) * 40
BOARD = '/boards/droid/all/dcr-graded.html'
OVERLAPPING_LABELS = """() => {
    const boxes = [...document.querySelectorAll('svg text')].map(t => t.getBoundingClientRect());
    const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return boxes.filter(a => boxes.some(b => a !== b && meet(a, b)));
}"""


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
            add_video(rows, folder, pair, 'B', VIDEO)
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
    told = colosseum('arena', 'exclude', key, arena.folder, '--reason', 'a face was missed')
    assert 'reason will be published' in told
    assert "numbers change, only when the pages' delay has passed" in told
    after = arena.pages()
    assert due_edition(arena.settings) != edition
    colosseum('arena', 'restore', key, arena.folder, '--reason', 'it was a poster')
    for path in (f'/videos/{key}-b.mp4', f'/posters/{key}-b.jpg'):
        assert [each.get(path).status_code for each in (pages, after)] == [200, 404]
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
        for target in re.findall('(?:href|src|poster)="([^"#]+)', page.read_text()):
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
    assert not [*folder.rglob('*.mp4'), *folder.rglob('*.jpg')]
    assert not any(b'.mp4' in file.read_bytes() for file in folder.rglob('*.json'))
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
    values |= {'result': 'won', 'other': 'droid_vla_01'}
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
def eventful(tmp_path_factory):
    arena = EventfulArena(tmp_path_factory.mktemp('eventful'))
    arena.get, arena.export = arena.pages().get, arena.folder / 'export'
    arena.told = colosseum('arena', 'publish', arena.export, arena.folder)
    return arena


def test_groups_that_never_met_are_ranked_apart(eventful):
    front = eventful.get('/').text
    for html in (front, eventful.get(BOARD).text):
        _, *groups = re.split(r'Group \d', html.partition('What the fit says')[0])
        members = [set(re.findall(r'policies/droid/(\w+)', group)) for group in groups]
        others = eventful_arena.OTHER_GROUP
        assert sorted(members, key=sorted) == [set(others), set(others.values())]
    for best in (POLICY, 'late'):
        text = visible(eventful.get(f'/policies/droid/{best}.html').text)
        assert 'Place 1 of 3 in its group' in text
        assert 'The method is Progress ( dcr-graded )' in text


def test_each_count_on_a_policys_page_opens_that_many_evaluations(eventful):
    page = eventful.export / f'policies/droid/{POLICY}.html'
    policy = eventful.get(f'/api/policies/droid/{POLICY}.json').json
    counts = [row[key] for row in policy['head_to_head'] for key in ('won', 'tied', 'lost')]
    lists = re.findall(r'href="([^"]*evaluations/droid/[^"]*of-[^"]*)"', page.read_text())
    opened = [re.search(r'<h2>(\d+) eval', (page.parent / to).read_text())[1] for to in lists]
    assert list(map(int, opened)) == [policy['trials'], *filter(None, counts)]

    live = eventful.get(f'/policies/droid/{POLICY}.html').text.replace('&amp;', '&')
    queries = re.findall(r'href="../..(/evaluations/[^"]*)html(\?[^"]*)"', live)
    found = [eventful.get(f'/api{path}json{query}').json['count'] for path, query in queries]
    assert found == [row['trials'] for row in policy['difficulties']]
    whole = eventful.get(f'/evaluations/droid/of-{POLICY}/1.html').text
    assert f'{policy["trials"] + 1} evaluations, newest first Of these, 1 is' in visible(whole)
    assert whole.index('Older') < whole.index('<article') < whole.rindex('Older')


def test_a_superseded_card_touches_only_its_own_section_of_its_own_board(eventful):
    own, other = (
        visible(eventful.get(f'/boards/{robot}-fine-tune/all/scores.html').text)
        for robot in ('droid', 'so101')
    )
    assert 'Thin evidence' not in own
    assert f'from {eventful_arena.CARD_TRIALS} trials' in own
    assert f'droid, fine-tune track {eventful_arena.CARD_TRIALS} trials at' in visible(
        eventful.get('/').text
    )
    assert ('Superseded' in own, 'Superseded' in other) == (True, False)
    current, old = eventful_arena.CARD.instruction, eventful_arena.OLD_CARD.instruction
    assert own.index(current) < own.index(' superseded ') < own.index(old)


def test_a_policy_that_is_often_clamped_is_pointed_out_wherever_it_is_rated(eventful):
    for path in ('/', BOARD, '/policies/droid/early.html', '/summary/droid.html'):
        flagged = re.findall(r'(\w+) clamped on (\S+) of steps', visible(eventful.get(path).text))
        assert flagged == [('early', '100%')], path


def test_each_board_has_a_summary_of_its_own_trials(eventful):
    boards = eventful.get('/api/index.json').json['boards']
    assert len(boards) == 3
    for board in boards:
        summary = json.loads((eventful.export / f'api/summary/{board["slug"]}.json').read_text())
        assert {each['policy'] for each in summary['policies']} == set(board['policies'])
        assert summary['trials'] == board['counted']
    assert boards[2]['verdict'] in eventful.get('/boards/so101-fine-tune/all/scores.html').text
    assert 'best guess' not in eventful.get(BOARD).text  # it would be across the two groups


def test_a_summary_that_fails_leaves_its_board_ranked(tmp_path, monkeypatch):
    monkeypatch.setattr(summaries, 'LedgerSubjects', lambda *_: 1 / 0)
    pages = PastArena(tmp_path, 4, policies=3).pages()
    assert 'This board has no summary' in pages.get('/summary/droid.html').text
    assert 'Fitted to' in pages.get(BOARD).text


def test_equal_reachability_curves_all_show(eventful):
    html = eventful.get('/boards/so101-fine-tune/all/scores.html').text
    (under, points), (over, same), *_ = re.findall('stroke-width="(.*?)" points="(.*?)"', html)
    assert points == same
    assert float(under) >= float(over) + 4


def test_a_corrected_score_shows_the_first_and_no_loser_as_preferred(eventful):
    text = visible(eventful.get(f'/evaluation/{eventful.ids["reversed"]}.html').text)
    assert re.search(r'Side B was first scored as 80% progress, and corrected on \d+ \w+ 2', text)
    assert 'Before that, the operator chose side B' in text
    assert 'preferred' not in text


def test_a_search_finds_a_pasted_instruction_and_a_cited_id(eventful):
    key, path = eventful.ids['filmed'], '/api/evaluations/droid/all/1.json'
    for words in (LONG_TASK, f'“{LONG_TASK.capitalize()}.”', key, f'{key[:8]},', key[:10].upper()):
        found = eventful.get(path, query_string={'words': words}).json['evaluations']
        assert [each['id'] for each in found] == [key], words
    many = ' '.join(chr(0x4E00 + number) for number in range(250))
    assert eventful.get(path, query_string={'words': many}).json['count'] == 0
    assert '500 characters' in eventful.get(path, query_string={'words': many * 2}).json['error']


def test_an_export_goes_without_a_lost_video_and_has_posters_for_the_others(eventful):
    filmed, spoilt = eventful.ids['filmed'], eventful.ids['spoilt']
    assert f'go without videos/{spoilt}-b.mp4' in eventful.told
    document = json.loads((eventful.export / f'api/evaluation/{spoilt}.json').read_text())
    assert [side['video'] for side in document['sides']] == [f'videos/{spoilt}-a.mp4', None]
    page = (eventful.export / f'evaluation/{filmed}.html').read_text()
    assert f'poster="../posters/{filmed}-a.jpg"' in page
    with Image.open(eventful.export / f'posters/{filmed}-a.jpg') as poster:
        assert poster.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=8)


def test_a_trial_that_is_excluded_during_an_export_is_not_in_it(tmp_path, monkeypatch):
    def edit(rows):
        pair, _ = completed(rows)[0]
        pair['instruction'] = 'a secret'
        add_video(rows, tmp_path, pair, 'A', VIDEO)
        due.append(pair['id'])

    def build_and_exclude(*arguments, build=exporting.build_snapshot):
        build(*arguments)
        if due:
            colosseum('arena', 'exclude', due.pop(), tmp_path, '--reason', 'a face was missed')

    due, folder = [], tmp_path / 'export'
    PastArena(tmp_path, 4, edit, policies=3)
    monkeypatch.setattr(exporting, 'build_snapshot', build_and_exclude)
    colosseum('arena', 'publish', folder, tmp_path)
    everything = b''.join(path.read_bytes() for path in folder.rglob('*') if path.is_file())
    assert b'A withdrawn evaluation' in everything
    assert b'a secret' not in everything
    assert VIDEO not in everything


@pytest.fixture(scope='module')
def address(arena):
    command = [sys.executable, '-m', 'rc_arena.web', arena.settings.model_dump_json()]
    server = Program(command, arena.folder / 'output').start()
    yield wait_for(lambda: re.search(r'http://\S+/', server.log.read_text()), 'the pages')[0]
    server.stop()


@pytest.fixture(scope='module')
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def phone(browser, address):
    page = browser.new_page(viewport={'width': 320, 'height': 740}, is_mobile=True)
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
        *('summary/droid.html', 'integrity/droid.html', 'evaluations/droid/all/1.html'),
        f'evaluation/{arena.ids["markup"]}.html',
    ):
        assert phone.goto(address + path).ok
        assert phone.evaluate('document.documentElement.scrollWidth') <= 320, path
        assert phone.evaluate(OVERLAPPING_LABELS) == [], path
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


def test_in_a_browser_back_leaves_no_filter_in_the_form_that_the_list_lacks(address, phone):
    phone.goto(f'{address}evaluations/droid/all/1.html')
    words, difficulty = phone.locator('[name=words]'), phone.locator('[name=difficulty]')
    # A browser that keeps the whole page for Back shows it as it is just before Filter is pressed.
    unapplied = phone.get_by_text('until you press Filter')
    for change in (lambda: words.fill('cup'), lambda: difficulty.select_option('3')):
        assert unapplied.is_hidden()
        change()
        assert unapplied.is_visible()
        with phone.expect_navigation():
            phone.get_by_role('button').click()
    assert phone.get_by_text('Only those at difficulty 3, with the words “cup”').is_visible()
    phone.go_back()
    assert (words.input_value(), difficulty.input_value()) == ('cup', '')
    phone.go_back()
    assert words.input_value() == ''
