"""Two chains of seven Damiao motors on python-can's virtual bus."""

import errno
import math
from dataclasses import dataclass, field

import can
import numpy as np
from can.interfaces.virtual import VirtualBus

from wire_fakes.device import Device

DISABLED, ENABLED, OVERLOAD = 0x0, 0x1, 0xE
CLOSED, OPEN = 1.2, -5.37


def _real(number, bits, limit):
    return (2 * number / (2**bits - 1) - 1) * limit


def _whole(value, bits, limit):
    return round((value / limit + 1) / 2 * (2**bits - 1))


@dataclass
class Motor:
    max_torque: float
    angle: float = 0.0
    zero: float = 0.0  # whole turns, which change with a power cut
    status: int = DISABLED
    silent: bool = False
    blocked: bool = False
    broken: bool = False  # its fault does not clear
    target: float = 0.0
    kp: float = 0.0
    feed_forward: float = 0.0
    temperatures: tuple[int, int] = (30, 30)  # of its driver and its winding
    # What the next replies get wrong, one each: `error` in radians, or `temperatures`.
    glitches: list[dict] = field(default_factory=list)
    replies: int = 0
    largest_feed_forward: float = 0.0

    def reply(self, number):
        glitch = self.glitches.pop(0) if self.glitches else {}
        self.replies += 1
        position = self.angle - self.zero + glitch.get('error', 0)
        temperatures = glitch.get('temperatures', self.temperatures)
        torque = self.kp * (self.target - self.angle) if self.status == ENABLED else 0
        torque = _whole(np.clip(torque, -self.max_torque, self.max_torque), 12, self.max_torque)
        fields = _whole(position, 16, 12.5) << 24 | 2047 << 12 | torque
        data = [self.status << 4 | number, *fields.to_bytes(5, 'big'), *temperatures]
        return can.Message(arbitration_id=number + 16, data=data, is_extended_id=False)


class FakeYam(Device):
    def __init__(self, monkeypatch):
        options = {'left_channel': 'fake_left', 'right_channel': 'fake_right'}
        ends = {'left_gripper': [CLOSED, OPEN], 'right_gripper': [CLOSED, OPEN]}
        super().__init__('i2rt', 'yam', options | ends)
        self.motors = [Motor(28 if i % 7 < 3 else 10) for i in range(14)]
        self._chains = {'fake_left': self.motors[:7], 'fake_right': self.motors[7:]}
        self.changes, self.largest_jump = 0, 0.0
        self._grippers = self.embodiment.mask('gripper')
        self._scale = np.where(self._grippers, OPEN - CLOSED, 1)
        self._plugged, self._adapter = True, 0
        self.place(np.where(self._grippers, 0.85, self.embodiment.vector('home')))
        # i2rt asks for SocketCAN by name.
        monkeypatch.setattr(can.interface, 'Bus', self._open)

    def pose(self):
        return ([motor.angle for motor in self.motors] - CLOSED * self._grippers) / self._scale

    def place(self, pose):
        """As after a power cut, when each motor reads within half a turn of zero."""
        angles = pose * self._scale + CLOSED * self._grippers
        for motor, angle in zip(self.motors, angles, strict=True):
            motor.angle, motor.zero = angle, round(angle / math.tau) * math.tau

    def plug(self):
        self._plugged = True

    def unplug(self):
        self._plugged = False
        self._adapter += 1
        for motor in self.motors:
            motor.status, motor.kp = DISABLED, 0.0

    def _open(self, channel, **_):
        if not self._plugged or channel not in self._chains:
            raise OSError(errno.ENODEV, 'No such device')
        fake, adapter, name = self, self._adapter, object()
        far_end = VirtualBus(name)

        class Bus(VirtualBus):
            """The motors answer within `send`, so a busy machine cannot make them late."""

            def send(self, message, timeout=None):
                if adapter != fake._adapter:
                    raise can.CanOperationError('No such device', errno.ENODEV)
                super().send(message, timeout)
                if reply := fake._answer(fake._chains[channel], far_end.recv(0)):
                    far_end.send(reply)

            def shutdown(self):
                far_end.shutdown()
                super().shutdown()

        return Bus(name)

    def _answer(self, chain, message):
        data, query = bytes(message.data), message.arbitration_id == 0x7FF
        number = data[0] if query else message.arbitration_id
        motor = chain[number - 1]
        if motor.silent:
            return None
        self.changes += not (query and data[2] == 0xCC)
        if motor.broken:
            motor.status = OVERLOAD
        elif data == b'\xff' * 7 + b'\xfc':
            motor.status = motor.status or ENABLED
        elif data == b'\xff' * 7 + b'\xfd' or data == b'\xff' * 7 + b'\xfb':
            motor.status = DISABLED
        elif not query and motor.status == ENABLED:
            fields = int.from_bytes(data, 'big')
            motor.target = _real(fields >> 48, 16, 12.5) + motor.zero
            motor.kp = (fields >> 24 & 0xFFF) * 500 / 4095
            motor.feed_forward = _real(fields & 0xFFF, 12, motor.max_torque)
            motor.largest_feed_forward = max(motor.largest_feed_forward, abs(motor.feed_forward))
            if motor.kp and not motor.blocked:
                jump = abs((motor.target - motor.angle) / self._scale[number - 1])
                self.largest_jump = max(self.largest_jump, jump)
                motor.angle = motor.target
        return motor.reply(number)
