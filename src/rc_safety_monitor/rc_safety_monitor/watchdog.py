"""Checks that everything that safe motion depends on is alive and makes sense."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.problems import Problem, ProblemKind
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
_KINDS_OF_SILENCE = {PANEL: ProblemKind.SILENT_PANEL, TRIAL_MANAGER: ProblemKind.SILENT_NODE}


def camera(name: str) -> str:
    return f'the {name} camera'


@dataclass
class _Picture:
    """Holds a camera's last picture, for as long as the camera repeats it."""

    pixels: bytes
    pose: Vector  # when it was first seen
    outdated_at: float = math.inf
    frozen: bool = False


class Watchdog:
    """Notes when each source was last heard, on its own clock: no sender's stamp is trusted."""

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
        self.driver_problem: Problem | None = None
        self.readings = Readings(embodiment, now)

    @property
    def measured(self) -> Vector:
        """Return the pose to believe, which follows no reading that a joint cannot have reached."""
        return self.readings.pose

    @property
    def overheated(self) -> bool:
        problem = self.driver_problem
        return problem is not None and problem.kind is ProblemKind.HOT_MOTOR

    def hear(self, source: str) -> None:
        self._heard[source] = self._now()

    def hear_frame(self, name: str, pixels: bytes) -> None:
        self.hear(camera(name))
        picture = self._pictures.get(name)
        if picture is None or pixels != picture.pixels or np.isnan(picture.pose).any():
            self._pictures[name] = _Picture(pixels, self.measured)
        elif self._now() - picture.outdated_at > FROZEN_TIMEOUT:
            picture.frozen = True
        elif self._has_moved_from(picture.pose):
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

    def problems(self, *, freeing: bool = False) -> list[Problem]:
        """List what is wrong now.

        Freeing a caught arm needs no camera and no trial manager: a crash may have cost both.
        Nor does it wait for a hot motor, which it relieves.
        """
        found = []
        if self.driver_problem and not (freeing and self.overheated):
            found.append(self.driver_problem)
        if self._joint_problem:
            found.append(Problem(self._joint_problem))
        if self.readings.problem:
            found.append(Problem(self.readings.problem, ProblemKind.DOUBTED_READING))
        if not freeing:
            found += self._frozen_cameras()
        found += self._second_publishers()
        found += self._silences((_JOINTS, PANEL) if freeing else self._timeouts)
        # The driver may doubt the same reading as the monitor.
        return list(dict.fromkeys(found))

    def _has_moved_from(self, pose: Vector) -> bool:
        moved = np.abs(self.measured - pose)[self._arm]
        return bool((moved > FROZEN_MOTION).any())

    def _frozen_cameras(self) -> Iterator[Problem]:
        for name, picture in self._pictures.items():
            if picture.frozen:
                text = f'{camera(name)} repeats one picture while the arm moves'
                yield Problem(text, ProblemKind.FROZEN_CAMERA)

    def _second_publishers(self) -> Iterator[Problem]:
        # An external stop that says "off" would overrule another that said "on".
        publishers = {'joint states': self.joint_sources, 'the external stop': self.stop_sources}
        for topic, count in publishers.items():
            if count > 1:
                yield Problem(f'more than one node publishes {topic}', ProblemKind.SECOND_PUBLISHER)

    def _silences(self, sources: Iterable[str]) -> Iterator[Problem]:
        now = self._now()
        for source in sources:
            if now - self._heard[source] > self._timeouts[source]:
                kind = _KINDS_OF_SILENCE.get(source, ProblemKind.SILENT_DEVICE)
                yield Problem(f'no signal from {source}', kind)
