"""A G1 on loopback DDS, made of the SDK's own message types and its RPC server."""

import copy
import functools
import json
import os
import threading

import numpy as np
from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from unitree_sdk2py.core.channel import ChannelFactoryInitialize
from unitree_sdk2py.idl import default
from unitree_sdk2py.idl.unitree_hg.msg.dds_ import HandCmd_, LowCmd_
from unitree_sdk2py.rpc.server import Server
from unitree_sdk2py.utils.crc import CRC

from wire_fakes.device import Device

# The SDK joins one domain for the life of a process.
DOMAIN = 102 + int(os.environ.get('ROS_DOMAIN_ID', '0')) % 20
SET_VELOCITY, MODE_MACHINE = 7105, 5
# Once: each CRC() sets the shared one up again, under any thread that is using it.
CHECKSUM = CRC()
# Each motor of the embodiment's first 31 joints: both arms, both hands, the waist.
HAND = [5, 6, 3, 4, 0, 1, 2]
WIRING = [
    *(('body', i) for i in range(15, 29)),
    *((side, i) for side in ('left', 'right') for i in HAND),
    *(('body', i) for i in (12, 13, 14)),
]


class Sport(Server):
    """Records every call that could change the gait, the state or the posture."""

    def __init__(self):
        super().__init__('sport')
        self.calls, self.code = [], 0
        for api in range(7001, 7200):
            self._RegistHandler(api, functools.partial(self._record, api), False)
        self.Start()

    def _record(self, api, parameter):
        self.calls.append((api, json.loads(parameter)))
        return self.code, ''


@functools.cache
def _network():
    ChannelFactoryInitialize(DOMAIN, 'lo')
    return DomainParticipant(DOMAIN), Sport()


class FakeG1(Device):
    def __init__(self):
        super().__init__('unitree', 'g1', {'interface': 'lo', 'domain': DOMAIN})
        self.participant, self.sport = participant, _ = _network()
        self.sport.calls, self.sport.code = [], 0
        self.states = {
            'body': default.unitree_hg_msg_dds__LowState_(),
            'left': default.unitree_hg_msg_dds__HandState_(),
            'right': default.unitree_hg_msg_dds__HandState_(),
        }
        self.states['body'].mode_machine = MODE_MACHINE
        self._writers, self._readers = {}, {}
        for part, state in self.states.items():
            out, into = f'rt/dex3/{part}/state', (f'rt/dex3/{part}/cmd', HandCmd_)
            if part == 'body':
                out, into = 'rt/lowstate', ('rt/arm_sdk', LowCmd_)
            self._writers[part] = DataWriter(participant, Topic(participant, out, type(state)))
            every_one = Qos(Policy.History.KeepAll, Policy.Reliability.Reliable(0))
            self._readers[part] = DataReader(participant, Topic(participant, *into), every_one)
        self.silent, self.weights, self.malformed = set(), [], []
        self.torques = []  # of the body's latest command, by motor
        self.blocked = set()  # these parts take commands, but do not move
        self.changes, self.largest_jump = 0, 0.0
        # By part: what its coming states get wrong, as a motor's number and its false fields.
        self.glitches = {part: [] for part in self.states}
        self.sent = dict.fromkeys(self.states, 0)
        self.place(self.embodiment.vector('home'))
        self._off = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def pose(self):
        return np.array([*(self.states[part].motor_state[i].q for part, i in WIRING), 0, 0, 0])

    def place(self, pose):
        for (part, i), angle in zip(WIRING, pose[:-3].tolist(), strict=True):
            self.states[part].motor_state[i].q = angle

    def plug(self):
        self.silent = set()

    def unplug(self):
        self.silent = set(self.states)

    def switch_off(self):
        self._off.set()
        self._thread.join()
        self._readers.clear()
        self._writers.clear()

    def _run(self):
        while not self._off.wait(0.02):
            for part, state in self.states.items():
                commands = self._readers[part].take(100)
                if part not in self.silent:
                    for command in commands:
                        if isinstance(command, LowCmd_ | HandCmd_):
                            self._obey(part, command)
                    self._send(part, state)

    def _send(self, part, state):
        if self.glitches[part]:
            number, fields = self.glitches[part].pop(0)
            state = copy.deepcopy(state)
            vars(state.motor_state[number]).update(fields)
        self._writers[part].write(state)
        self.sent[part] += 1

    def _obey(self, part, command):
        self.changes += 1
        motors, weight = command.motor_cmd, 1.0
        if part == 'body':
            weight = motors[29].q
            self.torques = [motor.tau for motor in motors]
            self.weights.append(weight)
            sound = (command.crc, command.mode_machine) == (CHECKSUM.Crc(command), MODE_MACHINE)
            sound &= 0 <= weight <= 1 and not any(leg.kp or leg.kd for leg in motors[:12])
        else:
            sound = [motor.mode for motor in motors] == list(range(0x10, 0x17))
        if not sound:
            self.malformed.append(command)
            return
        for i, state in enumerate(self.states[part].motor_state):
            if motors[i].kp and weight and part not in self.blocked:
                self.largest_jump = max(self.largest_jump, abs(motors[i].q - state.q))
                state.q = motors[i].q
