"""A single lab's questions, shifts and scenes, judged by what its commands and pages show."""

import json
import re
from collections import Counter
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import grpc
import pytest
from click.testing import CliRunner

from harness.played_arena import until
from harness.published import colosseum, visible
from harness.single_lab import TASK, SingleLab
from rc_arena import clock
from rc_arena.ledger import shifts
from rc_arena.ledger.orders import count_earned
from rc_arena.ledger.questions import Terms
from rc_arena.ledger.store import snapshot
from rc_arena.published.names import policy_slug
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_cli.main import main
from rc_core.records import Outcome, PreferenceChange, Slip, Strike, Task

SCORES = {'gamma': 1.0, 'kappa': 0.5, 'sigma': 0.25, 'omega': 0.0}
NAMES = re.compile('|'.join(SCORES))


@pytest.fixture
def lab(tmp_path):
    with closing(SingleLab(tmp_path, SCORES)) as single:
        yield single.start()


def pages_of(lab, name):
    folder = lab.ledger.with_name(name)
    build_snapshot(ArenaSettings(ledger=lab.ledger), None, folder)
    return create_app(folder, None, local_only=True).test_client()


def board(lab):
    """Return the board that the leaderboard's topic has last been given."""
    return lab.fits[-1].boards[0] if lab.fits and lab.fits[-1].boards else None


def test_nothing_names_a_shifts_policies_until_it_ends(lab, tmp_path):
    for side in lab.claim():
        lab.finish(side, lab.roll_out(side))
        lab.score(side, SCORES[lab.drawn()[side]])
    lab.submit()
    lab.run(SCORES)
    assert lab.demand().held == 2

    readers = ['rank', 'analyze', 'finetune']
    for name in ('list', 'board', 'status', 'export', 'audit', 'report', 'tokens'):
        readers.append(f'arena {name}')
    for words in [*readers, f'arena publish {tmp_path / "public"}']:
        result = CliRunner().invoke(main, [*words.split(), str(lab.ledger)], catch_exceptions=False)
        assert not NAMES.search(result.output), words
        assert '2 at bench' in result.stderr, words
    said = colosseum('compare', lab.ledger, 'gamma', 'kappa', fails=True)
    assert f'colosseum arena end-shift {lab.ledger}' in said
    pages = ''.join(file.read_text() for file in (tmp_path / 'public').rglob('*.*'))
    assert '2 trials are held back' in pages
    assert not NAMES.search(pages)
    until(lambda: board(lab) and board(lab).notes[-1].endswith(': 2.'))
    assert not board(lab).ratings
    assert len(board(lab).matchmaking.policies) == 4  # the draws still learn
    assert len(lab.holds) == 4

    first, _ = colosseum('arena', 'list', lab.ledger, '--json')['scenes']
    assert 'its shift' in colosseum('arena', 'transcript', first['id'], lab.ledger, fails=True)
    assert not NAMES.search(colosseum('arena', 'exclude', first['id'], lab.ledger, '--reason', 'x'))
    assert lab.demand().held == 2

    lab.end_shift()
    assert lab.demand().held == 0
    until(lambda: not lab.holds)
    until(lambda: [rating.policy for rating in board(lab).ratings][:1] == ['gamma@r1'])
    assert 'held back' not in colosseum('rank', lab.ledger)

    lab.run(SCORES)
    assert colosseum('rank', lab.ledger, '--json')['boards'][0]['pairs'] == 1
    assert '1 at bench' in colosseum('arena', 'unblind', lab.ledger)
    until(lambda: lab.demand().held == 0 and board(lab).pairs == 2)
    audit = ' '.join(colosseum('arena', 'audit', lab.ledger).split())
    assert re.search(r'was ended on .*, at the site \(trials named: 2\), but went on 0 min', audit)
    assert re.search(r'was unblinded on .*, by a command \(trials named: 1\)', audit)

    lab.run(SCORES, scripted=True)
    assert lab.demand().held == 0


def test_a_forgotten_shift_ends_by_itself_and_stays_ended(lab, monkeypatch):
    then = clock.now() - timedelta(minutes=29, seconds=58)
    with monkeypatch.context() as patch:
        patch.setattr(clock, 'now', lambda: then)
        lab.run(SCORES)
        lab.close()
    until(lambda: NAMES.search(colosseum('arena', 'list', lab.ledger)))

    lab.start().run(SCORES)
    listed = colosseum('arena', 'list', lab.ledger, '--json')['scenes']
    assert [bool(NAMES.search(json.dumps(scene))) for scene in listed] == [True, False]
    (ending,) = colosseum('arena', 'audit', lab.ledger, '--json')['shifts']
    assert (ending['cause'], ending['trials']) == ('idle', 1)


def test_a_look_at_the_past_does_not_make_a_shift_seem_idle(lab, monkeypatch):
    now = clock.now()
    with monkeypatch.context() as patch:
        patch.setattr(clock, 'now', lambda: now - timedelta(minutes=31))
        patch.setattr(shifts, 'end_idle_shifts', lambda _: None)  # it was not idle then
        lab.run(SCORES)
        for side in lab.claim():
            lab.finish(side)
            lab.score(side, 0.0)
        patch.setattr(clock, 'now', lambda: now - timedelta(minutes=2))
        lab.submit()
    then = (now - timedelta(minutes=10)).isoformat()
    assert not NAMES.search(colosseum('arena', 'export', lab.ledger, '--at', then))
    lab.end_shift()
    assert NAMES.search(colosseum('arena', 'export', lab.ledger, '--at', then))


def test_a_shift_is_held_back_after_a_restore_that_lost_trials(lab, tmp_path):
    colosseum('arena', 'backup', tmp_path / 'backup.db', lab.ledger)
    lab.run(SCORES)
    lab.end_shift()
    lab.close()
    colosseum('arena', 'recover', tmp_path / 'backup.db', lab.ledger)
    lab.start().run(SCORES)
    assert not NAMES.search(colosseum('arena', 'list', lab.ledger))
    lab.end_shift()
    assert NAMES.search(colosseum('arena', 'list', lab.ledger))


def test_the_audit_flags_scenes_that_are_lost_while_one_policy_runs(lab):
    for _ in range(40):
        for side, policy in lab.claim().items():
            if policy == 'omega' and side > 'B':
                lab.finish(side, ending='outside_stop')
                lab.report(lab.trial.dropped(Outcome.ABANDONED, 'the cup broke'))
                break
            lab.finish(side)
            lab.score(side, 0.5)
        else:
            lab.submit()
    lab.end_shift()
    flags = colosseum('arena', 'audit', lab.ledger, '--json')['flags']
    assert [flag['policy'] for flag in flags if flag['kind'] == 'selective-reruns'] == ['omega@r1']


def test_a_question_draws_its_policies_and_tasks_until_it_is_answered(lab, tmp_path):
    lab.run(dict.fromkeys(SCORES, 0.0) | {'omega': 1.0})  # before the question, so not for it
    (tmp_path / 'tasks.txt').write_text('open the drawer\nfold the towel\n')
    ask = 'question', 'ask', '--ledger', lab.ledger
    assert "did you mean 'gamma'" in colosseum(*ask, 'gama', 'omega', fails=True)
    colosseum(*ask, 'omega', 'gamma', 'kappa', '--tasks', tmp_path / 'tasks.txt')
    assert 'still open' in colosseum(*ask, 'gamma', fails=True)
    until(lambda: (progress := lab.demand().question) and progress.remaining)

    due = lab.demand().question.due
    with pytest.raises(grpc.RpcError, match=f'this is due: {due.instruction}'):
        lab.claim(TASK)
    for _ in range(8):  # giving a trial up skips no task
        lab.claim(due)
        lab.report(lab.trial.dropped(Outcome.ABANDONED, 'no'))
        assert lab.demand().question.due == due

    scenes, tasks = [], Counter()
    while not (progress := lab.demand().question).stop:
        assert not NAMES.search(progress.model_dump_json())
        scenes.append(lab.run(SCORES, progress.due))
        tasks[progress.due.instruction] += 1
        until(lambda: lab.demand().question.trials == len(scenes))
        assert len(scenes) < 60
    assert set(tasks) <= {task.instruction for task in progress.tasks}
    assert set(scenes[0].values()) == {'omega', 'gamma', 'kappa'}
    assert set(scenes[-1].values()) == {'gamma', 'kappa'}
    assert len({scene['A'] for scene in scenes}) > 1

    blind = colosseum('question', 'answer', lab.ledger, '--json')
    assert (blind['stop'], blind['held'], blind['verdict']) == (True, len(scenes), None)
    assert 'sigma' in lab.run(SCORES).values()  # an ordinary trial again
    colosseum('arena', 'end-shift', lab.ledger)
    answer = colosseum('question', 'answer', lab.ledger, '--json')
    assert (answer['policy'], answer['trials']) == ('gamma@r1', len(scenes))
    assert 'gamma@r1 is the best' in colosseum('question', 'answer', lab.ledger)

    colosseum('question', 'end', lab.ledger)
    colosseum(*ask, 'kappa', '--threshold', '80%')
    until(lambda: (progress := lab.demand().question) and progress.alone)
    for progress in (1.0, 1.0, 0.5):
        assert lab.run({'kappa': progress}) == {'A': 'kappa'}
    lab.claim()
    lab.finish('A')
    lab.score('A', 0.0)
    lab.report(lab.trial.struck('the cube was missing'))
    lab.end_shift()
    said = ' '.join(colosseum('question', 'answer', lab.ledger).split())
    assert 'Mean success: kappa@r1 50.0% (trials: 4)' in said
    assert 'best guess is that the mean success of kappa@r1 is below 80%' in said
    assert colosseum('question', 'answer', lab.ledger, '--number', 1, '--json')['ended']
    assert pages_of(lab, 'pages').get('/api/index.json').json['boards'][0]['failure'] is None


@pytest.mark.parametrize('by_site', [False, True])
def test_an_exclusion_takes_a_struck_scene_out_of_a_question(lab, by_site):
    def counted():
        return colosseum('question', 'answer', lab.ledger, '--json')['trials']

    colosseum('question', 'ask', 'kappa', '--ledger', lab.ledger)
    lab.claim()
    never_started = lab.trial.id
    lab.report(lab.trial.dropped(Outcome.ABANDONED, 'no cube'))
    lab.claim()
    lab.finish('A')
    lab.score('A', 0.0)
    target = ['--site', 'bench'] if by_site else [lab.trial.id]
    lab.report(lab.trial.struck('the cube was missing'))
    lab.end_shift()
    assert counted() == 1

    reason = lab.ledger, '--reason', 'a bad scene'
    colosseum('arena', 'exclude', *target, *reason)
    assert counted() == 0
    colosseum('arena', 'restore', *target, *reason)
    assert counted() == 1
    assert 'in no ranking' in colosseum('arena', 'exclude', never_started, *reason, fails=True)


def test_a_question_waits_for_all_of_its_policies(lab):
    colosseum('question', 'ask', 'gamma', 'kappa', 'omega', '--ledger', lab.ledger)
    lab.close()
    lab.policies = ['gamma', 'kappa', 'sigma']
    assert "only 2 of the question's 3" in lab.start().demand().question.waiting
    with pytest.raises(grpc.RpcError, match='only 2'):
        lab.claim(most_sides=2)
    assert len(lab.claim(TASK.model_copy(update={'practice': True}))) == 2


def test_each_task_is_as_likely_whichever_came_before():
    tasks = [Task(instruction=name, difficulty=1) for name in 'abc']
    unused = dict.fromkeys(('threshold', 'time_limit'))
    question = {'asks': 'rate', 'policies': ['p'], 'margin': 0.1, 'on': 'success'}
    terms = Terms(**question, **unused, embodiment='so101', tasks=tasks, seed='1')
    followers = Counter(pairwise(terms.task_due('bench', run).instruction for run in range(9000)))
    assert sorted(followers.values()) == pytest.approx([1000] * 9, abs=120)


def test_scenes_and_slips_are_shown_whole(lab, tmp_path):
    drawn = lab.claim(Task(instruction='slips', difficulty=2))
    lab.report(lab.trial.retraction(lab.finish('A'), Slip.FINISH))
    for side, progress in zip('ABCD', (1.0, 1.0, 0.5, 0.0), strict=True):
        last = lab.finish(side)
        lab.score(side, progress)
    lab.report(lab.trial.mark(last))
    lab.report(lab.trial.retraction(last, Slip.UNSAFE))
    lab.score('D', 0.25)
    lab.submit('A')
    lab.report(PreferenceChange(assignment_id=lab.trial.id, preference='B'))
    slipped = lab.trial.id

    for side, policy in list(lab.claim().items())[:2]:
        lab.finish(side)
        lab.score(side, SCORES[policy])
    lab.report(lab.trial.dropped(Outcome.ABANDONED, 'the cup broke'))
    lost, unfinished = lab.trial.id, lab.drawn()['D']
    lab.run(SCORES)
    lab.report(Strike(assignment_id=lab.trial.id, reason='the lamp was off'))
    lab.run(SCORES, most_sides=2)
    lab.end_shift()
    correction = '--side', 'C', '--progress', 0.75, '--success', 'no', '--reason', 'the video'
    colosseum('arena', 'correct', slipped, lab.ledger, *correction)

    pages = pages_of(lab, 'pages')
    sides = pages.get(f'/api/evaluation/{slipped}.json').json['sides']
    assert [(s['policy'], s['place']) for s in sides] == [
        (f'{drawn[side]}@r1', place) for side, place in zip('ABCD', (2, 1, 3, 4), strict=True)
    ]
    text = visible(pages.get(f'/evaluation/{slipped}.html').text)
    for first in (
        'side A was first ended with Finish',
        'side D was first called unsafe',
        'first submitted as side A',
        'First scored as 50% progress',
    ):
        assert first in text
    assert f'D {unfinished}@r1' in visible(pages.get(f'/evaluation/{lost}.html').text)

    (shown,) = pages.get('/api/boards.json').json['boards']
    assert (shown['pairs'], shown['rollouts']) == (3, 8)
    (tmp_path / 'download.csv').write_bytes(pages.get('/downloads/results.csv').data)
    for source in (tmp_path / 'download.csv', lab.ledger):
        assert colosseum('rank', source, '--json')['boards'][0]['ratings'] == shown['ratings']
    for rating in shown['ratings']:
        slug = policy_slug(rating['policy'])
        for row in pages.get(f'/api/policies/so101/{slug}.json').json['head_to_head']:
            for result in ('won', 'tied', 'lost'):
                query = {'opponent': row['opponent'], 'result': result}
                found = pages.get(f'/api/evaluations/so101/of-{slug}/1.json', query_string=query)
                assert found.json['count'] == row[result]
        assert pages.get(f'/policies/so101/{slug}.html').status_code == 200

    with snapshot(lab.ledger) as ledger:
        assert count_earned(ledger, organisation='') == 8 // 2
    listed = colosseum('arena', 'list', lab.ledger)
    for words in ('B (first A)', '25%, first called unsafe', 'complete, lost', 'void, struck'):
        assert words in listed
    audit = colosseum('arena', 'audit', lab.ledger, '--json')
    assert {slip['kind'] for slip in audit['slips']} == {'finish', 'unsafe', 'preference', 'scene'}
    assert [(s['trials'], s['dropped'], s['lost']) for s in audit['sites']] == [(4, 1, 1)]
    assert 'Finish undone' in colosseum('arena', 'audit', lab.ledger)
