"""The driver's own protection, which holds even if the safety monitor does not."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from rc_core import hot_motors
from rc_core.backend import COMMAND_TIMEOUT, Backend, Reading, RobotError, Sagging
from rc_core.embodiment import Embodiment, Vector
from rc_core.pushes import Mask
from rc_core.readings import OUTAGE, Readings
from rc_embodiment_drivers.hold import Hold
from rc_embodiment_drivers.step_limit import StepLimit

# The words of rc_msgs/DriverState.
TIMEOUT, COLLISION, HARDWARE = 'timeout', 'collision', 'hardware'
_COASTING_TIME = 0.5
# Radians: a joint that reads further than this from its last command is not being held there.
_HELD_WITHIN = 0.25
# Radians: more than any robot sags. A slow drift from nearer is doubted before it gets that far.
_LOADED = 0.08
# Radians: a robot that is back this near to where it was lost has stayed as it was.
_UNMOVED = 0.03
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
        self._sent: Vector | None = None  # None while it is unknown what the robot aims at
        self._hold: Hold | None = None  # while it is ending a push
        self._loaded = np.zeros_like(self._arm)  # held under a load, or with an offset reading
        self._commanded_at = self._sent_at = -math.inf
        self._sag = backend.sag if isinstance(backend, Sagging) else 0.0
        self._hot: tuple[str, ...] = ()
        self.moving = False
        self.motion = ''
        self.fault = ''
        self.detail = ''
        self._unreadable = ''
        self._refusal = ''

    @property
    def problem(self) -> str:
        """Why it would now refuse to move, if it would. Heat alone leaves some motions open."""
        problem = self._unreadable or self._refusal or self._readings.problem
        return problem or hot_motors.describe(self._hot)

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
            self._come_back(reading.positions)
        self._unreadable = ''
        self._readings.hear(reading.positions)
        if self._readings.problem:
            self._fail(HARDWARE, self._readings.problem)
        self._note_heat(reading.overheated)
        # Also just after a hold: the robot was still on its way to the last command.
        if reading.collision and self._now() - self._commanded_at <= _COASTING_TIME:
            self.hold(self.motion)
            self.fault, self.detail = COLLISION, reading.collision
        self._check_timeout()
        self._go_on_holding()
        if self._sent is not None:
            # Their servos are alive, so no motion may start from a reading that is far away.
            self._readings.doubt(self._loaded & self._astray(self._sent), self._sent)
        return reading.positions

    def command(self, motion: str, names: Sequence[str], values: Sequence[float]) -> None:
        # Before the command, or one that waited through a stall would pass for fresh.
        self._check_timeout()
        if motion in self._ended or np.isnan(self._readings.pose).any():
            return
        if motion != self.motion:
            self.hold(self.motion)
            self.motion, self.fault, self.detail = motion, '', ''
        positions = np.array(values, dtype=np.float64)
        well_formed = tuple(names) == self._joint_names and len(values) == len(names)
        refusal = self.problem
        if hot_motors.is_the_problem(refusal) and hot_motors.allow(motion):
            refusal = ''
        if not (well_formed and np.isfinite(positions).all()):
            refusal = 'the driver got a command that does not fit the robot'
        if refusal:
            self.hold(motion)
            self.fault, self.detail = HARDWARE, refusal
            return
        if not self.moving:
            self._sent, self._hold = self._starting_pose(), None
            self._loaded = np.zeros_like(self._arm)
        self.moving, self._commanded_at = True, self._now()
        try:
            self._backend.command(self._step_toward(positions))
        except RobotError as error:
            self._fail(HARDWARE, f'the robot cannot be commanded: {error}')

    def hold(self, motion: str) -> None:
        if motion not in self._ended:
            self._ended.append(motion)
        if motion == self.motion and self.moving:
            self.moving = False
            self._begin_hold()

    def _read(self) -> Reading:
        reading = self._backend.read()
        if not np.isfinite(reading.positions).all():
            raise RobotError('a position is not a number')
        return reading

    def _starting_pose(self) -> Vector:
        """Where a motion's first step counts from: the held pose, unless the arm has left it."""
        measured = np.where(self._base, 0.0, self._readings.pose)
        if self._sent is None:
            return measured
        if self._hold is not None:
            return self._sent
        return np.where(self._astray(self._sent), measured, self._sent)

    def _astray(self, sent: Vector) -> Mask:
        astray: Mask = self._arm & (np.abs(self._readings.pose - sent) > _HELD_WITHIN)
        return astray

    def _step_toward(self, goal: Vector) -> Vector:
        assert self._sent is not None
        self._sent_at = self._now()
        self._sent = self._step_limit.step(self._sent, goal, self._sent_at)
        self._readings.commanded(self._sent)
        return self._sent

    def _begin_hold(self) -> None:
        """First at the last command, which needs no reading and which the monitor has checked."""
        if self._sent is None:
            return
        pose = np.where(self._base, 0.0, self._sent)
        # A gripper keeps its command unless it is hot: relieved, it drops what it holds.
        relieved = (self._arm | np.isin(self._joint_names, self._hot)) & ~self._base
        self._hold = Hold(self._embodiment, self._readings, pose, relieved, self._sag)
        self._send_hold(pose)

    def _go_on_holding(self) -> None:
        hold, last = self._hold, self._sent
        if hold is None or last is None or self._now() - self._sent_at < _DUE * self._period:
            return
        pose = hold.advance(last)
        self._sent_at = self._now()
        if not np.array_equal(pose, last):
            self._send_hold(pose)
        if hold.done:
            self._loaded = hold.gave_way & (np.abs(self._readings.pose - pose) > _LOADED)
            self._hold = None

    def _send_hold(self, pose: Vector) -> None:
        try:
            self._backend.hold(self._step_toward(pose))
        except RobotError as error:
            self.fault, self.detail = HARDWARE, f'the robot cannot be told to hold: {error}'

    def _come_back(self, positions: Vector) -> None:
        """After an outage the robot may aim at anything: at its old command, or where it is."""
        self._readings.lost()
        sent, interrupted = self._sent, self._hold
        self._sent = self._hold = None
        self._loaded = np.zeros_like(self._arm)
        unmoved = (np.abs(positions - self._readings.pose)[self._arm] <= _UNMOVED).all()
        if sent is None or interrupted is None or not unmoved:
            return
        pushing = self._arm & (np.abs(sent - positions) > max(self._sag, _UNMOVED))
        if pushing.any():
            # At once: a robot that has restarted would move if it were sent the old command.
            self._sent = np.where(pushing, positions, sent)
            self._send_hold(self._sent)

    def _note_heat(self, hot: tuple[str, ...]) -> None:
        newly_hot = set(hot) - set(self._hot)
        self._hot = hot
        if newly_hot and self.moving:
            self._fail(HARDWARE, hot_motors.describe(hot))
        elif newly_hot and math.isfinite(self._commanded_at):
            # A robot that this driver has never commanded is not its to relieve.
            self._sent = self._starting_pose()
            self._begin_hold()

    def _check_timeout(self) -> None:
        if self._now() - self._commanded_at > COMMAND_TIMEOUT:
            self._fail(TIMEOUT, 'the driver stopped getting commands')

    def _fail(self, fault: str, detail: str) -> None:
        if self.moving:
            self.hold(self.motion)
            self.fault, self.detail = fault, detail
