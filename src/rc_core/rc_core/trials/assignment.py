"""Holds one trial's reports to the trial rules."""

from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import Field

from rc_core.errors import UserError
from rc_core.models import Model, parse
from rc_core.preferences import sides_to_choose_from
from rc_core.trials.endings import Ending, Outcome, Slip, Verdict
from rc_core.trials.fields import MOST_SIDES, SIDES, Key, Pseudonym, Side
from rc_core.trials.reports import (
    MAX_REVISIONS,
    Afterthought,
    Attempt,
    Closure,
    Report,
    Retraction,
    Score,
    Strike,
    UnsafeMark,
)
from rc_core.trials.tasks import Task

# After this many attempts at one side that must be run again, the trial is void.
MAX_RERUNS = 3
# So many tries are free for a side whose policy its rival's failure may have taken down.
MAX_WAITS = 100
# The fields of an Assignment that hold its reports.
REPORT_FIELDS: dict[type[Report], str] = {
    Attempt: 'attempts',
    UnsafeMark: 'marks',
    Retraction: 'retractions',
    Score: 'scores',
}


def barred_sides(sides: Collection[str], unsafe: Collection[str]) -> set[str]:
    """Return the sides that cannot be preferred: the unsafe ones, as long as any side is safe."""
    return set(unsafe) if set(sides) - set(unsafe) else set()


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
        barred = [side for side in self.sides if side in self._barred()]
        return () if self.task.card else sides_to_choose_from(scores, barred)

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
        kinds: list[Sequence[Report]] = [self.marks, self.attempts, self.scores, self.retractions]
        paths: list[list[Report]] = [[]]
        seen = set()
        # The order within each kind is known, so only their interleaving is searched for.
        while paths:
            path = paths.pop()
            if len(path) == len(self.reports):
                return path
            so_far = self.as_drawn.with_reports(*path)
            taken = tuple(
                map(len, (so_far.marks, so_far.attempts, so_far.scores, so_far.retractions))
            )
            if taken not in seen:
                seen.add(taken)
                due = [kind[n] for kind, n in zip(kinds, taken, strict=True) if n < len(kind)]
                paths += [[*path, report] for report in due if so_far._allows(report)]
        return list(self.reports)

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
            # A mark is scored too, and taking it back must not open the Finish again.
            if self.score(side) or self.slips(attempt) or attempt != self.attempts[-1]:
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
