"""The ledger's model of a trial, its exclusions, and the rule that all SQL is in one folder."""

import ast
import itertools
import re
import secrets
from dataclasses import replace
from pathlib import Path

import pytest

from rc_arena.errors import ConflictError
from rc_arena.ledger import trials
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.policies import register
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.store import snapshot, writing
from rc_arena.published.evaluations import read_published
from rc_arena.records import Budget, Draw, Entry, KnownSite
from rc_arena.results import read_results
from rc_arena.results.amendments import correct, set_all_excluded, set_excluded
from rc_arena.trials.sealed_draws import reinstate, seal
from rc_core.proto.v1 import site_pb2
from rc_core.records import SIDES, Assignment, Attempt, Closure, Score, Task

pytestmark = pytest.mark.quick

SOURCES = Path(__file__).parents[2]
SITE = KnownSite(
    name='annex',
    organisation='north',
    journal_id='0' * 32,
    embodiment='so101',
    cameras=(),
    simulated=False,
)


@pytest.fixture
def path(tmp_path):
    with writing(tmp_path / 'ledger.db', create=True):
        return tmp_path / 'ledger.db'


def draw(ledger, policies=('one', 'two'), **marks):
    for label in policies:
        name, _, revision = label.partition('@')
        register(ledger, Entry(name=name, revision=revision, embodiment='so101', **marks))
    assignment = Assignment(
        id=secrets.token_hex(16),
        task=Task(instruction='tidy up', difficulty=3),
        tickets=[secrets.token_hex(16) for _ in policies],
    )
    drawn = Draw(assignment, SITE, policies, False, Budget(call_deadline=1, wait_cap=1))
    trials.add_draw(ledger, drawn)
    return drawn


def complete(ledger, assignment, preference='A'):
    for number, side in enumerate(assignment.sides):
        of = {'assignment_id': assignment.id, 'side': side}
        ended = {'ending': 'done', 'ended_at': '2026-03-01T10:00:00Z'}
        trials.add_report(ledger, Attempt(id=secrets.token_hex(16), **of, **ended))
        trials.add_report(ledger, Score(**of, progress=number / 8, success=False))
    closure = Closure(assignment_id=assignment.id, outcome='complete', preference=preference)
    trials.add_report(ledger, closure)
    return assignment.id


def test_a_trial_of_eight_sides_passes_from_the_wire_to_the_pages(path):
    policies, backup = tuple(f'policy_{side}' for side in SIDES), path.with_name('backup.db')
    back_up(path, backup)
    with writing(path) as ledger:
        drawn = draw(ledger, policies)
        sealed = seal(ledger, drawn.assignment.id)
    message = site_pb2.Assignment(**drawn.assignment.model_dump(mode='json'))
    assert Assignment.model_validate(message) == drawn.assignment

    with writing(backup) as ledger:
        assert replace(reinstate(ledger, sealed, SITE.name), drawn_at='') == drawn
        trial = complete(ledger, drawn.assignment, preference='H')
    correct(backup, trial, 'G', progress=1, success=True, reason='a slip')
    with snapshot(backup) as ledger:
        (shown,) = read_published(ledger, read_ended(ledger), read_rollouts(ledger)).evaluations
    assert read_results(backup).trials().tolist() == [1] * 8
    assert shown['preference'] == 'H'
    assert [(side['side'], side['policy']) for side in shown['sides']] == [
        *zip(SIDES, policies, strict=True)
    ]
    assert [side['progress'] * 8 for side in shown['sides']] == [0, 1, 2, 3, 4, 5, 8, 7]


def test_a_side_that_a_trial_lacks_cannot_be_preferred(path):
    with writing(path) as ledger, pytest.raises(ConflictError, match='A, B or tie'):
        complete(ledger, draw(ledger).assignment, preference='C')


def test_the_longest_names_leave_a_seal_as_long_as_the_shortest(path):
    longest = tuple(f'{letter * 64}@{"1" * 64}' for letter in 'xy')
    with writing(path) as ledger:
        short = draw(ledger)
        long = draw(ledger, longest, tuned_on='f' * 64, organisation='o' * 64)
        assert len(seal(ledger, short.assignment.id)) == len(seal(ledger, long.assignment.id))


@pytest.mark.parametrize('order', [*itertools.permutations(['trial', 'site', 'organisation'])])
def test_each_exclusion_stands_until_it_is_itself_restored(path, order):
    with writing(path) as ledger:
        trial = complete(ledger, draw(ledger).assignment)

    def amend(scope, excluded):
        if scope == 'trial':
            set_excluded(path, trial, excluded, 'With all of the site annex: only a likeness')
        else:
            name = SITE.name if scope == 'site' else SITE.organisation
            set_all_excluded(path, scope, name, excluded, 'a doubt')
        return len(read_results(str(path)))

    assert [amend(scope, True) for scope in ('site', 'organisation', 'trial')] == [0, 0, 0]
    assert [amend(scope, False) for scope in order] == [0, 0, 1]


def test_one_pair_can_be_made_an_exception_to_the_exclusion_of_its_site(path):
    with writing(path) as ledger:
        first, _ = (complete(ledger, draw(ledger).assignment) for _ in range(2))
    set_excluded(path, first, True, 'a hand in the scene')
    assert set_all_excluded(path, 'site', SITE.name, True, 'a doubt') == (1, 1)
    assert set_excluded(path, first, False, 'it was a glove').excluded_with == ('site',)
    assert len(read_results(path)) == 0
    assert set_excluded(path, first, False, 'I watched this one').excluded_with == ()
    assert len(read_results(path)) == 1


SQL = re.compile(
    r'^\s*(select\s.*\sfrom\s|insert\s+into\s|(create|drop|alter)\s+(temp\s+)?(table|view|index)\s'
    r'|pragma\s)',
    re.DOTALL,
)
ROW_ACCESS = {'db', 'execute', 'query', 'value', 'rows', 'append', 'newest', 'tables'}


def database_uses(source):
    for node in ast.walk(ast.parse(source)):
        text = node.value if isinstance(node, ast.Constant) else None
        if isinstance(text, str) and SQL.match(text):
            yield text
        elif isinstance(node, ast.Attribute):
            on_a_ledger = getattr(node.value, 'id', '') in ('ledger', 'opened', 'lg')
            if (on_a_ledger and node.attr in ROW_ACCESS) or ast.unparse(node) == 'sqlite3.connect':
                yield ast.unparse(node)


def test_all_sql_is_in_the_ledger_folder():
    found = {
        str(file.relative_to(SOURCES)): uses
        for package in ('rc_arena', 'rc_cli', 'rc_rating_node')
        for file in (SOURCES / package / package).rglob('*.py')
        if (uses := list(database_uses(file.read_text())))
    }
    assert 'rc_arena/rc_arena/ledger/trials.py' in found
    assert {file: uses for file, uses in found.items() if '/ledger/' not in file} == {}
