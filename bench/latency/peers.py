"""The instant policies, each in a process of its own.

python -m bench.latency.peers openpi PORT
python -m bench.latency.peers arena HOST:PORT HEIGHT WIDTH nudge|resize
"""

import sys

import numpy as np
from openpi_client.image_tools import resize_with_pad
from openpi_server.websocket_policy_server import WebsocketPolicyServer

from rc_core.embodiment import Vector
from rc_policy_sdk import Entry, Observation, serve_entries

NUDGE = 0.005  # radians: too little for any limit to bite
STEPS_FROM_REST = 240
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


class _Instant:
    def infer(self, _: object) -> dict[str, Vector]:
        return {'actions': _CHUNK}


def main(kind: str, address: str, height: str = '', width: str = '', policy: str = '') -> None:
    if kind == 'openpi':
        WebsocketPolicyServer(_Instant(), host='127.0.0.1', port=int(address)).serve_forever()
        return
    chosen, size = {'nudge': nudge, 'resize': resize}[policy], (int(height), int(width))
    entries = [Entry(name, lambda: chosen, embodiment='so101', image_size=size) for name in 'xy']
    serve_entries(entries, arena=address)


if __name__ == '__main__':
    main(*sys.argv[1:])
