"""Keeps the open trial's record in the journal, and adds what the rules decide by themselves."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from rc_core.errors import UserError
from rc_core.records import (
    MAX_RERUNS,
    Assignment,
    Attempt,
    Outcome,
    Report,
    Score,
    Side,
    Slip,
)
from rc_core.states import Phase, trial_noun
from rc_trial_manager.journal import Journal
from rc_trial_manager.last_trial import LastTrial
from rc_trial_manager.notices import describe_drop, describe_retraction, unwritable


class TrialRecord:
    """Holds the open assignment as the journal has it, and what the operator was last told."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.assignment: Assignment | None = None
        self.last = LastTrial(journal)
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
        """Return the side to score, or else the first that has yet to run.

        After a slip is put right, several may lack a score. The scene shows the one that ran last.
        """
        if self.assignment is None:
            return None
        trial = self.assignment
        latest_first = dict.fromkeys(attempt.side for attempt in reversed(trial.attempts))
        to_score = filter(trial.standing, latest_first)
        return next((side for side in (*to_score, *trial.sides) if not trial.score(side)), None)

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
        self.last.refresh()

    def mark_unsafe(self, rollout_id: str) -> None:
        attempt = self._ended(rollout_id)
        self.add(self.open.mark(attempt))
        self.notice = f'Side {attempt.side} is marked unsafe. That is a failure with zero progress.'

    def retract(self, rollout_id: str, slip: Slip) -> None:
        attempt = self._ended(rollout_id)
        self.add(self.open.retraction(attempt, slip))
        self.notice = describe_retraction(self.open, attempt.side, slip)

    def drop(self, outcome: Outcome, reason: str) -> None:
        """Close a trial that cannot go on. Its finished sides count, if there are enough."""
        trial = self.open
        closure = trial.dropped(outcome, reason)
        self.add(closure)
        self.notice = describe_drop(trial, closure)

    def void(self) -> None:
        """Close a trial whose due side was cut short too often."""
        cut_short = f'{self.due_side} was cut short {MAX_RERUNS} times'
        detail = self.open.attempts[-1].detail or 'a stop'
        self.drop(Outcome.VOID, f'side {cut_short}')
        self.notice = f'Side {cut_short}, last by this: {detail}. {self.notice}'

    def apply_consequences(self) -> None:
        """Write what the rules decide without the operator."""
        assignment = self.assignment
        if assignment is None:
            return
        for side in assignment.sides:
            if _needs_zero_score(assignment, side):
                self.add(_zero_score(assignment, side))
        # A void cannot be undone, so it waits for the operator while there is anything to change.
        if self.phase is Phase.VOIDING and not _can_change(self.open):
            self.void()

    def _ended(self, rollout_id: str) -> Attempt:
        if attempt := self.open.attempt(rollout_id):
            return attempt
        raise UserError(f'no rollout of the open trial has ended with the id {rollout_id!r}')


def _can_change(assignment: Assignment) -> bool:
    return any(
        assignment.can_mark(attempt) or assignment.can_retract(attempt, Slip.UNSAFE)
        for attempt in assignment.attempts
    )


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
