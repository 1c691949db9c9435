"""Checks all that goes to a backend, so that the robot is safe even if the safety monitor fails."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from rc_core import hot_motors
from rc_core.backend import COMMAND_TIMEOUT, Backend, Reading, RobotError, Sagging
from rc_core.embodiment import Embodiment, Vector
from rc_core.problems import Problem, ProblemKind
from rc_core.pushes import Mask, between, joint_list
from rc_core.readings import CURE, OUTAGE, Readings
from rc_core.states import SlowMove
from rc_embodiment_drivers.controller_goal import ControllerGoal
from rc_embodiment_drivers.hold import Hold
from rc_embodiment_drivers.step_limit import StepLimit, Takeover

# The words of rc_msgs/DriverState.
TIMEOUT, COLLISION, HARDWARE = 'timeout', 'collision', 'hardware'
_COASTING_TIME = 0.5
# Radians: a joint that is this near to its goal pushes too little to matter.
_NO_LEAD = 0.03
# A controller that misses more commands than this in a row has dropped out.
_MOST_MISSED = 2
# Radians: a held joint that goes further from its command may be limp, and would snap back.
_LEFT = 0.2
# Of a control period: polls come a little early or late.
_DUE = 0.9


class Gate:
    """Passes one motion's commands to a backend, and holds when the motion ends for any reason."""

    def __init__(self, backend: Backend, embodiment: Embodiment, now: Callable[[], float]) -> None:
        self._backend = backend
        self._embodiment = embodiment
        self._joint_names = embodiment.joint_names
        self._period = 1 / embodiment.control_rate
        self._arm = embodiment.mask('arm')
        self._base = embodiment.mask('base')
        self._now = now
        self._readings = Readings(embodiment, now)
        self._step_limit = StepLimit(embodiment)
        self._ended: deque[str] = deque(maxlen=16)
        self._max_lead = embodiment.vector('max_lead')
        self._sag = backend.sag if isinstance(backend, Sagging) else 0.0
        self._goal = ControllerGoal(embodiment, self._readings, self._sag)
        self._read_when_sent = self._readings.pose
        self._takeover = Takeover(self._goal.pose, np.zeros_like(self._max_lead))
        self._hold: Hold | None = None  # while it is ending a push
        self._hold_interrupted = False
        self._commanded_at = self._sent_at = -math.inf
        self._hot: tuple[str, ...] = ()
        self._heat_unrelieved = False
        self.moving = False
        self.motion = ''
        self._slow_move: SlowMove | None = None
        self.fault = ''
        self.detail = ''
        self._unreadable = ''
        self._refusal = ''

    @property
    def problem(self) -> Problem | None:
        """Why it would now refuse to move, if it would. Heat and doubts leave some open."""
        if refusal := self._unreadable or self._refusal:
            return Problem(refusal)
        if self._readings.problem:
            return Problem(self._readings.problem, ProblemKind.DOUBTED_READING)
        if dispute := self._dispute():
            return Problem(dispute)
        return hot_motors.problem(self._hot) if self._hot else None

    @property
    def settled(self) -> bool:
        """Whether no motion runs, and its hold has nothing more to send."""
        return not self.moving and (self._hold is None or bool(self._unreadable))

    def refuse(self, reason: str) -> None:
        """Take no commands until this is called without a reason."""
        self._refusal = reason
        if reason:
            self._fail(HARDWARE, reason)

    def poll(self) -> Vector | None:
        """The positions as read, even if they are doubted, or None if the robot cannot be read."""
        try:
            reading = self._read()
        except RobotError as error:
            self._unreadable = f'the robot cannot be read: {error}'
            self._fail(HARDWARE, self._unreadable)
            self._readings.lost()
            return None
        if self._unreadable and self._readings.age > OUTAGE:
            self._note_outage()
        self._unreadable = ''
        doubted = self._readings.doubted
        self._readings.hear(reading.positions)
        self._follow_controller(reading.goal)
        if (self._readings.doubted & ~doubted).any():
            self._fail(HARDWARE, self._readings.problem)
        self._note_heat(reading.overheated)
        self._relieve_heat()
        # Also just after a hold: the robot was still on its way to the last command.
        if reading.collision and self._now() - self._commanded_at <= _COASTING_TIME:
            self.hold(self.motion)
            self.fault, self.detail = COLLISION, reading.collision
        self._check_timeout()
        self._go_on_holding()
        return reading.positions

    def command(
        self,
        motion: str,
        names: Sequence[str],
        values: Sequence[float],
        slow_move: SlowMove | None = None,
    ) -> None:
        # Before the command, or one that waited through a stall would pass for fresh.
        self._check_timeout()
        if motion in self._ended or np.isnan(self._readings.pose).any():
            return
        if motion != self.motion:
            self.hold(self.motion)
            self.motion, self.fault, self.detail = motion, '', ''
            self._slow_move = slow_move
        positions = np.array(values, dtype=np.float64)
        well_formed = tuple(names) == self._joint_names and len(values) == len(names)
        refusal = self._why_not()
        if not (well_formed and np.isfinite(positions).all()):
            refusal = 'the driver got a command that does not fit the robot'
        if refusal:
            self.hold(motion)
            self.fault, self.detail = HARDWARE, refusal
            return
        if not self.moving:
            self._takeover, self._hold = Takeover(positions, self._gap(positions)), None
            self._hold_interrupted, self._goal.missed_commands = False, 0
        self.moving, self._commanded_at = True, self._now()
        goal = self._takeover.goal(positions)
        if self._readings.problem:
            goal = np.where(self._arm, self._goal.pose, goal)
        try:
            self._backend.command(self._step_toward(goal))
        except RobotError as error:
            self._fail(HARDWARE, f'the robot cannot be commanded: {error}')

    def hold(self, motion: str) -> None:
        if motion not in self._ended:
            self._ended.append(motion)
        if motion == self.motion and self.moving:
            self.moving = False
            # A gripper keeps its command unless it is hot: relieved, it drops what it holds.
            relieved = self._arm | np.isin(self._joint_names, self._hot)
            self._begin_hold(relieved & ~(self._readings.doubted & self._opening))

    def _read(self) -> Reading:
        reading = self._backend.read()
        if not np.isfinite(reading.positions).all():
            raise RobotError('a position is not a number')
        return reading

    @property
    def _opening(self) -> bool:
        return self._slow_move is SlowMove.OPENING

    def _why_not(self) -> str:
        """Why the present motion may not go on, if it may not."""
        if refusal := self._unreadable or self._refusal:
            return refusal
        # Opening a gripper leaves the arm at its command, and so needs none of its readings.
        if self._readings.problem and not self._opening:
            return self._readings.problem
        if self._hot and not hot_motors.allow(self._slow_move):
            return hot_motors.problem(self._hot).text
        if dispute := self._dispute():
            return dispute
        if not self.moving and (away := self._away() | self._left()).any():
            return (
                f'{joint_list(self._embodiment, away)} reads far from where it is held. If it was '
                f'moved, move it back or restart the site. If not, {CURE}'
            )
        return ''

    def _dispute(self) -> str:
        """Say why the controller's goal is unknown, if it is."""
        if self._goal.known:
            return ''
        if not self._readings.agree:
            return 'the driver is waiting for readings that agree'
        return (
            f'{joint_list(self._embodiment, self._goal.disputed)} reads far from where its '
            f'controller aims. Switch the robot off and on. If that does not help, {CURE}'
        )

    def _away(self) -> Mask:
        """The joints that are limp or read wrongly, since no load keeps one so far off its goal."""
        apart = np.abs(self._readings.last_reading - self._goal.pose)
        away: Mask = self._arm & (apart > self._max_lead)
        return away

    def _left(self) -> Mask:
        """The joints that have left their place since the last command, by hand or by a slip."""
        reading = self._readings.last_reading
        gone = np.abs(reading - between(reading, self._read_when_sent, self._goal.pose))
        left: Mask = self._arm & (gone > _LEFT)
        return left

    def _gap(self, first_command: Vector) -> Vector:
        """How far the held pose is from a motion's start, because the arm hangs below it."""
        gap = self._goal.pose - first_command
        if not self._opening:
            # The first command has already made a step, which is no part of the gap.
            gap = between(gap, 0.0, self._goal.pose - self._readings.pose)
        if self._hold is not None:
            # The rest may be a push that the hold has not yet ended.
            kept = self._hold.gave_way | self._readings.doubted
            gap = np.where(kept, gap, np.clip(gap, -self._sag, self._sag))
        return np.where(self._arm, gap, 0.0)

    def _step_toward(self, goal: Vector) -> Vector:
        self._sent_at = self._now()
        pose = self._step_limit.step(self._goal.pose, goal, self._sent_at)
        self._goal.sent(pose)
        self._read_when_sent = self._readings.last_reading
        self._readings.commanded(pose)
        return pose

    def _begin_hold(self, relieved: Mask) -> None:
        """First at the last command, which needs no reading and which the monitor has checked."""
        pose = np.where(self._base, 0.0, self._goal.pose)
        self._hold = Hold(self._embodiment, self._readings, pose, relieved & ~self._base, self._sag)
        self._send_hold(pose)

    def _go_on_holding(self) -> None:
        hold, last = self._hold, self._goal.pose
        if hold is None or self._now() - self._sent_at < _DUE * self._period:
            return
        pose = hold.advance(last)
        self._sent_at = self._now()
        if not np.array_equal(pose, last):
            self._send_hold(pose)
        if hold.done:
            self._hold = None

    def _send_hold(self, pose: Vector) -> None:
        try:
            self._backend.hold(self._step_toward(pose))
        except RobotError as error:
            self.fault, self.detail = HARDWARE, f'the robot cannot be told to hold: {error}'

    def _note_outage(self) -> None:
        # An outage excuses no reading that was wrong before it.
        self._readings.doubt(self._away(), self._goal.pose)
        self._readings.lost()
        self._goal.lost()
        self._interrupt_hold()

    def _follow_controller(self, report: Vector | None) -> None:
        """End the motion if the controller no longer aims at what it is sent."""
        goal = self._goal
        restarted = goal.hear(report)
        self._read_when_sent = np.where(restarted, self._readings.pose, self._read_when_sent)
        if restarted.any() or not goal.known or goal.missed_commands > _MOST_MISSED:
            self._fail(HARDWARE, "the robot's controller has stopped taking its commands")
        if restarted.any() or not goal.known:
            self._interrupt_hold()
        elif self._hold_interrupted and self._readings.agree:
            self._hold_interrupted = False
            leads = np.abs(goal.pose - self._readings.pose) > max(self._sag, _NO_LEAD)
            # A goal that is only assumed must be sent, in case the controller still pushes.
            if report is None or (leads & self._arm).any():
                self._begin_hold(self._arm & ~self._readings.doubted)

    def _interrupt_hold(self) -> None:
        """Send no more of the hold. It begins anew once the controller's goal is known."""
        self._hold_interrupted |= self._hold is not None
        self._heat_unrelieved |= self._hold is not None and bool(self._hot)
        self._hold = None

    def _note_heat(self, hot: tuple[str, ...]) -> None:
        newly_hot = set(hot) - set(self._hot)
        self._hot = hot
        if newly_hot and self.moving:
            self._fail(HARDWARE, hot_motors.problem(hot).text)
        elif newly_hot:
            self._heat_unrelieved = True

    def _relieve_heat(self) -> None:
        """End the hot motors' pushes, as soon as the controller's goal is known."""
        goal, readings = self._goal, self._readings
        if self.moving or not (self._heat_unrelieved and goal.known and readings.agree):
            return
        hot = np.isin(self._joint_names, self._hot)
        leading = np.abs(goal.pose - readings.pose) > _NO_LEAD
        still = readings.span() < _NO_LEAD
        # A robot that this driver has not commanded is taken over only to end a push.
        ours = goal.commanded[self._arm].all()
        if hot.any() and (ours or (hot & leading & still).any()):
            self._heat_unrelieved = False
            unfinished = self._arm & (self._hold is not None)
            self._begin_hold((unfinished | hot) & ~readings.doubted)

    def _check_timeout(self) -> None:
        if self._now() - self._commanded_at > COMMAND_TIMEOUT:
            self._fail(TIMEOUT, 'the driver stopped getting commands')

    def _fail(self, fault: str, detail: str) -> None:
        if self.moving:
            self.hold(self.motion)
            self.fault, self.detail = fault, detail
