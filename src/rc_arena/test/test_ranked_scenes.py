"""A ledger's trials of more than two sides reach the board, and its export gives the same one."""

import secrets

import pytest

from rc_arena.ledger import trials
from rc_arena.ledger.policies import register
from rc_arena.ledger.store import writing
from rc_arena.rating.fit import FittedBoard
from rc_arena.rating.worker import fit_listed_board
from rc_arena.records import Budget, Draw, Entry, KnownSite
from rc_arena.results.tracks import export_results, read_results
from rc_core.records import Assignment, Attempt, Closure, Score, Task
from rc_ranking import rank
from rc_ranking import read_results as read_file

pytestmark = pytest.mark.quick

SITE = KnownSite(
    name='annex',
    organisation='north',
    journal_id='0' * 32,
    embodiment='so101',
    cameras=(),
    simulated=False,
)


def add_trial(ledger, preference, **progress):
    tickets = [secrets.token_hex(16) for _ in progress]
    task = Task(instruction='tidy up', difficulty=3)
    assignment = Assignment(id=secrets.token_hex(16), task=task, tickets=tickets)
    budget = Budget(call_deadline=1, wait_cap=1)
    trials.add_draw(ledger, Draw(assignment, SITE, tuple(progress), False, budget))
    for side, made in zip(assignment.sides, progress.values(), strict=True):
        of = {'assignment_id': assignment.id, 'side': side}
        ended = {'ending': 'done', 'ended_at': '2026-03-01T10:00:00Z'}
        trials.add_report(ledger, Attempt(id=secrets.token_hex(16), **of, **ended))
        trials.add_report(ledger, Score(**of, progress=made, success=False))
    closure = Closure(assignment_id=assignment.id, outcome='complete', preference=preference)
    trials.add_report(ledger, closure)


def test_scenes_and_pairs_make_one_board_which_the_export_reproduces(tmp_path):
    path, export = tmp_path / 'ledger.db', tmp_path / 'export.csv'
    with writing(path, create=True) as ledger:
        for name in 'abcd':
            register(ledger, Entry(name=name, revision='', embodiment='so101'))
        add_trial(ledger, 'tie', a=0.5, b=0.25, c=0.5, d=0)
        add_trial(ledger, 'B', d=0.5, a=0.5, b=0)
        add_trial(ledger, 'tie', b=0.5, c=0.25)
    results = read_results(path)
    assert [[side.preference for side in scene.sides] for scene in results.scenes()] == [
        ['tie', None, 'tie', None],
        ['no', 'yes', 'no'],
        ['tie', 'tie'],
    ]
    (board,) = rank(results)
    assert {r.policy: r.trials for r in board.ratings} == {'a': 2, 'b': 3, 'c': 2, 'd': 2}
    fitted = FittedBoard.model_validate_json(fit_listed_board(path, 'so101', 'real', board.method))
    assert fitted.ratings == board.ratings

    with export.open('w', newline='') as stream:
        export_results(path, stream)
    assert rank(read_file(export)) == [board]
    # Two downloads that are joined count each rollout once.
    export.write_bytes(export.read_bytes() * 2)
    assert rank(read_file(export))[0].ratings == board.ratings
