"""The interface between the driver node and one way of reaching a robot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.records import Task

Frame = NDArray[np.uint8]  # height x width x RGB

ENTRY_POINT_GROUP = 'robocolosseum.backends'
SIM_BACKEND = 'sim'
# A driver that gets no command for this many seconds holds, and ends the motion.
COMMAND_TIMEOUT = 0.2


class RobotError(Exception):
    """The robot cannot be read or commanded."""


@dataclass(frozen=True)
class Reading:
    positions: Vector  # in the embodiment's order and units
    collision: str = ''  # a collision or reflex since the last reading, in words


class Backend(Protocol):
    """Connects without moving the robot. Calls come from one thread, and must not block."""

    def read(self) -> Reading: ...

    def command(self, positions: Vector) -> None:
        """Reach these positions within one control period, then hold them."""

    def close(self) -> None:
        """Disconnect, leaving the robot holding its pose."""


@runtime_checkable
class Simulation(Protocol):
    """A backend that is also the robot's surroundings and its cameras."""

    @property
    def task(self) -> Task: ...

    def reset_scene(self, seed: int) -> None:
        """Lay out the objects; the same seed gives the same scene. The arm stays where it is."""

    def conditions_met(self) -> tuple[bool, ...]: ...

    def stream_cameras(self, publish: Callable[[Mapping[str, Frame]], None]) -> None:
        """Start calling `publish` with a frame from each camera, from a thread, until closed."""


def find_backend(name: str) -> EntryPoint:
    installed = {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in installed:
        raise UserError(unknown('backend', name, sorted(installed)))
    return installed[name]


def open_backend(name: str, embodiment: Embodiment) -> Backend:
    backend: Backend = find_backend(name).load()(embodiment)
    return backend
