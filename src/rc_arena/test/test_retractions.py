"""Random histories of one trial, which the rules, the ledger's views and a replay read alike."""

import secrets
from random import Random

import pytest

from rc_arena.errors import ConflictError
from rc_arena.ledger import trials
from rc_arena.ledger.store import writing
from rc_arena.records import Budget, Draw, KnownSite
from rc_core.records import Assignment, Attempt, Score, Slip, Task

pytestmark = pytest.mark.quick

SITE = KnownSite(name='lab', journal_id='0' * 32, embodiment='so101', cameras=(), simulated=False)
ENDINGS = ['finished', 'finished', 'done', 'unsafe_motion', 'collision', 'site_fault']


def any_report(trial, random):
    of = {'assignment_id': trial.id, 'side': random.choice(trial.sides)}
    ended = {'ending': random.choice(ENDINGS), 'steps': 5, 'ended_at': '2026-03-01T10:00:00Z'}
    revision = trial.next_revision(of['side'])
    reports = [
        Attempt(id=secrets.token_hex(16), **of, **ended),
        Score(**of, progress=random.choice([0, 0.5]), success=False, revision=revision),
    ]
    for attempt in random.sample(trial.attempts, min(1, len(trial.attempts))):
        reports += [trial.mark(attempt), *(trial.retraction(attempt, slip) for slip in Slip)]
    return random.choice(reports)


def test_the_ledger_counts_what_the_rules_do_and_takes_the_reports_again(tmp_path):
    random, task, retracted = Random(0), Task(instruction='tidy up', difficulty=3), 0
    with writing(tmp_path / 'ledger.db', create=True) as ledger, ledger.transaction():
        for _ in range(60):
            tickets = [secrets.token_hex(16) for _ in 'AB']
            trial = Assignment(id=secrets.token_hex(16), task=task, tickets=tickets)
            budget = Budget(call_deadline=1, wait_cap=1)
            trials.add_draw(ledger, Draw(trial, SITE, ('a', 'b'), False, budget))
            for _ in range(30):
                try:
                    trial = trials.add_report(ledger, any_report(trial, random)).assignment
                except ConflictError:
                    continue
            retracted += len(trial.retractions)

            endings = ledger.rows('counted_attempts', assignment_id=trial.id)
            assert [row['ending'] for row in endings] == [
                *map(trial.counted_ending, trial.attempts)
            ]
            scores = [
                row['progress'] for row in ledger.rows('counted_scores', assignment_id=trial.id)
            ]
            assert scores == [score and score.progress for score in map(trial.score, trial.sides)]

            replayed = trial.as_drawn
            for report in trial.in_order():
                replayed.check(report)
                replayed = replayed.with_reports(report)
            assert replayed == trial
    assert retracted > 60
