"""Drives one YAM arm with i2rt's motor driver, gains, gravity model and gripper force limiter.

i2rt's ready-made robot is of no use here: it leaves the motors limp while it starts, runs the
gripper to both ends, repeats its last reading once the bus is gone, and never reconnects.
"""

import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import can
import numpy as np
from i2rt.motor_drivers.dm_driver import DMSingleMotorCanInterface
from i2rt.robots.utils import (
    ArmType,
    GripperForceLimiter,
    GripperType,
    _load_arm_config,
    combine_arm_and_gripper_xml,
)
from i2rt.utils.mujoco_utils import MuJoCoKDL

from rc_core.backend import Connection, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector, load_embodiment
from rc_embodiment_drivers.backends.median_filter import WINDOW, MedianFilter
from rc_embodiment_drivers.backends.overheating import OverheatWatch
from rc_embodiment_drivers.backends.stream import Stream

MOTORS = 7  # the gripper's is the last
CYCLE_PAUSE = 0.004
RETRY_PAUSE = 0.1
GRIPPER_FORCE = 50.0  # newtons, as in i2rt
# Further outside its range than this, a joint's zero is wrong, and so would its gravity torque be.
ZERO_TOLERANCE = 0.25
GRIPPER_TOLERANCE = 0.1  # radians at its motor
PARKED_TOLERANCE = 0.1
# In degrees Celsius, for a motor's driver and its winding. It switches itself off at 120 and 100.
TEMPERATURE_LIMITS = (110, 90)
# Damiao's request for a motor's state, which leaves the motor as it is.
_QUERY_ID, _REFRESH = 0x7FF, 0xCC
_ENABLE = [0xFF] * 7 + [0xFC]
# i2rt raises AssertionError for silence, and RuntimeError for a motor's own fault.
_BUS_ERRORS = (AssertionError, RuntimeError, OSError, can.CanError)


class Arm:
    """Streams targets to one arm's motors, on a thread of its own.

    It passes on each reading as it came, but acts only on the median of a motor's latest ones.
    """

    def __init__(
        self, side: str, channel: str, gripper_ends: tuple[float, float], connection: Connection
    ) -> None:
        self.side, self._channel = side, channel
        self._read_only = connection.read_only
        grips = np.arange(MOTORS) == MOTORS - 1
        self.stream = Stream(f'the {side} arm', grips, 1 / connection.embodiment.control_rate)
        names = connection.embodiment.joint_names
        self.heat = OverheatWatch([name for name in names if name.startswith(side)])

        arm, gripper = _load_arm_config(ArmType.YAM), GripperType(connection.options.gripper_type)
        grip_kp, grip_kd = gripper.get_motor_kp_kd(ArmType.YAM)
        self._motors = [*arm.motor_list, (MOTORS, gripper.get_motor_type(ArmType.YAM))]
        self._directions = np.append(arm.directions, gripper.get_motor_direction(ArmType.YAM))
        self._gains = np.column_stack([[*arm.kp, grip_kp], [*arm.kd, grip_kd]])
        self._gravity_factors = arm.gravity_comp_factor
        model = combine_arm_and_gripper_xml(ArmType.YAM, gripper)
        self._dynamics = MuJoCoKDL(model)
        Path(model).unlink()
        self._force_limiter = GripperForceLimiter(GRIPPER_FORCE, gripper, ArmType.YAM, grip_kp)

        self._closed, self._stroke = gripper_ends[0], gripper_ends[1] - gripper_ends[0]
        joints = load_embodiment('yam').joints[: MOTORS - 1]
        ends = np.array([*((joint.lower, joint.upper) for joint in joints), gripper_ends])
        self._middles, self._reaches = ends.mean(axis=1), np.ptp(ends, axis=1) / 2
        # This near its middle, no other turn of the gripper's motor lies within its travel.
        self._unambiguous = math.tau - self._reaches[-1] - GRIPPER_TOLERANCE

        self._bus: Any = None
        self._feedback: list[Any] = [None] * MOTORS
        self._filters = [MedianFilter() for _ in range(MOTORS)]
        self._trusted = np.zeros((MOTORS, 3))  # each motor's position, velocity and torque
        self._turns = np.zeros(MOTORS)  # radians to take from each motor's own reading
        self._awake = 0  # how many motors, from the base on, are under control
        self._gripper_known = False
        self._gripper_angle = math.nan  # as last known
        self._gripper_aim = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f'{side} arm', daemon=True)

    def connect(self) -> None:
        self._wake()
        self._thread.start()

    def read(self) -> Vector:
        known, pose = self._gripper_known, self.stream.read()
        if not known:
            raise RobotError(
                f'the {self.side} gripper reads the same fully open as fully closed: '
                'slide it about half way by hand'
            )
        return pose

    def resting_pose(self) -> Vector:
        """Folded, with the gripper clear of its ends, so that the next start can place it."""
        pose = np.zeros(MOTORS)
        pose[-1] = self.stream.goal()[-1]
        if self._gripper_known:
            margin = (self._unambiguous - 2 * GRIPPER_TOLERANCE) / abs(self._stroke)
            pose[-1] = np.clip(pose[-1], 0.5 - margin, 0.5 + margin)
        return pose

    @property
    def parked(self) -> bool:
        # A gripper that holds something never gets there, so only its target counts.
        aimed = np.allclose(self.stream.target(), self.resting_pose(), atol=0.01)
        return aimed and bool(np.abs(self._angles()[:-1]).max() <= PARKED_TOLERANCE)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        if self._bus is None:
            return
        # Anywhere else, the motors' own timeout is the gentler way down: it leaves them damping.
        if self._awake == MOTORS and self.parked and not self._read_only:
            with suppress(*_BUS_ERRORS):
                for motor_id, _ in self._motors:
                    self._bus.motor_off(motor_id)
        self._bus.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._cycle()
            except RobotError as error:
                self.stream.lose(str(error))
            time.sleep(CYCLE_PAUSE if self._awake else RETRY_PAUSE)

    def _cycle(self) -> None:
        """Motors nearer the base than a broken cable go on holding."""
        started = now()
        if self._awake:
            self._drive()
        if self._awake < MOTORS:
            self._wake()
            return
        if not self._gripper_known:
            self._place_gripper()
        sensors = [(motor.temperature_mos, motor.temperature_rotor) for motor in self._feedback]
        self.heat.add(sensors, TEMPERATURE_LIMITS)
        self._report(started)

    def _drive(self) -> None:
        angles, target = self._angles(), self.stream.target()
        still = np.zeros(MOTORS - 1)
        gravity = self._dynamics.compute_inverse_dynamics(angles[:-1], still, still)
        torques = np.append(gravity * self._gravity_factors, 0) * self._directions
        target[-1] = self._limit_grip(target[-1], angles[-1])
        target = (target + self._turns) * self._directions
        gains = self._gains.copy()
        gains[-1] *= self._gripper_known
        for i, motor in enumerate(self._motors[: self._awake]):
            try:
                feedback = (
                    self._query(*motor)
                    if self._read_only
                    else self._bus.set_control(*motor, target[i], 0, *gains[i], torques[i])
                )
            except _BUS_ERRORS as error:
                self._awake = i
                raise self._failure(i, error) from None
            self._take(i, feedback)

    def _take(self, index: int, feedback: Any) -> None:
        self._feedback[index] = feedback
        readings = self._filters[index]
        readings.add(np.array([feedback.position, feedback.velocity, feedback.torque]))
        if readings.value is not None:
            self._trusted[index] = readings.value * self._directions[index]

    def _wake(self) -> None:
        """Find where each motor that is not under control has got to, and enable it there."""
        if not self._awake:
            self._open()
        for i in range(self._awake, MOTORS):
            enable = self._query if self._read_only else self._enable
            self._filters[i].clear()
            try:
                # Each answer holds a reading, and one alone is not trusted.
                for _ in range(WINDOW):
                    self._take(i, enable(*self._motors[i]))
            except _BUS_ERRORS as error:
                raise self._failure(i, error) from None
        # After a power cut a motor knows its angle only within a turn.
        self._turns[:-1] += self._whole_turns(self._angles() - self._middles)[:-1]
        outside = np.abs(self._angles() - self._middles) - self._reaches > ZERO_TOLERANCE
        if outside[:-1].any():
            self._awake = 0
            raise RobotError(
                f'joint {outside.argmax() + 1} of the {self.side} arm reads far outside its '
                "range: set that motor's zero again, as i2rt's README describes"
            )
        self._gripper_known = False
        self._place_gripper()
        self._report(now())
        self._awake = MOTORS

    def _place_gripper(self) -> None:
        """A linear gripper's motor turns more than once, so its two ends read alike."""
        moved = self._angles()[-1] - self._gripper_angle
        unmoved = abs(moved - self._whole_turns(moved)) <= GRIPPER_TOLERANCE
        offset = moved if unmoved else self._angles()[-1] - self._middles[-1]
        self._turns[-1] += self._whole_turns(offset)
        self._gripper_aim = self._angles()[-1]
        if unmoved or abs(self._gripper_aim - self._middles[-1]) < self._unambiguous:
            self._report(now())
            if self._awake == MOTORS:
                # It has been slid by hand since the arm woke, and its target is out of date.
                self.stream.settle()
            self._gripper_known = True

    def _limit_grip(self, opening: float, angle: float) -> float:
        _, velocity, torque = self._trusted[-1]
        state = {
            'target_qpos': self._closed + opening * self._stroke,
            'current_qpos': angle,
            'current_qvel': velocity / self._stroke,
            'current_eff': torque,
            'current_normalized_qpos': (angle - self._closed) / self._stroke,
            'target_normalized_qpos': opening,
            'last_command_qpos': self._gripper_aim,
        }
        ends = self._closed, self._closed + self._stroke, state['target_qpos']
        self._gripper_aim = float(np.clip(self._force_limiter.update(state), min(ends), max(ends)))
        return self._gripper_aim

    def _report(self, taken_at: float) -> None:
        trusted = self._angles()
        if self._gripper_known:
            self._gripper_angle = trusted[-1]
        positions = np.array([motor.position for motor in self._feedback])
        latest = positions * self._directions - self._turns
        self.stream.report(self._as_pose(latest), self._as_pose(trusted), taken_at)

    def _as_pose(self, angles: Vector) -> Vector:
        return np.append(angles[:-1], (angles[-1] - self._closed) / self._stroke)

    def _angles(self) -> Vector:
        return self._trusted[:, 0] - self._turns

    @staticmethod
    def _whole_turns(angle: Vector) -> Vector:
        return np.asarray(np.round(angle / math.tau) * math.tau)

    def _open(self) -> None:
        """Anew each time: an adapter that was unplugged comes back as another device."""
        if self._bus:
            self._bus.close()
            self._bus = None
        try:
            self._bus = DMSingleMotorCanInterface(channel=self._channel)
        except _BUS_ERRORS as error:
            raise RobotError(
                f"cannot open the {self.side} arm's {self._channel} ({error}). Plug its adapter "
                f'in, and run: sudo ip link set {self._channel} up type can bitrate 1000000'
            ) from None

    def _enable(self, motor_id: int, motor_type: str) -> Any:
        """i2rt's `motor_on` loops while a fault lasts, and the other motors would time out."""
        reply = self._bus._send_message_get_response(motor_id, motor_id, _ENABLE)
        try:
            return self._bus.parse_recv_message(reply, motor_type)
        except RuntimeError:
            self._bus.clean_error(motor_id)
            while self._bus.try_receive_message():
                pass  # the answers to that
            reply = self._bus._send_message_get_response(motor_id, motor_id, _ENABLE)
            return self._bus.parse_recv_message(reply, motor_type)

    def _query(self, motor_id: int, motor_type: str) -> Any:
        request = [motor_id, 0, _REFRESH, 0, 0, 0, 0, 0]
        reply = self._bus._send_message_get_response(_QUERY_ID, motor_id, request)
        return self._bus.parse_recv_message(reply, motor_type, ignore_error=True)

    def _failure(self, index: int, error: Exception) -> RobotError:
        motor = f'motor {index + 1} of the {self.side} arm'
        if isinstance(error, RuntimeError):
            return RobotError(f'{motor} has a fault ({error})')
        return RobotError(
            f"{motor} does not answer. Check the arm's power and cables, and that "
            f'{self._channel} is up: sudo ip link set {self._channel} up type can bitrate 1000000'
        )
