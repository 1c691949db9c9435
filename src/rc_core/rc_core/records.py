"""What a trial leaves behind. The site's journal and the arena's ledger keep the same records."""

from enum import Enum
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, NonNegativeInt, StringConstraints, model_validator

from rc_core.embodiment import JointLimits
from rc_core.errors import UserError
from rc_core.models import Identifier, Model

OPEN_TRACK = 'open'
MAX_TIMEOUT_STEPS = 800
# After this many attempts at one side that must be run again, the pair is void.
MAX_RERUNS = 3

Side = Literal['A', 'B']
SIDES: tuple[Side, Side] = ('A', 'B')

Key = Annotated[str, StringConstraints(pattern=r'^[0-9a-f]{32}$')]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]


class Verdict(Enum):
    SCORED = 'scored'  # the operator scores as usual
    FAILED = 'failed'  # a failure, with the progress made
    ZERO = 'zero'  # a failure, with zero progress
    RERUN = 'rerun'  # the side runs again, on the same ticket


class Ending(str, Enum):
    FINISHED = 'finished'
    DONE = 'done'
    BUDGET = 'budget'
    POLICY_FAULT = 'policy_fault'
    UNSAFE_MOTION = 'unsafe_motion'
    COLLISION = 'collision'
    OUTSIDE_STOP = 'outside_stop'
    SITE_FAULT = 'site_fault'  # the robot, a camera or the site's software
    ARENA_FAULT = 'arena_fault'  # the network, the arena, or a policy that has not seen the task

    @property
    def verdict(self) -> Verdict:
        return _BLAME[self]


_BLAME = {
    Ending.FINISHED: Verdict.SCORED,
    Ending.DONE: Verdict.SCORED,
    Ending.BUDGET: Verdict.SCORED,
    Ending.POLICY_FAULT: Verdict.FAILED,
    Ending.UNSAFE_MOTION: Verdict.ZERO,
    Ending.COLLISION: Verdict.ZERO,
    Ending.OUTSIDE_STOP: Verdict.RERUN,
    Ending.SITE_FAULT: Verdict.RERUN,
    Ending.ARENA_FAULT: Verdict.RERUN,
}


class Outcome(str, Enum):
    COMPLETE = 'complete'
    VOID = 'void'
    ABANDONED = 'abandoned'


class Site(Model):
    name: Identifier
    journal_id: Key
    embodiment: Identifier
    cameras: Annotated[tuple[Identifier, ...], Field(max_length=8)]
    simulated: bool


class Task(Model):
    instruction: Line
    difficulty: Annotated[int, Field(ge=1, le=10)]
    conditions: Annotated[tuple[Line, ...], Field(max_length=10)] = ()
    timeout_steps: Annotated[int, Field(ge=1, le=MAX_TIMEOUT_STEPS)] = MAX_TIMEOUT_STEPS
    practice: bool = False


class Clamps(Model):
    """The number of steps on which each kind of limit changed what was asked."""

    position: NonNegativeInt = 0
    step: NonNegativeInt = 0
    speed: NonNegativeInt = 0
    acceleration: NonNegativeInt = 0
    lead: NonNegativeInt = 0


class Attempt(Model):
    id: Key
    assignment_id: Key
    side: Side
    ending: Ending
    detail: Text = ''
    steps: NonNegativeInt = 0
    calls: NonNegativeInt = 0
    limits: tuple[JointLimits, ...] = ()
    clamps: Clamps = Clamps()
    ended_at: AwareDatetime


class Score(Model):
    assignment_id: Key
    side: Side
    progress: Annotated[float, Field(ge=0, le=1)]
    success: bool
    conditions_met: tuple[bool, ...] = ()

    @model_validator(mode='after')
    def _success_is_full_progress(self) -> 'Score':
        if self.success and self.progress < 1:
            raise ValueError('success means full progress')
        return self


class Closure(Model):
    assignment_id: Key
    outcome: Outcome
    preference: Literal['A', 'B', 'tie', ''] = ''
    feedback: Text = ''  # or, for a pair that is not complete, the reason

    @model_validator(mode='after')
    def _only_complete_pairs_have_a_preference(self) -> 'Closure':
        if (self.outcome is Outcome.COMPLETE) != bool(self.preference):
            raise ValueError('a complete pair, and no other, has a preference: A, B or tie')
        return self


Report = Attempt | Score | Closure


class Assignment(Model):
    """A blinded pair and what has happened to it so far."""

    id: Key
    task: Task
    ticket_a: Key
    ticket_b: Key
    attempts: tuple[Attempt, ...] = ()
    scores: tuple[Score, ...] = ()

    def ticket(self, side: Side) -> str:
        return self.ticket_a if side == 'A' else self.ticket_b

    def standing(self, side: Side) -> Attempt | None:
        """The attempt that finished this side. It is never run again."""
        for attempt in self.attempts:
            if attempt.side == side and attempt.ending.verdict is not Verdict.RERUN:
                return attempt
        return None

    def reruns(self, side: Side) -> int:
        return sum(a.side == side and a.ending.verdict is Verdict.RERUN for a in self.attempts)

    def score(self, side: Side) -> Score | None:
        return next((score for score in self.scores if score.side == side), None)

    def check(self, report: Report) -> None:
        """Raise a UserError if the trial rules forbid this as the next record."""
        if isinstance(report, Attempt):
            if self.standing(report.side):
                raise UserError(f'side {report.side} is finished, and cannot be run again')
        elif isinstance(report, Score):
            self._check_score(report)
        elif report.outcome is Outcome.COMPLETE and len(self.scores) < len(SIDES):
            raise UserError('both sides must be scored before the pair is submitted')

    def _check_score(self, score: Score) -> None:
        attempt = self.standing(score.side)
        if attempt is None:
            raise UserError(f'side {score.side} has not finished')
        if self.score(score.side):
            raise UserError(f'side {score.side} is already scored')
        met = score.conditions_met
        if len(met) != len(self.task.conditions):
            raise UserError(f'the task has {len(self.task.conditions)} conditions, not {len(met)}')
        if met and score.progress != sum(met) / len(met):
            raise UserError('progress must be the share of the conditions that were met')
        if score.success and attempt.ending.verdict is not Verdict.SCORED:
            raise UserError(f'side {score.side} ended in a failure, so it cannot be a success')
        if score.progress and attempt.ending.verdict is Verdict.ZERO:
            raise UserError(f'side {score.side} moved unsafely, so its progress is zero')
