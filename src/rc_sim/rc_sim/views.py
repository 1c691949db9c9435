"""Gives a simulated camera of any name the view that its name suggests."""

import math
import re
import zlib

from rc_sim.engine import mujoco
from rc_sim.rig import Camera, Rig

_ON_A_HAND = ('wrist', 'hand', 'gripper')
_FIELD = 0.9  # rad
# By a word in the name: the bearing from the table's middle, and the elevation, in degrees. At a
# bearing of 0 the camera faces the robot, and at 90 it stands on the robot's left.
_FIXED = {
    'left': (90, 35),
    'right': (-90, 35),
    'top': (0, 88),
    'overhead': (0, 88),
    'high': (0, 65),
    'side': (-90, 25),
    'front': (0, 35),
}


def add_view(spec: mujoco.MjSpec, rig: Rig, name: str) -> None:
    """Add a camera, unless the model has one of this name."""
    if name in [camera.name for camera in spec.cameras]:
        return
    if not _words(name).isdisjoint(_ON_A_HAND) and (own := _on_the_robot(spec, name)):
        own.parent.add_camera(name=name, pos=own.pos, fovy=own.fovy, **_orientation(own))
        return
    view = rig.camera if name == rig.camera.name else _fixed_view(rig, name)
    right, down, _ = view.axes
    spec.worldbody.add_camera(
        name=name,
        pos=view.position,
        xyaxes=(*right, *-down),
        fovy=math.degrees(view.vertical_field),
    )


def _words(name: str) -> set[str]:
    return set(re.findall('[a-z]+', name))


def _on_the_robot(spec: mujoco.MjSpec, name: str) -> mujoco.MjsCamera | None:
    """Find the robot's own camera, on the side that the name gives if there are two."""
    own = [camera for camera in spec.cameras if camera.parent.name != spec.worldbody.name]
    return next((camera for camera in own if camera.name in _words(name)), own[0] if own else None)


def _orientation(camera: mujoco.MjsCamera) -> dict[str, object]:
    if camera.alt.type == mujoco.mjtOrientation.mjORIENTATION_XYAXES:
        return {'xyaxes': camera.alt.xyaxes}
    return {'quat': camera.quat}


def _fixed_view(rig: Rig, name: str) -> Camera:
    """Any other name gets a bearing of its own, the same at every start."""
    word = next((word for word in _FIXED if word in _words(name)), None)
    bearing, elevation = _FIXED[word] if word else (zlib.crc32(name.encode()) % 161 - 80, 40)
    bearing_rad, elevation_rad = math.radians(bearing), math.radians(elevation)
    far = rig.reach[1]
    middle = 0.65 * far
    distance = 2.2 * far + 2 * max(arm.pivot[1] for arm in rig.arms)
    across = distance * math.cos(elevation_rad)
    position = (
        middle + across * math.cos(bearing_rad),
        across * math.sin(bearing_rad),
        distance * math.sin(elevation_rad),
    )
    return Camera(name, position, (middle, 0.0, 0.2 * far), _FIELD)
