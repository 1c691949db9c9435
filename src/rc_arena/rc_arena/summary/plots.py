"""Works out the geometry of plots, for the report and the pages. Templates draw them, as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """Places values along one axis of a plot."""

    low: float
    high: float
    ticks: Sequence[float]

    def at(self, value: float) -> float:
        """In percent of the axis's length."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)


SHARES = Axis(0, 1, (0, 0.5, 1))
LEADS = Axis(-1, 1, (-1, -0.5, 0, 0.5, 1))


def axis_over(low: float, high: float) -> Axis:
    """Return an axis from `low` to a higher `high`, with up to five round ticks."""
    unit = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(unit * n for n in (1, 2, 2.5, 5, 10) if (high - low) / (unit * n) <= 4)
    ticks = range(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(low, high, [step * tick for tick in ticks])


def points_of(points: Iterable[Sequence[float]], x: Axis, y: Axis) -> str:
    """Write points for a polyline in a square of 100 by 100."""
    return ' '.join(f'{x.at(across):g},{100 - y.at(up):g}' for across, up in points)


def staircase(corners: Iterable[Sequence[float]], x: Axis) -> str:
    """Write a share that starts at 0, rises at each corner, and holds to the end of the axis."""
    points, share = [(x.low, 0.0)], 0.0
    for across, up in corners:
        points += [(across, share), (across, up)]
        share = up
    return points_of([*points, (x.high, share)], x, SHARES)
