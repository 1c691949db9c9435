"""From raw frames to a chunk, through the relay, beside openpi's own client and server."""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from queue import SimpleQueue

import grpc
import numpy as np
from openpi_client.image_tools import resize_with_pad
from openpi_client.websocket_client_policy import WebsocketClientPolicy

from bench.latency.common import MODEL_SIZE, POOLS, milliseconds, peer, photographs
from bench.latency.link import slow_link
from bench.ranking.common import show
from harness import wait_for
from harness.lab import Lab
from rc_core.client.address import Address
from rc_core.embodiment import load_embodiment
from rc_core.proto.v1 import robot_pb2, site_pb2, site_pb2_grpc
from rc_core.wire import CLIENT_OPTIONS, SITE_PROTOCOL
from rc_policy_bridge.frames import compress
from rc_policy_bridge.relay import RelayStream

BITS_PER_SECOND = 20e6
# Which of our two legs are slow, and the number of calls. openpi has one leg.
LINKS = {
    'loopback': (False, False, 200),
    "20 Mbit/s, the site's leg": (True, False, 10),
    '20 Mbit/s, both legs': (True, True, 10),
}

Call = Callable[[], None]


def run(lab: Lab) -> None:
    with socket.create_server(('127.0.0.1', 0)) as probe:
        openpi = probe.getsockname()[1]
    arena, rows = Address.parse(lab.address).port, []
    with ExitStack() as stack:
        stack.enter_context(peer(lab, 'openpi', openpi))
        slow = {p: stack.enter_context(slow_link(p, BITS_PER_SECOND)) for p in (openpi, arena)}
        direct = wait_for(lambda: _openpi(openpi), "openpi's server")
        slowed = _openpi(slow[openpi])
        for pool, size in POOLS.items():
            for link, (site_slow, policy_slow, calls) in LINKS.items():
                address = f'127.0.0.1:{slow[arena] if policy_slow else arena}'
                with (
                    peer(lab, 'arena', address, *size, 'resize'),
                    _relayed(slow[arena] if site_slow else arena) as ours,
                ):
                    # In turns, so that both meet the same load.
                    both = ours, slowed if site_slow else direct
                    times = np.array([[_timed(call) for call in both] for _ in range(calls + 3)])
                mine, theirs = times[3:].T
                ratio = f'{np.median(mine) / np.median(theirs):.2f}'
                rows.append([pool, link, *milliseconds(mine), *milliseconds(theirs), ratio])
    show(['the pool', 'link', 'median ms', 'p95', 'openpi median', 'p95', 'ratio'], rows)


def _timed(call: Call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _openpi(port: int) -> Call | None:
    def call() -> None:
        images = {name: resize_with_pad(f, *MODEL_SIZE) for name, f in photographs().items()}
        assert len(client.infer({**images, 'state': np.zeros(6), 'prompt': 'rest'})['actions'])

    with suppress(ConnectionRefusedError):
        client = WebsocketClientPolicy('127.0.0.1', port)
        return call
    return None


@contextmanager
def _relayed(port: int) -> Iterator[Call]:
    """One side of a drawn pair, called with the policy bridge's own encoder and stream."""
    joints = load_embodiment('so101').joints
    robot = robot_pb2.Robot(
        embodiment='so101',
        control_rate=30,
        joints=[joint.model_dump(include={'name', 'kind', 'lower', 'upper'}) for joint in joints],
        cameras=[robot_pb2.Camera(name=name, width=640, height=480) for name in photographs()],
    )
    site = site_pb2.Site(
        name='bench',
        journal_id='0' * 32,
        embodiment='so101',
        simulated=True,
        protocol=SITE_PROTOCOL,
    )
    task = site_pb2.Task(instruction='rest', difficulty=1, timeout_steps=800)
    answers: SimpleQueue[site_pb2.ToSite] = SimpleQueue()

    def call() -> None:
        images = [
            robot_pb2.Image(camera=name, jpeg=compress(frame, (size.height, size.width)))
            for name, frame in photographs().items()
        ]
        stream.send(robot_pb2.Observation(positions=np.zeros(6), images=images))
        assert answers.get().chunk.values

    with grpc.insecure_channel(f'127.0.0.1:{port}', CLIENT_OPTIONS) as channel:
        stub = site_pb2_grpc.SitesStub(channel)
        next(r for r in stub.Watch(site, timeout=60, wait_for_ready=True) if r.pairs)
        pair = stub.Claim(site_pb2.ClaimRequest(site=site, task=task))
        opening = site_pb2.FromSite.Open(
            ticket=pair.tickets[0], rollout_id=secrets.token_hex(16), robot=robot
        )
        with closing(RelayStream(channel, opening, answers.put)) as stream:
            size = answers.get().ready.image_size
            yield call
        stub.Report(site_pb2.TrialReport(closure={'assignment_id': pair.id, 'outcome': 'void'}))
