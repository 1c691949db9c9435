"""Makes each kind of motion for one robot, under its limits and its guard."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.problems import Problem
from rc_core.states import SlowMove
from rc_core.workspace import Workspace
from rc_guard.guard import Guard
from rc_guard.paths import NoPathError, check_path, find_path
from rc_guard.start_poses import Start, path_to_start, plan_start
from rc_guard.steering import Steering
from rc_safety_monitor.limiter import Limiter
from rc_safety_monitor.motion import Motion
from rc_safety_monitor.slow_motion import SlowMotion

# A robot that is this many radians from where it was sent has only sagged or lagged.
_SAME_PLACE = 0.1


@contextmanager
def _advising_if_no_path() -> Iterator[None]:
    try:
        yield
    except NoPathError as error:
        raise UserError(
            f"{error}. The arm has not moved. Check the surface's height and the site's keep-out "
            "boxes, or bring the arm clear with the robot's own controls. Then try again."
        ) from None


class Motions:
    """Makes motions. A slow move with no clear path raises a UserError that names the obstacle."""

    def __init__(
        self, robot: Embodiment, limited: Embodiment, workspace: Workspace | None = None
    ) -> None:
        """`limited` is `robot` under the site's limits. The workspace defaults to the sim's."""
        self._robot = robot
        self._limited = limited
        self.unconfirmed = ''  # what the user must confirm before the robot may move
        self.start_pose = robot.vector('home')  # as the site, a task or a card gives it
        if robot.shape is None:
            self.use_guard(None)
        else:
            self.use_guard(Guard(robot, workspace or Workspace(surface=robot.shape.surface)))

    def use_guard(self, guard: Guard | None) -> None:
        self.guard = guard
        self._paths: list[list[Vector]] = []  # which were clear under this guard
        self._contact_at_home = guard.contact_at_home() if guard else ''
        self.use_start_pose(self.start_pose)

    def use_start_pose(self, pose: Vector) -> None:
        """Set where Home leads and a rollout begins. If it cannot be used, both are refused."""
        self.start_pose, self._start_problem = pose, ''
        try:
            self.start = self.plan_start(pose)
        except UserError as error:
            self.start, self._start_problem = Start(pose), str(error)

    def problems(self) -> list[Problem]:
        found = [self.unconfirmed] if self.unconfirmed else []
        if self.guard and self.guard.workspace.surface is None:
            found.append("the surface's height is not set: set it in the panel, or in the config")
        if self._contact_at_home:
            found.append(f'the workspace is wrong: {self._contact_at_home}')
        return [Problem(text) for text in found]

    def plan_start(self, pose: Vector) -> Start:
        return plan_start(self.guard, self._limited, pose)

    def rollout(self, name: str, start: Vector, max_steps: int, *, stiff: bool = False) -> Motion:
        self._require_start_pose()
        return Motion(name, self._limited, self._limiter(start), max_steps, stiff=stiff)

    def home(self, start: Vector) -> Motion:
        self._require_start_pose()
        path = [start, self.start.goal]
        if self.guard:
            with _advising_if_no_path():
                came_by = self._came_by(start)
                path = path_to_start(self.guard, self._limited, start, self.start, came_by)
        limiter = self._limiter(start, self.start.guard)
        return SlowMotion(SlowMove.HOMING, self._limited, limiter, path)

    def park(self, start: Vector) -> Motion:
        return self._slow(SlowMove.PARKING, self._path(start, self._limited.parking_pose))

    def open_gripper(self, start: Vector) -> Motion:
        robot = self._limited
        opened = np.where(robot.mask('gripper'), robot.vector('upper'), robot.vector('home'))
        goal = np.where(robot.mask('gripper', 'finger'), opened, start)
        return self._slow(SlowMove.OPENING, [start, goal])

    def back_off(self, path: list[Vector]) -> Motion:
        if self.guard:
            with _advising_if_no_path():
                check_path(self.guard, path)
        return self._slow(SlowMove.BACKING_OFF, path)

    def _path(self, start: Vector, goal: Vector) -> list[Vector]:
        if self.guard is None:
            return [start, goal]
        with _advising_if_no_path():
            return find_path(self.guard, self._limited, start, goal, self._came_by(start))

    def _require_start_pose(self) -> None:
        if self._start_problem:
            raise UserError(f'{self._start_problem}. Give the task or the site another start pose.')

    def _came_by(self, start: Vector) -> list[Vector]:
        return [pose for path in self._paths_to(start) for pose in path]

    def _paths_to(self, pose: Vector) -> list[list[Vector]]:
        """Return the commands that led from home to here, unless something else moved the arm."""
        if not self._paths or self._near(pose, self.start.goal):
            return []
        return self._paths if self._near(pose, self._paths[-1][-1]) else []

    def _near(self, pose: Vector, other: Vector) -> bool:
        apart = np.abs(pose - other)[self._robot.mask('arm')]
        return bool((apart <= _SAME_PLACE).all())

    def _slow(self, purpose: SlowMove, path: list[Vector]) -> Motion:
        return SlowMotion(purpose, self._limited, self._limiter(path[0]), path)

    def _limiter(self, start: Vector, guard: Guard | None = None) -> Limiter:
        guard = guard or self.guard
        steering = Steering(guard, start) if guard else None
        limiter = Limiter(self._limited, start, robot=self._robot, steering=steering)
        self._paths = [*self._paths_to(start), limiter.path]
        return limiter
