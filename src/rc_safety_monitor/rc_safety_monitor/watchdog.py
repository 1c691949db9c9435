"""Whether everything that safe motion depends on is alive and makes sense."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rc_core import hot_motors
from rc_core.embodiment import Embodiment, Vector
from rc_core.readings import OUTAGE, Readings

JOINT_STATE_TIMEOUT = OUTAGE
CAMERA_TIMEOUT = 1.0
HEARTBEAT_TIMEOUT = 1.0
# Identical frames are a still scene until a joint has moved this far, and the camera has had
# this long to show it.
FROZEN_MOTION = 0.1
FROZEN_TIMEOUT = 0.5

PANEL = 'the scoring panel'
TRIAL_MANAGER = 'the trial manager'
_JOINTS = "the robot's joints"


def camera(name: str) -> str:
    return f'the {name} camera'


@dataclass
class _Picture:
    pixels: bytes
    pose: Vector  # when it was first seen
    outdated_at: float = math.inf
    frozen: bool = False


class Watchdog:
    """Ages count from local receipt, so no sender's clock or stamp is trusted."""

    def __init__(self, embodiment: Embodiment, now: Callable[[], float]) -> None:
        self._joint_names = embodiment.joint_names
        self._now = now
        self._timeouts = {
            _JOINTS: JOINT_STATE_TIMEOUT,
            **{camera(name): CAMERA_TIMEOUT for name in embodiment.cameras},
            PANEL: HEARTBEAT_TIMEOUT,
            TRIAL_MANAGER: HEARTBEAT_TIMEOUT,
        }
        self._heard = dict.fromkeys(self._timeouts, -math.inf)
        self._joint_problem = ''
        self._arm = embodiment.mask('arm')
        self._pictures: dict[str, _Picture] = {}
        self.joint_sources = 1
        self.stop_sources = 0
        self.driver_problem = ''
        self.readings = Readings(embodiment, now)

    @property
    def measured(self) -> Vector:
        """The pose to believe, which follows no reading that a joint cannot have reached."""
        return self.readings.pose

    @property
    def overheated(self) -> bool:
        return hot_motors.is_the_problem(self.driver_problem)

    def hear(self, source: str) -> None:
        self._heard[source] = self._now()

    def hear_frame(self, name: str, pixels: bytes) -> None:
        self.hear(camera(name))
        picture = self._pictures.get(name)
        if picture is None or pixels != picture.pixels or np.isnan(picture.pose).any():
            self._pictures[name] = _Picture(pixels, self.measured)
        elif self._now() - picture.outdated_at > FROZEN_TIMEOUT:
            picture.frozen = True
        elif (np.abs(self.measured - picture.pose)[self._arm] > FROZEN_MOTION).any():
            picture.outdated_at = min(picture.outdated_at, self._now())

    def hear_joints(self, names: Sequence[str], positions: Sequence[float]) -> None:
        by_name = dict(zip(names, positions, strict=False))
        unread = [n for n in self._joint_names if not math.isfinite(by_name.get(n, math.nan))]
        if unread:
            self._joint_problem = f'the joint states have no position for {", ".join(unread)}'
            return
        self._joint_problem = ''
        self.readings.hear(np.array([by_name[name] for name in self._joint_names]))
        self.hear(_JOINTS)

    def problems(self, *, freeing: bool = False) -> list[str]:
        """Freeing a caught arm needs no camera and no trial manager: a crash may have cost both.

        Nor does it wait for a hot motor, which it relieves.
        """
        now = self._now()
        of_driver = '' if freeing and self.overheated else self.driver_problem
        # The driver may doubt the same reading, in the same words.
        distinct = dict.fromkeys([of_driver, self._joint_problem, self.readings.problem])
        found = [problem for problem in distinct if problem]
        found += [
            f'{camera(name)} repeats one picture while the arm moves'
            for name, picture in self._pictures.items()
            if picture.frozen and not freeing
        ]
        if self.joint_sources > 1:
            found.append('more than one node publishes joint states')
        if self.stop_sources > 1:
            # One that says "off" would overrule another that said "on".
            found.append('more than one node publishes the external stop')
        for source, timeout in self._timeouts.items():
            if now - self._heard[source] > timeout and (not freeing or source in (_JOINTS, PANEL)):
                found.append(f'no signal from {source}')
        return found
