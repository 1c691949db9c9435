"""A real arena on loopback, with sites and policies that speak to it over gRPC."""

import secrets
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from queue import SimpleQueue

import grpc
import numpy as np
import pytest

from rc_arena.arena import Arena
from rc_arena.ledger.store import writing
from rc_arena.ledger.tokens import Holder
from rc_arena.members.accounts import issue_token
from rc_arena.settings import ArenaSettings
from rc_core.embodiment import load_embodiment
from rc_core.proto.v1 import policy_pb2, policy_pb2_grpc, robot_pb2, site_pb2, site_pb2_grpc
from rc_core.records import SIDES
from rc_core.wire import CLIENT_OPTIONS, SITE_PROTOCOL, encode_frame, robot_message
from rc_policy_sdk import Entry
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_entry
from rc_policy_sdk.slot import Slot

PATIENCE = 60
INSTRUCTION = 'put the cube on the target'
FRAME = np.full((24, 32, 3), (200, 40, 10), np.uint8)
ROBOT = robot_pb2.Robot(
    embodiment='so101',
    control_rate=30,
    joints=[
        robot_pb2.Joint(name='elbow', kind='arm', lower=-1, upper=1, home=0.25),
        robot_pb2.Joint(name='gripper', kind='gripper', lower=0, upper=1, home=0.5),
    ],
    cameras=[robot_pb2.Camera(name='front', width=32, height=24)],
)
# A shared arena takes no other joints for this robot.
SO101 = load_embodiment('so101')
REAL_ROBOT = robot_message(SO101, {'front': FRAME.shape})
HOME = list(SO101.vector('home'))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, 'the condition never held'
        time.sleep(0.005)
    return value


class Stream:
    def __init__(self, method, first):
        self._outbox = SimpleQueue()
        self._outbox.put(first)
        self.call = method(iter(self._outbox.get, None), timeout=3 * PATIENCE)
        self.send = self._outbox.put

    def read(self):
        return next(self.call)

    def close(self):
        self._outbox.put(None)
        self.call.cancel()


class RolloutStream(Stream):
    calls = 100  # unlike the relay's own numbers
    positions = (0.1, 0.9)

    def ready(self):
        assert self.read().HasField('ready')
        return self

    def observe(self, **changes):
        self.calls += 1
        images = [robot_pb2.Image(camera='front', jpeg=encode_frame(FRAME))]
        fields = {'call': self.calls, 'step': 7, 'positions': self.positions, 'images': images}
        self.send(site_pb2.FromSite(observation=robot_pb2.Observation(**fields | changes)))

    def ask(self, **changes):
        self.observe(**changes)
        return self.read()

    def hear(self):
        """The next message in one word: its kind, or why the rollout ended."""
        message = self.read()
        if message.HasField('ended'):
            return message.ended.ending
        return message.WhichOneof('body')

    def turn(self):
        self.observe()
        return self.hear()


class RawPolicy(Stream):
    """A policy written against the .proto alone, which the test plays by hand."""

    def say(self, **body):
        self.send(policy_pb2.FromPolicy(**body))

    def answer(self, **chunk):
        query = self.read().query
        self.say(chunk={'call': query.observation.call, 'values': [0, 0]} | chunk)
        return query

    def begin(self):
        assert self.read().HasField('begin')
        self.say(begun={})

    def warm_up(self, **chunk):
        self.begin()
        self.answer(**chunk)
        self.answer(**chunk)
        self.begin()


class WithToken:
    """A stub whose every call carries a token, if there is one."""

    def __init__(self, stub, token):
        self._stub = stub
        self._metadata = [('authorization', f'Bearer {token}')] if token else []

    def __getattr__(self, name):
        return partial(getattr(self._stub, name), metadata=self._metadata)


class Site:
    def __init__(self, lab, name, token=None, **changes):
        self._lab, self.token = lab, token
        fields = {'embodiment': 'so101', 'cameras': ['front'], 'simulated': False}
        fields['protocol'] = SITE_PROTOCOL
        fields['journal_id'] = secrets.token_hex(16)
        self.me = site_pb2.Site(name=name, **fields | changes)

    @property
    def stub(self):
        return WithToken(site_pb2_grpc.SitesStub(self._lab.channel), self.token)

    def watch(self):
        return self.stub.Watch(self.me, timeout=3 * PATIENCE)

    def claim(self, scripted=False, most_sides=0, operator='', **changes):
        task = {'instruction': INSTRUCTION, 'difficulty': 4, 'timeout_steps': 800} | changes
        fields = {'scripted': scripted, 'most_sides': most_sides, 'operator': operator}
        self.pair = self.stub.Claim(site_pb2.ClaimRequest(site=self.me, task=task, **fields))
        return self.pair

    def policies(self):
        query = 'select policy from sides where assignment_id = ? order by side'
        return tuple(row['policy'] for row in self._lab.rows(query, self.pair.id))

    def side_of(self, policy):
        return SIDES[self.policies().index(policy)]

    def open(self, side, **changes):
        ticket = dict(zip(SIDES, self.pair.tickets, strict=False)).get(side, '')
        robot = REAL_ROBOT if self.token else ROBOT
        fields = {'ticket': ticket, 'rollout_id': secrets.token_hex(16), 'robot': robot} | changes
        stream = RolloutStream(self.stub.Rollout, site_pb2.FromSite(open=fields))
        stream.id = fields['rollout_id']
        if self.token:
            stream.positions = HOME
        return self._lab.stack.enter_context(closing(stream))

    def report(self, **fields):
        return self.stub.Report(site_pb2.TrialReport(**fields))

    def lacking(self, reports):
        held = site_pb2.Holdings(site=self.me.name, reports=reports, protocol=SITE_PROTOCOL)
        return dict(self.stub.Lacking(held).reports)

    def attempt(self, side, ending='finished', **changes):
        fields = {'id': secrets.token_hex(16), 'ended_at': '2026-03-01T10:00:00+01:00'} | changes
        report = site_pb2.Attempt(assignment_id=self.pair.id, side=side, ending=ending, **fields)
        self.report(attempt=report)
        return report

    def mark(self, attempt, again=False):
        self.report(mark={'assignment_id': self.pair.id, 'rollout_id': attempt.id, 'again': again})

    def retract(self, attempt, slip, revision=0):
        fields = {'rollout_id': attempt.id, 'slip': slip, 'revision': revision}
        self.report(retraction={'assignment_id': self.pair.id, **fields})

    def score(self, side, progress, **fields):
        report = site_pb2.Score(
            assignment_id=self.pair.id,
            side=side,
            progress=progress,
            success=progress == 1,
            **fields,
        )
        self.report(score=report)
        return report

    def close_pair(self, outcome='void', preference='', **fields):
        report = site_pb2.Closure(
            assignment_id=self.pair.id, outcome=outcome, preference=preference, **fields
        )
        self.report(closure=report)
        return report

    def complete(self, winner=None):
        best = self.side_of(winner) if winner else 'A'
        for side in 'AB':
            self.attempt(side)
            self.score(side, 1.0 if side == best else 0.25)
        return self.close_pair('complete', best)


class Lab:
    instruction, frame, robot = INSTRUCTION, FRAME, ROBOT
    real_robot = REAL_ROBOT
    until = staticmethod(until)

    def __init__(self, ledger, stack):
        self.ledger, self.stack = ledger, stack
        self.address = '127.0.0.1:0'
        self.fits, self.demand = [], []

    def start(self, **settings):
        settings = ArenaSettings(ledger=self.ledger, listen=self.address, **settings)
        self.arena = Arena(settings, self.fits.append, self.demand.append)
        self.stack.callback(self.arena.close)
        self.address = self.arena.address
        own = ('grpc.use_local_subchannel_pool', 1)  # no back-off left from an earlier arena
        self.channel = self.stack.enter_context(
            grpc.insecure_channel(self.address, (*CLIENT_OPTIONS, own))
        )
        return self

    def site(self, name='lab', **changes):
        return Site(self, name, **changes)

    def serve(self, name, policy=lambda observation: observation.positions, **options):
        """Connect a policy through the SDK. The first of each name is waited for."""
        online, replica = self.arena.status().policies, options.pop('replica', False)
        show_errors = options.pop('show_errors', False)
        entry = Entry(name, lambda: policy, **{'embodiment': 'so101'} | options)
        offer = policy_pb2.Offer(entries=[write_entry(entry, 0)])
        slot = Slot(PolicyLoader([entry]), offer, self.address, show_errors)
        threading.Thread(target=slot.run, daemon=True).start()
        self.stack.callback(slot.close)
        until(lambda: replica or self.arena.status().policies > online)
        return slot

    @contextmanager
    def organising(self):
        with writing(self.ledger, create=True) as opened:
            yield opened

    def invite(self, role, organisation, name='main', **marks):
        with self.organising() as ledger:
            holder = Holder(role=role, organisation=organisation, name=name, **marks)
            return issue_token(ledger, holder)

    def team(self, token):
        return WithToken(policy_pb2_grpc.PoliciesStub(self.channel), token)

    def raw(self, name, token=None, **changes):
        entry = {'name': name, 'embodiment': 'so101', 'action_space': 'joint_position'} | changes
        offer = policy_pb2.FromPolicy(offer={'entries': [entry]})
        policy = RawPolicy(self.team(token).Serve, offer)
        self.stack.enter_context(closing(policy))
        policy.greeting = policy.read()
        assert policy.greeting.HasField('accepted')
        return policy

    def versus(self, name):
        """A site that has claimed a pair of this policy and a rival, and the policy's side."""
        self.raw('rival')
        site = self.site()
        site.claim()
        return site, site.side_of(name)

    def rows(self, sql, *values):
        with closing(sqlite3.connect(self.ledger)) as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(sql, values)]

    def record(self):
        """The relay's record of the first rollout."""
        return until(lambda: self.rows('select * from rollouts'))[0]


@pytest.fixture
def lab(tmp_path):
    with ExitStack() as stack:
        yield Lab(tmp_path / 'ledger.db', stack)


@pytest.fixture
def refusal():
    """Makes a call that must fail, and gives its status code's name and text."""

    def refusal(call, *args, **kwargs):
        with pytest.raises(grpc.RpcError) as caught:
            call(*args, **kwargs)
        return caught.value.code().name, caught.value.details()

    return refusal
