"""Defines the interface between the driver node and one way of reaching a robot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import Model, parse, unknown
from rc_core.records import Task

Frame = NDArray[np.uint8]  # height x width x RGB

ENTRY_POINT_GROUP = 'robocolosseum.backends'
SIM_BACKEND = 'sim'
# A driver that gets no command for this many seconds holds, and ends the motion.
COMMAND_TIMEOUT = 0.2


class RobotError(Exception):
    """Says that the robot cannot be read or commanded."""


@dataclass(frozen=True)
class Reading:
    """Holds what a backend reads of its robot at one moment."""

    positions: Vector  # in the embodiment's order and units
    collision: str = ''  # a collision or reflex since the last reading, in words
    overheated: tuple[str, ...] = ()  # the joints whose motors are too hot, until they have cooled
    # What the robot's controller aims at: the last command that it took, or the pose at which it
    # has restarted. A limp joint aims where it is. None if the backend cannot tell.
    goal: Vector | None = None


def straight_path(start: Vector, goal: Vector) -> list[Vector]:
    """The waypoints of the straight line in joint space, whatever is in its way."""
    return [start, goal]


@dataclass(frozen=True)
class Connection:
    """Holds all that a backend is made from."""

    embodiment: Embodiment
    options: Any = None  # an instance of the backend's own `Options`
    node: Any = None  # the driver's rclpy node, which the caller spins
    read_only: bool = False  # for a check: never command the robot, nor change its state
    # For a backend that must move its robot when it is closed.
    external_stop_on: Callable[[], bool] = bool
    # Likewise: waypoints of the whole robot from a start to a goal, to be joined by straight lines
    # in joint space. Raises UserError if no path is clear.
    clear_path: Callable[[Vector, Vector], list[Vector]] = straight_path


class Backend(Protocol):
    """Reads and commands a robot. It has a nested `Options` model, and is made from a Connection.

    Making one moves nothing, and raises UserError if the user must mend something. The other calls
    come from one thread, return within a few milliseconds, and raise RobotError if the robot is out
    of reach.
    """

    def read(self) -> Reading:
        """Never an old reading passed off as new."""

    def command(self, positions: Vector) -> None:
        """Head for these positions, and then hold them. One comes each control period."""

    def hold(self, positions: Vector) -> None:
        """End a motion, perhaps at full speed, and stay at this pose until the next command."""

    def close(self) -> None:
        """Disconnect, leaving the robot where it cannot drop."""


@runtime_checkable
class Simulation(Protocol):
    """Extends a backend that is also the robot's surroundings and its cameras."""

    @property
    def task(self) -> Task: ...

    def reset_scene(self, seed: int) -> None:
        """Lay out the objects; the same seed gives the same scene. The arm stays where it is."""

    def conditions_met(self) -> tuple[bool, ...]: ...

    def stream_cameras(self, publish: Callable[[Mapping[str, Frame]], None]) -> None:
        """Start calling `publish` with a frame from each camera, from a thread, until closed."""


@runtime_checkable
class Calibrated(Protocol):
    """Tells each joint's travel on this very arm, which some policies scale by."""

    def calibrated_range(self) -> tuple[Vector, Vector]: ...


@runtime_checkable
class Releasable(Protocol):
    """Can switch its motors off. Making one needs only an embodiment and the options."""

    def release(self) -> None:
        """Leave every joint limp, or raise RobotError."""


@runtime_checkable
class Sagging(Protocol):
    """Tells how far a robot hangs below its commands, so that no hold lets it sink."""

    sag: float  # radians: a joint that is this near its last command keeps it


@runtime_checkable
class SelfBraking(Protocol):
    """Marks the options of a backend whose arm may trail its commands by its braking distance."""

    @property
    def brakes_itself(self) -> bool:
        """Whether it does. Braking commands would then only carry a stopping arm further."""


def find_backend(name: str) -> Any:
    """The backend's class. Vendor libraries are imported only when it is made."""
    installed = {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in installed:
        raise UserError(unknown('backend', name, sorted(installed)))
    return installed[name].load()


def backend_options(name: str, options: Mapping[str, object]) -> Model:
    checked: Model = parse(find_backend(name).Options, dict(options), 'backend_options')
    return checked
