"""Decides, without ROS, when the robot may move and when it must stop."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rc_core.backend import COMMAND_TIMEOUT
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.problems import (
    BlockedError,
    NotAtHomeError,
    Problem,
    ProblemKind,
    StoppedError,
    listed,
)
from rc_core.states import Cause, Mode, SlowMove
from rc_core.workspace import Workspace
from rc_safety_monitor.chunks import STEP, BadChunkError, Chunk, Joins
from rc_safety_monitor.following import Following
from rc_safety_monitor.motion import Motion
from rc_safety_monitor.motions import Motions
from rc_safety_monitor.trail import Trail
from rc_safety_monitor.watchdog import Watchdog

MAX_CHUNK_AGE = 1.0
# Radians. An arm that Home has brought to the start pose may sag or stick this far from it.
HOMED_TOLERANCE = 0.1
# Any other arm must be this near, or one side would start where the one before it ended.
HOME_TOLERANCE = 0.02
# A collision this soon after a commanded step is the policy's doing.
COLLISION_BLAME_WINDOW = 1.0
# A motion is over this long after its hold, so that a collision on its last step still counts.
DRIVER_REPORT_TIME = 0.2

_EXTERNAL_STOP = 'the external stop is on'


@dataclass(frozen=True)
class Command:
    """Holds one step for the driver."""

    motion: str
    positions: Vector | None  # None: hold
    slow_move: SlowMove | None = None  # None in a rollout


class Monitor:
    """Runs one motion at a time. Call `tick` each control period, and send on what it returns."""

    def __init__(
        self,
        robot: Embodiment,
        limited: Embodiment,
        now: Callable[[], float],
        workspace: Workspace | None = None,
    ) -> None:
        """`limited` is `robot` under the site's limits. The workspace defaults to the sim's."""
        self.motions = Motions(robot, limited, workspace)
        self._robot = robot
        self._limited = limited
        self._now = now
        self._joins = Joins('', robot)
        self._base = robot.mask('base')
        self._grips = robot.mask('gripper', 'finger')
        self._trail = Trail(robot)
        self._last_command = robot.vector('home')
        self._external_stop = False
        self.watchdog = Watchdog(robot, now)
        self.stop_reason = ''
        self.ignored_chunks = 0
        # Such an arm trails its commands by its braking distance, so a stop holds at once.
        self.driver_brakes = False
        self._braking_time = max(joint.max_speed / joint.max_acceleration for joint in robot.joints)
        self._motion: Motion | None = None
        self._following: Following | None = None
        self._rollout: Motion | None = None
        self._driver_holds = False
        self._homed_to: Vector | None = None  # if the last motion was a whole homing
        self._freeing = False
        self._begun_in_doubt = False
        self._held_at: float | None = None
        self._last_tick = now()
        self._last_step = -math.inf

    @property
    def mode(self) -> Mode:
        motion = self._motion
        if self.stop_reason:
            return Mode.FREEING if motion and not motion.cause else Mode.STOPPED
        if motion is None:
            return Mode.DISARMED
        if motion.cause:
            return Mode.BRAKING
        return motion.purpose.mode if motion.purpose else Mode.ARMED

    @property
    def moving(self) -> bool:
        return self._motion is not None

    @property
    def at_home(self) -> bool:
        goal = self.motions.start.goal
        homed = self._homed_to is not None and np.array_equal(self._homed_to, goal)
        tolerance = HOMED_TOLERANCE if homed else HOME_TOLERANCE
        near = np.abs(self.watchdog.measured - goal) <= tolerance
        return not self.moving and bool((near | self._base).all())

    @property
    def planned_steps(self) -> int:
        """Count the latest rollout's steps that have run or are queued."""
        return self._rollout.steps + self._rollout.queued if self._rollout else 0

    @property
    def can_back_off(self) -> bool:
        return bool(self.stop_reason) and self._trail.leads_back_from(self.watchdog.measured)

    @property
    def may_tick_early(self) -> bool:
        """Say whether a move from rest is due, which need not wait for the period to end."""
        rollout = self._rollout
        if rollout is None or self.mode is not Mode.ARMED:
            return False
        return rollout.sets_off(self.watchdog.measured)

    def blockers(self, *, freeing: bool = False, opening: bool = False) -> list[Problem]:
        """List what keeps the robot from moving. Opening a gripper needs no workspace or pose."""
        found = [Problem(_EXTERNAL_STOP)] if self._external_stop else []
        if not opening:
            found += self.motions.problems()
        for problem in self.watchdog.problems(freeing=freeing):
            if not (opening and problem.kind is ProblemKind.DOUBTED_READING):
                found.append(problem)
        for joint in np.flatnonzero(self.watchdog.readings.far_outside):
            found.append(Problem(f'{self._robot.joint_names[joint]} reads far outside its limits'))
        return found

    def report(self) -> Mapping[str, object]:
        """Describe the latest rollout. Its cause is final, so it appears once the arm holds."""
        rollout = self._rollout
        if rollout is None:
            return {}
        over = rollout is not self._motion
        return {
            'rollout_id': rollout.name,
            'steps': rollout.steps,
            'queued': rollout.queued,
            'cause': rollout.cause if over else '',
            'detail': rollout.detail if over else '',
        }

    def clamps(self) -> Mapping[str, int]:
        return self._rollout.clamps if self._rollout else {}

    def arm(self, rollout_id: str, max_steps: int, home: Sequence[float] = ()) -> None:
        """Begin a rollout. `home` is its trial's start pose, which must be the one in force."""
        self._require_ready()
        if not rollout_id or max_steps < 1:
            raise UserError('a rollout needs an id and at least one step')
        if self._rollout and self._rollout.name == rollout_id:
            raise UserError('that rollout has already run')
        if not self.at_home or (len(home) and not np.array_equal(home, self.motions.start_pose)):
            raise NotAtHomeError
        self._rollout = self.motions.rollout(
            rollout_id, self.watchdog.measured, max_steps, stiff=self.driver_brakes
        )
        self._joins = Joins(rollout_id, self._robot)
        self._begin(self._rollout)

    def home(self) -> None:
        self._require_ready()
        self._begin(self.motions.home(self.watchdog.measured))

    def park(self) -> None:
        # A hot motor refuses the reset, and parking is how it gets its rest.
        self._require_ready(freeing=self.watchdog.overheated)
        self._begin(self.motions.park(self.watchdog.measured))

    def open_gripper(self) -> None:
        freeing = bool(self.stop_reason) or self.watchdog.overheated
        self._require_ready(freeing=freeing, opening=True)
        self._begin(self.motions.open_gripper(self.watchdog.measured))

    def back_off(self) -> None:
        if not self.stop_reason:
            raise UserError('that is only for freeing an arm that has been stopped')
        self._require_ready(freeing=True)
        if not self.can_back_off:
            raise UserError('there is no path to retrace')
        # A gripper keeps its grip, unless the driver may have let go of it to cool it.
        gripping = self._grips & (not self.watchdog.overheated)
        start = np.where(gripping, self._last_command, self.watchdog.measured)
        self._begin(self.motions.back_off(self._trail.way_back(start)))
        self._trail.clear()

    def disarm(self, rollout_id: str) -> None:
        if self._motion and self._motion.name == rollout_id:
            self._end(Cause.DISARMED)

    def stop(self) -> None:
        self._latch(Cause.STOPPED, 'the operator pressed Stop')

    def set_external_stop(self, on: bool) -> None:
        self._external_stop = on
        if on:
            self._latch(Cause.STOPPED, _EXTERNAL_STOP)

    def note_earlier_motion(self) -> None:
        """Latch a stop: the driver has moved under an earlier monitor, which may have had one."""
        self._latch(Cause.FAULT, 'the safety monitor was restarted')

    def abort(self, reason: str) -> None:
        if self._motion:
            self._latch(Cause.FAULT, reason)

    def reset(self) -> None:
        if self.stop_reason and self.moving:
            raise UserError('the arm is still braking or moving. Wait until it holds still.')
        if blockers := self.blockers():
            raise BlockedError(*blockers)
        self.stop_reason = ''

    def driver_fault(self, motion_name: str, collided: bool, detail: str) -> None:
        motion = self._motion
        if motion is None or motion.name != motion_name:
            return
        self._driver_holds = True
        self._latch(Cause.FAULT, detail)
        recent = self._now() - self._last_step <= COLLISION_BLAME_WINDOW
        if collided and recent:
            # Also while braking: pressing Finish a moment before the impact excuses nothing.
            motion.end(Cause.COLLISION, detail)

    def receive(self, chunk: Chunk) -> None:
        rollout = self._rollout
        armed = self.mode is Mode.ARMED
        if not armed or rollout is None or not self._joins.is_next(chunk, rollout.steps):
            self.ignored_chunks += 1
        elif not 0 <= self._now() - chunk.monitor_clock <= MAX_CHUNK_AGE:
            self._latch(Cause.FAULT, 'a chunk was held up on its way to the safety monitor')
        else:
            try:
                rows, out_of_reach = self._joins.take(chunk, rollout.steps)
            except BadChunkError as error:
                self._end(Cause.BAD_CHUNK, f'a chunk was refused: {error}')
                return
            rollout.enqueue(rows, relative=chunk.mode == STEP, out_of_reach=out_of_reach)
            if self._following:
                self._following.expect(rows)

    def tick(self) -> Command | None:
        now = self._now()
        gap, self._last_tick = now - self._last_tick, now
        readings = self.watchdog.readings
        readings.lost()
        if readings.problem and not (self.moving and self._begun_in_doubt):
            self._latch(Cause.FAULT, readings.problem)
        motion = self._motion
        if motion is None:
            return None
        if not self._freeing:
            self._trail.extend(self.watchdog.measured)
        if self._held_at is not None:
            if now - self._held_at >= DRIVER_REPORT_TIME:
                self._motion = None
            return None

        self._stop_if_unsafe(motion, gap)
        if motion.queued or not motion.limiter.at_rest:
            self._last_step = now
        if not motion.cause:
            motion.advance(self.watchdog.measured)
            # In the same tick, or the bridge would call the policy once more.
            if motion.finished:
                self._end(Cause.BUDGET)
                if motion.purpose is SlowMove.HOMING:
                    self._homed_to = self.motions.start.goal
            elif motion.obstacle:
                self._latch(Cause.FAULT, f'there is no clear path: {motion.obstacle}')
        elif self._driver_holds or motion.limiter.at_rest:
            self._held_at = now
            return Command(motion.name, None)
        elif self.driver_brakes:
            self._held_at = now + self._braking_time
            return Command(motion.name, None)
        else:
            motion.limiter.brake()
        self._last_command = motion.limiter.position
        self._note_command(self._last_command)
        return Command(motion.name, self._last_command, motion.purpose)

    def _stop_if_unsafe(self, motion: Motion, gap: float) -> None:
        opening = motion.purpose is SlowMove.OPENING
        if gap > COMMAND_TIMEOUT:
            # The driver has timed out, so braking from the old speed would be a new motion.
            self._driver_holds = True
            self._latch(Cause.FAULT, 'the computer was suspended, or too busy to keep time')
        elif blockers := self.blockers(freeing=self._freeing, opening=opening):
            self._latch(Cause.FAULT, listed(blockers))
        elif not motion.cause and self._following and (reason := self._following.check()):
            # Only the operator can tell a policy that pushed from a cable that came loose.
            self._latch(Cause.STOPPED, reason)

    def _require_ready(self, *, freeing: bool = False, opening: bool = False) -> None:
        if self.stop_reason and not freeing:
            raise StoppedError(self.stop_reason)
        if self.moving:
            raise UserError('the arm is already in motion')
        if blockers := self.blockers(freeing=freeing, opening=opening):
            raise BlockedError(*blockers)

    def _begin(self, motion: Motion) -> None:
        self._freeing = bool(self.stop_reason) or self.watchdog.overheated
        if not self._freeing:
            self._trail.clear()
        self._held_at = self._homed_to = None
        # Looking for a clear path takes time, which is no missed tick.
        self._last_tick = self._now()
        self._motion = motion
        self._following = Following(self._limited, motion, self.watchdog.readings)
        self._begun_in_doubt = bool(self.watchdog.readings.problem)
        self._note_command(motion.limiter.position)
        self._driver_holds = False
        self._last_step = -math.inf

    def _note_command(self, positions: Vector) -> None:
        # The driver keeps a doubted joint at its old command, so that is where it must come back.
        readings = self.watchdog.readings
        kept = readings.doubted & ~self._grips & self._begun_in_doubt
        readings.commanded(np.where(kept, readings.expected, positions))

    def _end(self, cause: Cause, detail: str = '') -> None:
        if self._motion and not self._motion.cause:
            self._motion.end(cause, detail)

    def _latch(self, cause: Cause, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self._end(cause, reason)
        # A stop while it brakes from a normal end may still be one for unsafe motion.
        motion = self._motion
        if cause is Cause.STOPPED and motion and motion.cause in (Cause.DISARMED, Cause.BUDGET):
            motion.end(cause, reason)
