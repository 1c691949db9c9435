"""Finds paths for a backend that must move its robot after the safety monitor has gone."""

from pathlib import Path

from rc_core import saved_surface
from rc_core.embodiment import Embodiment, Vector
from rc_core.workspace import Workspace
from rc_guard.guard import Guard
from rc_guard.paths import find_path


def clear_path(
    robot: Embodiment, configured: Workspace, folder: Path, start: Vector, goal: Vector
) -> list[Vector]:
    """The poses from start to goal, in the workspace that is now in force at the site."""
    if robot.shape is None:
        return [start, goal]
    guard = Guard(robot, saved_surface.in_force(configured, robot, folder))
    return find_path(guard, robot, start, goal)
