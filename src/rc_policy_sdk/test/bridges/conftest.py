"""A server of each protocol on loopback. They encode with their protocols' own libraries.

openpi's is the real one. The others follow their projects' servers.
"""

import asyncio
import io
import json
import socket
import threading
import time
import traceback
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import json_numpy
import msgpack
import msgpack_numpy
import numpy as np
import pytest
import yaml
import zmq
from click.testing import CliRunner
from openpi_client import msgpack_numpy as openpi_codec
from openpi_server.websocket_policy_server import WebsocketPolicyServer
from websockets import ConnectionClosed
from websockets.asyncio.server import serve

from rc_core.embodiment import load_embodiment
from rc_policy_sdk import Observation, Robot
from rc_policy_sdk.bridges.remote import KEY_VARIABLE
from rc_policy_sdk.cli import main
from rc_policy_sdk.sources import Source

HOST = '127.0.0.1'


class Peer:
    """`model(request)` gives the actions. By default they repeat a DROID's state."""

    scheme = profile = ''
    key = None

    def __init__(self, model=None, **settings):
        vars(self).update(settings)
        self.model = model or (lambda request: np.tile(self.state(request), (20, 1)))
        self.requests, self.resets, self.keys = [], [], []
        self.raw = None  # sent as it is, in place of the next reply
        with socket.create_server((HOST, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f'{self.scheme}://{HOST}:{self.port}'

    def start(self):
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        while True:
            with suppress(ConnectionError), socket.create_connection((HOST, self.port)):
                return self
            assert self._thread.is_alive()
            time.sleep(0.005)

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def die(self, request):
        """As a model: the server goes away in the middle of a call."""
        self._stopping.set()
        raise asyncio.CancelledError

    def act(self, request):
        self.requests.append(request)
        return self.model(request)

    def take_raw(self):
        raw, self.raw = self.raw, None
        return raw


class Openpi(Peer):
    scheme, flag, profile = 'ws', 'openpi', 'pi05_droid'

    def state(self, request):
        return np.append(
            *(request[f'observation/{part}_position'] for part in ('joint', 'gripper'))
        )

    def infer(self, request):
        return {'actions': self.act(request)}

    def die(self, request):
        self._connection.transport.abort()  # websockets 15 leaves a cancelled handler's open
        super().die(request)

    def _serving(self):
        server = WebsocketPolicyServer(self, HOST, self.port)
        handler = server._handler

        def remember(connection):
            self._connection = connection
            return handler(connection)

        server._handler = remember
        return server.run()

    def _run(self):
        async def run():
            task = asyncio.ensure_future(self._serving())
            while not self._stopping.is_set():
                await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.wait([task])

        asyncio.run(run())


class RoboArena(Openpi):
    flag, profile = 'roboarena', None
    hangs_up = False  # after each reply, as when a pong lay unread during inference
    wrap = staticmethod(lambda actions: openpi_codec.packb({'actions': actions}))

    def __init__(self, model=None, **greeting):
        super().__init__(model)
        self.greeting = {
            'image_resolution': (180, 320),
            'needs_wrist_camera': True,
            'n_external_cameras': 1,
            'needs_stereo_camera': False,
            'needs_session_id': False,
            'action_space': 'joint_position',
        } | greeting

    async def _serving(self):
        async with serve(self._handle, HOST, self.port, compression=None, max_size=None) as server:
            await server.serve_forever()

    async def _handle(self, connection):
        self._connection = connection
        self.keys.append(connection.request.headers.get('Authorization'))
        with suppress(ConnectionClosed):
            await connection.send(openpi_codec.packb(self.greeting))
            async for message in connection:
                try:
                    request = openpi_codec.unpackb(message)
                    if request.pop('endpoint') == 'reset':
                        self.resets.append(request)
                        reply = 'reset successful'
                    else:
                        reply = self.take_raw() or self.wrap(self.act(request))
                except Exception:  # noqa: BLE001
                    await connection.send(traceback.format_exc())
                    return await connection.close(1011)
                await connection.send(reply)
                if self.requests and self.hangs_up:
                    await connection.close(1011, 'keepalive ping timeout')


class Gr00t(Peer):
    scheme, flag, profile = 'tcp', 'gr00t', 'gr00t_droid'
    npy = False  # as before it took to msgpack-numpy
    video = ('exterior_image_1_left', 'wrist_image_left')
    video_steps = (-15, 0)
    state_keys = action_keys = ('eef_9d', 'gripper_position', 'joint_position')
    language = 'annotation.language.language_instruction'

    def state(self, request):
        return np.append(*(request['state'][f'{part}_position'] for part in ('joint', 'gripper')))

    def wrap(self, actions):
        if isinstance(actions, np.ndarray):
            actions = {
                'joint_position': actions[None, :, :7],
                'gripper_position': actions[None, :, 7:],
            }
        elif not set(actions) & set(self.action_keys):
            actions = {'joint_position': actions}
        return self._pack([actions, {}])

    def _pack(self, message):
        def write_npy(array):
            np.save(buffer := io.BytesIO(), array)
            return {'__ndarray_class__': True, 'as_npy': buffer.getvalue()}

        return msgpack.packb(message, default=write_npy if self.npy else msgpack_numpy.encode)

    def _unpack(self, message):
        def read_npy(item):
            return np.load(io.BytesIO(item['as_npy'])) if '__ndarray_class__' in item else item

        return msgpack.unpackb(message, object_hook=read_npy if self.npy else msgpack_numpy.decode)

    def _run(self):
        with (
            zmq.Context() as context,
            context.socket(zmq.REP) as line,
            suppress(asyncio.CancelledError),
        ):
            line.linger = 0
            line.bind(self.url)
            while not self._stopping.is_set():
                if line.poll(10):
                    try:
                        line.send(self._answer(self._unpack(line.recv())))
                    except Exception as error:  # noqa: BLE001
                        line.send(self._pack({'error': str(error)}))

    def _answer(self, request):
        self.keys.append(request.get('api_token'))
        if self.key and request.get('api_token') != self.key:
            raise ValueError('Unauthorized: Invalid API token')
        endpoints = {'get_action': self._get_action, 'reset': self._reset}
        if request['endpoint'] == 'get_modality_config':
            return self._describe()
        return endpoints[request['endpoint']](**request['data'])

    def _describe(self):
        marker = '__ModalityConfig_class__' if self.npy else '__ModalityConfig__'
        modalities = {
            'video': (self.video, self.video_steps),
            'state': (self.state_keys, [0]),
            'action': (self.action_keys, list(range(20))),
            'language': ([self.language], [0]),
        }
        return self._pack({
            name: {marker: True, 'as_json': {'modality_keys': keys, 'delta_indices': steps}}
            for name, (keys, steps) in modalities.items()
        })  # fmt: skip

    def _reset(self, options=None):
        self.resets.append(options)
        return self._pack({})

    def _get_action(self, observation, options=None):
        for key in self.video:
            video = observation['video'][key]
            assert (video.dtype, video.ndim, video.shape[-1]) == (np.uint8, 5, 3)
            assert video.shape[:2] == (1, len(self.video_steps))
        for key in self.state_keys:
            state = observation['state'][key]
            assert (state.dtype, state.shape[:-1]) == (np.float32, (1, 1))
        ((instruction,),) = observation['language'][self.language]
        assert isinstance(instruction, str)
        return self.take_raw() or self.wrap(self.act(observation))


class Act(Peer):
    scheme, flag, profile = 'http', 'act', 'molmoact2_droid'
    cameras = ('external_cam', 'wrist_cam')
    wrap = staticmethod(
        lambda actions: json_numpy.dumps({'actions': actions, 'dt_ms': 80}).encode()
    )

    def state(self, request):
        return request['state']

    def _run(self):
        peer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.reply(200, b'{"status": "ok"}')

            def do_POST(self):
                request = json_numpy.loads(self.rfile.read(int(self.headers['Content-Length'])))
                if missing := {*peer.cameras, 'state', 'instruction'} - set(request):
                    error = f'missing required field: {missing.pop()!r}'
                    return self.reply(400, json.dumps({'error': error}).encode())
                try:
                    self.reply(200, peer.take_raw() or peer.wrap(peer.act(request)))
                except asyncio.CancelledError:
                    pass
                except Exception as error:  # noqa: BLE001
                    self.reply(500, json.dumps({'error': f'inference failed: {error}'}).encode())

            def reply(self, status, body):
                peer.keys.append(self.headers['Authorization'])
                with suppress(OSError):
                    self.send_response(status if self.path == '/act' else 404)
                    self.send_header('Content-Length', str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer((HOST, self.port), Handler) as server:
            server.timeout = 0.01
            while not self._stopping.is_set():
                server.handle_request()


class Team:
    """A policy team's: its servers, its profiles and its command."""

    def __init__(self, stack, folder):
        self._stack, self.folder = stack, folder

    def server(self, kind, model=None, **settings):
        kinds = {peer.flag: peer for peer in (Openpi, RoboArena, Gr00t, Act)}
        peer = kinds[kind](model, **settings).start()
        self._stack.callback(peer.stop)
        return peer

    def profile(self, extends, **changes):
        path = Path(self.folder, 'profile.yaml')
        path.write_text(
            yaml.safe_dump({'format': 1, 'extends': extends} | changes, sort_keys=False)
        )
        return str(path)

    def entries(self, capacity=1, **flags):
        defaults = main.commands['check'].make_context('check', []).params
        own = {name: defaults[name] for name in Source.__dataclass_fields__ if name in defaults}
        return Source(**own | flags).entries(capacity)

    def bridge(self, peer, profile=None):
        """Loaded, and at the start of an episode."""
        (entry,) = self.entries(**{peer.flag: peer.url}, profile=profile or peer.profile)
        bridge = self._stack.enter_context(closing(entry.load()))
        bridge.reset()
        return bridge

    def run(self, *arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    @staticmethod
    def observe(embodiment='droid', step=0, size=(72, 128), **changes):
        """Each camera has a colour of its own, whose red is 200 less the step."""
        robot = load_embodiment(embodiment)
        images = {
            name: np.full((*size, 3), (200 - step, 10 * number, 30), np.uint8)
            for number, name in enumerate(robot.cameras)
        }
        fields = {'instruction': 'wave', 'positions': robot.vector('home'), 'images': images}
        return Observation(**fields | {'step': step, 'robot': Robot.of(robot)} | changes)


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    with ExitStack() as stack:
        yield Team(stack, tmp_path)
