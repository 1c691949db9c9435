"""Servers that are slow, down or wrong."""

import io
import logging
import pickle
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import websockets.sync.client
from hypothesis import given, settings
from hypothesis import strategies as st
from openpi_client.websocket_client_policy import WebsocketClientPolicy

from rc_core.errors import UserError
from rc_policy_sdk.bridges import arrays, openpi, remote

KINDS = ['openpi', 'roboarena', 'gr00t', 'act']
HUGE = [10**6, 10**6]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path('unpickled'),)


def npy(array=None, **header):
    buffer = io.BytesIO()
    if header:
        np.lib.format.write_array_header_1_0(buffer, header | {'fortran_order': False})
    else:
        np.save(buffer, array)
    return {'__ndarray_class__': True, 'as_npy': buffer.getvalue()}


def hold(request):
    return np.zeros((20, 8))


def assert_only_this_episode_fails(team, bridge, reason):
    with pytest.raises(UserError, match=reason):
        bridge(team.observe())
    bridge.reset()
    assert bridge(team.observe()).actions.shape[1] == 8


@pytest.mark.parametrize('kind', KINDS[1:])
def test_garbage_and_oversize_replies_fail_one_episode(team, kind):
    bridge = team.bridge(server := team.server(kind))
    for raw, reason in [
        (b'\xc1<html>', 'not (msgpack|JSON)'),
        (b'\x91' * 10**5 if kind != 'act' else b'[' * 10**5, 'not (msgpack|JSON)'),
        (b'\xdd\x7f\xff\xff\xff', 'not (msgpack|JSON)'),  # a list that claims 2**31 items
        (pickle.dumps(Trap()), 'not (msgpack|JSON)'),
        (b'7', 'int|list|shape'),
        (b' ' * (arrays.MAX_REPLY_BYTES + 1), 'exceeds'),
    ]:
        server.raw = raw
        assert_only_this_episode_fails(team, bridge, reason)
    assert not Path('unpickled').exists()


@pytest.mark.parametrize(
    ('kind', 'actions', 'reason'),
    [
        (
            'roboarena',
            {b'__ndarray__': True, b'data': b'', b'dtype': '<f8', b'shape': HUGE},
            'claim',
        ),
        (
            'roboarena',
            {b'__ndarray__': True, b'data': b'x' * 8, b'dtype': '|O', b'shape': [1]},
            'type',
        ),
        ('gr00t', {b'nd': True, b'data': b'', b'type': '<f8', b'shape': HUGE}, 'claim'),
        ('gr00t', np.full((2, 8), Trap()), 'nothing is ever unpickled'),
        ('gr00t', npy(descr='<f8', shape=tuple(HUGE)), 'claim'),
        ('gr00t', npy(np.full((2, 7), Trap())), 'nothing is ever unpickled'),
        ('act', {'__numpy__': '', 'dtype': '<f8', 'shape': HUGE}, 'claim'),
        ('act', {'__numpy__': '', 'dtype': '<f8', 'shape': [0, 10**12]}, 'shape'),
        ('act', {'__numpy__': 'AAAAAAAAAAA=', 'dtype': '|O', 'shape': [1]}, 'type'),
        ('act', ['x' * 10**5] + [''] * 10**4, 'not an array of numbers'),
        ('act', [[0] * 8, [0]], 'not an array of numbers'),
        ('act', np.zeros((8, 20)), r'shape \(8, 20\)'),
        ('act', np.zeros((801, 8)), '1 to 800 steps'),
        ('act', np.full((20, 8), np.nan), 'not finite'),
        ('act', np.full((20, 8), 90.0), 'gripper is 90.*units must be wrong'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_bad_array_is_refused_before_it_is_allocated_or_unpickled(team, kind, actions, reason):
    bridge = team.bridge(server := team.server(kind))
    server.raw = server.wrap(actions)
    tracemalloc.start()
    try:
        assert_only_this_episode_fails(team, bridge, reason)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert not Path('unpickled').exists()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.binary(max_size=30), st.integers(0, 150))
def test_any_damage_to_an_array_is_explained(damage, place):
    intact = npy(np.ones((2, 3), np.float32))
    damaged = intact['as_npy'][:place] + damage + intact['as_npy'][place + len(damage) :]
    try:
        array = arrays.read_array(intact | {'as_npy': damaged})
    except UserError:
        return
    assert array.size <= len(damaged)


@pytest.mark.parametrize('dtype', ['<f2', '>f4', '<f8', '<i4'])
@pytest.mark.parametrize('order', 'CF')
def test_an_array_keeps_its_values_in_any_layout(dtype, order):
    array = np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order)
    writers = arrays.write_openpi, arrays.write_msgpack_numpy, arrays.write_json_numpy, npy
    for write in writers:
        assert arrays.read_array(write(array)).tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize('kind', KINDS)
def test_a_servers_error_is_passed_on(team, kind):
    errors = iter([RuntimeError('CUDA out of memory \x1b[2J')])

    def model(request):
        for error in errors:
            raise error
        return hold(request)

    assert_only_this_episode_fails(team, team.bridge(team.server(kind, model)), 'memory [^\x1b]')


@pytest.mark.parametrize('kind', KINDS)
def test_a_server_that_dies_fails_its_episode_and_is_awaited_for_the_next(team, kind):
    bridge = team.bridge(server := team.server(kind))
    server.model = server.die
    with pytest.raises(UserError, match='the server at'):
        bridge(team.observe())
    server.stop()
    server.model = hold
    restart = threading.Timer(0.1, server.start)
    restart.start()
    bridge.reset()
    restart.join()
    assert bridge(team.observe()).actions.shape[1] == 8


@pytest.mark.parametrize('kind', KINDS)
def test_a_server_that_is_down_is_refused_at_the_start_and_fails_a_reset(team, kind, monkeypatch):
    bridge = team.bridge(server := team.server(kind))
    bridge.close()
    server.stop()
    profile = ['--profile', server.profile] if server.profile else []
    arena = f'127.0.0.1:{server.port}'
    result = team.run('serve', f'--{kind}', server.url, *profile, '--name', 'x', '--arena', arena)
    assert result.exit_code == 1
    assert f'127.0.0.1:{server.port}: cannot connect' in result.output
    monkeypatch.setattr(remote, 'RESTART_SECONDS', 0)
    with pytest.raises(UserError, match='cannot connect'):
        bridge.reset()


@pytest.mark.parametrize('kind', KINDS)
def test_an_abandoned_reply_is_never_taken_for_a_later_one(team, kind, monkeypatch):
    release, calls = threading.Event(), iter([0.25, 0.75])

    def model(request):
        value = next(calls)
        release.wait(60)
        return np.full((20, 8), value)

    bridge = team.bridge(server := team.server(kind, model))
    with monkeypatch.context() as patch:
        patch.setattr(remote, 'REPLY_SECONDS', 0.2)
        with pytest.raises(UserError, match='no reply in'):
            bridge(team.observe())
    release.set()
    while not server.requests:
        time.sleep(0.01)
    bridge.reset()
    bridge(team.observe())
    assert bridge.received[0, 0] == 0.75


@pytest.mark.filterwarnings('ignore:connect.. must be used')
def test_a_blocked_server_trips_its_own_client_and_not_the_bridge(team, monkeypatch):
    """The library's defaults are scaled down, so that half a second stands for a minute."""
    busy, release = threading.Event(), threading.Event()

    def model(request):
        busy.set()
        release.wait(60)
        return hold(request)

    server = team.server('openpi', model)
    hasty = partial(
        websockets.sync.client.connect, ping_interval=0.1, ping_timeout=0.1, close_timeout=0
    )
    monkeypatch.setattr(websockets.sync.client, 'connect', partial(hasty, proxy=None))
    monkeypatch.setattr(openpi, 'connect', partial(hasty, open_timeout=0.1))
    theirs, ours = WebsocketClientPolicy('127.0.0.1', server.port), team.bridge(server)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(ours, team.observe())
        busy.wait(60)
        newcomer = pool.submit(team.bridge, server)  # gets no greeting meanwhile
        try:
            with pytest.raises(websockets.ConnectionClosedError):
                theirs.infer({})
            time.sleep(0.3)
        finally:
            release.set()
        assert call.result().actions.shape == (8, 8)
        assert newcomer.result()(team.observe()).actions.shape == (8, 8)


@pytest.mark.parametrize(
    ('kind', 'sent'),
    [('roboarena', 'Api-Key s3cret'), ('gr00t', 's3cret'), ('act', 'Bearer s3cret')],
)
def test_the_key_goes_to_the_server_and_nowhere_else(team, kind, sent, monkeypatch, caplog, capfd):
    def tell(request):
        raise ValueError(f'bad key {server.keys[-1]}')

    monkeypatch.setenv(remote.KEY_VARIABLE, 's3cret\n')
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.CRITICAL, 'websockets.server')
    caplog.handler.setLevel(logging.DEBUG)
    bridge = team.bridge(server := team.server(kind, tell))
    with pytest.raises(UserError, match=r'bad key.*\[hidden\]') as caught:
        bridge(team.observe())
    assert set(server.keys) == {sent}
    assert 's3cret' not in str(caught.getrepr(style='native')).replace("'s3cret", '')
    assert 's3cret' not in caplog.text
    assert not [record for record in caplog.records if record.name.startswith('websockets')]
    assert capfd.readouterr() == ('', '')


def test_a_wrong_key_or_path_is_refused_at_the_start(team):
    with pytest.raises(UserError, match='Unauthorized'):
        team.bridge(team.server('gr00t', key='right'))
    server = team.server('act')
    server.url += '/predict'
    with pytest.raises(UserError, match='HTTP 404'):
        team.bridge(server)


def test_a_servers_own_keepalive_does_not_end_the_episode(team):
    bridge = team.bridge(server := team.server('roboarena', needs_session_id=True))
    server.hangs_up = True
    for _ in range(3):
        assert bridge(team.observe()).actions.shape == (20, 8)
    assert len({request['session_id'] for request in server.requests}) == 1
