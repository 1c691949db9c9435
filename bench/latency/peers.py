"""The policies, each in a process of its own.

python -m bench.latency.peers openpi PORT
python -m bench.latency.peers arena HOST:PORT HEIGHT WIDTH nudge|resize
python -m bench.latency.peers overlap HOST:PORT joints|poses
"""

import sys
import time
from functools import partial

import numpy as np
from openpi_client.image_tools import resize_with_pad
from openpi_server.websocket_policy_server import WebsocketPolicyServer

from rc_core.embodiment import Vector, load_embodiment
from rc_core.hands import nominal_poses
from rc_policy_sdk import Chunk, Entry, Observation, serve_entries

NUDGE = 0.005  # radians: too little for any limit to bite
STEPS_FROM_REST = 240
INFERENCE_SECONDS = 0.3
_SO101 = load_embodiment('so101')
_CHUNK = np.zeros((15, 6))


def nudge(observation: Observation) -> Vector:
    """Out and back. At first each chunk ends at rest; later ones go the other way, and do not."""
    offsets = [NUDGE, 0, 0] if observation.step < STEPS_FROM_REST else [-NUDGE, 0]
    rows = np.tile(observation.robot.home, (len(offsets), 1))
    rows[:, 0] = offsets
    return rows


def resize(observation: Observation) -> Vector:
    """What openpi's client does before it sends, and then what its server does."""
    for frame in observation.images.values():
        resize_with_pad(frame, 224, 224)
    return _CHUNK


def circle(observation: Observation, poses: bool) -> Chunk:
    """Think, and return one second of a circle that takes four."""
    time.sleep(INFERENCE_SECONDS)
    robot = observation.robot
    steps = observation.step + np.arange(1, round(robot.control_rate) + 1)
    angles = 2 * np.pi * steps / (4 * robot.control_rate)
    rows = np.tile(robot.home, (len(steps), 1))
    rows[:, [0, 4]] += 0.2 * np.column_stack([np.sin(angles), 1 - np.cos(angles)])
    if poses:
        layout = robot.pose_layout
        rows = layout.join(nominal_poses(_SO101, rows), rows[:, layout.others])
    return Chunk(rows, poses=poses)


class _Instant:
    def infer(self, _: object) -> dict[str, Vector]:
        return {'actions': _CHUNK}


def serve_openpi(port: str) -> None:
    WebsocketPolicyServer(_Instant(), host='127.0.0.1', port=int(port)).serve_forever()


def serve_circles(address: str, actions: str) -> None:
    policy = partial(circle, poses=actions == 'poses')
    entry = partial(Entry, actions, lambda: policy, embodiment='so101')
    serve_entries([entry(overlap=False), entry(overlap=True)], arena=address)


def serve_instant(address: str, height: str, width: str, policy: str) -> None:
    chosen, size = {'nudge': nudge, 'resize': resize}[policy], (int(height), int(width))
    entries = [Entry(name, lambda: chosen, embodiment='so101', image_size=size) for name in 'xy']
    serve_entries(entries, arena=address)


if __name__ == '__main__':
    servers = {'openpi': serve_openpi, 'arena': serve_instant, 'overlap': serve_circles}
    servers[sys.argv[1]](*sys.argv[2:])
