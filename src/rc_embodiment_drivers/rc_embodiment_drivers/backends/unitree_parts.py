"""Reaches the G1's upper body, each hand and the legs through Unitree's SDK."""

import math
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from cyclonedds.core import DDSException
from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from unitree_sdk2py.core.channel import ChannelFactory
from unitree_sdk2py.g1.loco.g1_loco_client import LocoClient
from unitree_sdk2py.idl.default import unitree_hg_msg_dds__HandCmd_, unitree_hg_msg_dds__LowCmd_
from unitree_sdk2py.idl.unitree_hg.msg.dds_ import HandState_, LowState_
from unitree_sdk2py.utils.crc import CRC

from rc_core.backend import COMMAND_TIMEOUT, Connection, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_embodiment_drivers.backends.median_filter import MedianFilter
from rc_embodiment_drivers.backends.overheating import OverheatWatch
from rc_embodiment_drivers.backends.stream import Stream
from rc_embodiment_drivers.backends.unitree_gravity import Gravity

# The robot drops a base velocity this many seconds after it got it, whatever happens to us.
VELOCITY_EXPIRY = 0.3
CALL_TIMEOUT = 0.2
MAX_STATE_GAP = 0.5  # seconds between two states that still count as a series
# In degrees Celsius, for a motor's casing and its winding. Unitree's SDK advises to make the motors
# passive above 85 and 120.
TEMPERATURE_LIMITS = (80, 110)

_ARM = (
    *('shoulder_pitch', 'shoulder_roll', 'shoulder_yaw', 'elbow'),
    *('wrist_roll', 'wrist_pitch', 'wrist_yaw'),
)
_BODY = (
    *('waist_yaw', 'waist_roll', 'waist_pitch'),
    *(f'{side}_{joint}' for side in ('left', 'right') for joint in _ARM),
)
_FIRST_BODY_MOTOR, _WEIGHT_SLOT = 12, 29
# kp and kd of Unitree's teleoperation. With its SDK example's 60 the torso would sag at the waist.
_GAINS = {
    'waist': (300.0, 3.0),
    'shoulder': (80.0, 3.0),
    'elbow': (80.0, 3.0),
    'wrist': (40.0, 1.5),
}
_FINGER_GAINS = (1.5, 0.2)
_FINGER_ENABLED = 0x10  # beside the motor's number, in its mode


def join(interface: str, domain: int) -> Any:
    if not ChannelFactory().Init(domain, interface):
        raise UserError(
            f"Unitree's SDK cannot start on {interface}: check that it is up and has an address"
        )
    return DomainParticipant(domain)


class Part:
    """Polls for the newest state. The SDK's subscribers decode all of them, hundreds a second."""

    def __init__(
        self,
        participant: Any,
        connection: Connection,
        name: str,
        motors: Mapping[str, int],
        state: tuple[str, Any],
        command: tuple[str, Any],
    ) -> None:
        embodiment = connection.embodiment
        self.name = name
        self.joints = [embodiment.joint_names.index(joint) for joint in motors]
        grips = embodiment.mask('finger')[self.joints]
        self.stream = Stream(name, grips, 1 / embodiment.control_rate)
        self.heat = OverheatWatch(list(motors))
        self._poses = MedianFilter()
        self._motors = list(motors.values())
        self._reader = DataReader(participant, Topic(participant, *state))
        self._state_type = state[1]
        self._state: Any = None
        self._listened_at = self._heard_at = now()
        topic, self._command = command
        if not connection.read_only:
            self._writer = DataWriter(participant, Topic(participant, topic, type(self._command)))

    def listen(self) -> bool:
        """Whether the part is there."""
        # All that is sure of a state's age is that it came after the last look.
        since, self._listened_at = self._listened_at, now()
        for state in self._reader.take():
            if isinstance(state, self._state_type) and len(state.motor_state) > max(self._motors):
                self._take(state, since)
        if self.stream.fresh:
            return True
        if self._poses.value is not None or self._listened_at - self._heard_at > MAX_STATE_GAP:
            # The part may come back anywhere, so its earlier poses say nothing of the next.
            self._poses.clear()
        self.stream.lose(f'no signal from {self.name}')
        return False

    def _take(self, state: Any, taken_at: float) -> None:
        self._state, self._heard_at = state, taken_at
        motors = [state.motor_state[i] for i in self._motors]
        self.heat.add([motor.temperature for motor in motors], TEMPERATURE_LIMITS)
        pose = np.array([motor.q for motor in motors])
        self._poses.add(pose)
        if self._poses.value is not None:
            self.stream.report(pose, self._poses.value, taken_at)

    def read_into(self, positions: Vector) -> None:
        positions[self.joints] = self.stream.read()

    def send(self) -> None:
        target = self.stream.target()
        for motor, angle in zip(self._motors, target.tolist(), strict=True):
            self._command.motor_cmd[motor].q = angle
        self._complete(target)
        # The next one follows at once, and a link that is down shows in the states.
        with suppress(DDSException):
            self._writer.write(self._command)

    def _complete(self, target: Vector) -> None:
        """Fill in what a command holds beside its angles."""


class Body(Part):
    """Commands the waist and the arms, with the weight that takes them from the robot."""

    def __init__(self, participant: Any, connection: Connection) -> None:
        motors = {joint: i for i, joint in enumerate(_BODY, _FIRST_BODY_MOTOR)}
        command = unitree_hg_msg_dds__LowCmd_()
        for joint, i in motors.items():
            motor = command.motor_cmd[i]
            motor.mode = 1
            motor.kp, motor.kd = next(gains for kind, gains in _GAINS.items() if kind in joint)
        topics = ('rt/lowstate', LowState_), ('rt/arm_sdk', command)
        super().__init__(participant, connection, 'the G1', motors, *topics)
        self.weight = 0.0
        self._crc = CRC()
        self._gravity = Gravity(connection.embodiment, _BODY)

    def _complete(self, target: Vector) -> None:
        # For the target, as in Unitree's teleoperation. So no wrong reading becomes a torque.
        for motor, torque in zip(self._motors, self._gravity.torques(target).tolist(), strict=True):
            self._command.motor_cmd[motor].tau = torque
        self._command.motor_cmd[_WEIGHT_SLOT].q = self.weight
        self._command.mode_machine = self._state.mode_machine
        self._command.crc = self._crc.Crc(self._command)


class Hand(Part):
    """Commands the seven motors of one Dex3 hand."""

    def __init__(self, participant: Any, connection: Connection, side: str, first: str) -> None:
        second = 'index' if first == 'middle' else 'middle'
        joints = ['thumb_0', 'thumb_1', 'thumb_2']
        joints += [f'{finger}_{i}' for finger in (first, second) for i in (0, 1)]
        motors = {f'{side}_{joint}': i for i, joint in enumerate(joints)}
        command = unitree_hg_msg_dds__HandCmd_()
        for i, motor in enumerate(command.motor_cmd):
            motor.mode = i | _FINGER_ENABLED
            motor.kp, motor.kd = _FINGER_GAINS
        topics = (f'rt/dex3/{side}/state', HandState_), (f'rt/dex3/{side}/cmd', command)
        super().__init__(participant, connection, f'the {side} hand', motors, *topics)


class Legs:
    """Asks the gait for a base velocity, from a thread because each call waits for a reply.

    Standing still takes no call, which leaves the robot to its remote control.
    """

    def __init__(self) -> None:
        self._asked = np.zeros(3), -math.inf
        self._walking_until = -math.inf  # at the latest, unless the robot confirms a stop
        self._refusal = ''
        self._closing = False
        self._news = threading.Event()
        self._thread = threading.Thread(target=self._run, name='locomotion', daemon=True)
        self._thread.start()

    @property
    def velocity(self) -> Vector:
        velocity, asked_at = self._asked
        return velocity if now() - asked_at <= COMMAND_TIMEOUT else np.zeros(3)

    def walk(self, velocity: Vector) -> None:
        refusal, self._refusal = self._refusal, ''
        # One from an earlier motion is no reason to end this one.
        if refusal and self.velocity.any():
            raise RobotError(refusal)
        self._asked = velocity, now()
        self._news.set()

    def stop(self) -> None:
        self._asked = np.zeros(3), now()
        self._news.set()

    def close(self) -> None:
        self.stop()
        self._closing = True
        if self._walking_until > now():
            self._thread.join()

    def _run(self) -> None:
        client = LocoClient()
        client.SetTimeout(CALL_TIMEOUT)
        client.Init()
        while not self._closing or now() < self._walking_until:
            self._news.wait(0.05)
            self._news.clear()
            velocity = self.velocity
            if velocity.any():
                self._walking_until = now() + 2 * CALL_TIMEOUT + VELOCITY_EXPIRY
            elif now() >= self._walking_until:
                continue
            if code := client.SetVelocity(*velocity.tolist(), VELOCITY_EXPIRY):
                self._refusal = (
                    f'the G1 did not take a base velocity (code {code}): '
                    'put it in its walking mode with the remote control'
                )
            elif not velocity.any():
                self._walking_until = -math.inf
