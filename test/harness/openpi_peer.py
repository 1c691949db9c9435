"""The real `openpi-server` around a small policy, as a process of its own.

    python test/harness/openpi_peer.py PORT --profile-out FILE

It sways the first joint of an SO-101 about the pose that it is shown. The profile that it writes
is what `colosseum-policy serve --openpi` needs for it.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from openpi_server.websocket_policy_server import WebsocketPolicyServer

PROFILE = """\
format: 1
embodiment: so101
rate: 30
units: degrees
gripper: {closed: 0, open: 100}
action_space: joint_position
cameras: {observation/image: front, observation/wrist_image: wrist}
image: {width: 224, height: 224, fit: pad}
state: {observation/state: [all]}
"""


class Sway:
    def __init__(self, steps, delay):
        self._degrees = 5 * np.sin(np.linspace(0, 2 * np.pi, steps))
        self._delay = delay

    def infer(self, observation):
        for key in ('observation/image', 'observation/wrist_image'):
            assert observation[key].shape == (224, 224, 3), observation[key].shape
        if self._delay and observation['prompt'] != 'do nothing':
            time.sleep(self._delay)  # blocks the server's loop, as a real model does
        actions = np.tile(observation['observation/state'], (len(self._degrees), 1))
        actions[:, 0] += self._degrees
        return {'actions': actions}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('port', type=int)
    parser.add_argument('--profile-out', type=Path)
    parser.add_argument('--steps', type=int, default=15)
    parser.add_argument('--delay', type=float, default=0, help='s a call, after the warm-up')
    options = parser.parse_args()
    if options.profile_out:
        options.profile_out.write_text(PROFILE)
    policy = Sway(options.steps, options.delay)
    WebsocketPolicyServer(policy, host='127.0.0.1', port=options.port).serve_forever()


if __name__ == '__main__':
    main()
