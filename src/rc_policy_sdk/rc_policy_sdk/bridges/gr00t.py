"""Speaks GR00T's protocol, from N1.6 on: msgpack over ZeroMQ's REQ and REP."""

from typing import Annotated, Any

import numpy as np
import zmq
from pydantic import Field

from rc_core.errors import UserError
from rc_core.models import Model, parse
from rc_policy_sdk.bridges import arrays, remote
from rc_policy_sdk.bridges.bridge import Inputs
from rc_policy_sdk.profiles.profile import Profile

SCHEMES = ('tcp',)


class _Modality(Model):
    """Lists the keys and steps of one kind of input or output."""

    modality_keys: Annotated[list[str], Field(min_length=1, max_length=64)]
    # The steps, counted from now, that it wants or returns.
    delta_indices: Annotated[list[int], Field(min_length=1, max_length=1000)]


class _Modalities(Model):
    """Holds what a server says that it takes and returns."""

    video: _Modality
    state: _Modality
    language: _Modality
    action: _Modality


class Gr00tClient(remote.ServerClient):
    """Asks a GR00T server, and keeps the earlier observations that it needs."""

    _write: arrays.Writer = staticmethod(arrays.write_msgpack_numpy)

    def _connect(self) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        self._resources.callback(self._socket.close)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.MAXMSGSIZE, arrays.MAX_REPLY_BYTES)
        self._socket.set(zmq.CONNECT_TIMEOUT, int(remote.CONNECT_SECONDS * 1000))
        self._socket.set(zmq.IPV6, ':' in self._server.host)
        # ZeroMQ hides a dead peer, and would wait for its reply for ever.
        events = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
        self._breaks: zmq.Socket[bytes] = self._socket.get_monitor_socket(events)
        self._resources.callback(self._breaks.close)
        self._resources.callback(self._socket.disable_monitor)
        self._socket.connect(f'tcp://{self._server}')
        try:
            described = self._call('get_modality_config')
        except remote.ServerDownError:
            raise remote.ServerDownError('cannot connect') from None
        self._modalities = _read_modalities(described)
        _check_against(self._profile, self._modalities)
        # The marker and the arrays' encoding changed together.
        old = '__ModalityConfig_class__' in described['video']
        self._write = arrays.write_npy if old else arrays.write_msgpack_numpy
        self._history: dict[float, Inputs] = {}

    def _begin_episode(self) -> None:
        self._call('reset', options=None)

    def _ask(self, inputs: Inputs) -> object:
        video, state = self._modalities.video, self._modalities.state
        now = inputs.source.step * self._profile.rate / inputs.source.robot.control_rate
        oldest = now + min(video.delta_indices + state.delta_indices) - 1
        history = {step: past for step, past in self._history.items() if step >= oldest}
        history[now] = inputs
        self._history = history

        def recall(modality: _Modality) -> list[Inputs]:
            """Before the episode's start, its first observation stands in."""
            wanted = now + np.array(modality.delta_indices)
            nearest = np.abs(np.subtract.outer(wanted, list(history))).argmin(axis=1)
            return [list(history.values())[index] for index in nearest]

        observation = {
            'video': {
                key: np.array([[past.images[key] for past in recall(video)]])
                for key in video.modality_keys
            },
            'state': {
                key: np.array([[past.state[key] for past in recall(state)]], np.float32)
                for key in state.modality_keys
            },
            'language': {
                key: [[inputs.source.instruction]]
                for key in self._modalities.language.modality_keys
            },
        }
        reply = self._call('get_action', observation=observation, options=None)
        if not isinstance(reply, list) or len(reply) != 2:
            raise UserError('the reply is not a list of the action and its info')
        return reply[0]

    def _call(self, endpoint: str, **data: object) -> Any:
        token = {'api_token': self._server.key} if self._server.key else {}
        self._socket.send(arrays.pack({'endpoint': endpoint, 'data': data, **token}, self._write))
        ready, _, _ = zmq.select([self._socket, self._breaks], [], [], remote.REPLY_SECONDS)
        if not ready:
            raise remote.no_reply()
        if self._socket not in ready:
            raise remote.ServerDownError(
                f'it hung up, or its reply exceeds the limit of {arrays.MAX_REPLY_BYTES} bytes'
            )
        reply = arrays.unpack(self._socket.recv())
        if isinstance(reply, dict) and 'error' in reply:
            raise UserError(f'failed: {reply["error"]}')
        return reply


def _read_modalities(described: Any) -> _Modalities:
    try:
        fields = {
            name: {key: described[name]['as_json'][key] for key in _Modality.model_fields}
            for name in _Modalities.model_fields
        }
    except (KeyError, TypeError):
        raise UserError('its modality config is not that of GR00T N1.6 or later') from None
    return parse(_Modalities, fields, 'its modality config')


def _check_against(profile: Profile, modalities: _Modalities) -> None:
    for what, modality, given in (
        ('cameras', modalities.video, profile.cameras),
        ('state', modalities.state, profile.state),
    ):
        if missing := [key for key in modality.modality_keys if key not in given]:
            raise UserError(f"it needs {missing}, and the profile's {what} has only {list(given)}")
        # A site observes only between chunks.
        past = [delta for delta in modality.delta_indices if delta]
        observed = [d < 0 and profile.steps and d % profile.steps == 0 for d in past]
        if len(past) > 16 or not all(observed):
            raise UserError(
                f'it needs the {what} of steps {modality.delta_indices}: '
                "set the profile's steps to a number that divides them all"
            )
    returned = modalities.action.modality_keys
    if missing := [key for key in profile.actions if key not in returned]:
        raise UserError(
            f"its actions are {returned}, without the profile's {missing}: "
            "name its own keys under the profile's actions"
        )
