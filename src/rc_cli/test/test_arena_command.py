import csv
import io
import json
import secrets
from datetime import datetime, timezone

import pytest
from click.testing import CliRunner

from rc_arena.ledger.policies import register
from rc_arena.ledger.rollouts import add_record
from rc_arena.ledger.store import writing
from rc_arena.ledger.trials import add_draw, add_report
from rc_arena.records import Budget, Draw, Entry, KnownSite, NoteRecord
from rc_arena.results.tracks import read_results
from rc_cli.main import main
from rc_cli.output import load
from rc_core.records import Assignment, Attempt, Closure, Score, Task

pytestmark = pytest.mark.quick

PLAIN, TICKED, VOID, OPEN = ('12e345' + digit * 26 for digit in '1234')


@pytest.fixture
def path(tmp_path):
    path = tmp_path / 'ledger.db'
    site = KnownSite(
        name='lab', journal_id='0' * 32, embodiment='so101', cameras=(), simulated=False
    )
    with writing(path, create=True) as ledger:
        for name in ('good', 'poor', 'hidden'):
            register(ledger, Entry(name=name, embodiment='so101'))

        def play(pair_id, policies, attempts, scores=(), closure=None, conditions=()):
            task = Task(instruction='=tidy up\x1b[2J', difficulty=3, conditions=conditions)
            assignment = Assignment(id=pair_id, task=task, tickets=('a' * 32, 'b' * 32))
            budget = Budget(call_deadline=1, wait_cap=1)
            add_draw(ledger, Draw(assignment, site, policies, False, budget, pool=policies))
            of_pair = {'assignment_id': pair_id}
            add_record(ledger, NoteRecord(pair_id, pair_id, 'A', 1, 'I see\x1b[2J\na cube', 100, 7))
            for side, ending in attempts:
                fields = {'id': secrets.token_hex(16), 'ended_at': datetime.now(timezone.utc)}
                add_report(ledger, Attempt(side=side, ending=ending, **fields, **of_pair))
            for side, progress in zip('AB', scores, strict=False):
                met = [bool(progress)] * len(conditions)
                fields = {'progress': progress, 'success': progress == 1, 'conditions_met': met}
                add_report(ledger, Score(side=side, **fields, **of_pair))
            if closure:
                preference = 'A' if closure == 'complete' else ''
                add_report(ledger, Closure(outcome=closure, preference=preference, **of_pair))

        attempts = [('A', 'done'), ('B', 'site_fault'), ('B', 'collision')]
        play(PLAIN, ('good', 'poor'), attempts, (1, 0), 'complete')
        attempts = [('A', 'done'), ('B', 'done')]
        play(TICKED, ('good', 'poor'), attempts, (1, 0), 'complete', ('reach', 'lift'))
        play(VOID, ('poor', 'good'), [('A', 'arena_fault')] * 3, closure='void')
        play(OPEN, ('hidden', 'good'), [('B', 'outside_stop')])
    return path


@pytest.fixture
def arena(path):
    def arena(*arguments, fails=False):
        result = CliRunner().invoke(main, ['arena', *arguments, str(path)], catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return arena


def test_status_counts_an_open_pair_for_its_site_and_for_no_policy(arena):
    counts = {'completed': 2, 'void': 1, 'abandoned': 0, 'expired': 0}
    assert json.loads(arena('status', '--json')) == {
        'sites': [{'site': 'lab', **counts, 'open': 1, 'reruns': 5}],
        'policies': [
            {'policy': 'good', 'embodiment': 'so101', **counts, 'reruns': 0},
            {'policy': 'poor', 'embodiment': 'so101', **counts, 'reruns': 4},
        ],
    }


@pytest.mark.parametrize(
    'arguments', [['status'], ['list'], ['list', '--json'], ['export'], ['tokens']]
)
def test_no_command_tells_who_is_in_an_open_pair(arena, arguments):
    output = arena(*arguments)
    assert 'poor' in output
    assert 'hidden' not in output


def test_transcripts_and_tokens_are_of_closed_pairs_only(arena):
    assert arena('transcript', VOID).splitlines() == [
        'Side A, poor, call 1: 100 tokens in, 7 out',
        '  I see?[2J',
        '  a cube',
    ]
    assert 'still open' in arena('transcript', OPEN, fails=True)
    good, _ = json.loads(arena('tokens', '--json'))['policies']
    assert list(good.values()) == ['good', 'so101', 2, 200, 14]


def test_list_shows_ids_and_a_sites_text_as_text(arena):
    output = arena('list', '--json')
    assert [pair['id'] for pair in json.loads(output)['pairs']] == [PLAIN, TICKED, VOID]
    output = arena('list')
    assert PLAIN[:12] in output
    assert 'tidy up?[2J' in output


def test_export_ranks_as_the_ledger_does_and_overwrites_nothing(arena, path, tmp_path):
    rows = list(csv.DictReader(io.StringIO(arena('export'))))
    assert [(row['policy_a'], row['preference']) for row in rows] == [('good', 'A')] * 2
    assert rows[0]['instruction'].startswith("'=")
    exported = tmp_path / 'pairs.csv'
    arena('export', '-o', str(exported))
    of_file, of_ledger = (
        json.loads(CliRunner().invoke(main, ['rank', str(source), '--json']).stdout)['boards'][0]
        for source in (exported, path)
    )
    assert of_file['ratings'] == of_ledger['ratings']
    assert 'File exists' in arena('export', '-o', str(path), fails=True)


def test_exclude_and_restore(arena, path):
    assert 'not excluded' in arena('restore', PLAIN, '--reason', 'why', fails=True)
    assert PLAIN in arena('exclude', PLAIN[:8], '--reason', 'the lamp fell')
    assert 'already' in arena('exclude', PLAIN, '--reason', 'again', fails=True)
    assert len(read_results(path)) == 1
    assert 'complete, excluded' in arena('list')
    arena('restore', PLAIN, '--reason', 'it fell afterwards')
    assert len(read_results(path)) == 2


def test_the_newest_correction_counts(arena, path):
    for progress in ('0.2', '0.7'):
        arena('correct', PLAIN, '--side=A', '--progress', progress, '--success=no', '--reason=typo')
    arena('correct', TICKED, '--side=B', '--met=2', '--success=no', '--reason=video')
    scores = [(p.progress_a, p.success_a, p.progress_b) for p in read_results(path).pairs()]
    assert scores == [(0.7, False, 0), (1, True, 0.5)]


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        (['exclude', OPEN], 'still open'),
        (['exclude', VOID], 'is void'),
        (['exclude', '12e345'], '4 pairs have'),
        (['exclude', 'ffffff'], 'no pairs have'),
        (['exclude', '*'], "not a pair's id"),
        (['exclude', PLAIN, '--reason= '], 'reason: '),
        (['correct', PLAIN, '--side=A', '--progress=50', '--success=no'], 'progress: '),
        (['correct', PLAIN, '--side=A', '--progress=0.5', '--success=yes'], 'full progress'),
        (['correct', PLAIN, '--side=B', '--progress=0.5', '--success=no'], 'moved unsafely'),
        (['correct', PLAIN, '--side=A', '--met=1', '--success=no'], 'no conditions'),
        (['correct', TICKED, '--side=A', '--met=3', '--success=no'], "2: 'lift'"),
        (['correct', TICKED, '--side=A', '--met=all', '--success=no'], 'such as 1,3'),
    ],
)
def test_a_wrong_amendment_is_refused_and_changes_nothing(arena, arguments, message):
    before = arena('list')
    assert message in arena(arguments[0], '--reason=why', *arguments[1:], fails=True)
    assert arena('list') == before


def test_a_mistyped_path_creates_no_ledger(tmp_path):
    arguments = ['arena', 'exclude', PLAIN, str(tmp_path / 'typo.db'), '--reason=why']
    assert 'there is no ledger' in CliRunner().invoke(main, arguments).output
    assert not list(tmp_path.iterdir())


def test_an_export_steers_no_terminal_and_its_file_is_whole(arena, tmp_path):
    assert 'tidy up?[2J' in arena('export')
    arena('export', '-o', str(tmp_path / 'once.csv'))
    once = (tmp_path / 'once.csv').read_bytes()
    (tmp_path / 'twice.csv').write_bytes(once + once)
    pairs = list(load(tmp_path / 'once.csv').pairs())
    assert pairs[0].instruction == '=tidy up\x1b[2J'
    assert list(load(tmp_path / 'twice.csv').pairs()) == pairs


def test_a_ledgers_path_may_be_a_str(path):
    assert list(read_results(str(path)).pairs()) == list(load(path).pairs()) != []
