"""Asks about a Stop that came too late to be what ended its rollout."""

from collections.abc import Callable

from rc_core.records import Attempt
from rc_trial_manager.record import TrialRecord

# A Stop within this many seconds of a rollout's end may have been meant for that rollout.
LATE_STOP_WINDOW = 10.0


class LateStop:
    """Decides whether to ask if a rollout that has ended moved unsafely, and takes the answer.

    The open question is in the journal, so a restart does not spare the operator the answer.
    """

    def __init__(self, record: TrialRecord, now: Callable[[], float]) -> None:
        self._record = record
        self._now = now
        self.asked_about: Attempt | None = None
        self._pressed = False  # since the last Start
        self._just_ended: Attempt | None = None  # while a Stop would raise the question about it
        self._ended_at = now()

    def on_start(self) -> None:
        self._pressed = False

    def on_stop(self) -> None:
        self._pressed = True
        if self._now() - self._ended_at <= LATE_STOP_WINDOW:
            self._ask()

    def on_end(self, attempt: Attempt) -> None:
        """Take in the end of a rollout about which the operator has not been asked."""
        self._just_ended, self._ended_at = attempt, self._now()
        if self._pressed:
            self._ask()

    def move_on(self) -> None:
        """Note that the operator has begun something else, so a Stop is not for the rollout."""
        self._just_ended = None

    def answer(self, unsafe_motion: bool) -> None:
        """Mark the rollout if it moved unsafely. Either way, it keeps its first ending."""
        record, attempt = self._record, self.asked_about
        assert attempt is not None
        if unsafe_motion and record.open.can_mark(attempt):
            record.mark_unsafe(attempt.id)
        record.journal.save_late_stop(record.open.id, None)
        self.asked_about = None
        record.apply_consequences()

    def _ask(self) -> None:
        assignment = self._record.assignment
        attempt, self._just_ended = self._just_ended, None
        if attempt and assignment and assignment.can_mark(attempt):
            self.asked_about = attempt
            self._record.journal.save_late_stop(assignment.id, attempt.id)
