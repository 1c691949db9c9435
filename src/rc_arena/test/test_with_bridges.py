"""`colosseum-policy serve --openpi`, between a real arena and the real openpi server."""

import socket
import subprocess
import sys
from contextlib import suppress
from copy import deepcopy

import numpy as np
import pytest

from rc_core.embodiment import load_embodiment
from rc_core.proto.v1.robot_pb2 import Image, Robot
from rc_core.wire import encode_frame
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.bridges.python import PythonClient
from rc_policy_sdk.profiles.profile import load_profile

# It holds the pose that it is shown, unless the gripper's opening tells it to misbehave.
SERVER = """
import os, pickle, sys
import numpy as np
from openpi_server.websocket_policy_server import WebsocketPolicyServer

class Policy:
    def infer(self, request):
        actions = request['observation/state']
        match round(actions[5]):
            case 1: input()
            case 2: os._exit(1)
            case 3: actions = b'garbage'
            case 4: actions = np.zeros((200_000, 6))
            case 5: actions = {b'nd': True, b'type': '|O', b'data': pickle.dumps(1), b'shape': []}
        return {'actions': actions}

WebsocketPolicyServer(Policy(), '127.0.0.1', int(sys.argv[1])).serve_forever()
"""
STALL, DIE, GARBAGE, HUGE, PICKLE, FINE = 0.01, 0.02, 0.03, 0.04, 0.05, 0.5
SO101 = load_embodiment('so101')
ROBOT = Robot(
    embodiment='so101',
    control_rate=30,
    joints=[j.model_dump(include={'name', 'kind', 'lower', 'upper', 'home'}) for j in SO101.joints],
    cameras=[{'name': name, 'width': 32, 'height': 24} for name in SO101.cameras],
)


class Team:
    def __init__(self, lab):
        self._lab = lab
        with socket.create_server(('127.0.0.1', 0)) as probe:
            self._port = probe.getsockname()[1]
        self.start_server()
        self._start(
            *('-m', 'rc_policy_sdk.cli', 'serve', '--openpi', f'127.0.0.1:{self._port}'),
            *('--profile', 'so101_degrees', '--name', 'team', '--revision', 'v1'),
            *('--arena', lab.address),
        )
        lab.until(lambda: lab.arena.status().policies)

    def start_server(self):
        self.server = self._start('-c', SERVER, str(self._port))
        self._lab.until(self._listening)

    def _listening(self):
        with suppress(ConnectionError), socket.create_connection(('127.0.0.1', self._port)):
            return True

    def _start(self, *arguments):
        process = subprocess.Popen([sys.executable, *arguments], stdin=subprocess.PIPE, bufsize=0)
        self._lab.stack.enter_context(process)
        self._lab.stack.callback(process.kill)
        return process

    def rollout(self, site):
        site.claim()
        (label,) = (name for name in site.policies() if name.startswith('team@v1+'))
        return site.open(site.side_of(label), robot=ROBOT).ready()


def seen(lab, gripper, pan=0.0):
    images = [Image(camera=name, jpeg=encode_frame(lab.frame)) for name in SO101.cameras]
    return {'positions': [pan, 0, 0, 0, 0, gripper], 'images': images}


def test_a_late_reply_is_discarded_and_a_bad_one_fails_its_own_trial_alone(lab):
    team = Team(lab.start(call_deadline=3))
    lab.raw('rival')
    site = lab.site(cameras=SO101.cameras)

    rollout = team.rollout(site)
    assert rollout.ask(**seen(lab, STALL, pan=0.1)).HasField('late')
    rollout.observe(**seen(lab, FINE, pan=0.2))
    team.server.stdin.write(b'\n')
    assert np.array(rollout.read().chunk.values) == pytest.approx([0.2, 0, 0, 0, 0, FINE])

    for fault in (GARBAGE, HUGE, PICKLE, DIE):
        rollout.observe(**seen(lab, fault))
        assert rollout.hear() == 'policy_fault'
        site.close_pair()
        if fault == DIE:
            team.start_server()
        rollout = team.rollout(site)
        assert rollout.ask(**seen(lab, FINE, pan=0.3)).chunk.values[0] == pytest.approx(0.3)

    ledger = str(lab.rows('select * from rollouts'))
    for reason in ('not an array', 'exceeds limit', 'ever unpickled', 'ConnectionClosedError'):
        assert reason in ledger


@pytest.mark.parametrize('calibrated', [0, 4, 6], ids=['no joint', 'some joints', 'all joints'])
def test_percent_runs_on_the_sites_own_travel_or_not_at_all(lab, calibrated):
    def nudge(observation):
        shown.append(observation.positions[0])
        return observation.positions + np.array([5, 0, 0, 0, 0, 0])

    shown, profile, robot = [], load_profile('so101_percent'), deepcopy(ROBOT)
    for joint in robot.joints[:calibrated]:
        joint.calibrated_lower, joint.calibrated_upper = -2, 2
    lab.start().serve('team', Bridge(profile, PythonClient(nudge, profile)))
    lab.raw('rival')
    site = lab.site(cameras=SO101.cameras)
    site.claim()
    rollout = site.open(site.side_of('team'), robot=robot)
    if calibrated == len(robot.joints):
        chunk = rollout.ready().ask(**seen(lab, FINE, pan=0.5)).chunk
        assert (shown[-1], chunk.values[0]) == pytest.approx((25, 0.6))
    else:
        assert rollout.hear() == 'arena_fault'
        assert 'calibrated travel' in lab.record()['words']
        assert shown == []
