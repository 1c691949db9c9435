"""Takes one rollout at a time from the loading of its policy to its attempt on record."""

from collections.abc import Callable, Sequence
from typing import Protocol

from rc_core.embodiment import JointLimits
from rc_core.errors import UserError
from rc_core.records import Ending, Side, same_height
from rc_core.states import Cause, Phase
from rc_trial_manager.late_stop import LateStop
from rc_trial_manager.notices import describe, surface_moved
from rc_trial_manager.preloader import SILENCE_TIMEOUT, START_TIMEOUT, Bridge, Load, Preloader
from rc_trial_manager.record import TrialRecord
from rc_trial_manager.rollout import MonitorReport, RolloutInProgress

# The monitor reports ten times a second. After this long, the arm may have frozen for want of it.
MONITOR_LATE = 0.5


class Robot(Bridge, Protocol):
    """Stands for the rest of the site, which answers through the runner's `on_` methods."""

    def set_scene(self, rollout_id: str, seed: int) -> None: ...

    def arm(self, rollout_id: str, max_steps: int) -> None: ...

    def disarm(self, rollout_id: str) -> None: ...


class RolloutRunner:
    """Commands the robot for the rollout in progress, and takes in what the other nodes say."""

    def __init__(
        self, record: TrialRecord, late_stop: LateStop, robot: Robot, now: Callable[[], float]
    ) -> None:
        self._record = record
        self._late_stop = late_stop
        self._robot = robot
        self._now = now
        self.rollout: RolloutInProgress | None = None
        self._stage = Phase.RUNNING  # a rollout from the journal had been started
        self.preloader = Preloader(robot, now)
        self._load = Load(rollout_id='', heard_at=now())
        self._monitor_heard = now()
        self._surface_height: float | None = None

    @property
    def phase(self) -> Phase | None:
        """Return the trial's phase while a rollout is in progress."""
        if self.rollout is None:
            return None
        return Phase.EXPLAINING if self.rollout.stopped else self._stage

    def preload(self, *, may_load: bool) -> None:
        if self.rollout is None:
            self.preloader.follow(self._record.assignment, may_load=may_load)

    def confirm_scene(self, side: Side) -> None:
        self._require_same_surface()
        self._late_stop.move_on()
        self._take_load(side)

    def start(self, scene_difference: Sequence[float]) -> None:
        assert self.rollout is not None
        self._require_same_surface()
        scene = {
            'scene_difference': tuple(scene_difference),
            'surface_height': self._surface_height,
        }
        # On the disk first: if this process dies now, the attempt is still accounted for.
        self._save(self.rollout.model_copy(update=scene))
        self._stage = Phase.RUNNING
        self._late_stop.on_start()
        self._monitor_heard = self._now()
        self._robot.arm(self.rollout.id, self._record.open.task.timeout_steps)

    def finish(self) -> None:
        assert self.rollout is not None
        if self._now() - self._monitor_heard > MONITOR_LATE:
            raise UserError('the safety monitor is silent, so this side may have been cut short')
        if self.rollout.ending is None:
            self.interrupt(Ending.FINISHED, '')

    def explain_stop(self, unsafe_motion: bool) -> None:
        rollout = self.rollout
        assert rollout is not None
        if unsafe_motion:
            rollout = rollout.model_copy(update={'ending': Ending.UNSAFE_MOTION, 'detail': ''})
        # A side that was over before the stop stands.
        spent = rollout.steps >= self._record.open.task.timeout_steps
        self._conclude(rollout.ended(Ending.BUDGET if spent else Ending.OUTSIDE_STOP, ''))

    def let_go(self) -> None:
        """Unload the policy, and forget its rollout."""
        self.preloader.let_go()
        if self.rollout:
            self.rollout = None
            self._robot.unload()

    def interrupt(self, ending: Ending, detail: str) -> None:
        """End the rollout, if any. Once armed, it is over when the monitor says that it is."""
        if self.rollout is None or self.rollout.stopped:
            return
        rollout = self.rollout.ended(ending, detail)
        with self._record.surviving_a_full_disk():
            if self._stage is not Phase.RUNNING:
                self.rollout = rollout
                self._conclude(rollout)
            elif rollout is not self.rollout:
                self._robot.disarm(rollout.id)
                self._save(rollout)

    def on_armed(self, rollout_id: str, limits: Sequence[JointLimits]) -> None:
        if rollout := self._current(rollout_id):
            with self._record.surviving_a_full_disk():
                self._save(rollout.model_copy(update={'limits': tuple(limits)}))

    def on_bridge(
        self, rollout_id: str, calls: int, *, loaded: bool = False, ready: bool = False
    ) -> None:
        self.preloader.on_bridge(rollout_id, loaded)
        if rollout := self._current(rollout_id):
            self.rollout = rollout.model_copy(update={'calls': calls})
            self._load.hear(self._now(), loaded or ready)
            if ready and self._stage is Phase.LOADING:
                self._stage = Phase.READY

    def on_ending(self, rollout_id: str, ending: Ending, detail: str) -> None:
        self.preloader.on_ending(rollout_id)
        if self._current(rollout_id):
            self.interrupt(ending, detail)

    def on_monitor(self, report: MonitorReport, armed: bool) -> None:
        rollout = self._current(report.rollout_id) if self.phase is Phase.RUNNING else None
        if armed and (rollout is None or rollout.ending):
            self._robot.disarm(report.rollout_id)
        if rollout is None:
            return
        self._monitor_heard = self._now()
        if report.cause is Cause.STOPPED:
            self.on_stop()
        self.rollout = rollout = rollout.reported(report)
        with self._record.surviving_a_full_disk():
            if rollout.stopped:
                self._robot.unload()
                self._save(rollout)
            elif report.cause:
                self._conclude(rollout)

    def on_surface(self, height: float | None) -> None:
        """Take in the height that the monitor has in force, in metres."""
        self._surface_height = height
        running = self.rollout if self.phase is Phase.RUNNING else None
        if running and not same_height(running.surface_height, height):
            self.interrupt(Ending.SITE_FAULT, 'the surface was changed as the rollout started')

    def on_stop(self) -> None:
        """Take in a press of Stop, which may come too late to be what ends the rollout."""
        with self._record.surviving_a_full_disk():
            self._late_stop.on_stop()

    def on_slow_move(self) -> None:
        self.preloader.on_operator_back()
        self._late_stop.move_on()

    def check_deadlines(self) -> None:
        if self.rollout is None or self.rollout.stopped:
            return
        now = self._now()
        if self._stage is Phase.RUNNING and now - self._monitor_heard > SILENCE_TIMEOUT:
            self._conclude(self.rollout.ended(Ending.SITE_FAULT, 'the safety monitor was lost'))
        elif self._stage is Phase.READY and self._load.has_waited(START_TIMEOUT, now):
            # A break is no fault, and the policy has seen nothing: this was no attempt.
            self.let_go()
            self._record.notice = (
                'Start was not pressed, so the policy was let go. Check the scene again.'
            )
        elif self._load.is_silent(now) and self._load.unconfirmed:
            # The bridge had lost it before the scene was set, which costs no attempt.
            side = self.rollout.side
            self.let_go()
            self._take_load(side)
        elif self._load.is_silent(now):
            self.interrupt(Ending.SITE_FAULT, 'the policy bridge was lost')

    def _take_load(self, side: Side) -> None:
        assignment = self._record.open
        self._load = self.preloader.take(assignment, side)
        self.rollout = RolloutInProgress(id=self._load.rollout_id, side=side)
        self._stage, self._record.notice = Phase.LOADING, ''
        self._robot.set_scene(self.rollout.id, seed=int(assignment.id[:8], 16))

    def _current(self, rollout_id: str) -> RolloutInProgress | None:
        return self.rollout if self.rollout and self.rollout.id == rollout_id else None

    def _save(self, rollout: RolloutInProgress) -> None:
        self.rollout = rollout
        self._record.journal.save_rollout(self._record.open.id, rollout)

    def _conclude(self, rollout: RolloutInProgress) -> None:
        record = self._record
        attempt = rollout.attempt(record.open.id)
        record.add(attempt)
        self.let_go()
        record.notice = describe(record.open, attempt)
        # The operator has already been asked about a rollout that was stopped.
        if not rollout.stopped:
            self._late_stop.on_end(attempt)
        record.apply_consequences()

    def _require_same_surface(self) -> None:
        needed = self._record.open.surface_height
        if needed is not None and not same_height(needed, self._surface_height):
            raise UserError(surface_moved(needed))
