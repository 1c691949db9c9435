"""The uplink, facing an arena on loopback that sends what a site cannot read."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from rc_core.errors import UserError
from rc_core.proto.v1 import site_pb2, site_pb2_grpc
from rc_core.records import Site, Task
from rc_core.wire import SITE_PROTOCOL
from rc_trial_manager.journal import Journal
from rc_trial_manager.trial import Trial
from rc_trial_manager.uplink import Uplink

SITE = Site(name='s', journal_id='0' * 32, embodiment='so101', cameras=('front',), simulated=True)
TASK = Task(instruction='stack', difficulty=2)


class OddArena(site_pb2_grpc.SitesServicer):
    def __init__(self):
        self.expired = ''
        self.tickets = ['a' * 32, 'b' * 32]
        self.drawn_at = 0.0

    def Watch(self, request, context):  # noqa: N802
        while context.is_active():
            yield site_pb2.Demand(pairs=1, expired=self.expired, protocol=SITE_PROTOCOL)
            time.sleep(0.02)

    def Lacking(self, request, context):  # noqa: N802
        return site_pb2.Holdings()

    def Resume(self, request, context):  # noqa: N802
        context.abort(grpc.StatusCode.NOT_FOUND, 'none is open')

    def Claim(self, request, context):  # noqa: N802
        while context.is_active() and time.monotonic() < self.drawn_at:
            time.sleep(0.02)
        return site_pb2.Assignment(id='1' * 32, task=request.task, tickets=self.tickets)


class Rig:
    def __init__(self, journal, port):
        self._posted = queue.SimpleQueue()
        self.trial = Trial(SITE, journal, None, time.monotonic)
        address = f'127.0.0.1:{port}'
        self.uplink = Uplink(address, SITE, journal, self.trial, self._posted.put, time.monotonic)

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            self._posted.get(timeout=30)()
            self.uplink.pump()


@pytest.fixture
def arena():
    return OddArena()


@pytest.fixture
def rig(arena, tmp_path):
    server = grpc.server(ThreadPoolExecutor(4))
    site_pb2_grpc.add_SitesServicer_to_server(arena, server)
    port = server.add_insecure_port('127.0.0.1:0')
    server.start()
    with closing(Journal(tmp_path)) as journal:
        rig = Rig(journal, port)
        with closing(rig.uplink):
            rig.until(lambda: rig.uplink.demand)
            yield rig
    server.stop(None).wait()


def test_a_demand_that_cannot_be_read_is_told_to_the_operator_until_a_good_one_comes(arena, rig):
    arena.expired = 'no id'
    rig.until(lambda: rig.uplink.demand is None)
    with pytest.raises(UserError, match='its offer cannot be read: expired'):
        rig.uplink.claim(TASK, False, 'operator')
    arena.expired = ''
    rig.until(lambda: rig.uplink.demand)
    rig.uplink.claim(TASK, False, 'operator')
    rig.until(lambda: rig.trial.assignment)


def test_a_trial_that_cannot_be_read_is_told_to_the_operator_and_ends_nothing(arena, rig):
    good, arena.tickets = arena.tickets, ['no ticket']
    rig.uplink.claim(TASK, False, 'operator')
    rig.until(lambda: not rig.uplink.claiming)
    assert 'cannot be read: tickets' in rig.trial.notice
    arena.tickets = good
    rig.uplink.claim(TASK, False, 'operator')
    rig.until(lambda: rig.trial.assignment)


def test_a_slow_draw_is_waited_for_but_not_for_ever(arena, rig, monkeypatch):
    monkeypatch.setattr('rc_trial_manager.uplink.RPC_DEADLINE', 0.3)
    arena.drawn_at = float('inf')
    with monkeypatch.context() as hurried:
        hurried.setattr('rc_trial_manager.uplink.CLAIM_PATIENCE', 0.5)
        rig.uplink.claim(TASK, False, 'operator')
        rig.until(lambda: not rig.uplink.claiming)
    assert 'too slow' in rig.trial.notice
    arena.drawn_at = time.monotonic() + 1
    rig.uplink.claim(TASK, False, 'operator')
    rig.until(lambda: not rig.uplink.claiming)
    assert rig.trial.assignment
