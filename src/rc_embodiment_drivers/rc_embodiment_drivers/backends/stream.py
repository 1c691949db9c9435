"""Passes poses between the driver and a thread that streams to a device at a higher rate."""

import math
import threading

import numpy as np

from rc_core.backend import COMMAND_TIMEOUT, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector
from rc_core.pushes import Mask, between

# A reading older than this many seconds is no longer where the robot is.
MAX_READING_AGE = 0.15
# After more seconds of silence the device may have been off, and someone may be reaching into it.
GRIP_KEPT_FOR = 2.0
# A grip that has opened by more was moved. In radians, or as a share of a gripper's travel.
_GRIP_PLAY = 0.03


class Stream:
    """Keeps some joints' latest reading, and a target that glides from one command to the next.

    A device that was lost may have sagged. So its target restarts from where it is found, and it
    takes no command until the caller has been told of the loss and has read the new pose.
    A grip that is back soon, and has not opened, keeps its goal so that it drops nothing.

    The caller gets each reading as it came, so that it can stop at a wrong one. The target only
    ever restarts from the trusted pose, on which several readings agree.
    """

    def __init__(self, name: str, grips: Mask, period: float) -> None:
        """`grips` tells, for each joint, whether it is a gripper or a finger."""
        self._grips = grips
        self._name = name
        self._period = period
        self._lock = threading.Lock()
        self._measured = self._trusted = self._start = self._goal = np.zeros(len(grips))
        self._measured_at = self._started_at = self._read_at = -math.inf
        self._lost = f'no signal from {name}'
        self._untold = ''

    def report(self, measured: Vector, trusted: Vector, taken_at: float) -> None:
        with self._lock:
            if self._lost:
                soon = taken_at - self._measured_at <= GRIP_KEPT_FOR
                opened = np.abs(trusted - between(trusted, self._trusted, self._goal)) > _GRIP_PLAY
                kept = self._grips & ~opened & soon
                self._start = self._goal = np.where(kept, self._goal, trusted)
                self._lost = ''
            self._measured, self._trusted, self._measured_at = measured, trusted, taken_at

    def lose(self, reason: str) -> None:
        with self._lock:
            if self._read_at > -math.inf:
                self._untold = reason
            self._lost = reason
            self._read_at = -math.inf
            self._start = self._goal = np.where(self._grips, self._goal, self._target())

    def settle(self) -> None:
        """Aim at the trusted pose."""
        with self._lock:
            self._start = self._goal = self._trusted

    def target(self) -> Vector:
        with self._lock:
            return self._target()

    def goal(self) -> Vector:
        """Where the target comes to rest."""
        return self._goal.copy()

    def trusted(self) -> Vector:
        """The last trusted pose, even of a device that has since been lost."""
        return self._trusted.copy()

    @property
    def fresh(self) -> bool:
        return now() - self._measured_at <= MAX_READING_AGE

    def read(self) -> Vector:
        with self._lock:
            problem, self._untold = self._lost or self._untold, ''
            if problem or not self.fresh:
                raise RobotError(problem or f'no signal from {self._name}')
            self._read_at = now()
            return self._measured

    def move(self, goal: Vector) -> None:
        with self._lock:
            if now() - self._read_at > COMMAND_TIMEOUT:
                raise RobotError(self._lost or f'the pose of {self._name} is out of date')
            self._start, self._goal, self._started_at = self._target(), goal.copy(), now()

    def _target(self) -> Vector:
        share = min((now() - self._started_at) / self._period, 1.0)
        return self._start + share * (self._goal - self._start)
