"""Who may call what in a shared arena, and how much."""

import importlib
import logging
import pkgutil
import sqlite3
from contextlib import closing
from queue import SimpleQueue

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from rc_arena.api import auth, health
from rc_arena.ledger.admissions import Stage
from rc_arena.ledger.store import snapshot
from rc_arena.ledger.trials import read_draw
from rc_arena.members.accounts import revoke_token
from rc_arena.members.admission import set_stage
from rc_arena.results.credits import set_allowance
from rc_core.proto import v1
from rc_core.proto.v1 import (
    demonstrations_pb2,
    organisers_pb2,
    policy_pb2,
    recordings_pb2,
    site_pb2,
)
from rc_core.wire import MAX_MESSAGE_BYTES, SITE_PROTOCOL

ROLES = ('site', 'policy', 'organiser')
RPCS = {
    f'{service.name}.{method.name}': f'/{service.full_name}/{method.name}'
    for module in pkgutil.iter_modules(v1.__path__)
    if module.name.endswith('_pb2')
    for service in importlib.import_module(
        f'{v1.__name__}.{module.name}'
    ).DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# These touch nothing that is one organisation's, or answer of the caller's own alone.
FOR_ANY_ORGANISATION = None


def call(lab, rpc, request, token):
    """The status of any kind of call; for a stream that lasts, as of its first answer."""
    outbox = SimpleQueue()
    outbox.put(request.SerializeToString())
    metadata = [('authorization', f'Bearer {token}')] if token else []
    if rpc not in ('Sites.Rollout', 'Policies.Serve'):
        outbox.put(None)
    stream = lab.channel.stream_stream(RPCS[rpc])(
        iter(outbox.get, None), metadata=metadata, timeout=60
    )
    try:
        next(stream)
    except grpc.RpcError as error:
        return error.code().name
    else:
        return 'OK'
    finally:
        outbox.put(None)
        stream.cancel()


def revoke(lab, token):
    with lab.organising() as ledger:
        revoke_token(ledger, token.partition('.')[0], 'it was lost')
    return token


class World:
    """The owner's site is in the middle of a pair, in which the owner's team has no policy."""

    def __init__(self, lab):
        self.lab = lab
        organisations = {'site': 'north', 'policy': 'south', 'organiser': 'hosts'}
        self.owners = {role: lab.invite(role, organisations[role]) for role in ROLES}
        self.revoked = {role: revoke(lab, lab.invite(role, organisations[role])) for role in ROLES}
        self.strangers = {role: lab.invite(role, 'west', 'west') for role in ROLES}
        with lab.organising() as ledger:
            set_allowance(ledger, 'south', 5, 'a test')
            set_allowance(ledger, 'west', 5, 'a test')
            for name in ('one', 'two'):
                set_stage(ledger, ('so101', name), Stage.ADMITTED, 'a baseline')
        lab.start(load_deadline=0.5)
        self.policies = [lab.raw(name, self.owners['policy']) for name in ('one', 'two')]
        self.site = lab.site('main', token=self.owners['site'])
        self.closed = self.site.claim()
        self.site.complete()
        self.site.claim()
        self.attempt = self.site.attempt('A', steps=5)

    def table(self):
        """For each RPC: its role, a request about the owner's things, and a stranger's answer."""
        me, pair, denied = self.site.me, self.site.pair, 'PERMISSION_DENIED'
        with snapshot(self.lab.ledger) as opened:
            pair_key = read_draw(opened, pair.id).pair_key
        task = {'instruction': 'wave', 'difficulty': 1, 'timeout_steps': 10}
        opening = {'ticket': pair.tickets[1], 'rollout_id': 'b' * 32, 'robot': self.lab.real_robot}
        closure = {'assignment_id': pair.id, 'outcome': 'void'}
        piece = {'name': 'rollout.mp4', 'size': 9, 'sha256': 'a' * 64, 'data': b'video'}
        entry = {'name': 'one', 'embodiment': 'so101', 'action_space': 'joint_position'}
        of_a_site = {
            'Sites.Watch': me,
            'Sites.Resume': me,
            'Sites.Claim': site_pb2.ClaimRequest(site=me, task=task),
            'Sites.EndShift': site_pb2.ShiftEnd(site='main'),
            'Sites.Lacking': site_pb2.Holdings(
                site='main', reports={pair.id: 9}, protocol=SITE_PROTOCOL
            ),
            'Sites.Reinstate': site_pb2.SealedDraw(site='main', seal=pair.seal),
            'Sites.Rollout': site_pb2.FromSite(open=opening),
            'Recordings.Upload': recordings_pb2.RecordingPiece(rollout_id=self.attempt.id, **piece),
            'Sites.Report': site_pb2.TrialReport(closure=closure),
        }
        order = policy_pb2.Order(embodiment='so101', policy='one', comparisons=1)
        exclusion = organisers_pb2.Exclusion(pair=self.closed.id, excluded=True, reason='a test')
        return {rpc: ('site', request, denied) for rpc, request in of_a_site.items()} | {
            'Policies.Serve': ('policy', policy_pb2.FromPolicy(offer={'entries': [entry]}), denied),
            'Policies.AwaitClosure': ('policy', policy_pb2.PairKey(key=pair_key), denied),
            'Policies.Spend': ('policy', order, 'NOT_FOUND'),
            'Policies.Credits': ('policy', policy_pb2.CreditsRequest(), FOR_ANY_ORGANISATION),
            'Demonstrations.ListCards': (
                'policy',
                demonstrations_pb2.ListCardsRequest(),
                FOR_ANY_ORGANISATION,
            ),
            'Demonstrations.GetManifest': (
                'policy',
                demonstrations_pb2.ManifestRequest(hash='a' * 64),
                FOR_ANY_ORGANISATION,
            ),
            'Demonstrations.ReadFile': (
                'policy',
                demonstrations_pb2.ReadFileRequest(hash='a' * 64),
                FOR_ANY_ORGANISATION,
            ),
            'Organisers.Backup': (
                'organiser',
                organisers_pb2.BackupRequest(),
                FOR_ANY_ORGANISATION,
            ),
            'Organisers.SetExcluded': ('organiser', exclusion, FOR_ANY_ORGANISATION),
        }

    def state(self):
        with closing(sqlite3.connect(self.lab.ledger)) as db:
            rows = list(db.iterdump())
        files = {
            path: path.is_file() and path.read_bytes()
            for path in self.lab.ledger.parent.rglob('*')
            if not path.name.startswith('ledger.db')
        }
        status = self.lab.arena.status()
        return rows, files, (status.policies, status.sites, status.open_pairs, status.rollouts)


@pytest.fixture
def world(lab):
    return World(lab)


def test_every_rpc_refuses_all_but_its_owner_and_nothing_changes(lab, world, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    table, before = world.table(), world.state()
    assert table.keys() == RPCS.keys(), 'every RPC needs a row in the table'
    for rpc, (role, request, for_a_stranger) in table.items():
        token_id, _, secret = world.owners[role].partition('.')
        unknown = [None, world.revoked[role], token_id, f'{token_id}.{secret[::-1]}']
        expected = dict.fromkeys(unknown, 'UNAUTHENTICATED')
        expected |= {world.owners[other]: 'PERMISSION_DENIED' for other in ROLES if other != role}
        if for_a_stranger is not FOR_ANY_ORGANISATION:
            expected[world.strangers[role]] = for_a_stranger
        assert {token: call(lab, rpc, request, token) for token in expected} == expected, rpc
        assert world.state() == before, rpc

    # The same requests pass with the owner's token, so it was the token that was refused.
    answers = {rpc: call(lab, rpc, row[1], world.owners[row[0]]) for rpc, row in table.items()}
    no_dataset = dict.fromkeys(
        ['Demonstrations.GetManifest', 'Demonstrations.ReadFile'], 'NOT_FOUND'
    )
    assert answers == dict.fromkeys(RPCS, 'OK') | no_dataset
    assert all(now != then for now, then in zip(world.state()[:2], before, strict=False))

    lab.arena.close()
    files = [path.read_bytes() for path in lab.ledger.parent.rglob('*') if path.is_file()]
    kept = b''.join([*files, caplog.text.encode(), *map(str.encode, capfd.readouterr())])
    for token in (*world.owners.values(), *world.revoked.values(), *world.strangers.values()):
        assert token.partition('.')[2].encode() not in kept


def test_a_stranger_gains_nothing_by_its_own_name_on_anothers_things(lab, world):
    stranger, pair = lab.site('west', token=world.strangers['site']), world.site.pair
    assert stranger.lacking({world.closed.id: 1}) == {world.closed.id: 1}
    sealed = site_pb2.SealedDraw(site='west', seal=pair.seal)
    assert call(lab, 'Sites.Reinstate', sealed, stranger.token) == 'PERMISSION_DENIED'
    assert call(lab, 'Sites.Resume', stranger.me, stranger.token) == 'NOT_FOUND'


def test_a_single_lab_has_no_organisers_service(lab):
    backup = organisers_pb2.BackupRequest()
    assert call(lab.start(), 'Organisers.Backup', backup, None) == 'UNAUTHENTICATED'


def test_revocation_cuts_live_streams(lab, world, refusal):
    watch = world.site.watch()
    next(watch)
    revoke(lab, world.owners['site'])
    assert refusal(list, watch)[0] == 'UNAUTHENTICATED'
    assert lab.arena.status().policies == 2
    revoke(lab, world.owners['policy'])
    for policy in world.policies:
        assert refusal(list, policy.call)[0] == 'UNAUTHENTICATED'
    lab.until(lambda: (lab.arena.status().policies, lab.arena.status().sites) == (0, 0))


def test_the_first_invitation_cuts_the_streams_that_had_no_token(lab, refusal):
    policy, watch = lab.start().raw('one'), lab.site().watch()
    next(watch)
    lab.invite('organiser', 'hosts')
    assert refusal(list, policy.call)[0] == refusal(list, watch)[0] == 'UNAUTHENTICATED'


def test_a_token_has_a_rate_of_its_own(lab, monkeypatch, refusal):
    monkeypatch.setattr(auth, 'CALLS_IN_A_BURST', 3)
    monkeypatch.setattr(auth, 'CALLS_A_SECOND', 0)
    tokens = [lab.invite('policy', team) for team in ('north', 'south')]
    lab.start()
    answers = [
        call(lab, 'Policies.Credits', policy_pb2.CreditsRequest(), tokens[0]) for _ in range(4)
    ]
    assert answers == ['OK', 'OK', 'OK', 'RESOURCE_EXHAUSTED']
    lab.team(tokens[1]).Credits(policy_pb2.CreditsRequest())
    monkeypatch.setattr(auth, 'CALLS_A_SECOND', 1e6)
    lab.team(tokens[0]).Credits(policy_pb2.CreditsRequest())


def test_open_calls_are_limited_even_if_their_requests_never_come(lab, monkeypatch):
    monkeypatch.setattr(auth, 'MAX_OPEN_CALLS', 2)
    token, nothing = lab.invite('policy', 'north'), SimpleQueue()
    method = lab.start().channel.stream_stream(RPCS['Policies.Credits'])
    metadata = [('authorization', f'Bearer {token}')]

    def answer():
        return call(lab, 'Policies.Credits', policy_pb2.CreditsRequest(), token)

    silent = [method(iter(nothing.get, None), metadata=metadata) for _ in range(3)]
    lab.until(lambda: any(stream.done() for stream in silent))
    assert answer() == 'RESOURCE_EXHAUSTED'
    for stream in silent:
        stream.cancel()
    for _ in silent:
        nothing.put(None)
    lab.until(lambda: answer() == 'OK')


def test_a_message_has_a_size_limit(lab):
    token = lab.invite('site', 'north')
    piece = recordings_pb2.RecordingPiece(data=bytes(MAX_MESSAGE_BYTES))
    assert call(lab.start(), 'Recordings.Upload', piece, token) == 'RESOURCE_EXHAUSTED'


def test_health_is_public_and_follows_the_ledger_and_the_stop(lab, monkeypatch, refusal):
    monkeypatch.setattr(health, 'PROBE_PERIOD', 0.02)
    monkeypatch.setattr(health, 'PROBE_DEADLINE', 0.3)
    lab.invite('organiser', 'hosts')
    stub = HealthStub(lab.start().channel)

    def serving(service=''):
        return stub.Check(HealthCheckRequest(service=service)).status == HealthCheckResponse.SERVING

    lab.until(lambda: serving('robocolosseum.v1.Sites'))
    assert refusal(serving, 'other.Service')[0] == 'NOT_FOUND'
    with lab.organising() as ledger, ledger.transaction():
        lab.until(lambda: not serving())
    lab.until(serving)
    with monkeypatch.context() as full:
        full.setattr(health, 'MIN_FREE_BYTES', 10**18)
        lab.until(lambda: not serving())
    monkeypatch.setattr(health, 'PROBE_DEADLINE', 60)
    watch = stub.Watch(HealthCheckRequest(), timeout=60)
    next(told for told in watch if told.status == HealthCheckResponse.SERVING)
    lab.arena.close()
    assert next(watch).status == HealthCheckResponse.NOT_SERVING


def test_a_crowd_of_watchers_is_limited_and_shuts_no_check_out(lab, refusal):
    stub = HealthStub(lab.start().channel)
    watches = [stub.Watch(HealthCheckRequest(), timeout=60) for _ in range(health.MAX_WATCHES)]
    assert all(map(next, watches))
    assert refusal(list, stub.Watch(HealthCheckRequest()))[0] == 'RESOURCE_EXHAUSTED'
    nothing, check = SimpleQueue(), lab.channel.stream_stream('/grpc.health.v1.Health/Check')
    silent = [check(iter(nothing.get, None), timeout=60) for _ in range(4 * health.MAX_READS)]
    for _ in range(20):
        assert stub.Check(HealthCheckRequest()).status
    assert all(map(list, silent))
    for _ in silent:
        nothing.put(None)
