"""The driver's own protection, which holds even if the safety monitor does not."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from rc_core.backend import COMMAND_TIMEOUT, Backend, RobotError, Sagging
from rc_core.embodiment import Embodiment, Vector

# The words of rc_msgs/DriverState.
TIMEOUT, COLLISION, HARDWARE = 'timeout', 'collision', 'hardware'
_COASTING_TIME = 0.5
_MAX_READING_AGE = 0.1


class Gate:
    """Passes one motion's commands to a backend, and holds when the motion ends for any reason."""

    def __init__(self, backend: Backend, embodiment: Embodiment, now: Callable[[], float]) -> None:
        self._backend = backend
        self._joint_names = embodiment.joint_names
        self._grips = embodiment.mask('gripper', 'finger')
        self._base = embodiment.mask('base')
        self._now = now
        self._ended: deque[str] = deque(maxlen=16)
        self._measured: Vector | None = None
        self._commanded: Vector | None = None  # None while holding
        self._commanded_at = self._measured_at = -math.inf
        self._sag = backend.sag if isinstance(backend, Sagging) else 0.0
        self.motion = ''
        self.fault = ''
        self.detail = ''
        self._unreadable = ''
        self._refusal = ''

    @property
    def problem(self) -> str:
        """Why it would now refuse to move, if it would."""
        return self._unreadable or self._refusal

    @property
    def moving(self) -> bool:
        return self._commanded is not None

    def refuse(self, reason: str) -> None:
        """Take no commands until this is called without a reason."""
        self._refusal = reason
        if reason:
            self._fail(HARDWARE, reason)

    def poll(self) -> Vector | None:
        """The measured positions, or None if the robot cannot be read."""
        try:
            reading = self._backend.read()
        except RobotError as error:
            self._unreadable = f'the robot cannot be read: {error}'
            self._fail(HARDWARE, self._unreadable)
            return None
        self._unreadable = ''
        self._measured, self._measured_at = reading.positions, self._now()
        # Also just after a hold: the robot was still on its way to the last command.
        if reading.collision and self._now() - self._commanded_at <= _COASTING_TIME:
            self.hold(self.motion)
            self.fault, self.detail = COLLISION, reading.collision
        self._check_timeout()
        return reading.positions

    def command(self, motion: str, names: Sequence[str], values: Sequence[float]) -> None:
        # Before the command, or one that waited through a stall would pass for fresh.
        self._check_timeout()
        if motion in self._ended or self._measured is None or self.problem:
            return
        if motion != self.motion:
            self.hold(self.motion)
            self.motion, self.fault, self.detail = motion, '', ''
        positions = np.array(values, dtype=np.float64)
        well_formed = tuple(names) == self._joint_names and len(values) == len(names)
        if not (well_formed and np.isfinite(positions).all()):
            self.hold(motion)
            self.fault, self.detail = (
                HARDWARE,
                'the driver got a command that does not fit the robot',
            )
            return
        self._commanded, self._commanded_at = positions, self._now()
        try:
            self._backend.command(positions)
        except RobotError as error:
            self._fail(HARDWARE, f'the robot cannot be commanded: {error}')

    def hold(self, motion: str) -> None:
        if motion not in self._ended:
            self._ended.append(motion)
        if motion != self.motion or self._commanded is None or self._measured is None:
            return
        # A gripper keeps its command: at its measured position it would drop what it holds.
        keeps = self._grips | (np.abs(self._commanded - self._measured) < self._sag)
        # An old reading lies behind a moving arm, which must not be sent back to it.
        keeps |= bool(self._unreadable) or self._now() - self._measured_at > _MAX_READING_AGE
        pose = np.where(keeps, self._commanded, self._measured)
        pose[self._base] = 0
        self._commanded = None
        try:
            self._backend.hold(pose)
        except RobotError as error:
            self.fault, self.detail = HARDWARE, f'the robot cannot be told to hold: {error}'

    def _check_timeout(self) -> None:
        if self._now() - self._commanded_at > COMMAND_TIMEOUT:
            self._fail(TIMEOUT, 'the driver stopped getting commands')

    def _fail(self, fault: str, detail: str) -> None:
        if self._commanded is not None:
            self.hold(self.motion)
            self.fault, self.detail = fault, detail
