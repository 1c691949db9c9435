"""Drives the SO-101's six Feetech STS3215 servos on a serial bus, as LeRobot calibrated them."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rc_core.backend import COMMAND_TIMEOUT, Connection, Reading, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.models import Model
from rc_core.pushes import beyond
from rc_embodiment_drivers.backends.median_filter import WINDOW, MedianFilter
from rc_embodiment_drivers.backends.overheating import OverheatWatch
from rc_embodiment_drivers.backends.so101_calibration import LAST_TICK, read_calibration
from rc_embodiment_drivers.backends.vendor import require_embodiment, vendor_imports

INSTALL = "'rustypot>=1.16,<2'"
BAUD_RATE = 1_000_000
REPLY_TIMEOUT = 0.025
# While a site starts, its computer is at its busiest, and a late reply passes for the next one's.
FIRST_CONNECTION_TRIES = 3
STS3215 = 777
# LeRobot's settings, so that the arm answers as it did when a policy's data was recorded.
ACCELERATION = 254
GAINS = (16, 0, 32)  # P, I and D
GRIPPER_TORQUE = 500  # of 1000: a gripper is stalled for as long as it holds something
# In degrees Celsius. A servo cuts its own torque above its max_temperature_limit.
FACTORY_TEMPERATURE_LIMIT = 70
TEMPERATURE_MARGIN = 5
# Temperatures change slowly, and a garbled one must not count many times.
READINGS_PER_TEMPERATURE = 10
# A reply does not name its register, so a late one could pass for another's. Each reading is
# therefore one exchange, for this block of each servo's memory.
STATE_ADDRESS = 40
STATE = np.dtype(
    {
        'names': ['torque_enable', 'goal_position', 'present_position', 'present_temperature'],
        'formats': ['u1', '<u2', '<u2', 'u1'],
        'offsets': [0, 2, 16, 23],
    }
)
_SIGN_BIT = 1 << 15
_Gain = Annotated[int, Field(ge=0, le=254)]


def _signed(words: NDArray[Any]) -> Vector:
    """Decode positions, which a servo keeps as a sign and a magnitude."""
    magnitudes = (words % _SIGN_BIT).astype(float)
    return np.where(words >= _SIGN_BIT, -magnitudes, magnitudes)


def _temperature_limit(servos_own: int) -> int:
    """Where a servo counts as too hot. Its own limit may lower that, and never raises it."""
    if 0 < servos_own < FACTORY_TEMPERATURE_LIMIT:
        return servos_own - TEMPERATURE_MARGIN
    return FACTORY_TEMPERATURE_LIMIT - TEMPERATURE_MARGIN


class FeetechBackend:
    """Drives an SO-101. It writes nothing until the first command, and leaves the torque on."""

    embodiments: tuple[str, ...] = ('so101',)
    sag = 0.06  # its servos get no gravity torque

    class Options(Model):
        """Names the arm's port and its calibration, and the gains that its servos have."""

        port: str = Field(
            description="The arm's serial port. A path in /dev/serial/by-id survives replugging.",
            examples=['/dev/serial/by-id/usb-1a86_USB_Single_Serial_0000000000-if00'],
            min_length=1,
        )
        calibration: str = Field(
            description='The file that lerobot-calibrate wrote for this very arm.',
            examples=['~/.cache/huggingface/lerobot/calibration/robots/so_follower/my_arm.json'],
            min_length=1,
        )
        gains: tuple[_Gain, _Gain, _Gain] = Field(
            GAINS, description="The P, I and D gains that every servo must have. LeRobot's default."
        )

    def __init__(self, connection: Connection) -> None:
        require_embodiment('feetech', self.embodiments, connection.embodiment)
        with vendor_imports(INSTALL):
            from rustypot import Sts3215PyController
        self._controller = Sts3215PyController
        self._port: str = connection.options.port
        self._gains: tuple[int, int, int] = connection.options.gains
        self._read_only = connection.read_only
        self._file = Path(connection.options.calibration).expanduser()
        self._servos = read_calibration(self._file)
        self._ids = [servo.id for servo in self._servos.values()]
        self._lowest = np.array([servo.range_min for servo in self._servos.values()])
        self._highest = np.array([servo.range_max for servo in self._servos.values()])

        # An angle counts from the middle of its travel; the gripper runs from one end to the other.
        self._zero = (self._lowest + self._highest) / 2
        self._ticks_per_unit = np.full(len(self._ids), LAST_TICK / math.tau)
        gripper = self._servos['gripper']
        closed, opened = gripper.range_min, gripper.range_max
        if gripper.drive_mode:
            closed, opened = opened, closed
        self._zero[-1], self._ticks_per_unit[-1] = closed, opened - closed

        self._heat = OverheatWatch(list(self._servos))
        self._readings = 0
        self._read_at = -math.inf
        self._in_motion = False
        self._recent_ticks = MedianFilter()
        self._aimed_at: Vector = np.full(len(self._ids), np.nan)
        self._max_step = connection.embodiment.vector('max_step')
        self._limp_outside: list[str] = []  # the joints that would jump into their travel
        self._bus: Sts3215PyController | None = None
        self._connect_first()

    def calibrated_range(self) -> tuple[Vector, Vector]:
        ends = self._positions(np.array([self._lowest, self._highest]))
        return ends.min(axis=0), ends.max(axis=0)

    def read(self) -> Reading:
        if not self._connected:
            self._connect()
        state = self._read_state()
        if self._readings % READINGS_PER_TEMPERATURE == 0:
            temperatures = [[degrees] for degrees in state['present_temperature'].tolist()]
            self._heat.add(temperatures, self._temperature_limits)
        self._readings += 1
        positions, goal = self._positions(_signed(state['present_position'])), self._goal(state)
        self._read_at = now()
        return Reading(positions, overheated=self._heat.overheated, goal=goal)

    def command(self, positions: Vector) -> None:
        # The goal goes first: with torque, a servo would rush to whichever goal it had before.
        self._aim(positions)
        if not self._in_motion:
            # For each motion, since a servo forgets these whenever its supply dips.
            self._write('acceleration', [ACCELERATION] * len(self._ids))
            self._write('torque_limit', [GRIPPER_TORQUE], ids=self._ids[-1:])
            self._write('torque_enable', [1] * len(self._ids))
            self._in_motion = True

    def hold(self, positions: Vector) -> None:
        self._in_motion = False
        self._aim(positions)

    def release(self) -> None:
        self._in_motion = False
        self._write('torque_enable', [0] * len(self._ids))
        # No write is answered.
        if powered := list(compress(self._servos, self._read('torque_enable'))):
            raise RobotError(f'these servos still hold: {", ".join(powered)}')

    def close(self) -> None:
        if self._bus:
            self._bus.close()
        self._bus = None

    def _connect_first(self) -> None:
        for tries_left in reversed(range(FIRST_CONNECTION_TRIES)):
            try:
                self._connect()
                return
            except RobotError as error:
                self.close()
                if not tries_left:
                    raise UserError(str(error)) from None
            time.sleep(4 * REPLY_TIMEOUT)  # for the late replies to come

    def _connect(self) -> None:
        """Also after any failure: the port may be a new device by now, and the arm another one."""
        self.close()
        self._connected = self._in_motion = False
        self._read_at = -math.inf
        try:
            self._bus = self._controller(self._port, BAUD_RATE, REPLY_TIMEOUT)
        except OSError as error:
            raise RobotError(
                f'cannot open {self._port} ({error}). Plug the arm in, close any other program '
                'that uses it, and check that you are in the dialout group'
            ) from None
        servos = self._servos.values()
        self._expect('model_number', [STS3215] * len(servos), 'is not an STS3215')
        self._expect('operating_mode', [0] * len(servos), 'is not in position mode')
        mismatch = f'does not match {self._file}'
        self._expect('homing_offset', [servo.homing_offset for servo in servos], mismatch)
        self._expect('min_position_limit', self._lowest.tolist(), mismatch)
        self._expect('max_position_limit', self._highest.tolist(), mismatch)
        self._check_gains()
        self._temperature_limits = [
            [_temperature_limit(own)] for own in self._read('max_temperature_limit')
        ]
        for _ in range(WINDOW):
            self._read_state()
        self._connected = True

    def _read_state(self) -> NDArray[np.void]:
        assert self._bus
        request = partial(self._bus.sync_read_raw_data, self._ids, STATE_ADDRESS, STATE.itemsize)
        with self._exchange():
            try:
                replies = request()
            except (OSError, RuntimeError):
                replies = request()  # one garbled reply is no fault
            if any(len(reply) != STATE.itemsize for reply in replies):
                raise RuntimeError('a reply has the wrong length')
        state = np.frombuffer(b''.join(map(bytes, replies)), STATE)
        self._recent_ticks.add(_signed(state['present_position']))
        return state

    def _goal(self, state: NDArray[np.void]) -> Vector:
        """Tell where the servos aim. No write is answered, and a supply's dip leaves them limp."""
        assert self._recent_ticks.value is not None
        powered, ticks = state['torque_enable'], _signed(state['goal_position'])
        if not all(powered):
            self._in_motion = False  # so that the next command brings the settings again
        # A command beyond a joint's travel was taken too, though it was cut short.
        taken = ticks == self._ticks(self._aimed_at)
        goal = np.where(taken, self._aimed_at, self._positions(ticks))
        pose = self._positions(self._recent_ticks.value)
        outside = np.abs(beyond(pose, *self.calibrated_range())) > self._max_step
        self._limp_outside = list(compress(self._servos, outside & np.logical_not(powered)))
        return np.where(powered, goal, pose)

    def _positions(self, ticks: Vector) -> Vector:
        return np.asarray((ticks - self._zero) / self._ticks_per_unit)

    def _ticks(self, positions: Vector) -> Vector:
        ticks: Vector = np.rint(self._zero + positions * self._ticks_per_unit)
        return ticks.clip(self._lowest, self._highest)

    def _expect(self, register: str, values: Sequence[int], problem: str) -> None:
        for name, found, value in zip(self._servos, self._read(register), values, strict=True):
            if found != value:
                raise RobotError(
                    f'the {name} servo {problem}: its {register} is {found}, not {value}. '
                    "Name this arm's own port and calibration, or run lerobot-calibrate again"
                )

    def _check_gains(self) -> None:
        """Refuse other gains, with which the arm would answer a policy unlike that of its data."""
        columns = [self._read(f'{term}_coefficient') for term in 'pid']
        for name, found in zip(self._servos, zip(*columns, strict=True), strict=True):
            if found != self._gains:
                raise RobotError(
                    f'the {name} servo has the P, I and D gains {list(found)}, not '
                    f"{list(self._gains)}. Run lerobot-calibrate to set LeRobot's. If your data "
                    f'was recorded with these gains, add to backend_options: gains: {list(found)}'
                )

    def _aim(self, positions: Vector) -> None:
        if now() - self._read_at > COMMAND_TIMEOUT:
            raise RobotError("the arm's pose is out of date")
        if self._limp_outside:
            # A servo takes no goal outside its travel.
            raise RobotError(
                f'{self._limp_outside[0]} lies outside its calibrated travel, and would jump. '
                'Move it inward by hand, or run lerobot-calibrate again over its whole travel'
            )
        self._write('goal_position', self._ticks(positions).astype(int).tolist())
        self._aimed_at = positions

    def _read(self, register: str) -> list[int]:
        assert self._bus
        with self._exchange():
            return self._bus.sync_read_register(self._ids, register, retries=1)

    def _write(self, register: str, values: list[int], ids: Sequence[int] = ()) -> None:
        if self._read_only:
            raise RobotError('the arm was opened only to be read')
        assert self._bus
        with self._exchange():
            self._bus.sync_write_register(ids or self._ids, register, values)

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:
            # The port stays open until the next read, so a hold reaches the servos that are left.
            self._connected = False
            raise RobotError(
                f"not every servo answers on {self._port} ({error}). Check the arm's power "
                'supply, its USB cable and the cables between the servos'
            ) from None
