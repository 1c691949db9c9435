"""A single lab's ledger with made-up trials, entered through the ledger's own checks."""

import secrets

from rc_arena.ledger import questions, trials
from rc_arena.ledger.policies import register
from rc_arena.ledger.recordings import StoredFile, add_file
from rc_arena.ledger.rollouts import add_record
from rc_arena.records import Budget, Cause, Draw, Entry, KnownSite, RolloutRecord
from rc_arena.results.questions import new_terms
from rc_core.recordings import RECORDING_FILES
from rc_core.records import Assignment, Attempt, Clamps, Closure, Score, Task
from rc_ranking.comparison.measures import Measure

CONDITIONS = ('Reached it', 'Lifted it', 'Carried it over', 'Put it down')
RATE = 30


class LabWeek:
    def __init__(self, ledger, policies):
        self.ledger, self.question = ledger, None
        for label in policies:
            name, _, revision = label.partition('@')
            register(ledger, Entry(name=name, revision=revision, embodiment='so101'))

    def ask(self, question):
        questions.add_question(self.ledger, new_terms(question, Measure('progress'), (), 'so101'))
        self.question = questions.count_questions(self.ledger)

    def run(
        self,
        instruction,
        met,
        *,
        steps=None,
        clamped=None,
        conditions=CONDITIONS,
        feedback='',
        simulated=False,
        operator='',
        recorded=False,
    ):
        """Enter a trial, and return its id and its rollouts' ids by policy.

        By policy, `met` gives how many conditions were met, `steps` the steps, and `clamped` those
        that the speed limit changed. With an `operator`, the trial is held back.
        """
        task = Task(
            instruction=instruction,
            difficulty=3,
            conditions=conditions,
            timeout=600,
            timeout_steps=600 * RATE,
        )
        tickets = [secrets.token_hex(16) for _ in met]
        trial = Assignment(id=secrets.token_hex(16), task=task, tickets=tickets, operator=operator)
        site = KnownSite(
            name='bench', journal_id='0' * 32, embodiment='so101', cameras=(), simulated=simulated
        )
        budget = Budget(call_deadline=1, wait_cap=1)
        draw = Draw(trial, site, tuple(met), False, budget, question=self.question)
        trials.add_draw(self.ledger, draw)
        rollouts = {}
        for side, (policy, count) in zip(trial.sides, met.items(), strict=True):
            rollouts[policy] = rollout = secrets.token_hex(16)
            of, success = {'assignment_id': trial.id, 'side': side}, count == len(conditions)
            attempt = Attempt(
                id=rollout,
                **of,
                ending='finished' if success else 'budget',
                steps=(steps or {}).get(policy, 300),
                calls=10,
                clamps=Clamps(speed=(clamped or {}).get(policy, 0)),
                ended_at='2026-03-01T10:00:00Z',
            )
            ticks = [index < count for index in range(len(conditions))]
            score = Score(**of, progress=count / len(ticks), success=success, conditions_met=ticks)
            trials.add_report(self.ledger, attempt)
            trials.add_report(self.ledger, score)
            timing = 10, 0, 1.0, 2.5, 0.25, 0.5, None, True, ''
            add_record(
                self.ledger, RolloutRecord(rollout, *of.values(), Cause.SITE_CLOSED, '', *timing)
            )
            for name in RECORDING_FILES if recorded else ():
                add_file(self.ledger, rollout, name, StoredFile(1, '0' * 64))
        scores = list(met.values())
        best = trial.sides[scores.index(max(scores))] if scores.count(max(scores)) == 1 else 'tie'
        preference = best if len(met) > 1 else ''
        closure = Closure(
            assignment_id=trial.id, outcome='complete', preference=preference, feedback=feedback
        )
        trials.add_report(self.ledger, closure)
        return trial.id, rollouts
