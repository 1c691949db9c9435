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
from rc_core.models import Identifier, Line, Model, parse
from rc_core.preferences import sides_to_choose_from
from rc_core.start_pose import WithStartPose, full_pose

OPEN_TRACK, FINE_TUNE_TRACK = 'open', 'fine-tune'
MAX_TIMEOUT = 600.0  # seconds, in the open track
DEFAULT_TIMEOUT_STEPS = 800  # the paper's budget. A longer timeout must be given in seconds
MAX_REVISIONS = 100
# After this many attempts at one side that must be run again, the trial is void.
MAX_RERUNS = 3
# So many tries are free for a side whose policy its rival's failure may have taken down.
MAX_WAITS = 100
# Two heights of the surface that differ by less than this, in metres, are the same.
SURFACE_TOLERANCE = 1e-4

Side = Literal['A', 'B', 'C', 'D', 'E', 'F', 'G', 'H']
SIDES: tuple[Side, ...] = get_args(Side)  # a trial has the first so many
MOST_SIDES = len(SIDES)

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


def _none_if_unset(model: type[Model], data: Any, field: str) -> Any:
    """Read a field that a protobuf message leaves unset as None, and not as zeros."""
    if hasattr(data, 'HasField') and not data.HasField(field):
        return {name: getattr(data, name) for name in model.model_fields} | {field: None}
    return data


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


class Slip(str, Enum):
    """Says what the operator takes back of a rollout."""

    FINISH = 'finish'
    UNSAFE = 'unsafe'  # a mark, or the answer that a stop was for unsafe motion


class Shortage(str, Enum):
    """Says why a site can be served no pair."""

    NONE = ''
    OFFLINE = 'offline'  # too few policies for its robot are connected
    INELIGIBLE = 'ineligible'  # enough are, but the site may not or cannot run them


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


class QuestionProgress(Model):
    """Says how far a lab's question has come, without naming anyone."""

    trials: NonNegativeInt = 0
    remaining: NonNegativeInt = 0  # about so many; 0 if unknown, or if no end is in sight
    stop: bool = False  # it is answered
    due: Task | None = None  # which the next claim must have
    tasks: tuple[Task, ...] = ()
    waiting: Text = ''  # why it cannot be served now
    alone: bool = False  # its trials have one side

    @model_validator(mode='before')
    @classmethod
    def _read_an_unset_task_as_none(cls, data: Any) -> Any:
        return _none_if_unset(cls, data, 'due')


class Demand(Model):
    """Says what a site can be served now."""

    pairs: NonNegativeInt
    cards: tuple[CardRequest, ...] = ()
    waiting: Text = ''  # why it is served nothing, if not for want of policies
    expired: Key | Literal[''] = ''  # its assignment that can no longer run, and is not closed
    max_timeout: Annotated[float, Field(ge=0)] = MAX_TIMEOUT  # seconds, for a task of its own
    left_out: Text = ''  # in a single lab, which cameras it lacks for some policies
    shortage: Shortage = Shortage.NONE
    held: NonNegativeInt = 0  # closed trials of its shift, whose policies are not yet named
    question: QuestionProgress | None = None

    @model_validator(mode='before')
    @classmethod
    def _read_an_unset_question_as_none(cls, data: Any) -> Any:
        return _none_if_unset(cls, data, 'question')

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
        return _none_if_unset(cls, data, 'surface_height')


class UnsafeMark(Model):
    """Records the operator's word that a rollout moved unsafely. Its attempt keeps its ending."""

    assignment_id: Key
    rollout_id: Key
    again: bool = False  # an earlier "unsafe" of this rollout was taken back. This one is final


class Retraction(Model):
    """Records that a rollout's Finish or its "unsafe" was a slip. The first answer is kept."""

    assignment_id: Key
    rollout_id: Key
    slip: Slip
    revision: NonNegativeInt  # of its side's next score. The earlier ones no longer count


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
    feedback: Text = ''  # or, for a trial that lacks a side or is not complete, the reason
    bad_scene: bool = False  # the operator struck it, so it is void though sides have finished


class PreferenceChange(Model):
    """Records the preference that the operator meant to submit. The closure keeps the first."""

    assignment_id: Key
    preference: Side | Literal['tie']


class Strike(Model):
    """Records the operator's word that a trial which was just submitted had a bad scene."""

    assignment_id: Key
    reason: Line


Afterthought = PreferenceChange | Strike  # these follow the closure
Report = Attempt | UnsafeMark | Retraction | Score | Closure | Afterthought
# The fields of an Assignment that hold its reports.
REPORT_FIELDS: dict[type[Report], str] = {
    Attempt: 'attempts',
    UnsafeMark: 'marks',
    Retraction: 'retractions',
    Score: 'scores',
}


class Assignment(Model):
    """Holds a trial as its site may know it, with what has been reported of it so far."""

    id: Key
    task: Task
    tickets: Annotated[tuple[Key, ...], Field(min_length=1, max_length=MOST_SIDES)]  # by side
    operator: Pseudonym = ''
    supervised: bool = False  # a new policy is in it, and it is not ranked
    attempts: tuple[Attempt, ...] = ()
    marks: tuple[UnsafeMark, ...] = ()
    retractions: tuple[Retraction, ...] = ()
    scores: tuple[Score, ...] = ()

    @property
    def sides(self) -> tuple[Side, ...]:
        return SIDES[: len(self.tickets)]

    @property
    def reports(self) -> tuple[Report, ...]:
        """Return all that has been reported so far, kind by kind."""
        return *self.attempts, *self.marks, *self.retractions, *self.scores

    @property
    def as_drawn(self) -> 'Assignment':
        return self.model_copy(update=dict.fromkeys(REPORT_FIELDS.values(), ()))

    @property
    def finished(self) -> tuple[Side, ...]:
        return tuple(side for side in self.sides if self.standing(side))

    @property
    def keeps_results(self) -> bool:
        """Tell whether enough sides have finished to count, even if the scene is now lost."""
        alone = self.task.card or len(self.sides) == 1
        return len(self.finished) >= (1 if alone else 2)

    @property
    def choices(self) -> tuple[Side, ...]:
        """Return the sides among which a preference is asked, or none if it would tell nothing."""
        scores = {side: (s.success, s.progress) for side in self.sides if (s := self.score(side))}
        return () if self.task.card else sides_to_choose_from(scores, self._barred())

    @property
    def surface_height(self) -> float | None:
        """Return the height under which the first rollout ran, which every other one needs."""
        heights = (attempt.surface_height for attempt in self.attempts if attempt.started)
        return next((height for height in heights if height is not None), None)

    def with_reports(self, *reports: Report) -> 'Assignment':
        """Add reports, unchecked. A closure and what follows it are no part of an assignment."""
        added = {
            field: (*getattr(self, field), *(each for each in reports if isinstance(each, kind)))
            for kind, field in REPORT_FIELDS.items()
        }
        return self.model_copy(update=added)

    def in_order(self) -> list[Report]:
        """Return the reports in an order in which `check` takes them, as after a restore."""
        so_far, ordered = self.as_drawn, list[Report]()
        # A mark comes last, since it can only shut other reports out, or make up for a lack.
        queues: list[list[Report]] = [
            [*self.retractions], [*self.scores], [*self.attempts], [*self.marks]
        ]  # fmt: skip
        while queues := [queue for queue in queues if queue]:
            due = (queue for queue in queues if so_far._takes_now(queue[0], self))
            ordered.append(next(due, queues[-1]).pop(0))
            so_far = so_far.with_reports(ordered[-1])
        return ordered

    def attempt(self, rollout_id: str) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.id == rollout_id), None)

    def counted_ending(self, attempt: Attempt) -> Ending:
        """Return the ending that counts, after marks and retractions.

        An ending that was taken back counts as an outside stop, so its side is run again.
        """
        slips = self.slips(attempt)
        marks = [mark for mark in self.marks if mark.rollout_id == attempt.id]
        if any(mark.again or Slip.UNSAFE not in slips for mark in marks):
            return Ending.UNSAFE_MOTION
        if Slip.FINISH in slips or (slips and attempt.ending is Ending.UNSAFE_MOTION):
            return Ending.OUTSIDE_STOP
        return attempt.ending

    def slips(self, attempt: Attempt) -> set[Slip]:
        """Return what has been taken back of a rollout."""
        return {each.slip for each in self.retractions if each.rollout_id == attempt.id}

    def is_unsafe(self, attempt: Attempt) -> bool:
        return self.counted_ending(attempt).verdict is Verdict.ZERO

    def can_mark(self, attempt: Attempt) -> bool:
        return attempt.started and not self.is_unsafe(attempt)

    def mark(self, attempt: Attempt) -> UnsafeMark:
        again = Slip.UNSAFE in self.slips(attempt)
        return UnsafeMark(assignment_id=self.id, rollout_id=attempt.id, again=again)

    def can_retract(self, attempt: Attempt, slip: Slip) -> bool:
        return self._allows(self.retraction(attempt, slip))

    def retraction(self, attempt: Attempt, slip: Slip) -> Retraction:
        revision = self.next_revision(attempt.side)
        return Retraction(
            assignment_id=self.id, rollout_id=attempt.id, slip=slip, revision=revision
        )

    def dropped(self, outcome: Outcome, reason: str) -> Closure:
        """Return the closure of a trial that cannot go on. It is complete if it keeps results."""
        outcome = Outcome.COMPLETE if self.keeps_results else outcome
        return parse(Closure, {'assignment_id': self.id, 'outcome': outcome, 'feedback': reason})

    def struck(self, reason: str) -> Closure:
        """Return the closure of a trial whose scene was bad, so that none of its sides count."""
        fields = {'outcome': Outcome.VOID, 'feedback': reason, 'bad_scene': True}
        return parse(Closure, {'assignment_id': self.id, **fields})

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

        One process may serve several sides. If a side's failure ends it, the trial waits until the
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
        """Return a side's newest score, unless a retraction has followed it."""
        score = next((score for score in reversed(self.scores) if score.side == side), None)
        stale = score and any(each.revision > score.revision for each in self._retractions(side))
        return None if stale else score

    def check(self, report: Report) -> None:
        """Raise a UserError if the trial rules forbid this as the next record."""
        if isinstance(report, Closure):
            self._check_closure(report)
        elif isinstance(report, Afterthought):
            raise UserError('the trial has not been submitted')
        elif isinstance(report, UnsafeMark):
            self._check_mark(report)
        elif isinstance(report, Retraction):
            self._check_retraction(report)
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

    def check_afterthought(
        self, report: Afterthought, closure: Closure, earlier: Collection[Afterthought]
    ) -> None:
        """Raise a UserError if this may not follow the closure, and the earlier afterthoughts."""
        if closure.outcome is not Outcome.COMPLETE:
            raise UserError(f'the trial is {closure.outcome.value}, so it is in no ranking')
        if any(isinstance(each, Strike) for each in earlier):
            raise UserError('the trial has been struck')
        if isinstance(report, Strike):
            return
        if earlier:
            raise UserError('a preference can be corrected once')
        if not closure.preference:
            raise UserError('the trial was submitted without a preference')
        if report.preference == closure.preference:
            raise UserError('that is the preference that was submitted')
        self._check_choice(report.preference)
        self.check_preference(report.preference)

    def check_preference(self, preference: str) -> None:
        """Raise a UserError if an operator may not submit this preference.

        It is no part of `check`, because the ledger must still take a closure that an earlier
        release let a site record, from its outbox or after a restore.
        """
        if preference in self._barred():
            raise UserError(
                f'side {preference} moved unsafely or collided, so it cannot be preferred: '
                'choose another side, or a tie'
            )

    def next_revision(self, side: str) -> int:
        return sum(score.side == side for score in self.scores)

    def _barred(self) -> set[str]:
        unsafe = {attempt.side for attempt in self.attempts if self.is_unsafe(attempt)}
        return barred_sides(self.finished, unsafe)

    def _retractions(self, side: Side) -> list[Retraction]:
        own = {attempt.id for attempt in self.attempts if attempt.side == side}
        return [each for each in self.retractions if each.rollout_id in own]

    def _allows(self, report: Report) -> bool:
        try:
            self.check(report)
        except UserError:
            return False
        return True

    def _takes_now(self, report: Report, whole: 'Assignment') -> bool:
        """Tell whether a report is allowed, and would shut out none of the `whole` trial's."""
        if isinstance(report, Score):
            waiting = (r for r in whole._retractions(report.side) if r not in self.retractions)
            if any(retraction.revision <= report.revision for retraction in waiting):
                return False
        return self._allows(report)

    def _ended(self, rollout_id: str) -> Attempt:
        if attempt := self.attempt(rollout_id):
            return attempt
        raise UserError('no rollout of this trial has ended with that id')

    def _check_mark(self, mark: UnsafeMark) -> None:
        attempt = self._ended(mark.rollout_id)
        if not attempt.started:
            raise UserError('that rollout was never started, so its policy did not move the robot')
        if self.is_unsafe(attempt):
            raise UserError('that rollout already counts as unsafe')
        if mark != self.mark(attempt):
            raise UserError('a mark has `again` only after its rollout\'s "unsafe" was taken back')

    def _check_retraction(self, retraction: Retraction) -> None:
        attempt = self._ended(retraction.rollout_id)
        side, ending = attempt.side, self.counted_ending(attempt)
        if retraction.slip in self.slips(attempt):
            raise UserError('that was taken back once already')
        if retraction.slip is Slip.UNSAFE and ending is not Ending.UNSAFE_MOTION:
            raise UserError('the operator did not call that rollout unsafe')
        if retraction.slip is Slip.FINISH:
            if ending is not Ending.FINISHED:
                raise UserError('that rollout was not ended with Finish')
            if self.score(side):
                raise UserError(f'side {side} has been scored, so its Finish stands')
            if any(each.slip is Slip.FINISH for each in self._retractions(side)):
                raise UserError(f'a Finish of side {side} was undone once already')
        if retraction.revision != (due := self.next_revision(side)):
            raise UserError(f'the next score of side {side} is revision {due}')
        # Room is kept for a new score, and for the zero that follows a mark.
        if due >= MAX_REVISIONS:
            raise UserError(f'a side can be scored {MAX_REVISIONS} times at most')
        after = self.with_reports(retraction)
        if not after.standing(side) and after.reruns(side) >= MAX_RERUNS:
            raise UserError(f'side {side} was cut short too often to be run again')

    def _check_closure(self, closure: Closure) -> None:
        for side in self.sides:
            attempt, score = self.standing(side), self.score(side)
            if attempt and self.is_unsafe(attempt) and score and score.progress:
                raise UserError(f'side {side} moved unsafely, so it must first be scored zero')
        if closure.bad_scene and not (closure.outcome is Outcome.VOID and closure.feedback):
            raise UserError('a bad scene is struck as void, with a reason')
        if closure.outcome is Outcome.COMPLETE:
            self._check_complete(closure.preference)
        elif closure.preference:
            raise UserError('only a complete trial of several sides has a preference')
        # A site of an earlier release could drop a pair whose sides had both finished.
        elif self.keeps_results and not closure.bad_scene and not self._is_pair:
            raise UserError('the sides that have finished must be scored and submitted')

    @property
    def _is_pair(self) -> bool:
        return len(self.sides) == 2 and not self.task.card

    def _check_complete(self, preference: str) -> None:
        if not (self.keeps_results and all(map(self.score, self.finished))):
            raise UserError('each side must be scored before the trial is submitted')
        if preference or (self.choices and self.finished == self.sides):
            self._check_choice(preference)

    def _check_choice(self, preference: str) -> None:
        """Allow any side that finished, since the paper's protocol lets it go against scores."""
        if self.task.card or len(self.sides) == 1:
            raise UserError('only an open-track trial of several sides has a preference')
        if preference not in (*self.finished, 'tie'):
            offered = ', '.join(self.choices or self.finished)
            raise UserError(f'this trial has a preference: {offered} or tie')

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
