"""The trial's state machine. Its phase follows from the journal, so a restart resumes it."""

import secrets
import sqlite3
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol

from rc_core.embodiment import JointLimits
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.records import (
    MAX_RERUNS,
    Assignment,
    Attempt,
    Closure,
    Ending,
    Outcome,
    Report,
    Score,
    Side,
    Site,
    UnsafeMark,
    same_height,
)
from rc_trial_manager.journal import Journal
from rc_trial_manager.notices import describe, surface_moved, unwritable
from rc_trial_manager.rollout import STOPPED, MonitorReport, Rollout

# The phases of rc_msgs/TrialState.
IDLE, PREPARING, LOADING, READY = 'idle', 'preparing', 'loading', 'ready'
RUNNING, EXPLAINING, SCORING, COMPARING = 'running', 'explaining', 'scoring', 'comparing'
VOIDING = 'voiding'

SILENCE_TIMEOUT = 3.0
# The monitor reports ten times a second. After this long, the arm may have frozen for want of it.
MONITOR_LATE = 0.5
# Short of the ten minutes for which the relay keeps a policy for a silent site.
START_TIMEOUT = 540.0
# A Stop within this many seconds of a rollout's end may have been meant for that rollout.
LATE_STOP_WINDOW = 10.0

P = ParamSpec('P')


class Robot(Protocol):
    """The rest of the site. Its answers come back through Trial's `on_` methods."""

    def load(self, rollout_id: str, ticket: str, scene_seed: int) -> None: ...

    def arm(self, rollout_id: str, max_steps: int) -> None: ...

    def disarm(self, rollout_id: str) -> None: ...

    def unload(self) -> None: ...


def _retried(
    event: Callable[Concatenate['Trial', P], None],
) -> Callable[Concatenate['Trial', P], None]:
    """A full disk must not cost an ending: it stays in memory until a later event can write it."""

    @wraps(event)
    def guarded(trial: 'Trial', /, *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            event(trial, *args, **kwargs)
        except sqlite3.Error as error:
            trial.notice = unwritable(error)

    return guarded


class Trial:
    """The operator's commands raise UserError when they are out of turn or break a rule."""

    def __init__(
        self, site: Site, journal: Journal, robot: Robot, now: Callable[[], float]
    ) -> None:
        self._site = site
        self._journal = journal
        self._robot = robot
        self._now = now
        self.notice = ''
        self.assignment: Assignment | None = None
        self.rollout: Rollout | None = None
        self._stage = RUNNING  # of the rollout, while there is one
        self._bridge_heard = self._monitor_heard = self._ready_at = now()
        self._surface_height: float | None = None
        self._stop_pressed = False  # since the last Start
        self._just_ended: Attempt | None = None  # while a Stop would raise the question about it
        self._ended_at = now()

        if trial := journal.open_trial():
            if trial.site != site:
                raise UserError(
                    f'the journal has an open pair of the {_title(trial.site)}, but this is the '
                    f'{_title(site)}: finish it with the earlier config, or use another data folder'
                )
            self.assignment, self.rollout = trial.assignment, trial.rollout
            self.notice = f'The open {_noun(trial.assignment)} was restored.'
            self.interrupt(Ending.SITE_FAULT, 'the trial manager was restarted')

    @property
    def side(self) -> Side | None:
        if self.assignment is None:
            return None
        if self.rollout:
            return self.rollout.side
        return next(
            (side for side in self.assignment.sides if self.assignment.score(side) is None), None
        )

    @property
    def phase(self) -> str:
        if self.assignment is None:
            return IDLE
        if self.rollout:
            return EXPLAINING if self.rollout.stopped else self._stage
        if self.side is None:
            return COMPARING
        if self.assignment.standing(self.side):
            return SCORING
        return VOIDING if self.assignment.reruns(self.side) >= MAX_RERUNS else PREPARING

    @property
    def late_stop(self) -> Attempt | None:
        """Return the attempt that the operator is asked about, if it ended before the Stop."""
        if self.assignment is None or self.rollout is None:
            return None
        return self.assignment.attempt(self.rollout.id)

    def begin(self, assignment: Assignment, seal: str = '', notice: str = '') -> None:
        self._journal.begin(self._site, assignment, seal)
        self.assignment, self._just_ended = assignment, None
        self.notice = notice
        self._apply_consequences()

    def confirm_scene(self) -> None:
        assignment = self.require(PREPARING)
        assert self.side is not None
        self._require_same_surface(assignment)
        self._just_ended = None
        self.rollout = Rollout(id=secrets.token_hex(16), side=self.side)
        self._stage, self.notice = LOADING, ''
        self._bridge_heard = self._now()
        self._robot.load(self.rollout.id, assignment.ticket(self.side), int(assignment.id[:8], 16))

    def start(self, scene_difference: Sequence[float] = ()) -> None:
        assignment = self.require(READY)
        assert self.rollout is not None
        self._require_same_surface(assignment)
        scene = {
            'scene_difference': tuple(scene_difference),
            'surface_height': self._surface_height,
        }
        # On the disk first: if this process dies now, the attempt is still accounted for.
        self._save(self.rollout.model_copy(update=scene))
        self._stage, self._stop_pressed = RUNNING, False
        self._monitor_heard = self._now()
        self._robot.arm(self.rollout.id, assignment.task.timeout_steps)

    def finish(self) -> None:
        self.require(RUNNING)
        assert self.rollout is not None
        if self._now() - self._monitor_heard > MONITOR_LATE:
            raise UserError('the safety monitor is silent, so this side may have been cut short')
        if self.rollout.ending is None:
            self.interrupt(Ending.FINISHED, '')

    def explain_stop(self, unsafe_motion: bool) -> None:
        assignment = self.require(EXPLAINING)
        assert self.rollout is not None
        if attempt := self.late_stop:
            if unsafe_motion and assignment.can_mark(attempt):
                self._mark(assignment, attempt.id)
            self._journal.save_rollout(assignment.id, None)
            self.rollout = None
            self._apply_consequences()
            return
        rollout = self.rollout
        if unsafe_motion:
            rollout = rollout.model_copy(update={'ending': Ending.UNSAFE_MOTION, 'detail': ''})
        # A side that was over before the stop stands.
        spent = rollout.steps >= assignment.task.timeout_steps
        self._conclude(rollout.ended(Ending.BUDGET if spent else Ending.OUTSIDE_STOP, ''))

    def mark_unsafe(self, rollout_id: str) -> None:
        """Count a rollout of the open trial as unsafe motion, however it ended."""
        if self.assignment is None:
            raise UserError('no trial is open: a rollout can be marked until its trial is closed')
        if self.phase == EXPLAINING and self._current(rollout_id):
            self.explain_stop(unsafe_motion=True)
            return
        if self.phase == EXPLAINING:
            raise UserError('first say why the last rollout was stopped')
        if self.phase == RUNNING:
            raise UserError('a rollout is running: press Stop, or wait until it has ended')
        self._mark(self.assignment, rollout_id)
        if self.rollout and self.assignment.standing(self.rollout.side):
            # The rerun that was loading is no longer due.
            self.rollout = None
            self._robot.unload()
        self._apply_consequences()

    def score(self, side: str, progress: float, success: bool, met: Sequence[bool]) -> None:
        """Score the side that has run, or change an earlier side's score."""
        assignment = self.require(SCORING, PREPARING, COMPARING, VOIDING)
        fields = {
            'assignment_id': assignment.id,
            'side': side,
            'progress': sum(met) / len(met) if met else progress,
            'success': success,
            'conditions_met': met,
            'revision': assignment.next_revision(side),
        }
        self._record(parse(Score, fields))
        self.notice = f'The score of side {side} is saved.'

    def submit(self, preference: str, feedback: str) -> None:
        assignment = self.require(COMPARING)
        assignment.check_preference(preference)
        self._close(assignment, Outcome.COMPLETE, feedback, preference)
        self.notice = f'The {_noun(assignment)} is saved.'

    def drop(self, scene_lost: bool, reason: str) -> None:
        assignment = self.require(PREPARING, LOADING, READY, VOIDING)
        if self.phase == VOIDING:
            self._void(assignment)
            return
        outcome = Outcome.VOID if scene_lost else Outcome.ABANDONED
        self._close(assignment, outcome, reason)
        self._robot.unload()
        self.notice = f'The {_noun(assignment)} is {outcome.value}. It is counted, and not ranked.'

    def require(self, *phases: str) -> Assignment:
        if self.assignment is None or self.phase not in phases:
            raise UserError(f'that is not the next step: the trial is {self.phase}')
        return self.assignment

    @_retried
    def interrupt(self, ending: Ending, detail: str) -> None:
        """End the rollout, if any. Once armed, it is over when the monitor says that it is."""
        if self.rollout is None or self.rollout.stopped:
            return
        rollout = self.rollout.ended(ending, detail)
        if self._stage != RUNNING:
            self.rollout = rollout
            self._conclude(rollout)
        elif rollout is not self.rollout:
            self._robot.disarm(rollout.id)
            self._save(rollout)

    @_retried
    def on_armed(self, rollout_id: str, limits: Sequence[JointLimits]) -> None:
        if rollout := self._current(rollout_id):
            self._save(rollout.model_copy(update={'limits': tuple(limits)}))

    @_retried
    def on_expired(self, assignment_id: str) -> None:
        """A side that has run can still be scored, and a pair that has run submitted."""
        waits = self.phase in (PREPARING, VOIDING)
        if self.assignment and self.assignment.id == assignment_id and waits:
            self.drop(False, 'it expired at the arena')
            self.notice = 'That trial was left for so long that the arena let it expire.'

    def on_bridge(self, rollout_id: str, calls: int, ready: bool = False) -> None:
        if rollout := self._current(rollout_id):
            self.rollout = rollout.model_copy(update={'calls': calls})
            self._bridge_heard = self._now()
            if ready and self._stage == LOADING:
                self._stage, self._ready_at = READY, self._now()

    def on_ending(self, rollout_id: str, ending: Ending, detail: str) -> None:
        if self._current(rollout_id):
            self.interrupt(ending, detail)

    @_retried
    def on_monitor(self, report: MonitorReport, armed: bool) -> None:
        rollout = self._current(report.rollout_id) if self.phase == RUNNING else None
        if armed and (rollout is None or rollout.ending):
            self._robot.disarm(report.rollout_id)
        if rollout is None:
            return
        self._monitor_heard = self._now()
        self._stop_pressed |= report.cause == STOPPED
        rollout = rollout.reported(report)
        self.rollout = rollout
        if rollout.stopped:
            self._robot.unload()
            self._save(rollout)
        elif report.cause:
            self._conclude(rollout)

    def on_surface(self, height: float | None) -> None:
        """Take in the height that the monitor has in force, in metres."""
        self._surface_height = height
        running = self.rollout if self.phase == RUNNING else None
        if running and not same_height(running.surface_height, height):
            self.interrupt(Ending.SITE_FAULT, 'the surface was changed as the rollout started')

    @_retried
    def on_stop(self) -> None:
        """Take in a press of Stop, which may come too late to be what ends the rollout."""
        self._stop_pressed = True
        if self._now() - self._ended_at <= LATE_STOP_WINDOW:
            self._ask_about_late_stop()

    def on_other_motion(self) -> None:
        """Note that the operator moves the robot, so that a Stop is no longer for the rollout."""
        self._just_ended = None

    @_retried
    def check_deadlines(self) -> None:
        self._apply_consequences()
        if self.rollout is None or self.rollout.stopped:
            return
        now = self._now()
        if self._stage == RUNNING and now - self._monitor_heard > SILENCE_TIMEOUT:
            self._conclude(self.rollout.ended(Ending.SITE_FAULT, 'the safety monitor was lost'))
        elif self._stage == READY and now - self._ready_at > START_TIMEOUT:
            # A break is no fault, and the policy has seen nothing: this was no attempt.
            self.rollout = None
            self._robot.unload()
            self.notice = 'Start was not pressed, so the policy was let go. Check the scene again.'
        elif now - self._bridge_heard > SILENCE_TIMEOUT:
            self.interrupt(Ending.SITE_FAULT, 'the policy bridge was lost')

    def _current(self, rollout_id: str) -> Rollout | None:
        return self.rollout if self.rollout and self.rollout.id == rollout_id else None

    def _save(self, rollout: Rollout) -> None:
        assert self.assignment is not None
        self.rollout = rollout
        self._journal.save_rollout(self.assignment.id, rollout)

    def _conclude(self, rollout: Rollout) -> None:
        assert self.assignment is not None
        attempt = rollout.attempt(self.assignment.id)
        self._record(attempt)
        self._robot.unload()
        self.notice = describe(attempt, last_try=self.phase == VOIDING)
        # The operator has already been asked about a rollout that was stopped.
        self._just_ended, self._ended_at = None if rollout.stopped else attempt, self._now()
        if self._stop_pressed:
            self._ask_about_late_stop()
        self._apply_consequences()

    def _ask_about_late_stop(self) -> None:
        attempt, self._just_ended = self._just_ended, None
        if attempt and self.assignment and self.assignment.can_mark(attempt):
            self._save(Rollout(id=attempt.id, side=attempt.side, steps=attempt.steps, stopped=True))

    def _mark(self, assignment: Assignment, rollout_id: str) -> None:
        attempt = assignment.attempt(rollout_id)
        if attempt is None:
            raise UserError(f'no rollout of the open trial has ended with the id {rollout_id!r}')
        self._record(UnsafeMark(assignment_id=assignment.id, rollout_id=attempt.id))
        self.notice = f'Side {attempt.side} is marked unsafe. That is a failure with zero progress.'

    def _require_same_surface(self, assignment: Assignment) -> None:
        needed = assignment.surface_height
        if needed is not None and not same_height(needed, self._surface_height):
            raise UserError(surface_moved(needed))

    def _apply_consequences(self) -> None:
        """Write what the rules decide without the operator."""
        assignment = self.assignment
        if assignment is None:
            return
        for side in assignment.sides:
            attempt, score = assignment.standing(side), assignment.score(side)
            if attempt and assignment.is_unsafe(attempt) and (score is None or score.progress):
                self._record(_zero_score(assignment, side))
        # A void cannot be undone, so it waits for the operator while there is anything to mark.
        if self.phase == VOIDING and not any(map(assignment.can_mark, assignment.attempts)):
            self._void(assignment)

    def _void(self, assignment: Assignment) -> None:
        reason = f'side {self.side} was cut short {MAX_RERUNS} times'
        self._close(assignment, Outcome.VOID, reason)
        detail = assignment.attempts[-1].detail or 'a stop'
        self.notice = f'The {_noun(assignment)} is void: {reason}, last by this: {detail}.'

    def _close(self, pair: Assignment, outcome: Outcome, text: str, preference: str = '') -> None:
        fields = {'outcome': outcome, 'preference': preference, 'feedback': text}
        self._record(parse(Closure, {'assignment_id': pair.id, **fields}))

    def _record(self, report: Report) -> None:
        assert self.assignment is not None
        self.assignment.check(report)
        self._journal.record(report)
        trial = self._journal.open_trial()
        self.assignment = trial.assignment if trial else None
        if isinstance(report, Attempt | Closure):
            self.rollout = None


def _zero_score(assignment: Assignment, side: Side) -> Score:
    return Score(
        assignment_id=assignment.id,
        side=side,
        progress=0,
        success=False,
        conditions_met=(False,) * len(assignment.task.conditions),
        revision=assignment.next_revision(side),
    )


def _noun(assignment: Assignment) -> str:
    return 'trial' if assignment.task.card else 'pair'


def _title(site: Site) -> str:
    kind = 'simulated' if site.simulated else 'real'
    return f'{kind} {site.embodiment} site {site.name!r} with cameras {", ".join(site.cameras)}'
