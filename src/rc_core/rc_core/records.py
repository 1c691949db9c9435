"""Defines a trial's records and rules, which a site's journal and the arena's ledger share."""

from collections.abc import Collection, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AwareDatetime,
    Field,
    NonNegativeInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from rc_core.cards import MAX_CONDITIONS, Card
from rc_core.embodiment import Embodiment, JointLimits
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model
from rc_core.start_pose import WithStartPose, full_pose

OPEN_TRACK, FINE_TUNE_TRACK = 'open', 'fine-tune'
MAX_TIMEOUT = 600.0  # seconds, in the open track
DEFAULT_TIMEOUT_STEPS = 800  # the paper's budget. A longer timeout must be given in seconds
MAX_REVISIONS = 100
# After this many attempts at one side that must be run again, the pair is void.
MAX_RERUNS = 3
# So many tries are free for a side whose policy its rival's failure may have taken down.
MAX_WAITS = 100
# Two heights of the surface that differ by less than this, in metres, are the same.
SURFACE_TOLERANCE = 1e-4

Side = Literal['A', 'B', 'C', 'D', 'E', 'F', 'G', 'H']
SIDES: tuple[Side, ...] = get_args(Side)  # a trial has the first so many

Key = Annotated[str, StringConstraints(pattern=r'^[0-9a-f]{32}$')]
Pseudonym = Annotated[str, StringConstraints(pattern=r'^(operator-[0-9a-f]{8})?$')]
Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]


def same_height(one: float | None, other: float | None) -> bool:
    """Compare two heights of the surface, in metres. None stands for no surface."""
    if one is None or other is None:
        return one is other
    return abs(one - other) < SURFACE_TOLERANCE


def barred_sides(sides: Collection[str], unsafe: Collection[str]) -> set[str]:
    """Return the sides that cannot be preferred: the unsafe ones, as long as any side is safe."""
    return set(unsafe) if set(sides) - set(unsafe) else set()


class Verdict(Enum):
    """Says what an ending means for a side's score."""

    SCORED = 'scored'  # the operator scores as usual
    FAILED = 'failed'  # a failure, with the progress made
    ZERO = 'zero'  # a failure, with zero progress
    RERUN = 'rerun'  # the side runs again, on the same ticket

    @property
    def endings(self) -> tuple[str, ...]:
        """As they are stored."""
        return tuple(ending.value for ending, verdict in _BLAME.items() if verdict is self)


class Ending(str, Enum):
    """Says why a rollout ended."""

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
    """Says how a trial was closed."""

    COMPLETE = 'complete'
    VOID = 'void'
    ABANDONED = 'abandoned'


class Site(Model):
    """Describes a site, as it introduces itself to the arena."""

    name: Identifier
    journal_id: Key
    embodiment: Identifier
    cameras: Annotated[tuple[Identifier, ...], Field(max_length=8)]
    simulated: bool
    no_hands: bool = False  # it cannot run poses


class Task(WithStartPose):
    """Holds the operator's own task, in the open track; or a card's, which has no difficulty.

    A site settles its timeout and its start pose before the draw. A task from a v1 ledger or
    journal has neither `timeout` nor `home`: it goes by its steps, from the robot's own home.
    """

    instruction: Line
    difficulty: Annotated[int, Field(ge=0, le=10)]
    conditions: Annotated[tuple[Line, ...], Field(max_length=MAX_CONDITIONS)] = ()
    timeout_steps: Annotated[int, Field(ge=1)] = DEFAULT_TIMEOUT_STEPS
    timeout: Annotated[float, Field(ge=0)] = 0.0  # seconds of motion; 0 if only steps are given
    practice: bool = False
    card: Card | None = None

    @classmethod
    def of_card(cls, card: Card, control_rate: float, practice: bool = False) -> 'Task':
        return cls(
            instruction=card.instruction,
            difficulty=0,
            conditions=card.conditions,
            timeout_steps=card.timeout_steps(control_rate),
            practice=practice,
            card=card,
            timeout=card.timeout,
            home=card.home,
        )

    def settled(self, robot: Embodiment, site_home: Mapping[str, float]) -> 'Task':
        """Return the task with its timeout in both units, and with its start pose in full."""
        rate = robot.control_rate
        steps = round(self.timeout * rate) if self.timeout else self.timeout_steps
        fields = {
            'timeout_steps': max(steps, 1),
            'timeout': self.timeout or steps / rate,
            'home': full_pose(robot, site_home, self.home),
        }
        return self.model_copy(update=fields)

    def check_timeout(self, cap: float) -> None:
        """Raise a UserError if the task may last longer than an arena's cap, in seconds."""
        in_steps_alone = not self.timeout and cap < MAX_TIMEOUT
        if not self.card and (self.timeout > cap or in_steps_alone):
            raise UserError(f'this arena allows a timeout of {cap:g} s at most')

    def check_robot(self, control_rate: float, home: Mapping[str, float]) -> None:
        """Raise a UserError unless a rollout at this rate, from this pose, runs this task."""
        seconds = self.card.timeout if self.card else self.timeout
        if seconds and self.timeout_steps != max(round(seconds * control_rate), 1):
            whose = "its card's" if self.card else f'{seconds:g} s'
            raise UserError(f'the trial was claimed with another timeout than {whose}')
        if self.home and self.home != home:
            raise UserError('the trial was claimed with another start pose')

    @field_validator('card', mode='before')
    @classmethod
    def _a_message_leaves_it_blank(cls, card: object) -> object:
        return None if getattr(card, 'name', None) == '' else card

    @model_validator(mode='after')
    def _suits_its_track(self) -> 'Task':
        if card := self.card:
            own = self.instruction, self.conditions, self.difficulty
            if own != (card.instruction, card.conditions, 0):
                raise ValueError("a card's task has its instruction and conditions, and no more")
            if self.timeout not in (0, card.timeout) or not card.home.items() <= self.home.items():
                raise ValueError("a card's task has its timeout and its start pose")
        elif not self.difficulty:
            raise ValueError('difficulty: choose from 1 to 10')
        elif self.timeout > MAX_TIMEOUT:
            raise ValueError(f'timeout: the open track allows {MAX_TIMEOUT:g} s at most')
        elif not self.timeout and self.timeout_steps > DEFAULT_TIMEOUT_STEPS:
            raise ValueError(
                f'timeout_steps: for more than {DEFAULT_TIMEOUT_STEPS}, give `timeout` in seconds'
            )
        return self


class CardRequest(Model):
    """Describes one card of a campaign, as its site may know it."""

    campaign: Identifier
    card: Card
    trials: NonNegativeInt
    left: NonNegativeInt
    waiting: Text = ''  # why no trial can be served now


class Demand(Model):
    """Says what a site can be served now."""

    pairs: NonNegativeInt
    cards: tuple[CardRequest, ...] = ()
    waiting: Text = ''  # why it is served nothing, if not for want of policies
    expired: Key | Literal[''] = ''  # its assignment that can no longer run, and is not closed
    max_timeout: Annotated[float, Field(ge=0)] = MAX_TIMEOUT  # seconds, for a task of its own
    left_out: Text = ''  # in a single lab, which cameras it lacks for some policies

    @field_validator('max_timeout')
    @classmethod
    def _a_message_may_state_none(cls, seconds: float) -> float:
        return seconds or MAX_TIMEOUT


class Clamps(Model):
    """Counts the steps on which each kind of limit changed what was asked."""

    position: NonNegativeInt = 0
    step: NonNegativeInt = 0
    speed: NonNegativeInt = 0
    acceleration: NonNegativeInt = 0
    lead: NonNegativeInt = 0
    # The guard's changes, which keep the robot from what each one names.
    body: NonNegativeInt = 0
    surface: NonNegativeInt = 0
    keep_out: NonNegativeInt = 0
    # A hand's pose was out of reach, or too near a singularity.
    reach: NonNegativeInt = 0


class Attempt(Model):
    """Records one rollout of a side, as its site saw it."""

    id: Key
    assignment_id: Key
    side: Side
    ending: Ending
    detail: Text = ''
    steps: NonNegativeInt = 0
    calls: NonNegativeInt = 0
    limits: tuple[JointLimits, ...] = ()
    clamps: Clamps = Clamps()
    # At Start, how far the scene was from side A's first frame. Empty, or a value for each camera.
    scene_difference: Annotated[tuple[Share, ...], Field(max_length=8)] = ()
    ended_at: AwareDatetime
    surface_height: float | None = None  # metres above the robot's base frame

    @property
    def started(self) -> bool:
        """Whether the robot may have moved. A crash can lose the counts, but not the limits."""
        return bool(self.limits or self.steps or self.calls)

    @model_validator(mode='before')
    @classmethod
    def _read_an_unset_height_as_none(cls, data: Any) -> Any:
        """Protobuf would give zero, which is a height."""
        if hasattr(data, 'HasField') and not data.HasField('surface_height'):
            fields = {name: getattr(data, name) for name in cls.model_fields}
            return fields | {'surface_height': None}
        return data


class UnsafeMark(Model):
    """Records the operator's word that a rollout moved unsafely. Its attempt keeps its ending."""

    assignment_id: Key
    rollout_id: Key


class Score(Model):
    """Records the operator's score of one side."""

    assignment_id: Key
    side: Side
    progress: Share
    success: bool
    conditions_met: tuple[bool, ...] = ()
    # Until the trial is submitted a score can be changed. All are kept, and the last counts.
    revision: Annotated[int, Field(ge=0, le=MAX_REVISIONS)] = 0

    @model_validator(mode='after')
    def _success_is_full_progress(self) -> 'Score':
        if self.success and self.progress < 1:
            raise ValueError('success means full progress')
        return self


class Closure(Model):
    """Records how a trial was closed, with the operator's preference and feedback."""

    assignment_id: Key
    outcome: Outcome
    preference: Side | Literal['tie', ''] = ''
    feedback: Text = ''  # or, for a trial that is not complete, the reason


Report = Attempt | UnsafeMark | Score | Closure


class Assignment(Model):
    """Holds a trial as its site may know it, with what has been reported of it so far.

    A card's trial has one side, and a pair has two.
    """

    id: Key
    task: Task
    tickets: Annotated[tuple[Key, ...], Field(min_length=1, max_length=len(SIDES))]  # by side
    operator: Pseudonym = ''
    supervised: bool = False  # a new policy is in it, and it is not ranked
    attempts: tuple[Attempt, ...] = ()
    marks: tuple[UnsafeMark, ...] = ()
    scores: tuple[Score, ...] = ()

    @property
    def sides(self) -> tuple[Side, ...]:
        return SIDES[: len(self.tickets)]

    @property
    def reports(self) -> tuple[Report, ...]:
        """Return all that has been reported so far, kind by kind."""
        return *self.attempts, *self.marks, *self.scores

    @property
    def surface_height(self) -> float | None:
        """Return the height under which the first rollout ran, which every other one needs."""
        heights = (attempt.surface_height for attempt in self.attempts if attempt.started)
        return next((height for height in heights if height is not None), None)

    def attempt(self, rollout_id: str) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.id == rollout_id), None)

    def counted_ending(self, attempt: Attempt) -> Ending:
        """Return the ending that counts: unsafe motion if the attempt is marked, or its own."""
        marked = any(mark.rollout_id == attempt.id for mark in self.marks)
        return Ending.UNSAFE_MOTION if marked else attempt.ending

    def is_unsafe(self, attempt: Attempt) -> bool:
        return self.counted_ending(attempt).verdict is Verdict.ZERO

    def can_mark(self, attempt: Attempt) -> bool:
        return attempt.started and not self.is_unsafe(attempt)

    def ticket(self, side: Side) -> str:
        return self.tickets[SIDES.index(side)]

    def standing(self, side: Side) -> Attempt | None:
        """Return the attempt that finished this side, with the ending that counts.

        The side is never run again. A marked attempt stands in place of any rerun that followed.
        """
        for attempt in self.attempts:
            ending = self.counted_ending(attempt)
            if attempt.side == side and ending.verdict is not Verdict.RERUN:
                return attempt.model_copy(update={'ending': ending})
        return None

    def reruns(self, side: Side) -> int:
        """Count the attempts at a side that bring the trial nearer to being void.

        One process may serve both sides. If a side's failure ends it, the trial waits until the
        rival is served again, since a void would also wipe out that failure.
        """
        reruns = waits = 0
        after_a_failure = False
        for attempt in self.attempts:
            after_a_failure |= attempt.ending is Ending.POLICY_FAULT
            if attempt.side != side or self.counted_ending(attempt).verdict is not Verdict.RERUN:
                continue
            if after_a_failure and attempt.ending is Ending.ARENA_FAULT and not attempt.started:
                waits += 1
            else:
                reruns += 1
        return reruns + max(0, waits - MAX_WAITS)

    def score(self, side: Side) -> Score | None:
        return next((score for score in reversed(self.scores) if score.side == side), None)

    def check(self, report: Report) -> None:
        """Raise a UserError if the trial rules forbid this as the next record."""
        if isinstance(report, Closure):
            self._check_closure(report)
        elif isinstance(report, UnsafeMark):
            self._check_mark(report)
        elif report.side not in self.sides:
            raise UserError(f'this trial has no side {report.side}')
        elif isinstance(report, Score):
            self._check_score(report)
        elif self.standing(report.side):
            raise UserError(f'side {report.side} is finished, and cannot be run again')
        elif self.reruns(report.side) >= MAX_RERUNS:
            raise UserError(
                f'side {report.side} was cut short {MAX_RERUNS} times, so the trial is void'
            )

    def check_preference(self, preference: str) -> None:
        """Raise a UserError if an operator may not submit this preference.

        It is no part of `check`, because the ledger must still take a closure that an earlier
        release let a site record, from its outbox or after a restore.
        """
        unsafe = {attempt.side for attempt in self.attempts if self.is_unsafe(attempt)}
        if preference in barred_sides(self.sides, unsafe):
            raise UserError(
                f'side {preference} moved unsafely or collided, so it cannot be preferred: '
                'choose the other side, or a tie'
            )

    def next_revision(self, side: str) -> int:
        return sum(score.side == side for score in self.scores)

    def _check_mark(self, mark: UnsafeMark) -> None:
        attempt = self.attempt(mark.rollout_id)
        if attempt is None:
            raise UserError('no rollout of this trial has ended with that id')
        if not attempt.started:
            raise UserError('that rollout was never started, so its policy did not move the robot')
        if self.is_unsafe(attempt):
            raise UserError('that rollout already counts as unsafe')

    def _check_closure(self, closure: Closure) -> None:
        for side in self.sides:
            attempt, score = self.standing(side), self.score(side)
            if attempt and self.is_unsafe(attempt) and score and score.progress:
                raise UserError(f'side {side} moved unsafely, so it must first be scored zero')
        complete = closure.outcome is Outcome.COMPLETE
        if complete and not all(map(self.score, self.sides)):
            raise UserError('each side must be scored before the trial is submitted')
        compared = complete and len(self.sides) > 1
        if compared and closure.preference not in (*self.sides, 'tie'):
            raise UserError(f'a complete trial has a preference: {", ".join(self.sides)} or tie')
        if closure.preference and not compared:
            raise UserError('only a complete trial of several sides has a preference')
        if not complete and self.task.card and any(map(self.standing, self.sides)):
            raise UserError("a card's trial that has run must be scored and submitted")

    def _check_score(self, score: Score) -> None:
        attempt = self.standing(score.side)
        if attempt is None:
            raise UserError(f'side {score.side} has not finished')
        if score.revision != (due := self.next_revision(score.side)):
            raise UserError(f'the next score of side {score.side} must be revision {due}')
        # The last revision is kept for the zero that follows a mark.
        if score.revision == MAX_REVISIONS and not self.is_unsafe(attempt):
            raise UserError(f'a side can be scored {MAX_REVISIONS} times at most')
        met = score.conditions_met
        if len(met) != len(self.task.conditions):
            raise UserError(f'the task has {len(self.task.conditions)} conditions, not {len(met)}')
        if met and score.progress != sum(met) / len(met):
            raise UserError('progress must be the share of the conditions that were met')
        if score.success and attempt.ending.verdict is not Verdict.SCORED:
            raise UserError(f'side {score.side} ended in a failure, so it cannot be a success')
        if score.progress and attempt.ending.verdict is Verdict.ZERO:
            raise UserError(f'side {score.side} moved unsafely, so its progress is zero')
