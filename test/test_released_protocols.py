"""Policies and sites that speak the .proto files of the first release meet today's code.

data/v1/protos.binpb is what protoc made of those files, with --descriptor_set_out.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import grpc
import pytest
from google.protobuf import descriptor_pb2, message_factory

from harness import wait_for
from harness.scripted_site import SO101, TASK, ScriptedSite
from rc_arena.arena import Arena
from rc_arena.settings import ArenaSettings
from rc_core.client.connection import open_channel
from rc_core.client.connection_check import check_connection
from rc_core.errors import UserError
from rc_core.proto.v1 import site_pb2, site_pb2_grpc
from rc_core.wire import SITE_PROTOCOL

FILES = descriptor_pb2.FileDescriptorSet.FromString(
    (Path(__file__).parent / 'data/v1/protos.binpb').read_bytes()
)
RELEASED = {
    name.removeprefix('robocolosseum.v1.'): kind
    for name, kind in message_factory.GetMessages(FILES.file).items()
}
SITE = {'name': 'lab', 'journal_id': '0' * 32, 'embodiment': 'so101'}


@pytest.fixture
def arena(tmp_path):
    settings = ArenaSettings(ledger=tmp_path / 'ledger.db', listen='127.0.0.1:0')
    with closing(Arena(settings)) as arena:
        yield arena


def released_call(kind, method, answer):
    return kind(
        f'/robocolosseum.v1.{method}',
        lambda message: message.SerializeToString(),
        RELEASED[answer].FromString,
    )


def serve_released_policy(channel, name):
    outbox = SimpleQueue()

    def say(**body):
        outbox.put(RELEASED['FromPolicy'](**body))

    entry = {'name': name, 'embodiment': 'so101', 'action_space': 'joint_position'}
    say(offer={'entries': [entry]})
    serve = released_call(channel.stream_stream, 'Policies/Serve', 'ToPolicy')
    try:
        for message in serve(iter(outbox.get, None)):
            if message.HasField('begin'):
                say(begun={})
            elif message.HasField('query'):
                call = message.query.observation.call
                say(chunk={'call': call, 'values': [0.5] * 3 * len(SO101.joints)})
            elif message.HasField('end'):
                say(ended={})
    finally:
        outbox.put(None)


def until(site, condition):
    wait_for(lambda: site.turn() or condition(), lambda: site.trial.notice)


def test_a_released_policy_runs_a_side(arena, tmp_path):
    with (
        ThreadPoolExecutor() as threads,
        open_channel(arena.address) as channel,
        closing(ScriptedSite(tmp_path, 'lab', arena.address)) as site,
    ):
        for name in ('one', 'two'):
            threads.submit(serve_released_policy, channel, name)
        until(site, lambda: site.uplink.demand and site.uplink.demand.pairs)
        site.uplink.claim(TASK, False, '')
        until(site, lambda: site.trial.assignment)
        site.trial.confirm_scene()
        until(site, lambda: site.trial.phase == 'ready')
        site.trial.start()
        until(site, lambda: site.trial.phase == 'scoring')
        assert site.robot.rows == [[0.5] * len(SO101.joints)] * TASK.timeout_steps


def test_a_released_site_and_a_newer_one_are_told_which_end_to_upgrade(arena):
    with open_channel(arena.address) as channel:
        watch = released_call(channel.unary_stream, 'Sites/Watch', 'Demand')
        check = released_call(channel.unary_unary, 'Sites/Lacking', 'Holdings')
        newer = site_pb2.Site(**SITE, protocol=SITE_PROTOCOL + 1)
        stub = site_pb2_grpc.SitesStub(channel)
        for call, older in (
            (lambda: next(watch(RELEASED['Site'](**SITE))), 'site'),
            (lambda: check(RELEASED['Holdings'](site='lab')), 'site'),
            (lambda: next(stub.Watch(newer)), 'arena'),
            (lambda: stub.Claim(site_pb2.ClaimRequest(site=newer)), 'arena'),
        ):
            with pytest.raises(grpc.RpcError, match=f'upgrade the {older}') as caught:
                call()
            # A released site shows its operator the words of this status.
            assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert arena.status().sites == 0


def test_a_site_tells_its_operator_that_the_arena_is_a_released_one(tmp_path):
    demand, holdings = RELEASED['Demand'](pairs=1), RELEASED['Holdings']()
    methods = {
        'Watch': grpc.unary_stream_rpc_method_handler(
            lambda *_: iter([demand.SerializeToString()])
        ),
        'Lacking': grpc.unary_unary_rpc_method_handler(lambda *_: holdings.SerializeToString()),
    }
    handlers = [grpc.method_handlers_generic_handler('robocolosseum.v1.Sites', methods)]
    server = grpc.server(ThreadPoolExecutor(2), handlers)
    address = f'127.0.0.1:{server.add_insecure_port("127.0.0.1:0")}'
    server.start()
    try:
        (verdict,) = check_connection(address, 'site', 'lab')
        assert 'upgrade the arena' in verdict.text
        with closing(ScriptedSite(tmp_path, 'lab', address)) as site:
            until(site, lambda: 'upgrade the arena' in site.uplink.offline_reason)
            with pytest.raises(UserError, match='upgrade the arena'):
                site.uplink.claim(TASK, False, '')
    finally:
        server.stop(None).wait()
