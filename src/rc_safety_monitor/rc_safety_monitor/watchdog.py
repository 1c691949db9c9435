"""Whether everything that safe motion depends on is alive and makes sense."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rc_core.embodiment import Embodiment, Vector

JOINT_STATE_TIMEOUT = 0.25
CAMERA_TIMEOUT = 1.0
HEARTBEAT_TIMEOUT = 1.0

PANEL = 'the scoring panel'
TRIAL_MANAGER = 'the trial manager'
_JOINTS = "the robot's joints"


def camera(name: str) -> str:
    return f'the {name} camera'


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
        self.joint_sources = 1
        self.measured: Vector = np.full(len(self._joint_names), np.nan)

    def hear(self, source: str) -> None:
        self._heard[source] = self._now()

    def hear_joints(self, names: Sequence[str], positions: Sequence[float]) -> None:
        by_name = dict(zip(names, positions, strict=False))
        unread = [n for n in self._joint_names if not math.isfinite(by_name.get(n, math.nan))]
        if unread:
            self._joint_problem = f'the joint states have no position for {", ".join(unread)}'
            return
        self._joint_problem = ''
        self.measured = np.array([by_name[name] for name in self._joint_names])
        self.hear(_JOINTS)

    def problems(self) -> list[str]:
        now = self._now()
        found = [self._joint_problem] if self._joint_problem else []
        if self.joint_sources > 1:
            found.append('more than one node publishes joint states')
        for source, timeout in self._timeouts.items():
            if now - self._heard[source] > timeout:
                found.append(f'no signal from {source}')
        return found
