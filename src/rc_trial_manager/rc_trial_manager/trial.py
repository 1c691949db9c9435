"""Takes the operator's commands, each in its turn. A restart resumes the trial from the journal."""

from collections.abc import Callable, Sequence

from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.records import Assignment, Attempt, Closure, Ending, Outcome, Score, Side, Site, Slip
from rc_core.states import BEFORE_START, OPEN_TO_SCORES, Phase
from rc_trial_manager.journal import Journal, OpenTrial
from rc_trial_manager.late_stop import LateStop
from rc_trial_manager.record import TrialRecord
from rc_trial_manager.runner import Robot, RolloutRunner

# Nothing can be put right while the robot may move, or before a stop is explained.
_BUSY = (Phase.RUNNING, Phase.EXPLAINING)


class Trial:
    """Runs a site's trials. A command that is out of turn or breaks a rule raises a UserError.

    What the other nodes say of a rollout goes to `runner`.
    """

    def __init__(
        self, site: Site, journal: Journal, robot: Robot, now: Callable[[], float]
    ) -> None:
        self._site = site
        self._record = TrialRecord(journal)
        self.last = self._record.last
        self._late_stop = LateStop(self._record, now)
        self.runner = RolloutRunner(self._record, self._late_stop, robot, now)
        if saved := journal.open_trial():
            self._restore(saved)

    @property
    def assignment(self) -> Assignment | None:
        return self._record.assignment

    @property
    def notice(self) -> str:
        """Return what last happened, in words for the operator."""
        return self._record.notice

    @notice.setter
    def notice(self, words: str) -> None:
        self._record.notice = words

    @property
    def late_stop(self) -> Attempt | None:
        """Return the attempt that the operator is asked about, if it ended before the Stop."""
        return self._late_stop.asked_about

    @property
    def side(self) -> Side | None:
        if current := self.runner.rollout or self.late_stop:
            return current.side
        return self._record.due_side

    @property
    def phase(self) -> Phase:
        if self.late_stop:
            return Phase.EXPLAINING
        return self.runner.phase or self._record.phase

    @property
    def takes_corrections(self) -> bool:
        """Tell whether a slip in the open trial can be put right now."""
        return self.assignment is not None and self.phase not in _BUSY

    def require(self, *phases: Phase) -> Assignment:
        if self.assignment is None or self.phase not in phases:
            raise UserError(
                f'that is not the next step: the trial is {self.phase}. '
                'Follow the step that the panel shows now.'
            )
        return self.assignment

    def begin(self, assignment: Assignment, seal: str = '', notice: str = '') -> None:
        self._record.journal.begin(self._site, assignment, seal)
        self._record.assignment, self.notice = assignment, notice
        self.last.refresh()
        self._late_stop.move_on()
        self._record.apply_consequences()

    def confirm_scene(self) -> None:
        self.require(Phase.PREPARING)
        assert self.side is not None
        self.runner.confirm_scene(self.side)

    def start(self, scene_difference: Sequence[float] = ()) -> None:
        self.require(Phase.READY)
        self.runner.start(scene_difference)

    def finish(self) -> None:
        self.require(Phase.RUNNING)
        self.runner.finish()

    def explain_stop(self, unsafe_motion: bool) -> None:
        self.require(Phase.EXPLAINING)
        if self.late_stop:
            self._late_stop.answer(unsafe_motion)
        else:
            self.runner.explain_stop(unsafe_motion)

    def mark_unsafe(self, rollout_id: str) -> None:
        """Count a rollout of the open trial as unsafe motion, however it ended."""
        if self.assignment is None:
            raise UserError('no trial is open: a rollout can be marked until its trial is closed')
        if self.phase is Phase.RUNNING:
            raise UserError('a rollout is running: press Stop, or wait until it has ended')
        rollout = self.runner.rollout
        if self.phase is Phase.EXPLAINING:
            asked_about = rollout or self.late_stop
            if asked_about and asked_about.id != rollout_id:
                raise UserError('first say why the last rollout was stopped')
            self.explain_stop(unsafe_motion=True)
            return
        self._record.mark_unsafe(rollout_id)
        self._settle()

    def retract(self, rollout_id: str, slip: Slip) -> None:
        """Take back a Finish, or the word that a rollout moved unsafely."""
        self._require_corrections()
        self._record.retract(rollout_id, slip)
        self._settle()

    def strike(self, assignment_id: str, reason: str) -> None:
        """Keep a bad scene's trial out of the rankings: the open one, or the one just submitted."""
        if not reason.strip():
            raise UserError('say what was wrong with the scene')
        if self.assignment and self.assignment.id == assignment_id:
            self._record.add(self._require_corrections().struck(reason))
            self.runner.let_go()
        else:
            self.last.strike(assignment_id, reason)
        self.notice = 'The scene is struck. Its trial is counted, and not ranked.'

    def correct_preference(self, assignment_id: str, preference: str) -> None:
        self.last.correct_preference(assignment_id, preference)
        self.notice = 'The preference is corrected.'

    def score(self, side: str, progress: float, success: bool, met: Sequence[bool]) -> None:
        """Score the side that has run, or change an earlier side's score."""
        assignment = self.require(*OPEN_TO_SCORES)
        fields = {
            'assignment_id': assignment.id,
            'side': side,
            'progress': sum(met) / len(met) if met else progress,
            'success': success,
            'conditions_met': met,
            'revision': assignment.next_revision(side),
        }
        self._record.add(parse(Score, fields))
        self.notice = f'The score of side {side} is saved.'

    def submit(self, preference: str, feedback: str) -> None:
        assignment = self.require(Phase.COMPARING)
        assignment.check_preference(preference)
        noun = self._record.noun
        fields = {'outcome': Outcome.COMPLETE, 'preference': preference, 'feedback': feedback}
        self._record.add(parse(Closure, {'assignment_id': assignment.id, **fields}))
        self.notice = f'The {noun} is saved.'

    def drop(self, scene_lost: bool, reason: str) -> None:
        self.require(*BEFORE_START, Phase.VOIDING)
        if self.phase is Phase.VOIDING:
            self._record.void()
            return
        self._record.drop(Outcome.VOID if scene_lost else Outcome.ABANDONED, reason)
        self.runner.let_go()

    def on_expired(self, assignment_id: str) -> None:
        """Drop a trial that waits for a rollout. What has run can still be scored and submitted."""
        waits = self.phase in (Phase.PREPARING, Phase.VOIDING)
        if self.assignment and self.assignment.id == assignment_id and waits:
            with self._record.surviving_a_full_disk():
                self.drop(scene_lost=False, reason='it expired at the arena')
                self.notice = 'That trial was left for so long that the arena let it expire.'

    def check_deadlines(self) -> None:
        with self._record.surviving_a_full_disk():
            self._record.apply_consequences()
            self.runner.check_deadlines()

    def _require_corrections(self) -> Assignment:
        return self.require(*(phase for phase in Phase if phase not in _BUSY))

    def _settle(self) -> None:
        """Draw the consequences of a correction, which may make another side the due one."""
        rollout, record = self.runner.rollout, self._record
        try:
            record.apply_consequences()
        finally:
            if rollout and (record.phase, record.due_side) != (Phase.PREPARING, rollout.side):
                self.runner.let_go()
                self.runner.preloader.try_again()

    def _restore(self, saved: OpenTrial) -> None:
        # A v1 journal does not say whether the site has hands.
        if saved.site.model_copy(update={'no_hands': self._site.no_hands}) != self._site:
            raise UserError(
                f'the journal has an open trial of the {_title(saved.site)}, but this is the '
                f'{_title(self._site)}: finish it with the earlier config, or use another data '
                'folder'
            )
        self._record.assignment = saved.assignment
        self.runner.rollout = saved.rollout
        self._late_stop.asked_about = saved.late_stop
        self.notice = f'The open {self._record.noun} was restored.'
        self.runner.interrupt(Ending.SITE_FAULT, 'the trial manager was restarted')


def _title(site: Site) -> str:
    kind = 'simulated' if site.simulated else 'real'
    return f'{kind} {site.embodiment} site {site.name!r} with cameras {", ".join(site.cameras)}'
