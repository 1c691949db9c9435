"""Six STS3215 servos behind a pseudo-terminal."""

import json
import math
import os
import select
import threading
import tty
from collections import Counter

import numpy as np

from wire_fakes.device import Device

MODEL, MIN, MAX, HOMING, MODE, TORQUE, GOAL, TORQUE_LIMIT, POSITION = (
    3,
    9,
    11,
    31,
    33,
    40,
    42,
    48,
    56,
)
TEMPERATURE_LIMIT, TEMPERATURE = 13, 63  # a byte each
P_GAIN, D_GAIN = 21, 22  # a byte each
SYNC_READ, SYNC_WRITE = 0x82, 0x83
# Homing offset, then the two ends of the travel.
TRAVEL = {
    'shoulder_pan': (-1470, 758, 3292),
    'shoulder_lift': (157, 812, 3201),
    'elbow_flex': (1113, 880, 3098),
    'wrist_flex': (-36, 838, 3190),
    'wrist_roll': (2001, 0, 4095),
    'gripper': (-905, 2031, 3476),
}


class Servo:
    def __init__(self, homing, lowest, highest):
        self.memory = bytearray(128)
        self.status = 0
        for address, value in ((MODEL, 777), (MIN, lowest), (MAX, highest), (TORQUE_LIMIT, 1000)):
            self[address] = value
        self[HOMING] = abs(homing) | (homing < 0) << 11
        self.memory[TEMPERATURE_LIMIT], self.memory[TEMPERATURE] = 70, 30
        self.memory[P_GAIN], self.memory[D_GAIN] = 16, 32

    def __getitem__(self, address):
        return int.from_bytes(self.memory[address : address + 2], 'little')

    def __setitem__(self, address, value):
        self.memory[address : address + 2] = value.to_bytes(2, 'little')


class FakeSo101(Device):
    """Starts limp, with a goal of 0 left in every servo."""

    def __init__(self, folder):
        self.port, self.file = folder / 'ttyACM0', folder / 'my_arm.json'
        super().__init__(
            'feetech', 'so101', {'port': str(self.port), 'calibration': str(self.file)}
        )
        self.calibration = {
            name: {'id': i, 'drive_mode': 0, 'homing_offset': h, 'range_min': a, 'range_max': b}
            for i, (name, (h, a, b)) in enumerate(TRAVEL.items(), 1)
        }
        self.save_calibration()
        self.servos = {i: Servo(*travel) for i, travel in enumerate(TRAVEL.values(), 1)}
        self.silent = set()
        self.deaf = set()  # these answer, but take no write
        self.reads = Counter()  # by address
        self.changes, self.largest_jump = 0, 0.0
        _, lowest, highest = np.array(list(TRAVEL.values())).T
        self._zero = np.append((lowest + highest)[:5] / 2, lowest[5])
        self._scale = np.append([4095 / math.tau] * 5, highest[5] - lowest[5])
        self.place(self.embodiment.vector('home'))
        self.plug()

    def save_calibration(self):
        self.file.write_text(json.dumps(self.calibration, indent=4))

    def pose(self):
        return ([servo[POSITION] for servo in self.servos.values()] - self._zero) / self._scale

    def place(self, pose):
        for servo, ticks in zip(self.servos.values(), self._zero + pose * self._scale, strict=True):
            servo[POSITION] = round(ticks)

    def plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port.symlink_to(os.ttyname(self._slave))
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        """The device goes, and so does the power."""
        if self._plugged:
            self._plugged = False
            self._thread.join()
            self.port.unlink()
            os.close(self._master)
            os.close(self._slave)
            for servo in self.servos.values():
                servo.memory[TORQUE] = 0

    def _serve(self):
        pending = b''
        while self._plugged:
            if select.select([self._master], [], [], 0.01)[0]:
                pending += os.read(self._master, 4096)
            while len(pending) >= 4 and len(pending) >= (size := pending[3] + 4):
                packet, pending = pending[:size], pending[size:]
                assert packet[:3] == b'\xff\xff\xfe'
                assert packet[-1] == ~sum(packet[2:-1]) & 0xFF
                handle = {SYNC_READ: self._sync_read, SYNC_WRITE: self._sync_write}[packet[4]]
                handle(packet[5], packet[6], packet[7:-1])

    def _sync_read(self, address, size, ids):
        self.reads[address] += 1
        replies = b''
        for i in ids:
            if i not in self.silent:
                servo = self.servos[i]
                body = bytes([i, size + 2, servo.status, *servo.memory[address : address + size]])
                replies += b'\xff\xff' + body + bytes([~sum(body) & 0xFF])
        os.write(self._master, replies)

    def _sync_write(self, address, size, data):
        assert address >= TORQUE, 'below this is the EEPROM'
        self.changes += 1
        for start in range(0, len(data), size + 1):
            i = data[start]
            if i in self.silent | self.deaf:
                continue
            servo = self.servos[i]
            servo.memory[address : address + size] = data[start + 1 : start + 1 + size]
            if address == GOAL:
                servo.memory[TORQUE] = 1  # as the real firmware does
            if servo.memory[TORQUE]:
                jump = abs(servo[GOAL] - servo[POSITION]) / self._scale[i - 1]
                self.largest_jump = max(self.largest_jump, jump)
                servo[POSITION] = servo[GOAL]
