"""Speaks RoboArena's dialect of openpi's protocol, for DROID.

A server's greeting is its profile.
"""

import uuid
from contextlib import closing, suppress
from typing import Annotated, Any

from pydantic import Field

from rc_core.errors import UserError
from rc_core.models import Model, parse
from rc_policy_sdk.bridges.bridge import Inputs
from rc_policy_sdk.bridges.openpi import WebSocketClient
from rc_policy_sdk.bridges.remote import Server
from rc_policy_sdk.profiles.profile import Profile, load_profile

# RoboArena's client hands these to DROID's own code, which takes a velocity as an angular one.
_DROID_POSE = {'frame': 'base', 'lengths': 'metres', 'angles': 'radians'}
_POSES = {
    'cartesian_position': _DROID_POSE | {'rotation': 'roll_pitch_yaw'},
    'cartesian_velocity': {
        **_DROID_POSE,
        'rotation': 'rotation_vector',
        'shift_step': 0.075,
        'turn_step': 0.15,
    },
}


class _Greeting(Model):
    """Holds what a server says that it needs."""

    image_resolution: tuple[int, int] | None = None
    needs_wrist_camera: bool
    n_external_cameras: Annotated[int, Field(ge=0, le=2)]
    needs_stereo_camera: bool = False
    needs_session_id: bool = False
    action_space: str


def _read_greeting(greeting: dict[Any, Any]) -> _Greeting:
    if 'n_external_cameras' not in greeting:
        raise UserError("its greeting is not RoboArena's: for openpi's own server, use --openpi")
    known = {key: greeting[key] for key in _Greeting.model_fields if key in greeting}
    return parse(_Greeting, known, 'its greeting')


def _adapt(profile: Profile, greeting: _Greeting) -> Profile:
    if greeting.needs_stereo_camera:
        raise UserError('it needs stereo images, and a site sends one eye of each camera')
    cameras = {
        f'observation/exterior_image_{number}_left': f'exterior_{number}'
        for number in range(1, greeting.n_external_cameras + 1)
    }
    if greeting.needs_wrist_camera:
        cameras['observation/wrist_image_left'] = 'wrist'
    size = greeting.image_resolution
    return profile.changed(
        'its greeting',
        action_space=greeting.action_space,
        velocity_step=profile.velocity_step if greeting.action_space == 'joint_velocity' else None,
        poses=profile.poses or _POSES.get(greeting.action_space),
        cameras=cameras,
        image=size and {'height': size[0], 'width': size[1], 'fit': 'stretch'},
        state=profile.state | {'observation/cartesian_position': ['cartesian_pose']},
    )


def greeted_profile(server: Server, own: Profile | None, capacity: int) -> Profile:
    """What the server asks for, over a team's own profile, or else RoboArena's conventions."""
    base = own or load_profile('pi05_droid').changed('', steps=None)
    if base.embodiment != 'droid':
        raise UserError(f"RoboArena's protocol is for droid, not {base.embodiment}")
    with closing(WebSocketClient(server, base)) as client:
        try:
            greeting = _read_greeting(client.greeting)
            if own and own.action_space != greeting.action_space:
                raise UserError(
                    f"it returns {greeting.action_space}, not the profile's {own.action_space}"
                )
            if capacity > 1 and not greeting.needs_session_id:
                raise UserError(
                    "it takes no session ids, so one episode's reset would reach the others: "
                    'leave out --capacity, and run a server and a bridge for each episode'
                )
            return _adapt(base, greeting)
        except UserError as error:
            raise UserError(f'the server at {server}: {error}') from None


class RoboArenaClient(WebSocketClient):
    """Asks a RoboArena server, and resets its session between episodes."""

    _session = ''  # while the server may remember an episode of ours

    def _connect(self) -> None:
        super()._connect()
        greeting = _read_greeting(self.greeting)
        profile = self._profile
        if greeting.action_space != profile.action_space or _adapt(profile, greeting) != profile:
            raise UserError('its greeting has changed since the bridge started: start it again')
        self._keeps_sessions = greeting.needs_session_id

    def _begin_episode(self) -> None:
        # Without sessions, another client's episode may be left in the server too.
        if self._session or not self._keeps_sessions:
            self._end_episode()

    def _end_episode(self) -> None:
        request = {'endpoint': 'reset', **self._session_id()}
        self._session = ''
        reply = self._exchange(request)
        if isinstance(reply, str) and reply != 'reset successful':
            raise UserError(f'failed to reset: {reply}')

    def _request(self, inputs: Inputs) -> dict[str, Any]:
        self._session = self._session or str(uuid.uuid4())
        return super()._request(inputs) | {'endpoint': 'infer', **self._session_id()}

    def _session_id(self) -> dict[str, str]:
        return {'session_id': self._session} if self._keeps_sessions else {}

    def close(self) -> None:
        if self._session:
            # It may be busy or dead, so the answer is not awaited.
            with suppress(UserError), self._reporting_failures():
                self._send({'endpoint': 'reset', **self._session_id()})
        super().close()
