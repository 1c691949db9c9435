"""Keeps the open trial's record in the journal, and adds what the rules decide by themselves."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.records import (
    MAX_RERUNS,
    Assignment,
    Closure,
    Outcome,
    Report,
    Score,
    Side,
    UnsafeMark,
)
from rc_core.states import Phase, trial_noun
from rc_trial_manager.journal import Journal
from rc_trial_manager.notices import unwritable


class TrialRecord:
    """Holds the open assignment as the journal has it, and what the operator was last told."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.assignment: Assignment | None = None
        self.notice = ''

    @property
    def open(self) -> Assignment:
        """Return the assignment, for a caller who knows that there is one."""
        assert self.assignment is not None
        return self.assignment

    @property
    def noun(self) -> str:
        return trial_noun(self.open.sides)

    @property
    def due_side(self) -> Side | None:
        """Return the first side that has no score."""
        if self.assignment is None:
            return None
        unscored = (side for side in self.open.sides if self.open.score(side) is None)
        return next(unscored, None)

    @property
    def phase(self) -> Phase:
        """Return the trial's phase while no rollout is in progress, and no question is open."""
        if self.assignment is None:
            return Phase.IDLE
        side = self.due_side
        if side is None:
            return Phase.COMPARING
        if self.assignment.standing(side):
            return Phase.SCORING
        return Phase.VOIDING if self.assignment.reruns(side) >= MAX_RERUNS else Phase.PREPARING

    @contextmanager
    def surviving_a_full_disk(self) -> Iterator[None]:
        """Tell the operator of a failed write. What was to be written waits for a later event."""
        try:
            yield
        except sqlite3.Error as error:
            self.notice = unwritable(error)

    def add(self, report: Report) -> None:
        self.open.check(report)
        self.journal.record(report)
        trial = self.journal.open_trial()
        self.assignment = trial.assignment if trial else None

    def mark_unsafe(self, rollout_id: str) -> None:
        attempt = self.open.attempt(rollout_id)
        if attempt is None:
            raise UserError(f'no rollout of the open trial has ended with the id {rollout_id!r}')
        self.add(UnsafeMark(assignment_id=self.open.id, rollout_id=attempt.id))
        self.notice = f'Side {attempt.side} is marked unsafe. That is a failure with zero progress.'

    def close(self, outcome: Outcome, feedback: str, preference: str = '') -> None:
        fields = {'outcome': outcome, 'preference': preference, 'feedback': feedback}
        self.add(parse(Closure, {'assignment_id': self.open.id, **fields}))

    def void(self) -> None:
        """Close a trial whose due side was cut short too often."""
        reason = f'side {self.due_side} was cut short {MAX_RERUNS} times'
        noun, detail = self.noun, self.open.attempts[-1].detail or 'a stop'
        self.close(Outcome.VOID, reason)
        self.notice = f'The {noun} is void: {reason}, last by this: {detail}.'

    def apply_consequences(self) -> None:
        """Write what the rules decide without the operator."""
        assignment = self.assignment
        if assignment is None:
            return
        for side in assignment.sides:
            if _needs_zero_score(assignment, side):
                self.add(_zero_score(assignment, side))
        # A void cannot be undone, so it waits for the operator while there is anything to mark.
        can_mark = any(assignment.can_mark(attempt) for attempt in assignment.attempts)
        if self.phase is Phase.VOIDING and not can_mark:
            self.void()


def _needs_zero_score(assignment: Assignment, side: Side) -> bool:
    attempt, score = assignment.standing(side), assignment.score(side)
    if attempt is None or not assignment.is_unsafe(attempt):
        return False
    return score is None or score.progress > 0


def _zero_score(assignment: Assignment, side: Side) -> Score:
    return Score(
        assignment_id=assignment.id,
        side=side,
        progress=0,
        success=False,
        conditions_met=(False,) * len(assignment.task.conditions),
        revision=assignment.next_revision(side),
    )
