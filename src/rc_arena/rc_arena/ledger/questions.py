"""Enters and looks up the questions that a single lab asks. One is open at a time."""

import hashlib
from datetime import datetime
from typing import Literal, NamedTuple

from rc_arena.ledger.rollouts import DROPPED_AFTER_A_START
from rc_arena.ledger.store import Ledger
from rc_core.models import Model
from rc_core.records import Task
from rc_ranking import Question
from rc_ranking.comparison.measures import Measure
from rc_ranking.comparison.question import Asks


class Terms(Model):
    """Holds all that a lab fixes before a question's first trial."""

    asks: Asks
    embodiment: str
    policies: tuple[str, ...]  # their labels
    margin: float
    threshold: float | None
    on: Literal['progress', 'success', 'time']
    time_limit: float | None
    tasks: tuple[Task, ...]  # without any, the operator chooses each task
    seed: str  # of the tasks' order

    @property
    def question(self) -> Question:
        return Question(self.asks, self.policies, self.margin, self.threshold)

    @property
    def measure(self) -> Measure:
        return Measure(self.on, self.time_limit)

    def task_due(self, site: str, run: int) -> Task | None:
        """Draw a site's task for after it has `run` so many, each time from the whole list.

        A shuffled round of the list would make its last tasks foreseeable, and the bets unfair.
        """
        if not self.tasks:
            return None
        digest = hashlib.sha256(f'{self.seed} {site} {run}'.encode()).digest()
        return self.tasks[int.from_bytes(digest, 'big') % len(self.tasks)]


class Asked(NamedTuple):
    """Holds a question as the ledger has it."""

    number: int
    asked_at: datetime
    terms: Terms
    ended: bool


def add_question(ledger: Ledger, terms: Terms) -> None:
    ledger.append('questions', {'question': terms.model_dump_json()})


def add_ending(ledger: Ledger, number: int) -> None:
    ledger.append('question_endings', {'question': number})


def count_questions(ledger: Ledger) -> int:
    return ledger.newest('questions')


def read_question(ledger: Ledger, number: int | None = None) -> Asked | None:
    """Return the question of that number, or else the newest."""
    number = count_questions(ledger) if number is None else number
    for row in ledger.rows('questions', seq=number):
        ended = bool(ledger.rows('question_endings', question=number))
        terms = Terms.model_validate_json(row['question'])
        return Asked(number, datetime.fromisoformat(row['recorded_at']), terms, ended)
    return None


def read_closed(ledger: Ledger, number: int) -> list[str]:
    """Return the ids of a question's closed trials, in the order in which they were closed."""
    rows = ledger.execute(
        """select id from assignments cross join closures on assignment_id = id
        where question = :number order by closures.seq""",
        number=number,
    )
    return [trial for (trial,) in rows]


def count_tasks_run(ledger: Ledger, number: int) -> dict[tuple[str, bool], int]:
    """Count the closed trials in which a policy was called, by site and by whether simulated.

    A trial that was given up before that leaves its task due, so that no task can be skipped.
    """
    rows = ledger.execute(
        f"""select site, simulated, count(*) from states trial
        where question = :number and (state = 'complete' or {DROPPED_AFTER_A_START})
        group by site, simulated""",
        number=number,
    )
    return {(site, bool(simulated)): count for site, simulated, count in rows}
