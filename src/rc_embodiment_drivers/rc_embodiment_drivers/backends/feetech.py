"""The SO-101 follower: six Feetech STS3215 servos on a serial bus, as LeRobot calibrated them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from rc_core.backend import COMMAND_TIMEOUT, Connection, Reading, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.models import Model, read_yaml
from rc_embodiment_drivers.backends.vendor import require_embodiment, vendor_imports

INSTALL = "'rustypot>=1.16,<2'"
BAUD_RATE = 1_000_000
REPLY_TIMEOUT = 0.025
STS3215 = 777
LAST_TICK = 4095
# LeRobot's settings, so that the arm answers as it did when a policy's data was recorded.
ACCELERATION = 254
GRIPPER_TORQUE = 500  # of 1000: a gripper is stalled for as long as it holds something

_Tick = Annotated[int, Field(ge=0, le=LAST_TICK)]


class _Servo(Model):
    id: Annotated[int, Field(ge=0, le=253)]
    drive_mode: Literal[0, 1]
    homing_offset: int
    range_min: _Tick
    range_max: _Tick

    @model_validator(mode='after')
    def _check_range(self) -> '_Servo':
        if self.range_min >= self.range_max:
            raise ValueError('range_min must be below range_max: calibrate the arm again')
        return self


class _ArmServo(_Servo):
    # LeRobot never reverses these, and its two units would disagree on what that means.
    drive_mode: Literal[0]


class _Calibration(Model):
    shoulder_pan: _ArmServo
    shoulder_lift: _ArmServo
    elbow_flex: _ArmServo
    wrist_flex: _ArmServo
    wrist_roll: _ArmServo
    gripper: _Servo


class FeetechBackend:
    """Writes nothing until the first command, and never turns the torque off."""

    embodiments: tuple[str, ...] = ('so101',)
    sag = 0.06  # its servos get no gravity torque

    class Options(Model):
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

    def __init__(self, connection: Connection) -> None:
        require_embodiment('feetech', self.embodiments, connection.embodiment)
        with vendor_imports(INSTALL):
            from rustypot import Sts3215PyController
        self._controller = Sts3215PyController
        self._port: str = connection.options.port
        self._read_only = connection.read_only
        self._file = Path(connection.options.calibration).expanduser()
        if not self._file.is_file():
            raise UserError(
                f'{self._file}: no such file. Run lerobot-calibrate, and set '
                'backend_options.calibration to the file that it saves'
            )
        calibration = read_yaml(_Calibration, self._file)
        self._servos: dict[str, _Servo] = dict(calibration)
        self._ids = [servo.id for servo in self._servos.values()]
        self._lowest = np.array([servo.range_min for servo in self._servos.values()])
        self._highest = np.array([servo.range_max for servo in self._servos.values()])

        # An angle counts from the middle of its travel; the gripper runs from one end to the other.
        self._zero = (self._lowest + self._highest) / 2
        self._ticks_per_unit = np.full(len(self._ids), LAST_TICK / math.tau)
        closed, opened = calibration.gripper.range_min, calibration.gripper.range_max
        if calibration.gripper.drive_mode:
            closed, opened = opened, closed
        self._zero[-1], self._ticks_per_unit[-1] = closed, opened - closed

        self._read_at = -math.inf
        self._in_motion = False
        self._bus: Sts3215PyController | None = None
        try:
            self._connect()
        except RobotError as error:
            self.close()
            raise UserError(str(error)) from None

    def calibrated_range(self) -> tuple[Vector, Vector]:
        ends = (np.array([self._lowest, self._highest]) - self._zero) / self._ticks_per_unit
        return ends.min(axis=0), ends.max(axis=0)

    def read(self) -> Reading:
        if not self._connected:
            self._connect()
        ticks = np.array(self._read('present_position'))
        self._read_at = now()
        return Reading((ticks - self._zero) / self._ticks_per_unit)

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

    def close(self) -> None:
        if self._bus:
            self._bus.close()
        self._bus = None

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
        self._connected = True

    def _expect(self, register: str, values: Sequence[int], problem: str) -> None:
        for name, found, value in zip(self._servos, self._read(register), values, strict=True):
            if found != value:
                raise RobotError(
                    f'the {name} servo {problem}: its {register} is {found}, not {value}. '
                    "Name this arm's own port and calibration, or run lerobot-calibrate again"
                )

    def _aim(self, positions: Vector) -> None:
        if now() - self._read_at > COMMAND_TIMEOUT:
            raise RobotError("the arm's pose is out of date")
        ticks = np.rint(self._zero + positions * self._ticks_per_unit)
        self._write('goal_position', ticks.clip(self._lowest, self._highest).astype(int).tolist())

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
