"""Changes the height of the work surface when the operator asks, and saves it."""

from pathlib import Path

from rc_core import saved_surface
from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.problems import BlockedError
from rc_core.workspace import Surface, Workspace
from rc_guard.guard import Guard, height_of_hand
from rc_safety_monitor.monitor import Monitor


class SurfaceSetting:
    """Reads and sets the height that a monitor's guard keeps the robot above."""

    def __init__(
        self, monitor: Monitor, robot: Embodiment, configured: Workspace, folder: Path
    ) -> None:
        """`configured` is the workspace of the site's config, and `folder` keeps the height."""
        self._monitor = monitor
        self._robot = robot
        self._configured = configured
        self._folder = folder

    @property
    def adjustable(self) -> bool:
        shape = self._robot.shape
        return shape is not None and not shape.stands_on_surface

    @property
    def height(self) -> float | None:
        """Return the height in force, in metres above the robot's base frame, if there is one."""
        guard = self._monitor.motions.guard
        if guard is None or guard.workspace.surface is None:
            return None
        return guard.workspace.surface.height

    def set(self, height: float | None) -> None:
        """Put a height in force. None takes it from the hand, which rests on the surface."""
        robot, shape = self._robot, self._robot.shape
        if shape is None:
            raise UserError('this robot has no shape, so it cannot be kept from a surface')
        if shape.stands_on_surface:
            raise UserError("this robot stands on its surface: only the site's config changes that")
        if self._monitor.moving:
            raise UserError('the surface cannot be changed while the robot is armed or moving')
        edge = (self._configured.surface or shape.surface).edge
        if height is None:
            height = self._height_of_hand(edge)
        surface = parse(Surface, {'height': height, 'edge': edge}, 'surface')
        guard = Guard(robot, self._configured.model_copy(update={'surface': surface}))
        if contact := guard.contact_at_home():
            raise UserError(f'{height:.3f} m cannot be right: {contact}')
        saved_surface.save(self._configured, robot, height, self._folder)
        self._monitor.motions.use_guard(guard)

    def _height_of_hand(self, edge: float | None) -> float:
        watchdog = self._monitor.watchdog
        if problems := watchdog.problems(freeing=True):
            raise BlockedError(*problems)
        return height_of_hand(self._robot, watchdog.measured, edge, self._configured.mounts)
