"""Makes one pose from the joint states of several sources. Each must be alive and alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rc_core.backend import RobotError
from rc_core.embodiment import Vector

MAX_AGE = 0.15
# A source that has been silent for this long no longer counts as a rival.
_FORGOTTEN_AFTER = 2.0


@dataclass(frozen=True)
class _Report:
    """Holds one source's newest joint positions, and when they came."""

    topic: str
    positions: Mapping[str, float]
    stamp: int
    heard_at: float


class JointStates:
    """Collects the newest joint states of every source.

    A message does not say who sent it, so a source is known by its topic and its joints.
    """

    def __init__(self, names: Sequence[str], now: Callable[[], float]) -> None:
        self._names = names
        self._now = now
        self._reports: dict[tuple[str, frozenset[str]], _Report] = {}

    def hear(
        self,
        topic: str,
        names: Sequence[str],
        positions: Sequence[float],
        stamp: int,
        came_at: float,
    ) -> None:
        source = (topic, frozenset(names))
        last = self._reports.get(source)
        # The same stamp again is an old reading, relayed. Stamps are not otherwise trusted.
        if last is None or not stamp or stamp != last.stamp:
            by_name = dict(zip(names, positions, strict=False))
            self._reports[source] = _Report(topic, by_name, stamp, came_at)

    def pose(self, publishers: Mapping[str, int]) -> Vector:
        """`publishers` counts those of each topic."""
        now = self._now()
        live = [r for r in self._reports.values() if now - r.heard_at < _FORGOTTEN_AFTER]
        for topic, count in publishers.items():
            sources = sum(report.topic == topic for report in live)
            if not sources:
                raise RobotError(f'no new joint states come on {topic}')
            if count > sources:
                raise RobotError(f'{count} nodes publish the same joints on {topic}')
        return np.array([self._position(name, live, now) for name in self._names])

    @staticmethod
    def _position(name: str, live: list[_Report], now: float) -> float:
        reports = [report for report in live if name in report.positions]
        if not reports:
            heard = ', '.join(sorted({joint for report in live for joint in report.positions}))
            raise RobotError(f'the joint states have no position for {name}, only for: {heard}')
        if len(reports) > 1:
            topics = ' and '.join(report.topic for report in reports)
            raise RobotError(f'{name} has more than one source: {topics}')
        (report,) = reports
        if now - report.heard_at > MAX_AGE:
            raise RobotError(f'no new joint states come on {report.topic}')
        if not math.isfinite(report.positions[name]):
            raise RobotError(f'the position of {name} on {report.topic} is not a number')
        return report.positions[name]
