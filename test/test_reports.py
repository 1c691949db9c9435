"""Policy reports, with the providers' own SDKs against a provider of ours on loopback."""

import base64
import hashlib
import io
import json
from random import Random

import av
import numpy as np
import pytest
from PIL import Image

from harness.provider import Fail, Provider, Say, call
from harness.published import PastArena, colosseum, completed, policies_by_pair, rows_of, visible
from rc_arena.reports.checking import Checker, Draft
from rc_arena.reports.evidence import meetings_by_policy
from rc_arena.reports.findings import findings

POLICY, RIVAL = 'droid_vla_00', 'droid_vla_01'
LABEL = call('label', category='Tool Use', lighting='dim', clutter='tidy')


def red_video():
    content = io.BytesIO()
    with av.open(content, 'w', 'mp4') as container:
        stream = container.add_stream('libx264', 10, width=64, height=48)
        frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), (255, 0, 0), np.uint8))
        container.mux([*stream.encode(frame), *stream.encode()])
    return content.getvalue()


@pytest.fixture
def arena(tmp_path):
    """POLICY beats RIVAL in four pairs of five, and loses to the third policy as often."""
    ids = {(rival, won): [] for rival in (True, False) for won in (True, False)}

    def edit(rows):
        *_, (filmed, _), (opened, closure) = completed(rows)
        opened['instruction'] = 'a secret'
        rows['closures'].remove(closure)
        policies = policies_by_pair(rows)
        for number, (pair, closure) in enumerate(completed(rows)):
            if POLICY in (sides := policies[pair['id']]):
                won = (RIVAL in sides) == bool(number % 5)
                closure['preference'] = 'AB'[sides.index(POLICY) == won]
                ids[RIVAL in sides, won].append(pair['id'])
        attempt = [r for r in rows_of(rows, filmed) if 'ending' in r and r['side'] == 'A'][-1]
        video = tmp_path / 'arena-recordings' / attempt['id'] / 'rollout.mp4'
        video.parent.mkdir(parents=True)
        video.write_bytes(content := red_video())
        file = {'name': video.name, 'bytes': len(content), 'rollout_id': attempt['id']}
        rows['recordings'].append(file | {'sha256': hashlib.sha256(content).hexdigest()})

    arena = PastArena(tmp_path, 70, edit, policies=3)
    arena.wins, arena.defeats, arena.upsets = ids[True, True], ids[True, False], ids[False, True]
    return arena


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()


def report(arena, provider, *more, kind='compatible', model='writer-1', fails=False):
    flags = '--model', f'{kind}:{model}', '--model-url', provider.url(kind)
    return colosseum('arena', 'report', arena.folder, *flags, *more, fails=fails)


def claim(text, ids, direction='strength', **scope):
    return {'direction': direction, 'text': text, 'evaluations': [i[:10] for i in ids[:2]], **scope}


def test_without_a_model_the_numbers_make_a_report_and_nothing_is_sent(
    arena, provider, monkeypatch
):
    for name in ('ANTHROPIC', 'OPENAI'):
        monkeypatch.setenv(f'{name}_API_KEY', 'a-key')
        monkeypatch.setenv(f'{name}_BASE_URL', provider.url(name.lower()))
    reports = colosseum('arena', 'report', arena.folder, '--json')['reports']
    pages = arena.pages(delayed=False)
    assert len(reports) == 3
    for each in reports:
        assert {claim['direction'] for claim in each['claims']} == {'strength', 'weakness'}
        page = pages.get(f'/policies/droid/{each["policy"]}.html').text
        assert 'model-written' not in page
        for found in each['claims']:
            assert found['text'] in page
            assert all(f'evaluation/{cited}.html' in page for cited in found['evaluations'])
    assert provider.requests == []


@pytest.mark.parametrize('kind', ['anthropic', 'openai', 'compatible'])
def test_only_claims_that_the_ledger_bears_out_are_shown_and_marked(arena, provider, kind):
    offered = [
        claim('Grasps <b>firmly</b> where it hesitates.', arena.wins, opponent=RIVAL),
        claim('Recovers from slips.', [arena.wins[0], 'f' * 32]),
        claim('Follows language.', arena.defeats),
        claim('Is quicker.', arena.upsets, opponent='droid_vla_02'),
        {'text': 'x' * 5000},
    ]
    provider.otherwise = call('report', claims=offered)
    told = report(arena, provider, '--policy', POLICY, '--limit', 0, kind=kind)
    for why in ("not one of this policy's", 'the other way', 'rates contradict', 'the form'):
        assert told.count(why) == 1
    assert 'a secret' not in json.dumps(provider.requests)

    page = arena.pages(delayed=False).get(f'/policies/droid/{POLICY}.html').text
    won, lost = len(arena.wins), len(arena.defeats)
    shown = f'hesitates. model-written It won {won}, tied 0 and lost {lost} against {RIVAL}.'
    assert shown in visible(page)
    assert '&lt;b&gt;firmly' in page
    assert 'removed 4 claims' in page
    assert not any(each['text'] in page for each in offered[1:])


def test_a_claim_goes_when_what_it_cites_is_excluded(arena, provider):
    provider.otherwise = call('report', claims=[claim('Grasps firmly.', arena.wins)])
    assert 'Grasps firmly.' in report(arena, provider, '--policy', POLICY, '--limit', 0)
    colosseum('arena', 'exclude', arena.wins[0], arena.folder, '--reason', 'a hand in the scene')
    assert 'Grasps firmly.' not in colosseum('arena', 'report', arena.folder)


def test_tasks_are_sorted_once_from_their_words_and_first_frame(arena, provider):
    provider.script += [LABEL, LABEL, Say(text='I will not.'), Fail(400)]
    assert 'HTTP 400' in report(arena, provider, fails=True)
    text, picture = provider.requests[0]['messages'][-1]['content']
    jpeg = base64.b64decode(picture['image_url']['url'].partition(',')[2])
    assert Image.open(io.BytesIO(jpeg)).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=8)

    pages = arena.pages(delayed=False)
    filmed, plain, refused, unasked = pages.get('/api/evaluations/droid/all/1.json').json[
        'evaluations'
    ][:4]
    assert json.loads(text['text']) == {'instruction': filmed['instruction']}
    assert [(e['category'], e['lighting']) for e in (filmed, plain, refused)] == [
        ('Tool Use', 'dim'),
        ('Tool Use', None),
        (None, None),
    ]
    assert 'Tool Use, dim light, tidy scene (model-labelled)' in visible(
        pages.get(f'/evaluation/{filmed["id"]}.html').text
    )
    assert pages.get('/downloads/results.csv').text.count('"writer-1"') == 2
    assert colosseum('arena', 'export', arena.folder).count('"writer-1"') == 2
    analysis = colosseum('analyze', arena.folder / 'ledger.db', '--repeats', 1)
    assert 'Tool Use' in analysis.partition('By task category (model-labelled)')[2]

    provider.requests.clear()
    provider.script += [LABEL]
    provider.otherwise = call('report', claims=[])
    report(arena, provider, '--limit', 1)
    assert unasked['instruction'] in json.dumps(provider.requests[0])
    assert len(provider.requests) == 1 + 3
    report(arena, provider, '--limit', 0)
    assert len(provider.requests) == 1 + 3


def test_a_model_that_calls_no_tool_is_stopped_and_spoils_no_label(arena, provider):
    provider.otherwise = Say(text='A cup.')
    assert 'must both support tool calls' in report(arena, provider, fails=True)
    assert len(provider.requests) == 5
    unsorted = provider.requests[0]['messages']

    provider.requests.clear()
    provider.script += [LABEL, Say(text='It is good.')]
    provider.otherwise = call('report', claims=[])
    told = report(arena, provider, '--limit', 1, model='writer-2', fails=True)
    assert provider.requests[0]['messages'] == unsorted
    assert colosseum('arena', 'export', arena.folder).count('"writer-2"') == 1
    assert 'did not answer with a report' in told
    assert len(provider.requests) == 1 + 3


@pytest.mark.parametrize(
    ('text', 'scope', 'objection'),
    [
        ('Grasps firmly.', {}, None),
        ('Uses tools well.', {'category': 'Tool Use'}, None),
        ('Outperforms the rest.', {}, 'the win rates contradict it'),
        ('Is the top policy.', {}, 'the win rates contradict it'),
        ('Almost always finishes.', {}, 'the win rates contradict it'),
        ('Is smoother than other.', {}, 'it names a policy'),
        ('Is good at Find / Search.', {}, 'it names a policy or a category'),
        ('Succeeds 90% of the time.', {}, 'figures of its own'),
        ('Finds things.', {'category': 'Find / Search'}, 'another category'),
        ('Grasps\x1b[2J.', {}, 'cannot be shown'),
    ],
)
def test_a_claim_is_held_to_what_it_says(text, scope, objection):
    sides = {
        'A': [{'policy': 'own', 'place': 1}, {'policy': 'other', 'place': 2}],
        'B': [{'policy': 'own', 'place': 2}, {'policy': 'other', 'place': 1}],
    }
    outcomes = [('Tool Use', p) for p in 'AAAAB'] + [('Find / Search', p) for p in 'BBBBB']
    evaluations = [
        {'id': str(number), 'sides': sides[preference], 'category': category}
        for number, (category, preference) in enumerate(outcomes)
    ]
    checker = Checker('own', meetings_by_policy(evaluations)['own'], ['own', 'other'])
    found = checker.objection(Draft(**claim(text, ['0', '1'], **scope)))
    assert found is None if objection is None else objection in found


def test_equal_policies_on_scenes_get_few_claims_and_a_better_one_gets_its_own():
    def claims(random, chance):
        evaluations = []
        for number in range(40):
            names = random.sample(['own', *'abcde'], 6)
            done = [random.random() < (chance if name == 'own' else 0.5) for name in names]
            sides = [
                {'policy': name, 'success': ok, 'progress': ok, 'ending': 'finished'}
                | {'place': 1 if ok else 1 + sum(done)}
                for name, ok in zip(names, done, strict=True)
            ]
            labels = dict.fromkeys(('category', 'lighting', 'clutter'))
            evaluations.append({'id': str(number), 'sides': sides, 'difficulty': 5} | labels)
        found = findings(meetings_by_policy(evaluations)['own'], beats={})
        return [claim.direction for claim in found if claim.text.startswith('Finished')]

    random = Random(0)
    assert sum(bool(claims(random, 0.5)) for _ in range(200)) <= 10
    assert claims(random, 0.95) == ['strength']
